"""Turns an animal's passes, weighings and scores into its trend as it stood on each day."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import median
from typing import NamedTuple

import numpy as np

from topline.estimators.model import Z_90
from topline.estimators.quantities import Quantity, Scale, quantity_of
from topline.growth import trend
from topline.growth.camera_errors import camera_errors

_FEWEST_DAYS, _VAGUEST_GAIN = 10, 0.004
"""Of the weight, by the day. A gain with a wider margin says nothing, and is withheld."""


class Reading(NamedTuple):
    """A camera's estimate, or with no `view` a scale's weight or a scorer's score."""

    day: date
    value: float
    high: float | None = None
    view: str | None = None
    calibrated: bool = True
    low: float | None = None
    lane: Hashable = None
    setup: Hashable = None
    """Differs where the lane's passes were corrected, or estimated, in another way."""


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
    """Return each animal's daily trend of weight, or of condition on `scale`."""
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
    ends = [(each.low or each.value, each.high or each.value) for each in readings]
    # An end that was clipped at the scale's bound is nearer than the error is small.
    sd = np.abs(quantity.fitted(np.array(ends)) - values[:, None]).max(axis=1) / Z_90
    at_bound = np.isin([each.value for each in readings], quantity.bounds)
    sd = np.maximum(sd, at_bound * quantity.usual_error)
    shared = np.maximum(sd**2 - dynamics.noise**2, 0.6 * sd**2)
    sources = [(each.lane, each.setup) if each.view else None for each in readings]
    errors = camera_errors(days.tolist(), shared.tolist(), sources, dynamics.noise / 2)
    calved = np.searchsorted([day.toordinal() for day in sorted(calvings)], days)
    return trend.Series(days, values, by_camera, errors, np.diff(calved, prepend=calved[0]) > 0)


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
