"""A Kalman filter that follows each animal through wild passes and sudden turns.

The state is the level, its slope, and for each lane the camera's error on this animal there:

    level' = level + slope * days        a pass     = level + error[lane] + noise
    error' = carry * error + new error   a weighing = level + noise

Several hypotheses are kept side by side: that nothing changed, that the slope turned on some day,
or that the level jumped. Each day's figures use only what was known by then. Animals are followed
together, for speed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from topline.arrays import Floats, Indices, Mask

_JUMPS, _TURNS = 4, 12
"""Hypotheses of each kind. One is begun on each day with readings, in place of the oldest."""
_HYPOTHESES = 1 + _JUMPS + _TURNS
_WILD, _JUMPS_A_DAY, _TURNS_A_DAY = 0.04, 0.0001, 0.003
_SLOWING_DAYS = 300
"""A steady gain in kilograms is an ever smaller share of the weight."""
_ASSUMED_PASSES = 10


@dataclass(frozen=True)
class Dynamics:
    """SDs in the fitted space, and for slopes by the day."""

    noise: float
    """Of one day's pass, until the animal's own passes say otherwise."""
    wild: float
    usual_slope: float
    first_slope: float
    wander: float
    """How far the slope drifts in a month."""
    turn: float
    falling: float
    """A slope below this is a loss that matters."""
    by_eye: float = 0
    """How far a scorer is off."""

    def times(self, factor: float) -> Dynamics:
        return Dynamics(*(factor * value for value in vars(self).values()))


WEIGHT = Dynamics(
    0.02, wild=0.3, usual_slope=0.002, first_slope=0.003, wander=0.0002, turn=0.006, falling=-0.001
)
CONDITION = Dynamics(
    0.12,
    wild=1.0,
    usual_slope=0,
    first_slope=0.008,
    wander=0.002,
    turn=0.02,
    falling=-0.005,
    by_eye=0.15,
)


class CameraErrors(NamedTuple):
    """[N] each. Before a reading, error[slot] becomes carry * error[source] plus a new error."""

    slot: Floats
    source: Floats
    carry: Floats
    new_variance: Floats
    hidden_variance: Floats
    """Of more new error, which came so slowly that it cannot be told from a change in the level."""
    variance: Floats
    """Of error[slot] from then on, before anything is learnt of it."""
    passing_variance: Floats
    """Of the error that this reading has beyond that, and shares with no other."""


@dataclass(frozen=True)
class Series:
    """One animal's readings, in order of day."""

    days: Indices
    values: Floats
    by_camera: Mask
    errors: CameraErrors
    fresh_start: Mask
    """The first reading after a calving, across which the level does not carry."""


@dataclass(frozen=True)
class Track:
    """[N] each, after each reading."""

    level: Floats
    level_sd: Floats
    slope: Floats
    slope_sd: Floats
    falling: Floats
    """The chance that it is."""


def follow(herd: Sequence[Series], dynamics: Dynamics) -> list[Track]:
    """Return each animal's track. Those with as many lanes are followed together."""
    slots = np.array([int(series.errors.slot.max()) + 1 for series in herd])
    tracks: dict[int, Track] = {}
    for count in np.unique(slots).tolist():
        alike = np.flatnonzero(slots == count).tolist()
        tracks |= zip(alike, _follow([herd[at] for at in alike], count, dynamics), strict=True)
    return [tracks[at] for at in range(len(herd))]


