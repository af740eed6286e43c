"""Where is an animal heading? A Kalman filter that allows for wild passes and for sudden turns.

The state is level, slope, and the camera's own error on this animal. Several stories are kept
side by side: that nothing changed, that the slope turned on some day, or that the level jumped.
Each day's figures use only what was known by then. Animals are followed together, for speed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from topline.arrays import Floats, Indices, Mask

_JUMPS, _TURNS = 4, 12
"""Stories of each kind. One is begun on each day with readings, in place of the oldest."""
_STORIES = 1 + _JUMPS + _TURNS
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

    def times(self, factor: float) -> "Dynamics":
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


@dataclass(frozen=True)
class Series:
    """One animal's readings, in order of day."""

    days: Indices
    values: Floats
    by_camera: Mask
    own_error: float
    """The SD of what the camera gets wrong about this animal at every pass."""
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
    if not herd:
        return []
    order = np.argsort([-len(series.days) for series in herd])
    lengths = np.array([len(herd[at].days) for at in order])
    readings = np.zeros((5, lengths[0], len(herd)))
    for column, series in enumerate(herd[at] for at in order):
        _, day, passes = np.unique(series.days, return_inverse=True, return_counts=True)
        gaps = np.diff(series.days, prepend=series.days[0])
        layers = gaps, series.values, series.by_camera, series.fresh_start, passes[day]
        readings[:, : len(gaps), column] = layers
    stories = _Stories(readings[1, 0], np.array([herd[at].own_error for at in order]), dynamics)
    tracks = np.zeros((5, *readings.shape[1:]))
    for step in range(lengths[0]):
        count = np.count_nonzero(lengths > step)
        gap, value, by_camera, fresh_start, passes = readings[:, step, :count]
        stories.advance(gap, fresh_start)
        stories.observe(value, by_camera, passes)
        tracks[:, step, :count] = stories.summary()
    return [Track(*tracks[:, : lengths[column], column]) for column in np.argsort(order)]


class _Stories:
    """Chances [A, K], means [A, K, 3] and covariances [A, K, 3, 3], for A animals."""

    def __init__(self, first: Floats, own_error: Floats, dynamics: Dynamics) -> None:
        count, self._dynamics, self._own_error = len(first), dynamics, own_error
        self._chance = np.tile(np.eye(1, _STORIES), (count, 1))
        self._mean = np.zeros((count, _STORIES, 3))
        self._mean[..., 0], self._mean[..., 1] = first[:, None], dynamics.usual_slope
        self._spread = np.zeros((count, _STORIES, 3, 3))
        self._spread[..., 0, 0], self._spread[..., 1, 1] = dynamics.wild**2, dynamics.first_slope**2
        self._spread[..., 2, 2] = own_error[:, None] ** 2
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
            # An old story that has become likelier than the main one takes its place.
            won = self._chance[moved, slot] > self._chance[moved, 0]
            for held in (self._chance, mean, spread):
                held[moved[won], 0] = held[moved[won], slot[won]]
            self._chance[moved, slot] = np.minimum(rate * gap[moved], 0.3)
            mean[moved, slot], spread[moved, slot] = best_mean, best_spread
            spread[moved, slot, part, part] += size**2
        step, drift = np.tile(np.eye(3), (count, 1, 1, 1)), np.zeros((count, 1, 3, 3))
        step[:, 0, 0, 1], step[:, 0, 1, 1] = gap, np.exp(-gap / _SLOWING_DAYS)
        wander = dynamics.wander**2 / 30 * gap
        drift[:, 0, 0, 0] = wander * gap**2 / 3 + fresh_start * dynamics.wild**2
        drift[:, 0, 0, 1] = drift[:, 0, 1, 0] = wander * gap / 2
        drift[:, 0, 1, 1] = wander + fresh_start * dynamics.first_slope**2
        # The camera's error changes as the animal does, so a weighing tells less as it ages.
        step[:, 0, 2, 2] = np.exp(-gap / 1500)
        drift[:, 0, 2, 2] = self._own_error[:count] ** 2 * (1 - step[:, 0, 2, 2] ** 2)
        self._mean = (step @ mean[..., None])[..., 0]
        self._spread = step @ spread @ step.swapaxes(2, 3) + drift

    def observe(self, value: Floats, by_camera: Floats, passes: Floats) -> None:
        # The passes of one day share its gut fill, which is about half of the noise.
        # A scale has that half alone.
        usual = (self._noise[:, 0] / self._noise[:, 1])[:, None]
        seen = by_camera[:, None]
        noise = usual * (1 + passes[:, None] * seen) / 2 + (1 - seen) * self._dynamics.by_eye**2
        link = self._spread[..., 0] + seen[..., None] * self._spread[..., 2]
        doubt = link[..., 0] + seen * link[..., 2]
        surprise = value[:, None] - self._mean[..., 0] - seen * self._mean[..., 2]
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
        squares = usual * surprise**2 / (doubt + usual)
        self._noise += np.column_stack([(telling * squares).sum(axis=1), telling.sum(axis=1)])

    def summary(self) -> list[Floats]:
        """Unlikely stories are left out of the SDs, which they would otherwise swamp."""
        likely = self._chance * (self._chance > 0.03 * self._chance.max(axis=1, keepdims=True))
        likely /= likely.sum(axis=1, keepdims=True)
        figures = []
        for part in (0, 1):
            means, variances = self._mean[..., part], self._spread[..., part, part]
            mean = (likely * means).sum(axis=1)
            figures += [mean, np.sqrt((likely * (variances + (means - mean[:, None]) ** 2)).sum(1))]
        below = ndtr((self._dynamics.falling - means) / np.sqrt(variances))
        return [*figures, (self._chance * below).sum(axis=1)]
