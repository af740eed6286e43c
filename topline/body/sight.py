"""Checks that the camera saw the whole trunk, by what borders its outline.

The frame is read again on a level just under the spine, on the back's own grid and a little past
both ends. Beside a true edge the camera sees through that level to something lower. An edge against
something higher, or against a wide patch with no depth, may not be the animal's edge.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from topline.arrays import Depth, Floats, Mask
from topline.body.back import Back
from topline.body.floor import Floor
from topline.body.height_map import CAP, CELL_M
from topline.body.refusal import Reason, RefusalError
from topline.camera import Intrinsics

BEHIND, AHEAD = 24, 24
"""Rows of the grid that lie behind the pins and ahead of the neck."""
_LEVEL, _FLANK = 0.1, 0.22
"""Below the spine, as shares of the back's height: the level that is read, and a flank that is
surely falling away."""
RAISED, _OVERHEAD = 0.07, 0.2
"""Above the spine, likewise: what is too high to be the back, and too high to be a side rail."""
_FAR_ABOVE_M = 0.4
_WIDE_HOLE = np.ones((7, 7), np.uint8)
"""In cells. It is wider than the shadow that a stereo camera sees beside a flank."""
_BESIDE = np.arange(-2, 6)
"""The cells, outward from the cap's edge, that are said to border it."""


@dataclass(frozen=True)
class Sight:
    back: Back
    above_spine_m: Floats
    """[BEHIND + along + AHEAD, across] what the camera saw toward each cell; NaN for nothing."""
    blind: Mask
    """The cells in a wide patch with no depth."""
    slant: float
    """The tangent of the angle at which the camera looks back over the pins."""

    @cached_property
    def height_m(self) -> float:
        return float(np.median(self.back.topline_m))

    def higher_than(self, share: float) -> Mask:
        """Return the cells that show something this share of the height above the spine."""
        return self.above_spine_m > share * self.height_m

    def middle(self, share: float) -> slice:
        """Return the middle columns that span this share of the cap's greatest width."""
        middle = self.blind.shape[1] // 2
        reach = min(int(share * self.back.width_m.max() / 2 / CELL_M), middle)
        return slice(middle - reach, middle + reach + 1)

    def refusal(self, rows: slice, part: str) -> RefusalError:
        """Return the refusal that names what is wrong in these rows of the grid."""
        zone = rows, self.middle(1.25)
        raised, missing = self.higher_than(RAISED)[zone], np.isnan(self.above_spine_m[zone])
        if raised.mean() > max(0.01, missing.mean() / 4):
            height_m = self.height_m + np.median(self.above_spine_m[zone][raised])
            return RefusalError(Reason.HIDDEN, f"{height_m:.1f} m above the floor, at the {part}")
        if missing.mean() > 0.12:
            return RefusalError(Reason.HOLES, f"at the {part}")
        return RefusalError(Reason.MISSHAPEN, f"at the {part}")


