"""Draws obstacles, floors and lenses onto clean frames, and counts the results that go wrong.

A result is right if it has no number, or if its weight is within 5% of the clean frames' and its
score within 0.3. The baseline is the same measurement with the checks of sight and shape left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.accuracy import HEREFORDS_KG, real_footage
from topline.clips.footage import Footage
from topline.estimators.quantities import Scale
from topline.estimators.starters import starter
from topline.inference import thumbnail
from topline.inference.models import Models
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import draw_animal
from topline.simulator.canvas import Canvas
from topline.simulator.faults import FAULTS, UNSEEN_FAULTS, Fault
from topline.simulator.passage import scene_for, walk
from topline.views import View

FIRST_ANIMAL = 7_500_000
"""No limit was chosen on these animals."""
REAL = "holstein-lane/_Depth_1237.png", "touching-rails.png", "open-floor.png", *HEREFORDS_KG
_CHECKS = (
    "topline.measuring.top_frame.check_in_sight",
    "topline.body.shape.check_surface",
    "topline.body.shape.check_lens",
    "topline.body.shape.check_hindquarters",
    "topline.body.floor.ambiguous",
)


@dataclass(frozen=True)
class Result:
    weight_kg: float | None = None
    score: float | None = None

    def wrong_beside(self, clean: Result) -> bool:
        weight = self.weight_kg and abs(self.weight_kg / clean.weight_kg - 1) > 0.05
        return bool(weight or (self.score and clean.score and abs(self.score - clean.score) > 0.3))


def result_of(footage: Footage, models: Models) -> Result:
    outcome = measure(footage, models).outcome
    if not isinstance(outcome, Measured):
        return Result()
    score = starter(View.TOP, Scale.DAIRY).estimate(outcome.traits)
    return Result(starter().estimate(outcome.traits).value, score and score.value)


def unchecked(footage: Footage, models: Models) -> Result:
    with ExitStack() as stack:
        for check in _CHECKS:
            stack.enter_context(patch(check, return_value=False))
        return result_of(footage, models)


def simulated(seed: int, frames: int) -> tuple[Footage, Footage]:
    """Return a passage in any lane, and the same with a frame of the empty lane added last."""
    rng, body = np.random.default_rng([seed, 4]), build(draw_animal(seed))
    scene = scene_for(rng, body)
    footage = walk(rng, body, scene, frames).footage
    depth = np.concatenate([footage.depth, scene.shoot(rng)[0][None]])
    return footage, replace(footage, depth=depth, times_s=(*footage.times_s, 0))


def as_clip(footage: Footage) -> Footage:
    """Return footage whose last frame has become its empty lane, as a capture agent sends it."""
    lane = np.rint(thumbnail.shrink(footage.depth[-1], 1)).astype(np.uint16)
    return replace(footage.take(list(range(len(footage) - 1))), empty_lane=lane)


def trials(
    cleans: Iterable[Footage],
    faults: Iterable[Fault],
    each: int,
    models: Models,
    clips: bool = False,
    baseline: bool = False,
) -> dict[str, list[tuple[bool, bool, bool]]]:
    """Return, by kind of fault, whether each result was wrong, withheld, and wrong unchecked."""
    found, faults, number = defaultdict(list), list(faults), 0
    sent = as_clip if clips else lambda footage: footage
    for footage in cleans:
        outcome = measure(sent(footage), models).outcome
        if not isinstance(outcome, Measured):
            continue
        canvas, clean = (
            Canvas(footage, outcome.floor, outcome.back),
            result_of(sent(footage), models),
        )
        for _ in range(each):
            fault, number = faults[number % len(faults)], number + 1
            dirty = sent(fault(np.random.default_rng([number, 2]), canvas))
            result = result_of(dirty, models)
            without = baseline and unchecked(dirty, models).wrong_beside(clean)
            found[fault.__name__].append(
                (result.wrong_beside(clean), not result.weight_kg, without)
            )
    return found


def run(models: Models, real: Path | None, animals: int = 200) -> Iterator[str]:
    seeds = range(FIRST_ANIMAL, FIRST_ANIMAL + animals)
    inputs = {
        "simulated clips with the empty lane": (lambda: (simulated(s, 8)[1] for s in seeds), 3),
        "simulated single frames": (lambda: (simulated(s, 1)[0] for s in seeds), 6),
    }
    if real:
        inputs["real frames"] = lambda: (real_footage(real, name, models) for name in REAL), 120
    for name, (cleans, each) in inputs.items():
        for kinds, faults in (("known", FAULTS), ("unseen", UNSEEN_FAULTS)):
            found = trials(cleans(), faults, each, models, "clips" in name, baseline=True)
            every = np.concatenate(list(found.values()))
            wrong, withheld, without = every.mean(axis=0)
            by_kind = ", ".join(f"{k} {np.mean(v, axis=0)[0]:.0%}" for k, v in found.items())
            yield (
                f"{name}, {len(every)} faults of {kinds} kinds: wrong {wrong:.1%}, withheld "
                f"{withheld:.0%}, wrong without the checks {without:.1%}; wrong by kind: {by_kind}"
            )
