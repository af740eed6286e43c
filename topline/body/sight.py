"""Redraws a frame around a measured trunk, so that what was measured can be checked against it.

There are two views from straight above, both with the head to the right and the trunk in the
middle. One is drawn just under the spine and shows the back and whatever borders it. The other is
drawn on the floor, and is twice as wide. Lengths are in units of the back's height, so a calf and a
cow look alike.
"""

from typing import NamedTuple

import cv2
import numpy as np

from topline.arrays import Depth, Floats, Mask
from topline.body.back import Back
from topline.body.floor import Floor
from topline.body.refusal import Reason, RefusalError
from topline.camera import Intrinsics

ROWS, COLUMNS = 64, 128
BACK, BACK_SEEN, CAP, HEIGHT, GROUND, GROUND_SEEN = range(6)
"""The layers: each view's heights and the share of each cell that has depth, the cap as it was
measured, and the back's height in metres."""
SHAPE = 6, ROWS, COLUMNS
_BACK_CELL, _GROUND_CELL, _BACK_LEVEL = 1 / 52, 1 / 26, 0.92
_RAISED = 1.1
"""No part of a back is this much higher than the median of its spine."""
_FAR_ABOVE_M = 0.4


class Picture(NamedTuple):
    depth: Depth | Floats
    unit_m: float
    lens: Intrinsics


def look_around(back: Back, floor: Floor, frame: Picture, ground: Picture) -> Floats:
    """Return the layers [6, ROWS, COLUMNS]."""
    height_m = float(np.median(back.topline_m))
    pins, neck = back.spine_xy_m[[0, -1]]
    forward = (neck - pins) / np.linalg.norm(neck - pins)
    axes, middle = np.array([forward, forward[::-1] * (-1, 1)]), (pins + neck) / 2
    layers = np.zeros(SHAPE, np.float32)

    # The back is sampled twice as finely and then averaged, so that a thin bar is not missed.
    fine = _heights(frame, floor, middle, axes * _BACK_CELL * height_m, _BACK_LEVEL * height_m, 2)
    layers[BACK], layers[BACK_SEEN] = (
        cv2.resize(each, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA) for each in fine
    )
    layers[BACK] /= height_m * np.maximum(layers[BACK_SEEN], 0.25)
    layers[GROUND], layers[GROUND_SEEN] = _heights(
        ground, floor, middle, axes * _GROUND_CELL * height_m, 0, 1
    )
    layers[GROUND] /= height_m
    layers[HEIGHT] = height_m

    spine = (back.spine_xy_m - middle) @ axes.T
    to_left = np.outer(back.width_m / 2, (0, 1))
    outline = np.vstack([spine + to_left, (spine - to_left)[::-1]]) / (_BACK_CELL * height_m)
    outline += (COLUMNS - 1) / 2, (ROWS - 1) / 2
    cv2.fillPoly(layers[CAP], [np.rint(outline).astype(np.int32)], 1)
    return layers


def _heights(
    picture: Picture,
    floor: Floor,
    middle: Floats,
    steps_m: Floats,
    level_m: float,
    samples: int,
) -> tuple[Floats, Floats]:
    """Return the height of what the camera saw through each point of a level grid, and if it saw.

    `steps_m` [2, 2] lead to the grid's next column and next row, and each cell has `samples`
    points along each side.
    """
    depth, unit_m, lens = picture
    size, steps_m = np.array([COLUMNS, ROWS]) * samples, steps_m / samples
    corner = middle - (size - 1) / 2 @ steps_m
    places = np.vstack([(corner + np.array([*steps_m, (0, 0)])).T, [level_m] * 3])
    to_camera = floor.unlevel(places)
    to_camera[:, :2] -= to_camera[:, 2:]
    to_pixels = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]) @ to_camera
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    seen = cv2.warpPerspective(depth, to_pixels, size.tolist(), flags=flags).astype(np.float32)
    per_column, per_row, first = to_camera[2].astype(np.float32)
    columns, rows = (np.arange(count, dtype=np.float32) for count in size)
    level_depth_m = np.maximum(first + per_column * columns + per_row * rows[:, None], 0.05)
    drop_m = (floor.camera_height_m - level_m) * unit_m * seen / level_depth_m
    has_depth = (seen > 0).astype(np.float32)
    return (floor.camera_height_m - drop_m) * has_depth, has_depth


def obstacle_height_m(layers: Floats) -> float | None:
    """Return the height of whatever stands out above the back, on or beside its cap."""
    reach = np.ones((9, 9), np.uint8)
    heights = layers[BACK][cv2.dilate(layers[CAP], reach) > 0]
    raised = heights[heights > _RAISED]
    return float(np.median(raised) * layers[HEIGHT, 0, 0]) if len(raised) > 8 else None


def rump_is_covered(layers: Floats) -> bool:
    """Return whether something lies over the hindquarters, from which condition is read."""
    rump = layers[CAP, :, : COLUMNS // 2 - 3] > 0
    heights = layers[BACK, :, : COLUMNS // 2 - 3][rump]
    return bool((heights > _RAISED).sum() > 0.015 * len(heights))


def check_border(depth_m: Floats, animal: Mask, lens: Intrinsics, floor: Floor) -> None:
    """Refuse a small frame whose mask is bordered by something higher, or by a wide hole.

    This names the cause where too little of the trunk is left to measure and show to the checker.
    """
    near = cv2.dilate(animal.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    heights_m = floor.level(lens.points(depth_m, near))[2]
    overhead_m = heights_m[heights_m > np.median(heights_m) + _FAR_ABOVE_M]
    if len(overhead_m) > 0.04 * len(heights_m):
        raise RefusalError(Reason.HIDDEN, f"{np.median(overhead_m):.1f} m above the floor")
    blind = cv2.morphologyEx(
        (depth_m == 0).view(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)
    )
    if 0.1 < blind[near & ~animal].mean() < 0.6:  # all round, it is a floor that gives no depth
        raise RefusalError(Reason.HOLES)