def look_around(
    back: Back, depth: Depth, depth_scale_m: float, lens: Intrinsics, floor: Floor
) -> Sight:
    count, width = back.height_m.shape
    rows = np.arange(-BEHIND, count + AHEAD)
    nearest = rows.clip(0, count - 1)
    forward = np.gradient(back.spine_xy_m, axis=0)[nearest]
    spine_xy_m = back.spine_xy_m[nearest] + forward * (rows - nearest)[:, None]
    # The topline falls away at both ends, so it is carried on from a little inside them.
    spine_m = back.topline_m[rows.clip(count // 12, count - 1 - count // 12)]
    height_m = np.median(back.topline_m)
    spine_m = np.minimum(spine_m, 1.04 * height_m)  # a low bar may have been taken for the spine
    level_m = spine_m - _LEVEL * height_m
    middles = floor.unlevel(np.vstack([spine_xy_m.T, level_m]))
    lefts = floor.unlevel(np.vstack([(spine_xy_m + forward[:, ::-1] * (-1, 1)).T, level_m]))
    start, stride = np.array([middles, lefts - middles], np.float32)[..., None]
    x, y, z = start + stride * np.arange(-(width // 2), width // 2 + 1, dtype=np.float32)
    z = np.maximum(z, 0.05)
    columns, lines = x / z * np.float32(lens.fx) + lens.cx, y / z * np.float32(lens.fy) + lens.cy
    seen = cv2.remap(depth, columns, lines, cv2.INTER_NEAREST)
    in_view = (columns > 0) & (columns < depth.shape[1]) & (lines > 0) & (lines < depth.shape[0])
    below_lens_m = (floor.camera_height_m - np.array([level_m, spine_m], np.float32))[..., None]
    above_spine_m = below_lens_m[1] - below_lens_m[0] * seen * np.float32(depth_scale_m) / z
    missing = seen == 0
    off_body = np.pad(back.height_m == 0, ((BEHIND, AHEAD), (0, 0)), constant_values=True)
    if missing[off_body].mean() > 0.7:  # a black or wet floor gives no depth, and hides nothing
        above_spine_m[missing & off_body], missing = -height_m, missing & ~off_body
    above_spine_m[missing] = np.nan
    blind = cv2.morphologyEx((missing & in_view).view(np.uint8), cv2.MORPH_OPEN, _WIDE_HOLE)
    slant = -(back.spine_xy_m[0] @ forward[0]) / CELL_M / max(floor.camera_height_m - height_m, 0.5)
    return Sight(back, above_spine_m, blind > 0, max(float(slant), 0))


def check_in_sight(sight: Sight) -> None:
    """Refuse a trunk whose rump, flanks or neck the camera did not see to their true edges."""
    cells = sight.height_m / CELL_M
    shadow = (0.055 + 0.07 * sight.slant) * cells  # which the rump itself hides
    if _unseen_behind_pins(sight) > shadow or sight.back.spoilt[:12].mean() > 0.7:
        raise sight.refusal(slice(BEHIND - 12, BEHIND + 12), "rump")
    overhead, blind, cut = _false_edges(sight)
    if overhead > 0.17:
        raise sight.refusal(slice(BEHIND, -AHEAD), "flank")
    if blind > 0.35 or cut > 0.3:
        raise RefusalError(Reason.HOLES, "along the flank")
    neck = slice(-AHEAD - int(0.18 * cells), min(int(0.16 * cells) - AHEAD, -1))
    zone = neck, sight.middle(0.9)
    if sight.higher_than(_OVERHEAD)[zone].mean() > 0.025 or sight.blind[zone].mean() > 0.18:
        raise sight.refusal(neck, "shoulders")


def _unseen_behind_pins(sight: Sight) -> float:
    """Return how many cells lie between the pins and the first clear sight of something lower."""
    inside = 3
    seen_m = sight.above_spine_m[BEHIND + inside :: -1, sight.middle(0.6)]
    clear = seen_m < -_LEVEL * sight.height_m
    cells = np.where(clear.any(axis=0), clear.argmax(axis=0), len(clear)) - inside
    return float(np.sort(cells)[len(cells) * 3 // 5])


def _false_edges(sight: Sight) -> list[float]:
    """Return the shares of the trunk's length along which a flank's edge is false, in three ways.

    Before the flank is seen to fall away, the edge meets something overhead, or a wide hole, or a
    narrow one with more of the back beyond it. The two flanks are added together. Rows that a
    bar crosses from side to side are left out, because they already follow their neighbours.
    """
    back, trunk, middle = sight.back, slice(BEHIND, -AHEAD), sight.blind.shape[1] // 2
    in_cap = back.topline_m[:, None] - back.height_m < 0.8 * CAP * sight.height_m
    reach = np.stack([in_cap[:, middle::-1].sum(axis=1), in_cap[:, middle:].sum(axis=1)])
    outward = np.array([-1, 1])[:, None, None] * np.minimum(reach[..., None] + _BESIDE, middle)
    border = np.arange(len(in_cap))[:, None], middle + outward
    seen = sight.above_spine_m[trunk][border] / sight.height_m
    before_flank = ~np.logical_or.accumulate(seen < -_FLANK, axis=2)
    never_lower = ~(seen[..., :6] < -CAP).any(axis=2, keepdims=True)
    kinds = seen > _OVERHEAD, sight.blind[trunk][border], np.isnan(seen) & never_lower
    false = np.array([(before_flank & kind).any(axis=2) for kind in kinds])
    false[..., false.any(axis=0).all(axis=0) & back.spoilt] = False
    return list(false.sum(axis=1).mean(axis=1))


def check_overhead(depth_m: Floats, animal: Mask, lens: Intrinsics, floor: Floor) -> None:
    """Refuse a small frame in which something far above the animal crosses or borders its mask."""
    near = cv2.dilate(animal.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    heights_m = floor.level(lens.points(depth_m, near))[2]
    overhead_m = heights_m[heights_m > np.median(heights_m) + _FAR_ABOVE_M]
    if len(overhead_m) > 0.04 * len(heights_m):
        raise RefusalError(Reason.HIDDEN, f"{np.median(overhead_m):.1f} m above the floor")
