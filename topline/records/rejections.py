"""Decides which scale weights and scores are too unlike the camera's estimates to be used.

A verdict follows from the evidence of the moment, so it lapses when a pass is corrected, when a
later pass agrees with the label, or when a calibration brings the camera closer.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cached_property
from statistics import median
from typing import NamedTuple

from topline.estimators.model import Z_90
from topline.estimators.quantities import FURTHEST_FROM_CAMERA, KG_PER_LB, Scale, quantity_of

WEIGHT_REACH_DAYS, SCORE_REACH_DAYS = 365, 30
"""A pass that is further from a label says nothing about it."""
_NEAR_DAYS = 14
_GAIN_KG_PER_DAY, _LOSS_PER_DAY, _MOST_LOSS, _CALVING_LOSS = 2.0, 0.005, 0.2, 0.15
_DAIRY_POINTS_PER_DAY = 0.02
_LB_AS_KG, _FURTHEST = -math.log(KG_PER_LB), math.log(FURTHEST_FROM_CAMERA)
_HEAVIEST_HERD_KG = 1200
_FOR_OFFSET, _FOR_SPREAD, _FOR_SCATTER = 3, 5, 8
"""How many compared labels of one day it takes to tell each of these."""
_WORST_SCATTER = 0.16
_CAMERA_SDS, _HERD_SDS = 3.9, 4.5


class Rejection(StrEnum):
    """Stored as these words, so changing them takes a migration."""

    POUNDS = "The weights look like pounds that were read as kilograms."
    KILOGRAMS = "The weights look like kilograms that were read as pounds."
    FAR = "The weights are far from what the camera sees."
    SCATTERED = "The weights do not follow the animals that the camera sees. Check tags and dates."
    WILD = "It is far from what the camera sees of this animal. Check it, and the passes' tags."
    UNLIKELY = "It is unlike what the camera sees of this animal. Check it, and the passes' tags."


OF_A_BATCH = Rejection.POUNDS, Rejection.KILOGRAMS, Rejection.FAR, Rejection.SCATTERED
OFFERED_TO_FITS = None, Rejection.UNLIKELY
"""A fit leaves out mistyped labels itself, and may find that the camera was the one in error."""


class Pass(NamedTuple):
    days_before: int
    """Negative for a pass after the label."""
    value: float
    low: float
    high: float
    calibrated: bool = True
    calved_between: bool = False


@dataclass(frozen=True)
class Label:
    """A weight in kilograms, or with a `scale` a score, and its animal's nearest passes."""

    animal: str
    day: date
    value: float
    passes: Sequence[Pass]
    import_id: int | None = None
    scale: Scale | None = None

    @cached_property
    def gap_days(self) -> float:
        return min((abs(each.days_before) for each in self.passes), default=math.inf)

    @cached_property
    def nearest(self) -> list[Pass]:
        return [each for each in self.passes if abs(each.days_before) <= self.gap_days + _NEAR_DAYS]

    @cached_property
    def excesses(self) -> list[float]:
        return self.excesses_of(self.value)

    def excesses_of(self, value: float) -> list[float]:
        """Returns how far `value` is beyond what each pass could have become by the label's day,
        in logs for a weight and in points for a score."""
        ranges = (_reachable(each, self.scale) for each in self.nearest)
        fitted = value if self.scale else math.log(value)
        return [fitted - min(max(fitted, low), high) for low, high in ranges]


def rejections(
    labels: Sequence[Label], mistyped: Collection[tuple[str, date]] = ()
) -> list[Rejection | None]:
    """Returns the verdict on each of one farm's labels, which are all of one quantity.

    `mistyped` names the animal and day of those that the latest fits left out.
    """
    imports, days, animals = defaultdict(list), defaultdict(list), defaultdict(list)
    for label in labels:
        imports[label.import_id].append(label)
        days[label.import_id, label.day].append(label)
    of_import = {number: _of_batch(batch) for number, batch in imports.items()}
    of_day = {
        key: _of_batch(batch) or _scattered(batch)
        if sum(bool(each.passes) for each in batch) >= _FOR_OFFSET
        else of_import[key[0]]
        for key, batch in days.items()
    }
    usual = {key: _Usual.of(batch) for key, batch in days.items()}
    for label in labels:
        if label.gap_days <= _NEAR_DAYS and not of_day[label.import_id, label.day]:
            animals[label.animal].append(label)
    return [
        of_day[each.import_id, each.day]
        or _of_one(
            each,
            usual[each.import_id, each.day],
            animals[each.animal],
            (each.animal, each.day) in mistyped,
        )
        for each in labels
    ]


