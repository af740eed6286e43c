"""What is known of an animal on each day? Its passes and weighings, turned into daily trends."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import median
from typing import NamedTuple

import numpy as np

from topline.estimators.model import Z_90
from topline.estimators.quantities import Quantity, Scale, quantity_of
from topline.growth import trend

_FEWEST_DAYS, _VAGUEST_GAIN = 10, 0.004
"""Of the weight, by the day. A gain with a wider margin says nothing, and is withheld."""


class Reading(NamedTuple):
    """A camera's estimate, or with no `view` a scale's weight or a scorer's score."""

    day: date
    value: float
    high: float | None = None
    view: str | None = None
    calibrated: bool = True


@dataclass
class History:
    weights: list[Reading] = field(default_factory=list)
    scores: list[Reading] = field(default_factory=list)
    calvings: Sequence[date] = ()


@dataclass(frozen=True)
class Trend:
    """As it stood at the end of a day. Margins are half of a 90% interval."""

    seen: float | None
    """The median of that day's passes."""
    passes: int
    value: float
    low: float
    high: float
    change: float | None
    """By the day."""
    margin: float | None
    falling: float
    calibrated: bool


Trends = dict[date, Trend]


def trends(herd: Sequence[History], scale: Scale | None) -> list[Trends]:
    """Of weight, or with a `scale` of condition."""
    quantity = quantity_of(scale)
    dynamics = trend.CONDITION.times(scale.per_dairy_point) if scale else trend.WEIGHT
    usable = [_comparable(each.scores if scale else each.weights) for each in herd]
    series = [
        _series(readings, () if scale else each.calvings, quantity, dynamics)
        for each, readings in zip(herd, usable, strict=True)
        if readings
    ]
    tracks = iter(trend.follow(series, dynamics))
    return [_by_day(readings, next(tracks), quantity) if readings else {} for readings in usable]


def _comparable(readings: list[Reading]) -> list[Reading]:
    """Another model or view errs in another way, which would show as a step."""
    kinds = Counter((each.calibrated, each.view) for each in readings if each.view)
    best = max(kinds, key=lambda kind: (kind[0], kinds[kind]), default=None)
    kept = [each for each in readings if not each.view or (each.calibrated, each.view) == best]
    return sorted(kept, key=lambda each: (each.day, each.view is None))


def _series(
    readings: list[Reading], calvings: Sequence[date], quantity: Quantity, dynamics: trend.Dynamics
) -> trend.Series:
    days = np.array([each.day.toordinal() for each in readings])
    values = quantity.fitted(np.array([each.value for each in readings]))
    by_camera = np.array([each.view is not None for each in readings])
    highs = quantity.fitted(np.array([each.high or each.value for each in readings]))
    error = float(np.median((highs - values)[by_camera][-10:])) / Z_90 if by_camera.any() else 0
    own_error = math.sqrt(max(error**2 - dynamics.noise**2, 0.6 * error**2))
    calved = np.searchsorted([day.toordinal() for day in sorted(calvings)], days)
    return trend.Series(days, values, by_camera, own_error, np.diff(calved, prepend=calved[0]) > 0)


def _by_day(readings: list[Reading], track: trend.Track, quantity: Quantity) -> Trends:
    value, low, high = (
        quantity.natural(track.level + by * Z_90 * track.level_sd).tolist() for by in (0, -1, 1)
    )
    size = np.array(value) if quantity.logged else 1
    change, margin = (
        (size * each).round(4).tolist() for each in (track.slope, Z_90 * track.slope_sd)
    )
    vague = quantity.logged & (Z_90 * track.slope_sd > _VAGUEST_GAIN) & (track.falling < 0.5)
    passes, last = defaultdict(list), {}
    for at, reading in enumerate(readings):
        last[reading.day] = at
        if reading.view:
            passes[reading.day].append(reading.value)
    first, calibrated = readings[0].day, all(each.calibrated for each in readings)

    def told(day: date, at: int) -> bool:
        return not vague[at] and (day - first).days >= _FEWEST_DAYS

    return {
        day: Trend(
            median(passes[day]) if passes[day] else None,
            len(passes[day]),
            value[at],
            low[at],
            high[at],
            change[at] if told(day, at) else None,
            margin[at] if told(day, at) else None,
            float(track.falling[at]),
            calibrated,
        )
        for day, at in last.items()
    }
