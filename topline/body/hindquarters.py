"""Where are the bones? The rear of a `Back`, aligned on its spine, with its landmarks."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from topline.arrays import Floats
from topline.body.back import Back
from topline.body.height_map import CELL_M

_DEEPEST_M = 0.25
"""Below the spine. Lower than this the flank is too steep for a camera above."""
_LINES = np.mgrid[-4:5:2, -9:10, -18:19].reshape(3, -1).T
"""The bends, turns and offsets of the spine that are tried, in cells."""


@dataclass(frozen=True)
class Hindquarters:
    """Landmarks are [(right, left), (row, column)] in `depth_m`."""

    depth_m: Floats
    """[along, across] as heights from the spine's usual level, so negative; NaN off the animal."""
    level_m: float
    shift: Floats
    """[along] how many columns of the back lie between its middle and this one's."""
    roll: float
    hooks: Floats
    pins: Floats

    @property
    def middle(self) -> int:
        return int(self.depth_m.shape[1] // 2)

    @property
    def half_width(self) -> float:
        """From the spine to a hook, in cells."""
        return float(self.hooks[1, 1] - self.hooks[0, 1]) / 2

    @property
    def thurls(self) -> Floats:
        """The hip joints lie on the flank, a little nearer the pins than the hooks."""
        return np.asarray(
            0.55 * self.pins + 0.45 * self.hooks + np.outer([-1, 1], [0, 0.16 * self.half_width])
        )

    def on_floor(self, back: Back, places: Floats) -> Floats:
        """[3, N] as (x, y, height) of places [N, (row, column)]."""
        rows, columns = (
            np.clip(np.rint(places), 0, np.subtract(self.depth_m.shape, 1)).astype(int).T
        )
        forward = np.gradient(back.spine_xy_m, axis=0)[rows]
        across = columns - self.middle + self.shift[rows]
        xy_m = back.spine_xy_m[rows] + forward[:, ::-1] * (-1, 1) * across[:, None]
        depth_m = np.nan_to_num(self.depth_m[rows, columns], nan=-_DEEPEST_M)
        height_m = self.level_m + depth_m + self.roll * (columns - self.middle) * CELL_M
        return np.vstack([xy_m.T, height_m])


def find_hindquarters(back: Back, hooks_m: float | None) -> Hindquarters:
    """`hooks_m` is about how far the hooks are from the pins, where the whole back says so."""
    shift, roll = mirror_line(back, hooks_m)
    level_m = float(np.median(back.topline_m[5 : len(shift) * 2 // 3]))
    depth_m = _shifted(back.height_m[: len(shift)], shift, roll) - np.float32(level_m)
    depth_m[~(depth_m > -_DEEPEST_M)] = np.nan
    middle = depth_m.shape[1] // 2
    sides = np.nan_to_num(np.stack([depth_m[:, middle::-1], depth_m[:, middle:]]), nan=-1)
    rows, out = _grid(sides.shape[1:])
    if hooks_m is None:
        hooks_m = 0.9 * float((sides[:, 15:55] > -0.16).sum(axis=(0, 2)).max()) * CELL_M

    # A hook is the corner that stands out furthest, upwards and sideways, from its neighbours.
    corner = sides + 1.05 * out * CELL_M
    reach = gaussian_filter1d(corner.max(axis=2).mean(axis=0), 1.5, mode="nearest")
    standing_out = 2 * reach - gaussian_filter1d(reach, 10, mode="nearest")
    unlikely = ((rows[:, 0] * CELL_M / hooks_m - 1) / 0.2) ** 2
    hook_row = _peak(standing_out - 0.012 * unlikely, 0.003) @ rows[:, 0]
    hooks = corner - 0.002 * (rows - hook_row) ** 2
    half_width = np.mean([(_peak(side, 0.004) * out).sum() for side in hooks])
    pins = sides + CELL_M * (0.5 * out - 0.8 * rows) - 0.03 * (out / half_width / 0.2 - 2.2) ** 2

    def places(scores: Floats) -> Floats:
        found = [[(_peak(side, 0.004) * at).sum() for at in (rows, out)] for side in scores]
        return np.asarray(np.multiply(found, [[1, -1], [1, 1]]) + np.array([0, middle]))

    return Hindquarters(depth_m, level_m, shift, roll, places(hooks), places(pins))


def mirror_line(back: Back, hooks_m: float | None = None) -> tuple[Floats, float]:
    """The line about which the rear is most symmetric, as columns by row; and its roll."""
    count = min(len(back.height_m), round(1.9 * (hooks_m or 0.5) / CELL_M))
    heights, along = back.height_m[:count], np.linspace(-1, 1, count, dtype=np.float32)
    floor_m = back.topline_m[:count, None] - 0.1 * np.median(back.topline_m)
    across = np.arange(heights.shape[1], dtype=np.float32) - heights.shape[1] // 2
    line = np.zeros(4)
    if hooks_m is None:  # a close camera may see one flank only, which draws the middle aside
        line[:3] = _likeliest_line(heights, floor_m, along)
    for _ in range(3):
        now = _shifted(heights, np.polyval(line[:3], along), line[3])
        slope = np.gradient(now, axis=1)
        unlike, steepness = now - now[:, ::-1], slope[:, ::-1] - slope
        if not line[3]:  # the first guess knows no roll, which must not pass for a shift
            steepness *= 0
        usable = (np.minimum(now, now[:, ::-1]) > floor_m) & (across > 0) & np.isfinite(steepness)
        rows, columns = np.nonzero(usable)
        x, steepness, unlike = along[rows], steepness[usable], unlike[usable]
        terms = np.c_[steepness * x**2, steepness * x, steepness, 2 * across[columns] * CELL_M]
        trust = 1 / (1 + (unlike / 0.015) ** 2)
        doubt = np.diag([1e-2, 1e-2, 1e-2, 0.3])
        line += np.linalg.solve((terms.T * trust) @ terms + doubt, terms.T @ (trust * unlike))
    return np.polyval(line[:3], along), float(line[3])


def _likeliest_line(heights: Floats, floor_m: Floats, along: Floats) -> Floats:
    """A first guess from ridges and hollows alone, which hold their places however she leans."""
    on_top = (heights > floor_m - 0.08).astype(np.float32)
    bend = -cv2.Sobel(cv2.GaussianBlur(heights, (0, 0), 1.2), cv2.CV_32F, 2, 0, ksize=1)
    ridges = (np.tanh(bend / 0.0008) - 0.3) * cv2.erode(on_top, np.ones((3, 5), np.uint8))
    width = heights.shape[1]
    mirrored = np.fft.irfft(np.fft.rfft(ridges, 2 * width) ** 2)[:, ::2]
    middles = cv2.distanceTransform(on_top.astype(np.uint8), cv2.DIST_L2, 3)
    scores = (mirrored + 4 * ridges + 0.3 * middles)[::3]
    columns = np.rint(_LINES @ np.vander(along[::3], 3).T).astype(int) + width // 2
    totals = scores[np.arange(len(scores)), np.clip(columns, 0, width - 1)].sum(axis=1)
    return np.asarray(_LINES[totals.argmax()])


def _shifted(height_m: Floats, shift: Floats, roll: float) -> Floats:
    rows, columns = _grid(height_m.shape)
    on_animal = np.where(height_m > 0, height_m, np.float32(np.nan))
    moved = cv2.remap(
        on_animal, columns + shift[:, None].astype(np.float32), rows, cv2.INTER_LINEAR, None, 1
    )
    return np.asarray(moved - np.float32(roll * CELL_M) * (columns - height_m.shape[1] // 2))


def _grid(shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    places = np.indices(shape, np.float32)
    return places[0], places[1]


def _peak(scores: Floats, softness: float) -> Floats:
    """Weights around the highest score. Unlike the highest itself, they do not jump with noise."""
    weights = np.exp((scores - scores.max()) / softness)
    return np.asarray(weights / weights.sum())
