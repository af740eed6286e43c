"""Where is the floor? The plane that the animal stands on, found in the frames themselves."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from topline.arrays import Floats, Mask
from topline.body.refusal import Reason, RefusalError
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
    depth_m: Floats, cattle: Mask, lens: Intrinsics, camera_height_m: float | None = None
) -> Floor:
    """The floor in small frames [N, h, w] with these cattle masks.

    A measured `camera_height_m` sets the distance, and the frames then only give the tilt.
    """
    ground = _bare_ground(depth_m[::2], cattle[::2], lens)
    middle = int(cattle.sum(axis=(1, 2)).argmax())
    animal = lens.points(depth_m[middle], cattle[middle])[:, ::3]
    # Where much of the view gives no depth, that may be the floor, and a small plane a low rail.
    unseen = np.count_nonzero(depth_m[middle] == 0)
    fewest = max(_MIN_SHARE * depth_m[middle].size, 0.12 * unseen)
    floor = _widest_plane(ground[:, ::4], animal, fewest / 4)
    if floor and animal.shape[1] > 2:
        floor = _underfoot(floor, ground, animal)
    if floor is None:
        if camera_height_m is None:
            raise RefusalError(Reason.NO_FLOOR)
        return Floor(np.array([0.0, 0, 1]), camera_height_m)
    seen_m = floor.camera_height_m
    if camera_height_m and abs(seen_m - camera_height_m) > _HEIGHT_MISMATCH_M:
        raise RefusalError(
            Reason.WRONG_HEIGHT, f"{camera_height_m:.2f} m given, {seen_m:.2f} m seen"
        )
    return Floor(floor.down, camera_height_m or seen_m, seen_m)


def _bare_ground(depth_m: Floats, cattle: Mask, lens: Intrinsics) -> Floats:
    """Points [3, N] that face the camera, with whatever moved left out."""
    ordered = np.sort(np.where(cattle, 0, depth_m), axis=0)
    counts = np.count_nonzero(ordered, axis=0)
    still = np.take_along_axis(ordered, (len(ordered) - np.maximum((counts + 1) // 2, 1))[None], 0)[
        0
    ]
    # Walls, rails and the ramps that stereo blurs between them are steep; the floor is not.
    rise = cv2.morphologyEx(still, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    flat = rise < still * (0.012 + 3 / lens.fx)
    return lens.points(still, flat).astype(np.float64)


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


def _underfoot(floor: Floor, ground: Floats, animal: Floats) -> Floor:
    """Raises the floor to a weigh platform or mat, which shows ahead of and behind the animal."""
    body, around = floor.level(animal)[:2], floor.level(ground)
    centre = body.mean(axis=1, keepdims=True)
    variances, axes = np.linalg.eigh(np.cov(body))
    across, along = axes.T @ (around[:2] - centre)
    in_line = np.exp(-((across**2 / (5 * variances[0] + 1e-6)) ** 2) - (along / 2) ** 4)
    in_line *= np.abs(around[2] - 0.05) < 0.2
    if in_line.sum() < 15:
        return floor
    # The commonest height, not the mean: blurred edges only ever add higher points.
    step = float(np.percentile(around[2], 35, weights=in_line, method="inverted_cdf"))
    for _ in range(5):
        alike = np.exp(-(((around[2] - step) / 0.06) ** 2))
        step = float(np.average(around[2], weights=in_line * alike))
    return Floor(floor.down, floor.camera_height_m - step * min(1.0, (step / 0.03) ** 2))
