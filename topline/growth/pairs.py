"""A lane's passages, paired with earlier ones of the same animals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from topline.arrays import Floats, Indices, Mask
from topline.growth.corrections import Change, undo
from topline.growth.skeleton import (
    HEIGHT,
    HOOKS,
    LENGTH,
    Skeletons,
    beyond,
    growth_range,
    pair_noise,
)

UNTAGGED = -1
HEIGHT_KEEPS_UP = 0.45, 1.15
"""How many times as fast as in length and width cattle grow in height, at least and at most."""


@dataclass(frozen=True)
class LanePassages:
    """A stretch of one lane's passages as measured, after earlier ones of the same animals.

    An animal that is new to the lane may bring a corrected passage from before the lane's first.
    """

    skeletons: Skeletons
    animals: Indices
    own: Mask
    """Whether each is of this lane."""
    floor_m: Floats
    """How far away the floor was seen, less the height that was given if any; or NaN."""
    start: float
    """The day from which every passage of the lane is here."""


@dataclass(frozen=True)
class Pairs:
    skeletons: Skeletons
    earlier: Indices
    later: Indices

    def take(self, which: Indices | Mask) -> Pairs:
        return Pairs(self.skeletons, self.earlier[which], self.later[which])

    @property
    def days(self) -> tuple[Floats, Floats]:
        return self.skeletons.days[self.earlier], self.skeletons.days[self.later]

    @property
    def first(self) -> Floats:
        return self.skeletons.sizes[self.earlier]

    @property
    def change(self) -> Floats:
        return self.skeletons.sizes[self.later] - self.first

    @property
    def noise(self) -> Floats:
        return pair_noise(self.skeletons, self.earlier, self.later)

    @property
    def growth(self) -> tuple[Floats, Floats]:
        """The least and the most, with room for a whole herd that does very well."""
        least, most = growth_range(self.first, self.days[1] - self.days[0])
        return least, 1.3 * most

    def spanning(self, day: float) -> Mask:
        return (self.days[0] < day) & (day <= self.days[1])

    def unexplained(self) -> tuple[Floats, Floats]:
        """Return the changes in log height, and in log length and width, that are not growth."""
        change, (least, most) = self.change, self.growth
        plan = change[:, [LENGTH, HOOKS]].T
        ends = np.clip(np.vstack([by * plan for by in HEIGHT_KEEPS_UP]), least, most)
        height = beyond(change[:, HEIGHT], ends.min(axis=0), ends.max(axis=0))
        grown = np.clip(change[:, HEIGHT], least, most)
        length, width = beyond(plan, *(grown / by for by in HEIGHT_KEEPS_UP))
        return height, np.clip(0, np.minimum(length, width), np.maximum(length, width))


def by_animal(lane: LanePassages) -> Indices:
    order = np.argsort(lane.animals, kind="stable")
    return np.asarray(order[lane.animals[order] != UNTAGGED])


def with_previous(lane: LanePassages) -> tuple[Indices, Indices]:
    order = by_animal(lane)
    earlier, later = order[:-1], order[1:]
    paired = (lane.animals[earlier] == lane.animals[later]) & lane.own[later]
    paired &= lane.skeletons.days[later] >= lane.start
    return earlier[paired], later[paired]


def corrected(lane: LanePassages, changes: Sequence[Change]) -> Skeletons:
    shifts = np.zeros_like(lane.skeletons.sizes)
    for change in changes:
        shifts[lane.own & (lane.skeletons.days >= change.day)] += change.shift
    return replace(lane.skeletons, sizes=undo(lane.skeletons.sizes, shifts))
