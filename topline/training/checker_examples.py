"""Makes the checker's examples, by measuring simulated frames with and without a fault drawn in."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.random import Generator

from topline.arrays import Floats
from topline.body.refusal import Reason
from topline.clips.footage import Footage
from topline.estimators.quantities import Scale
from topline.estimators.starters import starter
from topline.inference import checker
from topline.inference.models import LocalModels
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import draw_animal
from topline.simulator.canvas import Canvas
from topline.simulator.empty_lane import as_clip, with_empty_frame
from topline.simulator.faults import FAULTS
from topline.simulator.mesh import join
from topline.simulator.passage import draw_gait, scene_for
from topline.simulator.pose import posed
from topline.simulator.sensor import Principle, draw_sensor
from topline.views import View

_SHARES = {
    Reason.HIDDEN: 0.33,
    Reason.HOLES: 0.1,
    Reason.MISSHAPEN: 0.2,
    Reason.WRONG_LENS: 0.03,
    Reason.UNEVEN_FLOOR: 0.34,
}
_FAULTS_PER_ANIMAL = 7
NO_CAUSE = -1

type Example = tuple[Floats, tuple[float, float, float, int]]
"""The checker's input, and what it should tell from it: the change in the weight's logarithm by a
fault of the floor, the same by any other fault, the change in the score, and the cause's place in
`checker.CAUSES`. A change is NaN if it is not known, and infinite if a later check refused it."""


def examples_of(seed: int) -> list[Example]:
    """Return the examples from one animal, in a lane and under a camera of its own."""
    return list(_examples(np.random.default_rng([seed, 11]), seed))


def _examples(rng: Generator, seed: int) -> Iterator[Example]:
    footage, has_lane = _clean_frame(rng, seed)
    clean, layers = _measured(footage, has_lane)
    if layers is None or not (clean and clean.floor and clean.back):
        return
    clean_kg, clean_score = _results(clean)
    yield layers, (0, 0, np.nan if np.isnan(clean_score) else 0, NO_CAUSE)
    canvas = Canvas(footage, clean.floor, clean.back)
    for at in rng.choice(len(_SHARES), _FAULTS_PER_ANIMAL, p=list(_SHARES.values())):
        cause = list(_SHARES)[at]
        fault = FAULTS[cause][rng.integers(len(FAULTS[cause]))]
        found, layers = _measured(fault(rng, canvas), has_lane)
        if layers is None:
            continue
        kg, score = _results(found) if found else (np.inf, np.nan)
        change = float(np.log(kg / clean_kg))
        if cause is Reason.UNEVEN_FLOOR:
            yield layers, (change, 0, np.nan, NO_CAUSE)
        else:
            yield layers, (np.nan, change, score - clean_score, checker.CAUSES.index(cause))


def _clean_frame(rng: Generator, seed: int) -> tuple[Footage, bool]:
    """Return one frame with nothing overhead, and whether a frame of the empty lane follows it."""
    body = build(draw_animal(seed))
    scene = scene_for(rng, body)
    scene = replace(scene, lane=replace(scene.lane, crossbars=join([])))
    if rng.random() < 0.12:
        scene = replace(scene, rig=replace(scene.rig, sensor=draw_sensor(rng, Principle.IDEAL)))
    pose = draw_gait(rng, body, scene.lane).at(body, rng.uniform(-0.45, 0.4))
    depth, _ = scene.shoot(rng, [posed(body, pose)])
    # A lens that is a little off gives proportions that real breeds have and the simulator lacks.
    lens, stretch = (
        scene.rig.intrinsics,
        np.exp(rng.normal(0, 0.03) + rng.uniform(-0.045, 0.045, 2)),
    )
    lens = replace(lens, fx=lens.fx * stretch[0], fy=lens.fy * stretch[1])
    footage, has_lane = Footage(depth[None], lens, 0.001, (0,)), rng.random() < 0.35
    footage = with_empty_frame(rng, footage, scene) if has_lane else footage
    if rng.random() < 0.05:  # a black or distant floor gives no depth
        near = footage.depth < 1000 * (scene.rig.height_m - 0.4)
        footage = replace(footage, depth=footage.depth * near, camera_height_m=scene.rig.height_m)
    return footage, has_lane


def _measured(footage: Footage, has_lane: bool) -> tuple[Measured | None, Floats | None]:
    """Return the result without the checker, and what the checker would have been shown."""
    models = checker.Unchecked(_models())
    outcome = measure(as_clip(footage) if has_lane else footage, models).outcome
    layers = models.sights[0].astype(np.float16) if models.sights else None
    return outcome if isinstance(outcome, Measured) else None, layers


def _results(found: Measured) -> tuple[float, float]:
    """Return the starters' weight and score, or NaN where there is none."""
    models = (starter(View.TOP, scale) for scale in (None, Scale.DAIRY))
    estimates = (model.estimate(found.traits) if model else None for model in models)
    kg, score = (each.value if each else np.nan for each in estimates)
    return kg, score


_models = cache(LocalModels)
