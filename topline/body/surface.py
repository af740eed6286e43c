"""Which points are the animal? One frame's mask, checked and lifted into floor coordinates."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from topline.arrays import Depth, Floats, Mask
from topline.body.floor import Floor
from topline.body.refusal import Reason, RefusalError
from topline.camera import Intrinsics

_POINTS = 7000
"""About one for each two square centimetres of a cow; more would only cost time."""
_LARGE_HOLE_M = 0.05
"""Wider than the shadow that a stereo camera sees beside a flank."""
_OBSTACLE_M = 0.2
"""Anything this far above the back is a bar or an arm in the way."""


@dataclass(frozen=True)
class Surface:
    """N points of one animal, evenly spread over the picture."""

    points: Floats
    """[3, N] as (x, y, height)."""
    area_m2: Floats
    """What each point covers."""
    guessed: Mask
    """Where there was no depth, or something in the way, and neighbours filled the gap."""
    at_edge: Mask
    """Where the view ends."""
    blind: Mask
    """In or beside a hole too large to guess the shape across."""
    top_m: float
    """Roughly the height of the back."""


def lift(
    depth: Depth,
    depth_scale_m: float,
    mask: Mask,
    lens: Intrinsics,
    floor: Floor,
    wanted: int = _POINTS,
) -> Surface:
    pixels = mask.view(np.uint8)
    left, top, width, height = cv2.boundingRect(pixels)
    step = max(1, round(math.sqrt(cv2.countNonZero(pixels) / wanted)))
    window = np.s_[top : top + height : step, left : left + width : step]
    inside, depth_m = mask[window], depth[window] * np.float32(depth_scale_m)
    lens = Intrinsics(
        lens.fx / step, lens.fy / step, (lens.cx - left) / step, (lens.cy - top) / step
    )

    seen = inside & (depth_m > 0)
    if seen.sum() < 0.5 * inside.sum() or not seen.any():
        raise RefusalError(Reason.HOLES, "more than half is missing")
    heights = np.zeros(inside.shape, np.float32)
    heights[seen] = floor.level(lens.points(depth_m, seen))[2]
    top_m = float(np.percentile(heights[seen][::3], 75))
    too_high = (heights > top_m + _OBSTACLE_M).view(np.uint8)
    in_the_way = cv2.dilate(too_high, np.ones((7, 7), np.uint8)) > 0
    seen &= ~in_the_way
    side = 2 * round(_LARGE_HOLE_M / 2 * lens.fx / max(floor.camera_height_m - top_m, 0.5)) + 1
    missing = depth_m == 0
    if np.count_nonzero(missing & ~inside) > 0.7 * np.count_nonzero(~inside):
        missing &= inside  # a floor that gives no depth is not a hole in her outline
    holes = cv2.medianBlur(missing.view(np.uint8), 3)
    large = cv2.erode(holes, np.ones((side, side), np.uint8), borderValue=0)
    blind = (cv2.dilate(large, np.ones((side + 4, side + 4), np.uint8)) > 0) | in_the_way
    # Low pixels are legs, or floor that the mask's rim took in; they must not fill a hole.
    depth_m = np.where(seen, depth_m, _spread(depth_m, seen & (heights > 0.6 * top_m)))
    inside = inside & (depth_m > 0)

    points = lens.points(depth_m, inside)
    rows, columns = np.nonzero(inside)
    at_edge = _out_of_view(depth)[(top + rows * step) // 4, (left + columns * step) // 4]
    area_m2 = points[2] ** 2 / np.float32(lens.fx * lens.fy)
    return Surface(floor.level(points), area_m2, ~seen[inside], at_edge, blind[inside], top_m)


def _out_of_view(depth: Depth) -> Mask:
    """The frame's rim and the blind areas along it, at a quarter of the resolution.

    A stereo camera is blind down its left side, and a time-of-flight camera in its corners.
    """
    blind = depth[::4, ::4] == 0
    rows, columns = blind.shape
    blind[rows // 8 : -rows // 8, columns // 8 : -columns // 8] = False
    framed = np.pad(blind, 5, constant_values=True).view(np.uint8)
    wider_than_shadows = cv2.erode(framed, np.ones((5, 5), np.uint8))
    return cv2.dilate(wider_than_shadows, np.ones((7, 7), np.uint8))[5:-5, 5:-5] > 0


def _spread(values: Floats, known: Mask) -> Floats:
    """A guess for every pixel: the mean of the known values, the nearest counting for most."""
    weight = known.astype(np.float32)
    pair = cv2.merge([values * weight, weight])
    near, middle, far = (cv2.blur(pair, (size, size)) for size in (3, 11, 41))
    total, weight = cv2.split(near + 0.03 * middle + 0.001 * far)
    return np.asarray(np.where(weight > 1e-7, total / np.maximum(weight, 1e-7), 0))