def _follow(herd: Sequence[Series], slots: int, dynamics: Dynamics) -> list[Track]:
    order = sorted(range(len(herd)), key=lambda at: -len(herd[at].days))
    lengths = np.array([len(herd[at].days) for at in order])
    readings = np.zeros((5 + len(CameraErrors._fields), lengths[0], len(herd)))
    for column, series in enumerate(herd[at] for at in order):
        _, day, passes = np.unique(series.days, return_inverse=True, return_counts=True)
        gaps = np.diff(series.days, prepend=series.days[0])
        layers = gaps, series.values, series.by_camera, series.fresh_start, passes[day]
        readings[:, : len(gaps), column] = *layers, *series.errors
    hypotheses = _Hypotheses(readings[1, 0], slots, dynamics)
    tracks = np.zeros((5, *readings.shape[1:]))
    for step in range(lengths[0]):
        count = np.count_nonzero(lengths > step)
        gap, value, by_camera, fresh_start, passes, *rest = readings[:, step, :count]
        hypotheses.advance(gap, fresh_start)
        hypotheses.change_errors(errors := CameraErrors(*rest))
        hypotheses.observe(value, by_camera, passes, errors)
        tracks[:, step, :count] = hypotheses.summary()
    return [Track(*tracks[:, : lengths[column], column]) for column in np.argsort(order)]


