"""How does a close view of the hindquarters become a `Back`? Levelled on the animal itself."""

import cv2
import numpy as np

from topline.arrays import Depth, Floats, Mask
from topline.body.back import Back, cut_back
from topline.body.floor import Floor
from topline.body.height_map import CELL_M, HeightMap, height_map
from topline.body.hindquarters import mirror_line
from topline.body.refusal import Reason, RefusalError
from topline.body.surface import lift
from topline.body.trunk import Profiles, profiles
from topline.camera import Intrinsics

_SPINE_M = 1.4
"""No floor need be in view, so one is imagined this far below the spine."""
_SHORTEST_M, _LONGEST_M = 0.55, 0.9
_FARTHEST_M = 1.7
_POINTS, _BLUR_CELLS = 24_000, 0.8


def build_rump(
    depth: Depth, depth_scale_m: float, mask: Mask, lens: Intrinsics
) -> tuple[Back, Floor]:
    """From the pins to the last ribs, and the imagined floor that its heights are above."""
    depth_m = depth * np.float32(depth_scale_m)
    mask = mask & ~_flying(depth_m) & ~_speckled(depth_m)
    floor = _first_level(depth_m, mask, lens)
    for last in (False, False, True):
        surface = lift(depth, depth_scale_m, mask, lens, floor, _POINTS if last else 5000)
        animal = height_map(surface, _BLUR_CELLS if last else 1.5)
        along = profiles(animal)
        back = cut_back(animal, along, *_ends(animal, along, floor))
        if not last:
            floor = _relevelled(floor, back)
    return back, floor


def _flying(depth_m: Floats) -> Mask:
    """Pixels that hang between an edge and what lies behind it."""
    seen = np.where(depth_m > 0, depth_m, 99).astype(np.float32)
    return np.asarray(
        (depth_m > 0) & (seen - cv2.erode(seen, np.ones((5, 5), np.uint8)) > 0.08 * seen)
    )


def _speckled(depth_m: Floats) -> Mask:
    """The corners of a time-of-flight camera's view, where such depth as there is is wild."""
    rows, columns = np.ogrid[-1 : 1 : depth_m.shape[0] * 1j, -1 : 1 : depth_m.shape[1] * 1j]
    holes = cv2.blur((depth_m == 0).astype(np.float32), (15, 15))
    return np.asarray((holes > 0.15) & (rows**2 + columns**2 > 0.9))


def _first_level(depth_m: Floats, mask: Mask, lens: Intrinsics) -> Floor:
    """The plane through the middle of the outline, where the animal is nearest."""
    inward = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3)
    points = lens.points(depth_m, inward > 0.3 * inward.max())[:, ::7]
    if points.shape[1] < 100:
        raise RefusalError(Reason.HOLES)
    if (distance_m := np.percentile(points[2], 20)) > _FARTHEST_M:
        raise RefusalError(Reason.TOO_FAR, f"{distance_m:.1f} m")
    down = np.linalg.eigh(np.cov(points))[1][:, 0]
    down *= np.sign(down[2])
    return Floor(down, float(np.percentile(down @ points, 20)) + _SPINE_M)


def _ends(animal: HeightMap, along: Profiles, floor: Floor) -> tuple[float, float]:
    """The rows of the pins, and of as far forward as is wanted and in view."""
    core = along.width_m * np.clip((along.topline_m / animal.top_m - 0.85) / 0.05, 0, 1)
    wide = np.flatnonzero(core > 0.4 * core.max())
    if len(wide) < 10:
        raise RefusalError(Reason.NO_ANIMAL)
    # The camera is aimed at the rump from behind, and the rest of the body leaves the view.
    ends = floor.unlevel(np.c_[animal.spine_xy_m, along.topline_m][wide[[0, -1]]].T)
    leaving = (animal.at_edge > 0.2) & (animal.height_m > animal.top_m - 0.1)
    cut_m = np.array(
        [leaving[max(row - 12, 0) : row + 12].any(axis=0).sum() for row in wide[[0, -1]]]
    )
    cut_m = cut_m * CELL_M
    headward = np.hypot(*ends[:2]) + ends[2] + 2 * cut_m
    rows = np.arange(len(core))[:: 1 if headward[1] > headward[0] else -1]
    behind = np.clip((0.5 - np.maximum.accumulate(core[rows]) / core.max()) / 0.2, 0, 1).sum()
    length = min(np.abs(wide - rows[0]).max() - behind, _LONGEST_M / CELL_M)
    if length * CELL_M < _SHORTEST_M or cut_m[headward.argmin()] > 0.35:
        raise RefusalError(Reason.RUMP_CUT_OFF)
    forward = rows[1] - rows[0]
    return rows[0] + forward * (behind - 0.5), rows[0] + forward * (behind + length)


def _relevelled(floor: Floor, back: Back) -> Floor:
    """Tilted until the spine over the rump is level, and its two sides are equally high."""
    rump = slice(12, 70)
    xy_m, topline_m = back.spine_xy_m[rump], back.topline_m[rump]
    forward = (xy_m[-1] - xy_m[0]) / np.linalg.norm(xy_m[-1] - xy_m[0])
    pitch = np.polyfit(xy_m @ forward, topline_m, 1)[0]
    slope = pitch * forward + mirror_line(back)[1] * np.array([-forward[1], forward[0]])
    spine = np.r_[xy_m.mean(axis=0), topline_m.mean()]
    on_spine, below = floor.unlevel(np.c_[spine, spine + np.r_[slope, -1]]).T
    down = (below - on_spine) / np.linalg.norm(below - on_spine)
    return Floor(down, float(down @ on_spine) + _SPINE_M)