def _reachable(seen: Pass, scale: Scale | None) -> tuple[float, float]:
    days = abs(seen.days_before)
    if scale:
        change = _DAIRY_POINTS_PER_DAY * scale.per_dairy_point * days
        return seen.value - change, seen.value + change
    loss = min(_LOSS_PER_DAY * days, _MOST_LOSS) + _CALVING_LOSS * seen.calved_between
    gain_kg = _GAIN_KG_PER_DAY * days
    if seen.days_before > 0:
        return math.log(seen.value) - loss, math.log(seen.value + gain_kg)
    return math.log(max(seen.value - gain_kg, 1)), math.log(seen.value) + loss


def _of_batch(batch: Sequence[Label]) -> Rejection | None:
    """Scores have no such verdict: a whole herd that differs is what calibration is for."""
    if batch[0].scale:
        return None
    compared = [each for each in batch if each.passes]
    if not compared:
        too_heavy = median(each.value for each in batch) > _HEAVIEST_HERD_KG
        return Rejection.POUNDS if too_heavy else None

    def excess(times: float) -> float:
        return median(min(each.excesses_of(times * each.value), key=abs) for each in compared)

    as_typed = excess(1)
    converted = excess(KG_PER_LB if as_typed > 0 else 1 / KG_PER_LB)
    if abs(as_typed) > max(0.45 * _LB_AS_KG, 2 * abs(converted)):
        return Rejection.POUNDS if as_typed > 0 else Rejection.KILOGRAMS
    return Rejection.FAR if abs(as_typed) > _FURTHEST and len(compared) >= _FOR_OFFSET else None


def _scattered(batch: Sequence[Label]) -> Rejection | None:
    usual = _Usual.of(batch)
    scattered = usual.compared >= _FOR_SCATTER and usual.deviation > _WORST_SCATTER
    return Rejection.SCATTERED if scattered and not batch[0].scale else None


class _Usual(NamedTuple):
    """The median and the median absolute deviation of one day's labels from the camera."""

    compared: int
    offset: float
    deviation: float

    @classmethod
    def of(cls, batch: Sequence[Label]) -> _Usual:
        excesses = [median(each.excesses) for each in batch if each.gap_days <= _NEAR_DAYS]
        if len(excesses) < _FOR_OFFSET:
            return cls(len(excesses), 0, 0)
        offset = median(excesses)
        return cls(len(excesses), offset, median(abs(each - offset) for each in excesses))


def _of_one(label: Label, usual: _Usual, own: Sequence[Label], mistyped: bool) -> Rejection | None:
    """One pass that agrees is enough, since the others may be of another animal."""
    if not label.passes:
        return None
    quantity = quantity_of(label.scale)
    off = min(min(abs(each), abs(each - usual.offset)) for each in label.excesses)
    if off <= quantity.smallest_slip:
        return None
    limit = _CAMERA_SDS * max(quantity.usual_error, _camera_sd(label, usual))
    if usual.compared >= _FOR_SPREAD:
        limit = max(limit, _HERD_SDS * 1.48 * usual.deviation)
    if not label.scale and off > _FURTHEST:
        return Rejection.WILD
    # Most of the camera's error is the animal's own, so two labels that differ alike are right,
    # unless a third shows that the camera reads this animal well.
    others = [median(other.excesses) for other in own if other is not label]

    def any_near(excess: float) -> bool:
        return any(abs(each - excess) < 1.5 * quantity.usual_error for each in others)

    repeated = any_near(median(label.excesses)) and not any_near(0)
    return Rejection.UNLIKELY if (mistyped or off > limit) and not repeated else None


def _camera_sd(label: Label, usual: _Usual) -> float:
    """An uncalibrated camera's doubt is mostly its offset, which a day's labels can tell."""
    most = math.inf
    if usual.compared >= _FOR_OFFSET and not all(each.calibrated for each in label.nearest):
        most = quantity_of(label.scale).usual_error * (1 if usual.compared >= _FOR_SPREAD else 1.5)
    widths = [
        max(each.high - each.value, each.value - each.low)
        if label.scale
        else math.log(each.high / each.value)
        for each in label.nearest
    ]
    return min(max(widths) / Z_90, most)
