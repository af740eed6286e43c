"""Finds the plane that the animal stands on, in the frames or in a picture of the empty lane."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from topline.arrays import Floats, Mask
from topline.body.refusal import Reason, RefusalError
from topline.body.underfoot import Ground, level_underfoot, step_across, step_underneath
from topline.camera import Intrinsics

MAX_TILT_DEGREES = 30
_TOLERANCE = 0.012
"""How far floor may lie off its plane, as a share of its distance: noise grows with range."""
_MIN_SHARE = 0.015
"""Of the frame that must be floor."""
_HEIGHT_MISMATCH_M = 0.3
_LOWEST_BACK_M = 0.3


@dataclass(frozen=True)
class Floor:
    down: Floats
    """The unit vector from the camera to the floor, in the camera's frame."""
    camera_height_m: float
    seen_height_m: float | None = None
    """The height that the frames gave, if any, whether or not a measured one was used."""

    @property
    def lean_degrees(self) -> tuple[float, float]:
        """The tilt's parts along the picture's rows and columns."""
        x, y = np.degrees(np.arcsin(self.down[:2])).tolist()
        return x, y

    @property
    def tilt_degrees(self) -> float:
        return float(np.degrees(np.arccos(min(self.down[2], 1.0))))

    @cached_property
    def _axes(self) -> Floats:
        along = np.array([1.0, 0, 0]) - self.down[0] * self.down
        along /= np.linalg.norm(along)
        return np.array([along, np.cross(-self.down, along), -self.down], np.float32)

    def level(self, points: Floats) -> Floats:
        """Camera points [3, N] as (x, y, height), with the origin on the floor under the lens."""
        levelled = self._axes @ points
        levelled[2] += self.camera_height_m
        return np.asarray(levelled)

    def unlevel(self, points: Floats) -> Floats:
        return np.asarray(self._axes.T @ (points - [[0], [0], [self.camera_height_m]]))


def find_floor(
    depth_m: Floats,
    cattle: Mask,
    lens: Intrinsics,
    camera_height_m: float | None = None,
    empty_lane_m: Floats | None = None,
) -> Floor:
    """Return the floor in small frames [N, h, w] with these cattle masks.

    A measured `camera_height_m` sets the distance, and the frames then only give the tilt.
    `empty_lane_m` [h, w] shows the ground that the animal hides.
    """
    middle = int(cattle.sum(axis=(1, 2)).argmax())
    animal = lens.points(depth_m[middle], cattle[middle])[:, ::3]
    still_m = _still(depth_m[::2], cattle[::2]) if empty_lane_m is None else empty_lane_m
    ground, relief_m = _bare_ground(still_m, lens)
    # Where much of the view gives no depth, that may be the floor, and a small plane a low rail.
    unseen = np.count_nonzero(depth_m[middle] == 0)
    fewest = max(_MIN_SHARE * depth_m[middle].size, 0.12 * unseen) / 4
    floor = _widest_plane(ground[:, ::4], animal, fewest)
    if floor is None:
        if camera_height_m is None:
            raise RefusalError(Reason.NO_FLOOR)
        return Floor(np.array([0.0, 0, 1]), camera_height_m)
    seen_m = floor.camera_height_m
    if animal.shape[1] > 2:
        around = Ground.around(floor.level(animal), floor.level(ground), relief_m)
        if camera_height_m is None and step_underneath(around):
            raise RefusalError(Reason.UNEVEN_FLOOR)
        if (rises_m := step_across(around)).any():  # which will have tilted the plane
            ground = ground + rises_m * floor.down[:, None]
            floor = _widest_plane(ground[:, ::4], animal, fewest) or floor
            around = Ground.around(floor.level(animal), floor.level(ground), relief_m)
        level_m = level_underfoot(around, reach_m=2 if empty_lane_m is None else 0.8)
        seen_m = floor.camera_height_m - level_m
    if camera_height_m and abs(seen_m - camera_height_m) > _HEIGHT_MISMATCH_M:
        raise RefusalError(
            Reason.WRONG_HEIGHT, f"{camera_height_m:.2f} m given, {seen_m:.2f} m seen"
        )
    return Floor(floor.down, camera_height_m or seen_m, seen_m)