class _Hypotheses:
    """Chances [A, K], means [A, K, S] and covariances [A, K, S, S], for A animals."""

    def __init__(self, first: Floats, slots: int, dynamics: Dynamics) -> None:
        count, size, self._dynamics = len(first), 2 + slots, dynamics
        self._chance = np.tile(np.eye(1, _HYPOTHESES), (count, 1))
        self._mean = np.zeros((count, _HYPOTHESES, size))
        self._mean[..., 0], self._mean[..., 1] = first[:, None], dynamics.usual_slope
        self._spread = np.zeros((count, _HYPOTHESES, size, size))
        self._spread[..., 0, 0], self._spread[..., 1, 1] = dynamics.wild**2, dynamics.first_slope**2
        self._error_variance = np.zeros((count, slots))
        self._days = np.zeros(count, int)
        self._wild = np.tile([_ASSUMED_PASSES * _WILD, _ASSUMED_PASSES], (count, 1))
        self._noise = np.tile([_ASSUMED_PASSES * dynamics.noise**2, _ASSUMED_PASSES], (count, 1))

    def advance(self, gap: Floats, fresh_start: Floats) -> None:
        """For the first `len(gap)` animals; the others have no more readings."""
        count, dynamics = len(gap), self._dynamics
        self._chance, self._noise = self._chance[:count], self._noise[:count]
        self._wild = self._wild[:count]
        mean, spread = self._mean[:count], self._spread[:count]
        moved = np.flatnonzero(gap)
        self._days[moved] += 1
        days, best = self._days[moved], (moved, self._chance[moved].argmax(axis=1))
        best_mean, best_spread = mean[best], spread[best]
        for part, slot, rate, size in (
            (0, 1 + days % _JUMPS, _JUMPS_A_DAY, dynamics.wild),
            (1, 1 + _JUMPS + days % _TURNS, _TURNS_A_DAY, dynamics.turn),
        ):
            # An old hypothesis that has become likelier than the main one takes its place.
            won = self._chance[moved, slot] > self._chance[moved, 0]
            for held in (self._chance, mean, spread):
                held[moved[won], 0] = held[moved[won], slot[won]]
            self._chance[moved, slot] = np.minimum(rate * gap[moved], 0.3)
            mean[moved, slot], spread[moved, slot] = best_mean, best_spread
            spread[moved, slot, part, part] += size**2
        step = np.tile(np.eye(mean.shape[2]), (count, 1, 1, 1))
        drift, errors = np.zeros_like(step), np.arange(2, mean.shape[2])
        step[:, 0, 0, 1], step[:, 0, 1, 1] = gap, np.exp(-gap / _SLOWING_DAYS)
        wander = dynamics.wander**2 / 30 * gap
        drift[:, 0, 0, 0] = wander * gap**2 / 3 + fresh_start * dynamics.wild**2
        drift[:, 0, 0, 1] = drift[:, 0, 1, 0] = wander * gap / 2
        drift[:, 0, 1, 1] = wander + fresh_start * dynamics.first_slope**2
        # The camera's error changes as the animal does, so a weighing tells less as it ages.
        step[:, 0, errors, errors] = kept = np.exp(-gap / 1500)[:, None]
        drift[:, 0, errors, errors] = self._error_variance[:count] * (1 - kept**2)
        self._mean = (step @ mean[..., None])[..., 0]
        self._spread = step @ spread @ step.swapaxes(2, 3) + drift

    def change_errors(self, errors: CameraErrors) -> None:
        changed = np.flatnonzero(
            (errors.carry != 1) | (errors.new_variance + errors.hidden_variance > 0)
        )
        if not (count := len(changed)):
            return
        slot, source = (each[changed].astype(int) + 2 for each in (errors.slot, errors.source))
        step, rows = np.tile(np.eye(self._mean.shape[2]), (count, 1, 1, 1)), np.arange(count)
        step[rows, 0, slot] = 0
        step[rows, 0, slot, source] = errors.carry[changed]
        self._mean[changed] = (step @ self._mean[changed, ..., None])[..., 0]
        self._spread[changed] = step @ self._spread[changed] @ step.swapaxes(2, 3)
        self._spread[changed, :, slot, slot] += errors.new_variance[changed, None]
        for row, column, sign in ((0, 0, 1), (slot, slot, 1), (0, slot, -1), (slot, 0, -1)):
            self._spread[changed, :, row, column] += sign * errors.hidden_variance[changed, None]
        self._error_variance[changed, slot - 2] = errors.variance[changed]

    def observe(
        self, value: Floats, by_camera: Floats, passes: Floats, errors: CameraErrors
    ) -> None:
        # The passes of one day share its gut fill, which is about half of the noise.
        # A scale has that half alone.
        usual = (self._noise[:, 0] / self._noise[:, 1])[:, None]
        seen = by_camera[:, None]
        noise = usual * (1 + passes[:, None] * seen) / 2 + (1 - seen) * self._dynamics.by_eye**2
        noise += errors.passing_variance[:, None]
        error = np.arange(len(value)), slice(None), errors.slot.astype(int) + 2
        link = self._spread[..., 0] + seen[..., None] * self._spread[error]
        doubt = link[..., 0] + seen * link[error]
        surprise = value[:, None] - self._mean[..., 0] - seen * self._mean[error]
        variance, far = doubt + noise, doubt + self._dynamics.wild**2
        wild = (self._wild[:, 0] / self._wild[:, 1])[:, None]
        fitting = (1 - wild) * np.exp(-(surprise**2) / variance / 2) / np.sqrt(variance)
        either = fitting + wild / np.sqrt(far) / (1 + surprise**2 / far)
        trust = fitting / either
        self._chance = self._chance * either / (self._chance * either).sum(axis=1, keepdims=True)
        self._mean = self._mean + link * (trust * surprise / variance)[..., None]
        learnt = trust * (1 - (1 - trust) * surprise**2 / variance) / variance
        self._spread -= link[..., None] * link[..., None, :] * learnt[..., None, None]
        self._wild += np.column_stack([1 - (self._chance * trust).sum(axis=1), np.ones(len(value))])
        telling = self._chance * trust * noise / variance
        squares = usual * surprise**2 / (doubt + usual + errors.passing_variance[:, None])
        self._noise += np.column_stack([(telling * squares).sum(axis=1), telling.sum(axis=1)])

    def summary(self) -> list[Floats]:
        """Unlikely hypotheses are left out of the SDs, which they would otherwise swamp."""
        likely = self._chance * (self._chance > 0.03 * self._chance.max(axis=1, keepdims=True))
        likely /= likely.sum(axis=1, keepdims=True)
        figures = []
        for part in (0, 1):
            means, variances = self._mean[..., part], self._spread[..., part, part]
            mean = (likely * means).sum(axis=1)
            figures += [mean, np.sqrt((likely * (variances + (means - mean[:, None]) ** 2)).sum(1))]
        below = ndtr((self._dynamics.falling - means) / np.sqrt(variances))
        return [*figures, (self._chance * below).sum(axis=1)]
