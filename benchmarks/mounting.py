"""Counts how often `topline capture check` names the fault of a simulated empty lane."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from topline.arrays import Depth
from topline.clips.footage import Footage
from topline.inference.models import Models
from topline.simulator.lane import draw_lane
from topline.simulator.mesh import Mesh, bar, box, join
from topline.simulator.scene import Scene, draw_rig
from topline_capture.check import check_footage

_FRAMES = 3
_ALARMS = "Obstacle", "Blind patch", "Uneven floor"
Fault = Callable[[Generator, Scene], Depth]


def _shots(rng: Generator, scene: Scene, *things: Mesh) -> Depth:
    return np.stack([scene.shoot(rng, [], things)[0] for _ in range(_FRAMES)])


def _pipe(rng: Generator, scene: Scene) -> Depth:
    y, z = rng.uniform(-0.15, 0.15), rng.uniform(1.7, 2.1)
    return _shots(rng, scene, bar((-4, y, z), (4, y, z), rng.uniform(0.015, 0.04)))


def _bar(rng: Generator, scene: Scene) -> Depth:
    x, z = rng.uniform(-0.45, 0.45), rng.uniform(1.7, 2.1)
    return _shots(rng, scene, bar((x, -2, z), (x, 2, z), rng.uniform(0.015, 0.04)))


def _cobweb(rng: Generator, scene: Scene) -> Depth:
    clear = np.ones(scene.rig.size[::-1], np.uint8)
    for _ in range(5):
        middle, angle = rng.uniform(0.4, 0.6, 2) * scene.rig.size, rng.uniform(0, np.pi)
        ends = middle + np.outer([-200, 200], [np.cos(angle), np.sin(angle)])
        cv2.line(clear, *ends.astype(int).tolist(), 0, int(rng.integers(2, 5)))
    return np.asarray(_shots(rng, scene) * clear)


def _puddle(rng: Generator, scene: Scene) -> Depth:
    depth, (width, height) = _shots(rng, scene), scene.rig.size
    rows, columns = np.indices((height, width))
    away = np.hypot(columns / width - rng.uniform(0.4, 0.6), (rows - height / 2) / width)
    wet = (away < rng.uniform(0.06, 0.15)) & (depth > 1000 * (scene.rig.height_m - 0.3))
    return np.asarray(depth * ~wet)


def _step(rng: Generator, scene: Scene) -> Depth:
    start_m, top_m = rng.uniform(-0.8, 0.8), rng.uniform(0.1, 0.25)
    return _shots(rng, scene, box((start_m, 5), (-3, 3), (-0.1, top_m)))


def _platform(rng: Generator, scene: Scene) -> Depth:
    end_m, side_m = rng.uniform(0.9, 1.1), scene.lane.half_width_m
    top_m = rng.uniform(0.1, 0.25)
    return _shots(rng, scene, box((-end_m, end_m), (-side_m, side_m), (-0.1, top_m)))


def _kerbs(rng: Generator, scene: Scene) -> Depth:
    side_m, top_m = min(scene.lane.half_width_m, 0.6) - 0.1, rng.uniform(0.15, 0.3)
    kerbs = (box((-5, 5), (by * side_m, by * 3), (-0.1, top_m)) for by in (1, -1))
    return _shots(rng, scene, *kerbs)


FAULTS: dict[str, Fault] = {
    "pipe along": _pipe,
    "bar across": _bar,
    "cobweb": _cobweb,
    "wet": _puddle,
    "step": _step,
    "platform": _platform,
    "kerb": _kerbs,
}
"""By the words that should be said of each."""


def ordinary_lane(seed: int) -> Scene:
    """Return a level lane of any layout, with its gates and beams, under any clean camera."""
    rng = np.random.default_rng([seed, 11])
    rig = draw_rig(rng)
    lane = draw_lane(rng, (rng.uniform(0.7, 0.85), 1.4), rig.height_m - 0.55)
    rig = replace(rig, sensor=replace(rig.sensor, patchiness=0))
    return Scene(replace(lane, platform_m=0, crossbars=join([])), rig)


def footage_of(scene: Scene, fault: Fault = _shots, seed: int = 0) -> Footage:
    depth = fault(np.random.default_rng(seed), scene)
    return Footage(depth, scene.rig.intrinsics, 0.001, (0.0,) * len(depth))


def alarms(footage: Footage, models: Models) -> str:
    """Return what the check says of obstacles and the floor, with its advice; empty if nothing."""
    findings = check_footage(footage, models)
    facts = [fact for fact in findings.facts if fact.startswith(_ALARMS)]
    return "\n".join(facts and facts + findings.changes)


def run(models: Models, seeds: range = range(1000, 1040)) -> Iterator[str]:
    scenes = {seed: ordinary_lane(seed) for seed in seeds}
    false = sum(bool(alarms(footage_of(scene), models)) for scene in scenes.values())
    yield f"ordinary lanes with a false alarm: {false} of {len(seeds)}"
    for words, fault in FAULTS.items():
        said = [alarms(footage_of(scene, fault, seed), models) for seed, scene in scenes.items()]
        named = sum(words in each for each in said)
        yield f"{words}: {sum(map(bool, said))} of {len(seeds)} reported, {named} by that name"
