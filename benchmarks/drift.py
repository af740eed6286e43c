"""How soon is a change in a lane reported, and does a growing herd raise anything?"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from topline.drift import WINDOW, Drift, Reading, find_drift, lane_readings
from topline.estimators.starters import starter
from topline.inference.models import Models
from topline.measuring import Measured, measure
from topline.simulator.anatomy import Body, build
from topline.simulator.farm import simulated_lane
from topline.simulator.passage import walk
from topline.simulator.scene import Rig

CHANGES: dict[str, tuple[Callable[[Rig], Rig], Drift]] = {
    "tilted 3 degrees": (
        lambda rig: replace(rig, pitch=rig.pitch + np.radians(3)),
        Drift.CAMERA_MOVED,
    ),
    "lowered 5 cm": (lambda rig: replace(rig, height_m=rig.height_m - 0.05), Drift.CAMERA_MOVED),
    "lens fouled": (
        lambda rig: replace(
            rig, sensor=replace(rig.sensor, patchiness=rig.sensor.patchiness + 0.1)
        ),
        Drift.LENS_DIRTY,
    ),
}


class SimulatedLane:
    """Passages of two frames at 424x240, which are noisier than a farm's eight at 848x480."""

    def __init__(self, name: str, models: Models) -> None:
        self._scene, herd = simulated_lane(name, (424, 240), animals=WINDOW)
        self._bodies, self._models = [walker.body for walker in herd], models
        self._rng = np.random.default_rng(0)
        self.baseline, self.weights = zip(
            *self._passages(self._scene.rig, self._bodies), strict=True
        )

    def _passages(self, rig: Rig, bodies: list[Body]) -> Iterator[tuple[Reading, float]]:
        scene = replace(self._scene, rig=rig)
        for body in bodies:
            measurement = measure(walk(self._rng, body, scene, frames=2).footage, self._models)
            outcome, readings = measurement.outcome, lane_readings(measurement)
            if isinstance(outcome, Measured):
                estimate = starter().estimate(outcome.traits)
                yield Reading(**readings, familiar=estimate.familiar), estimate.value
            else:
                yield Reading(**readings, refusal=outcome.reason), np.nan

    def after(self, change: str) -> tuple[int | None, float]:
        """Passages until it is reported, on a lane long in use, and the median shift in weight."""
        alter, expected = CHANGES[change]
        readings, weights = zip(*self._passages(alter(self._scene.rig), self._bodies), strict=True)
        stretches = (
            [*self.baseline, *readings[:count]][-WINDOW:] for count in range(1, WINDOW + 1)
        )
        found = [expected in find_drift(self.baseline, latest) for latest in stretches]
        shift = float(np.nanmedian(np.divide(weights, self.weights))) - 1
        return found.index(True) + 1 if any(found) else None, shift

    def false_alarms(self, days: int, a_day: int) -> int:
        """Checks that raise anything while every animal grows 8% in height, about 100 kg."""
        readings: list[Reading] = []
        alarms = 0
        for day in range(days):
            animals = [self._bodies[at].animal for at in self._rng.integers(WINDOW, size=a_day)]
            grown = [
                build(
                    replace(each, withers_height_m=each.withers_height_m * (1 + 0.08 * day / days))
                )
                for each in animals
            ]
            readings += [reading for reading, _ in self._passages(self._scene.rig, grown)]
            alarms += bool(find_drift(self.baseline, readings[-WINDOW:]))
        return alarms


def run(models: Models) -> Iterator[str]:
    for name in ("north", "south", "yard"):
        lane = SimulatedLane(name, models)
        for change in CHANGES:
            passages, shift = lane.after(change)
            yield f"{name}, {change}: reported after {passages} passages; weights move {shift:+.1%}"
        yield f"{name}, 90 days of growth: {lane.false_alarms(90, a_day=4)} days with an alarm"
