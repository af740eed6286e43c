"""Lays a top view out along its lane: where animals walk, and how high everything in view is."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from topline.arrays import Floats, Mask
from topline.body.floor import Floor
from topline.camera import Intrinsics

TRUNK_REACH_M, _TRUNK_HALF_WIDTH_M = 1.05, 0.33
"""From the middle of the picture, the space that a grown animal's trunk fills in kept frames."""
GROUND_M = 0.45
"""Whatever is lower than this is floor, a step or a kerb."""
_BACK_M, _TALLEST_M, _HEADROOM_M = 1.4, 1.7, 1.3
_ACROSS_M = np.linspace(-0.98, 0.98, 50)
_ASIDE_M, _OPEN_HALF_WIDTH_M = 0.25, 0.6


@dataclass(frozen=True)
class Finding:
    """Something to mark in the picture and to tell the installer."""

    label: str
    pixels: Mask
    fact: str
    change: str | None = None


@dataclass(frozen=True)
class Survey:
    """Places are [H, W] in metres, along the lane and across it from its centre line."""

    depth_m: Floats
    lens: Intrinsics
    floor: Floor
    cattle: Mask
    heading: float = 0.0
    """Of the lane, in radians from the picture's rows."""
    centre_m: float = 0.0
    half_width_m: float = _OPEN_HALF_WIDTH_M

    @cached_property
    def back_m(self) -> float:
        """The height of the animals' backs. A camera that is hung low is for calves."""
        if (animal := self.cattle & (self.depth_m > 0)).any():
            back_m = float(np.percentile(self.height_m[animal], 70)) + 0.12
            return min(back_m, self.floor.camera_height_m - 0.3)
        return max(min(_BACK_M, self.floor.camera_height_m - _HEADROOM_M), GROUND_M + 0.2)

    @property
    def pixel_m(self) -> float:
        """The size of a pixel on a back."""
        return (self.floor.camera_height_m - self.back_m) / self.lens.fx

    @cached_property
    def height_m(self) -> Floats:
        """NaN where there is no depth."""
        height_m = self.floor.camera_height_m + self._rays[2] * self.depth_m
        return np.asarray(np.where(self.depth_m > 0, height_m, np.nan))

    @cached_property
    def places_m(self) -> Floats:
        """[(along, across), H, W] of the thing that each pixel sees."""
        return self._on_lane(self._rays[:2] * self.depth_m)

    @cached_property
    def trunk_zone(self) -> Mask:
        """The pixels in which a trunk appears: an oblong with round corners."""
        along_m, across_m = np.abs(self._on_lane(self._on_backs_m))
        half_width_m = min(_TRUNK_HALF_WIDTH_M, self.half_width_m)
        return np.asarray((along_m / TRUNK_REACH_M) ** 6 + (across_m / half_width_m) ** 6 < 1)

    def near(self, pixels: Mask, distance_m: float) -> Mask:
        """Return the pixels within a distance of these, at the height of a back."""
        away_px = cv2.distanceTransform((~pixels).view(np.uint8), cv2.DIST_L2, 3)
        return np.asarray(away_px * self.pixel_m <= distance_m)

    def place_in_words(self, pixels: Mask) -> str:
        rows, columns = np.nonzero(pixels)
        offsets = columns.mean() / pixels.shape[1] - 0.5, rows.mean() / pixels.shape[0] - 0.5
        sides = ("left of", "right of"), ("above", "below")
        words = [
            f"{away_m:.1f} m {side[int(offset > 0)]}"
            for offset, size, side in zip(offsets, pixels.shape[::-1], sides, strict=True)
            if (away_m := abs(offset) * size * self._pixel_at(pixels)) >= 0.1
        ]
        return f"{' and '.join(words) or 'in'} the middle of the picture"

    def _pixel_at(self, pixels: Mask) -> float:
        seen_m = self.depth_m[pixels & (self.depth_m > 0)]
        return float(np.median(seen_m)) / self.lens.fx if seen_m.size else self.pixel_m

    @cached_property
    def _rays(self) -> Floats:
        """[(x, y, height), H, W] how far each pixel's ray goes in one metre of depth."""
        rows, columns = (np.asarray(each) for each in np.indices(self.depth_m.shape, np.float32))
        rays = np.stack([*self.lens.rays(columns, rows), np.ones_like(rows)])
        levelled = self.floor.level(rays.reshape(3, -1)).reshape(rays.shape)
        levelled[2] -= self.floor.camera_height_m
        return levelled

    @cached_property
    def _on_backs_m(self) -> Floats:
        descent = np.minimum(self._rays[2], -0.05)
        return np.asarray(self._rays[:2] * (self.back_m - self.floor.camera_height_m) / descent)

    def _on_lane(self, xy_m: Floats) -> Floats:
        rows, columns = self.depth_m.shape
        x, y = xy_m - self._on_backs_m[:, rows // 2, columns // 2, None, None]
        cos, sin = np.cos(self.heading), np.sin(self.heading)
        return np.stack([x * cos + y * sin, y * cos - x * sin - self.centre_m])


def survey_lane(depth_m: Floats, lens: Intrinsics, floor: Floor, cattle: Mask) -> Survey:
    """Return the view laid out on the widest clear way that runs by the middle of the picture.

    The lane's heading is the one in which raised things line up best. Its sides are the lines
    that are too low to walk under or, failing those, high ones that are well to the side.
    """
    view = Survey(depth_m, lens, floor, cattle, np.pi / 2 * (len(depth_m) > depth_m.shape[1]))
    view = replace(view, cattle=_animals_in_the_lane(view))
    raised = (view.height_m > GROUND_M + 0.15) & ~view.near(view.cattle, 0.04)
    turns, places_m = np.radians(sorted(range(-15, 16), key=abs)), view.places_m[:, raised][:, ::3]
    turn = max(turns, key=lambda turn: (_runs(places_m, turn) ** 4).sum().round(1))
    high = raised & (view.height_m > view.back_m)
    # Stereo blurs the edge of anything overhead into a ramp down to the floor.
    low = raised & ~view.near(high, 0.04)
    low_m, high_m = (_ACROSS_M[_runs(view.places_m[:, each], turn) > 1 / 3] for each in (low, high))
    bounds_m = np.r_[-np.inf, low_m, np.inf]
    widest = int(np.diff(bounds_m.clip(-0.5, 0.5)).argmax())
    left_m, right_m = bounds_m[widest : widest + 2]
    if left_m < -_OPEN_HALF_WIDTH_M:
        left_m = high_m[high_m < -_ASIDE_M].max(initial=-_OPEN_HALF_WIDTH_M)
    if right_m > _OPEN_HALF_WIDTH_M:
        right_m = high_m[high_m > _ASIDE_M].min(initial=_OPEN_HALF_WIDTH_M)
    return replace(
        view,
        heading=view.heading + turn,
        centre_m=(left_m + right_m) / 2,
        half_width_m=(right_m - left_m) / 2,
    )


def _animals_in_the_lane(view: Survey) -> Mask:
    """Return the cattle near the middle, less any platform or beam that was taken for cattle."""
    count, labels = cv2.connectedComponents(view.cattle.view(np.uint8))
    middle = replace(view, cattle=np.zeros_like(view.cattle)).trunk_zone & (view.depth_m > 0)
    animals = [
        label
        for label in range(1, count)
        if (heights_m := view.height_m[middle & (labels == label)]).size
        and GROUND_M < np.median(heights_m) < _TALLEST_M
    ]
    return np.isin(labels, animals)


def _runs(places_m: Floats, turn: float) -> Floats:
    """Return the share of the lane's length that these places fill, at each of `_ACROSS_M`."""
    along_m, across_m = places_m
    turned_m = across_m * np.cos(turn) - along_m * np.sin(turn)
    counts = np.histogram2d(turned_m, along_m, [len(_ACROSS_M), 24], [(-1, 1), (-1.2, 1.2)])[0]
    return np.asarray((counts > 0).mean(axis=1))
