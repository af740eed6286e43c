"""Draws obstacles, floors and lenses onto clean frames, and counts the results that go wrong.

A result is right if it has no number, or if its weight is within 5% of the clean frames' and its
score within 0.3. The baseline is the same measurement without the checker.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.accuracy import HEREFORDS_KG, real_footage
from topline.clips.footage import Footage
from topline.estimators.quantities import Scale
from topline.estimators.starters import starter
from topline.inference.checker import Unchecked
from topline.inference.models import Models
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import draw_animal
from topline.simulator.canvas import Canvas
from topline.simulator.empty_lane import as_clip, with_empty_frame
from topline.simulator.faults import FAULTS, Fault
from topline.simulator.passage import scene_for, walk
from topline.simulator.unseen_faults import UNSEEN_FAULTS
from topline.views import View

FIRST_ANIMAL = 7_500_000
"""The checker was not trained on these animals, and no limit was chosen on them."""
REAL = "holstein-lane/_Depth_1237.png", "touching-rails.png", "open-floor.png", *HEREFORDS_KG
KNOWN_FAULTS = tuple(fault for kinds in FAULTS.values() for fault in kinds)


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


def simulated(seed: int, frames: int) -> tuple[Footage, Footage]:
    """Return a passage in any lane, and the same with a frame of the empty lane added last."""
    rng, body = np.random.default_rng([seed, 4]), build(draw_animal(seed))
    scene = scene_for(rng, body)
    footage = walk(rng, body, scene, frames).footage
    return footage, with_empty_frame(rng, footage, scene)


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
            without = baseline and result_of(dirty, Unchecked(models)).wrong_beside(clean)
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
        for kinds, faults in (("known", KNOWN_FAULTS), ("unseen", UNSEEN_FAULTS)):
            found = trials(cleans(), faults, each, models, "clips" in name, baseline=True)
            every = np.concatenate(list(found.values()))
            wrong, withheld, without = every.mean(axis=0)
            by_kind = ", ".join(f"{k} {np.mean(v, axis=0)[0]:.0%}" for k, v in found.items())
            yield (
                f"{name}, {len(every)} faults of {kinds} kinds: wrong {wrong:.1%}, withheld "
                f"{withheld:.0%}, wrong without the checker {without:.1%}; wrong by kind: {by_kind}"
            )
