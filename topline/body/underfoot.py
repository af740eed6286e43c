"""Finds the level that an animal stands on, where the ground has more than one.

From 3 m up, a cow hides about 1 m by 3 m of the floor. She is taken to stand on the level of the
nearest ground in line with her. The ground is judged in strips that run along the animal, because
kerbs and long platforms keep their height along a strip, and steps and puddles do not.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from topline.arrays import Floats, Indices, Mask

_LEVELS_M = np.arange(-0.42, 0.34, 0.01)
"""How far from the widest plane the animal may stand: between kerbs, or on a platform."""
_STRIP_M, _STRIPS = 0.1, 16
_CELL_M, _CELLS = 0.1, np.array([56, 14])
"""The grid in which a step is looked for has this many cells in each of this many strips."""
_ACROSS_M, _ALONG_M = 0.2, 0.4
"""The width of those strips, for a step across the lane and for one along it."""
_LINES_M = (np.arange(_CELLS[0] - 6) - (_CELLS[0] - 7) / 2) * _CELL_M
_LEGS_M = 0.45


@dataclass(frozen=True)
class Ground:
    """[N] each: points of bare ground, measured from the animal's middle and the widest plane."""

    along_m: Floats
    across_m: Floats
    height_m: Floats
    relief_m: Floats
    """[2, N] the range of the depths in the 3x3 and the 5x5 pixels around each point."""
    half_width_m: float
    """Of the animal."""
    highest_m: float
    """Anything higher than this, which is a quarter of the animal's height, is a low rail."""

    @classmethod
    def around(cls, animal: Floats, points: Floats, relief_m: Floats) -> Ground:
        """Return levelled `points` [3, N] in the axes of the animal's own points."""
        variances, axes = np.linalg.eigh(np.cov(animal[:2]))
        across, along = axes.T @ (points[:2] - animal[:2].mean(axis=1, keepdims=True))
        half_width_m = float(np.sqrt(5 * variances[0] + 1e-6))
        highest_m = min(0.24 * float(np.median(animal[2])), _LEVELS_M[-1])
        return cls(along, across, points[2], relief_m, half_width_m, highest_m)

    @property
    def low(self) -> Mask:
        return np.asarray((self.height_m > _LEVELS_M[0]) & (self.height_m < self.highest_m))

    def in_strips(self) -> Ground:
        kept = self.low & (np.abs(self.across_m) < _STRIP_M * _STRIPS / 2)
        columns = self.along_m, self.across_m, self.height_m, self.relief_m
        along_m, across_m, height_m, relief_m = (column[..., kept] for column in columns)
        return Ground(along_m, across_m, height_m, relief_m, self.half_width_m, self.highest_m)

    @cached_property
    def strip(self) -> Indices:
        return (self.across_m / _STRIP_M + _STRIPS / 2).astype(int)

    @cached_property
    def half_strip(self) -> Indices:
        """Even behind the animal's middle and odd ahead of it, or the reverse."""
        return 2 * self.strip + (self.along_m > 0)

    @cached_property
    def noise_m(self) -> float:
        return float(np.percentile(self.relief_m[0], 40))

    @cached_property
    def smooth(self) -> Mask:
        """Away from the edges of higher things, which a stereo camera blurs into the ground."""
        return np.asarray(self.relief_m[1] < max(0.05, 2.2 * self.noise_m))

    def past_nearest_m(self, among: Mask) -> Floats:
        """Return how far each point lies beyond the nearest of these in its half of a strip."""
        nearest_m, distance_m = np.full(2 * _STRIPS, 9.0), np.abs(self.along_m)
        np.minimum.at(nearest_m, self.half_strip[among], distance_m[among])
        return np.asarray(distance_m - nearest_m[self.half_strip])


def step_across(ground: Ground) -> Floats:
    """Return how far each point is raised by a step across the lane, behind the animal or ahead."""
    clear_of_legs = np.abs(_LINES_M) > _LEGS_M
    line_m, rise_m = _step(ground, ground.along_m, ground.across_m / _ACROSS_M, clear_of_legs)
    return np.asarray((ground.along_m / line_m > 1) * np.sign(line_m) * rise_m)


def step_underneath(ground: Ground) -> bool:
    """Return whether a step runs under the animal, from side to side or from nose to tail."""
    across = ground.along_m, ground.across_m / _ACROSS_M, np.abs(_LINES_M) < 0.3
    along = ground.across_m, ground.along_m / _ALONG_M, np.abs(_LINES_M) < 0.1
    return any(abs(_step(ground, *way)[1]) > 0.07 for way in (across, along))


def _step(ground: Ground, places_m: Floats, strip: Floats, allowed: Mask) -> tuple[float, float]:
    """Return the place and the rise of the surest step at the `allowed` lines; no rise if none.

    A step is a line on whose two sides the mean heights differ by the same amount in every strip.
    Only neighbouring ground is compared, so a tilt of the plane does not matter.
    """
    places = np.array([places_m / _CELL_M, strip]).T + _CELLS / 2
    kept = ground.low & ((places >= 0) & (places < _CELLS)).all(axis=1)
    cells = np.ravel_multi_index(tuple(places[kept].astype(int).T), tuple(_CELLS))
    counts, sums = (
        np.bincount(cells, weights, _CELLS.prod()).reshape(*_CELLS)
        for weights in (None, ground.height_m[kept])
    )
    counts, sums = (each[:-2] + each[1:-1] + each[2:] for each in (counts, sums))
    means_m = sums / np.maximum(counts, 1)
    rises_m, seen = means_m[4:] - means_m[:-4], np.minimum(counts[4:], counts[:-4]) >= 5
    strips = seen.sum(axis=1)
    rise_m = (rises_m * seen).sum(axis=1) / np.maximum(strips, 1)
    # Three imagined strips with the usual noise keep a few real ones from agreeing by chance.
    squares = ((rises_m - rise_m[:, None]) ** 2 * seen).sum(axis=1) + 3 * 0.025**2
    spread_m = np.sqrt(squares / (strips + 2))
    possible = allowed & (np.abs(rise_m) > np.maximum(0.04, 1.5 * spread_m)) & (strips >= 3)
    standard_errors = np.abs(rise_m) / spread_m * np.sqrt(strips) * possible
    best = standard_errors.argmax()
    return float(_LINES_M[best]), float(rise_m[best] * (standard_errors[best] > 6))


def level_underfoot(ground: Ground, reach_m: float) -> float:
    """Return the height of the animal's level, from ground within about `reach_m` of its middle."""
    ground = ground.in_strips()
    in_line = np.exp(
        -((ground.across_m / ground.half_width_m) ** 4) - (ground.along_m / reach_m) ** 4
    )
    if in_line.sum() < 15:
        return 0.0
    nearness = np.exp(-ground.past_nearest_m(ground.low) / 0.15) * (0.2 + ground.smooth)
    votes = np.histogram(ground.height_m, _LEVELS_M, weights=in_line * nearness)[0]
    level_m = _LEVELS_M[np.convolve(votes, np.hanning(11), "same").argmax()]
    for _ in range(5):
        alike = np.exp(-(((ground.height_m - level_m) / 0.06) ** 2))
        level_m = np.average(ground.height_m, weights=in_line * alike)
    # A small step is more likely noise than a mat.
    return float(level_m * min(1.0, (level_m / 0.03) ** 2))