def _still(depth_m: Floats, cattle: Mask) -> Floats:
    """Return each pixel's median depth [h, w] in the frames in which it is not cattle."""
    ordered = np.sort(np.where(cattle, 0, depth_m), axis=0)
    middles = len(ordered) - np.maximum((np.count_nonzero(ordered, axis=0) + 1) // 2, 1)
    return np.asarray(np.take_along_axis(ordered, middles[None], 0)[0])


def _bare_ground(depth_m: Floats, lens: Intrinsics) -> tuple[Floats, Floats]:
    """Return the points [3, N] that face the camera, and their `Ground.relief_m`."""
    windows = np.ones((3, 3), np.uint8), np.ones((5, 5), np.uint8)
    relief_m = np.array([cv2.morphologyEx(depth_m, cv2.MORPH_GRADIENT, each) for each in windows])
    # Walls, rails and the ramps that stereo blurs between them are steep; the floor is not.
    flat = relief_m[0] < depth_m * (0.012 + 3 / lens.fx)
    return lens.points(depth_m, flat).astype(np.float64), relief_m[:, flat].astype(np.float32)


def _widest_plane(ground: Floats, animal: Floats, fewest: float) -> Floor | None:
    """RANSAC, then reweighted least squares, on planes written as `plane @ point = 1`."""
    weights: Floats = np.ones(ground.shape[1])
    centre = np.median(animal, axis=1) if animal.size else None
    if centre is not None:
        ground = ground[:, ground[2] > centre[2] + _LOWEST_BACK_M]
        # Yards slope and step, so ground near the animal counts for most.
        weights = 1 / (1 + ((ground[:2] - centre[:2, None]) ** 2).sum(axis=0) / 1.5**2) ** 2
    elif ground.size:  # in an empty lane, rails may outnumber the floor but are far nearer
        ground = ground[:, ground[2] > 0.7 * np.percentile(ground[2], 80)]
        weights = np.ones(ground.shape[1])
    if ground.shape[1] < fewest:
        return None
    rng = np.random.default_rng(0)
    picks = rng.choice(ground.shape[1], size=900, p=weights / weights.sum())
    sample = ground[:, picks].astype(np.float32)
    first, second, third = ground.T[picks].reshape(3, -1, 3)
    normals = np.cross(second - first, third - first)
    planes = normals / ((normals * first).sum(axis=1, keepdims=True) + 1e-12)
    planes = planes[_could_be_floor(planes, centre)]
    if not len(planes):
        return None
    beyond = planes.astype(np.float32) @ sample - 1
    # Nothing is seen through a floor, so points well beyond a plane count against it.
    support = np.exp(-((beyond / _TOLERANCE) ** 2)).sum(axis=1) - 0.5 * (beyond > 0.1).sum(axis=1)
    plane = planes[support.argmax()]
    for _ in range(12):
        fit = weights * np.exp(-(((plane @ ground - 1) / _TOLERANCE) ** 2))
        plane = np.linalg.lstsq((ground * fit) @ ground.T, ground @ fit)[0]
    beyond = plane @ ground - 1
    on_floor = ground[:, np.abs(beyond) < _TOLERANCE]
    if on_floor.shape[1] < max(fewest, (beyond > 0.1).sum()) or not _could_be_floor(plane, centre):
        return None
    if np.linalg.eigvalsh(np.cov(on_floor))[1] < 0.12**2:  # one strip cannot fix a tilt
        return None
    return Floor(plane / np.linalg.norm(plane), float(1 / np.linalg.norm(plane)))


def _could_be_floor(planes: Floats, animal_centre: Floats | None) -> Mask:
    nearness = np.linalg.norm(planes, axis=-1)
    level: Mask = planes[..., 2] > nearness * np.cos(np.radians(MAX_TILT_DEGREES))
    if animal_centre is None:
        return level
    return np.asarray(level & (1 - planes @ animal_centre > _LOWEST_BACK_M * nearness))
