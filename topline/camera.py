"""Pinhole intrinsics, and presets for the depth modes of the cameras that farms buy."""

import math
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import numpy as np

from topline.arrays import Floats, Indices, Mask
from topline.errors import BadInputError


@dataclass(frozen=True)
class Intrinsics:
    """Focal lengths and principal point in pixels; (0, 0) is the top left pixel's centre."""

    fx: float
    fy: float
    cx: float
    cy: float

    def rays(self, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """The x and y that each pixel sees at a depth of 1."""
        return (columns - self.cx) / self.fx, (rows - self.cy) / self.fy

    def points(self, depth_m: Floats, where: Mask) -> Floats:
        """[3, N] in the camera's frame, for the pixels of `where` that have depth."""
        rows, columns = np.nonzero(where & (depth_m > 0))
        x, y = self.rays(columns.astype(np.float32), rows.astype(np.float32))
        z = depth_m[rows, columns]
        return np.stack([x * z, y * z, z], dtype=np.float32)

    def pixels(self, points: Floats) -> Indices:
        """[N, (column, row)] where points [3, N] in the camera's frame appear."""
        x, y = points[:2] / np.maximum(points[2], 0.05)
        return np.ascontiguousarray(
            np.rint([x * self.fx + self.cx, y * self.fy + self.cy]).T, np.int32
        )

    def resized(self, scale_x: float, scale_y: float) -> Intrinsics:
        """The same lens, for frames resized by these factors."""
        centre = (self.cx + 0.5) * scale_x - 0.5, (self.cy + 0.5) * scale_y - 0.5
        return Intrinsics(self.fx * scale_x, self.fy * scale_y, *centre)

    def check_fits(self, width: int, height: int) -> None:
        """Rejects numbers that no depth camera has at this size; they would scale every weight."""
        view_degrees = math.degrees(2 * math.atan2(max(width, height), 2 * self.fx))
        square_pixels = 0.9 * self.fx < self.fy < 1.1 * self.fx
        centred = abs(self.cx / width - 0.5) < 0.25 and abs(self.cy / height - 0.5) < 0.25
        if not (20 < view_degrees < 130 and square_pixels and centred):
            raise BadInputError(
                f"intrinsics {self.fx:g},{self.fy:g},{self.cx:g},{self.cy:g} do not fit a "
                f"{width}x{height} frame; give FX,FY,CX,CY in pixels at that size"
            )


class Camera(StrEnum):
    """A camera model. Units differ by about 1% in focal length, so real intrinsics are better."""

    D435 = "d435"
    D415 = "d415"
    D455 = "d455"
    KINECT_V2 = "kinect-v2"

    def intrinsics(self, width: int, height: int) -> Intrinsics:
        """Return typical intrinsics for a depth frame of this size, lying or upright.

        Any other size is refused: a cropped, resized or aligned frame has another focal length.
        """
        size = max(width, height), min(width, height)
        if (lens := _lenses(self).get(size)) is not None:
            return lens if width >= height else Intrinsics(lens.fy, lens.fx, lens.cy, lens.cx)
        modes = ", ".join(f"{long}x{short}" for long, short in _SPECS[self].focal_px)
        if size in _SPECS[self].colour_only:
            raise BadInputError(
                f"only the colour lens of a {self} makes {width}x{height} frames, so this is "
                f"aligned depth; use the depth as recorded ({modes}), or give the colour lens's "
                "--intrinsics FX,FY,CX,CY"
            )
        raise BadInputError(
            f"a {self} does not make {width}x{height} frames (it makes {modes}), so this one is "
            "cropped, resized or from another camera; use the frames as recorded, name the right "
            "camera, or give --intrinsics FX,FY,CX,CY"
        )


_Size = tuple[int, int]


@dataclass(frozen=True)
class _Spec:
    focal_px: dict[_Size, float]
    """Of each depth mode."""
    colour_only: tuple[_Size, ...]
    decimations: range = range(0)
    """The factors by which the maker's SDK can shrink a frame."""


def _realsense(sensor: _Size, focal_848_px: float, *colour_only: _Size) -> _Spec:
    """Return the modes of a D400 camera, from its focal length at 848x480.

    Each mode is the sensor's picture, scaled until it just covers the frame and then cropped, so
    the focal length is proportional to max(width / sensor width, height / sensor height). A
    D435 that reports 424.2 px at 848x480 reports 384.2 at 640x480, 320.2 at 640x360, 240.1 at
    480x270 and 212.1 at 424x240. The 256x144 and 848x100 modes are too narrow to hold an animal.
    """
    modes = (1280, 720), (848, 480), (640, 480), (640, 360), (480, 270), (424, 240)
    scales = {size: max(size[0] / sensor[0], size[1] / sensor[1]) for size in modes}
    focal_px = {size: focal_848_px * (scale / scales[848, 480]) for size, scale in scales.items()}
    # Decimated by 5, 1280x720 could not be told from the narrow 256x144 mode.
    return _Spec(focal_px, colour_only, range(2, 5))


_SPECS = {
    Camera.D435: _realsense((1280, 800), 424, (1920, 1080), (960, 540)),
    Camera.D415: _realsense((1920, 1080), 605, (1920, 1080), (960, 540)),
    Camera.D455: _realsense((1280, 800), 428, (1280, 800)),
    # libfreenect2 adds a row above and below the depth that it aligns to colour.
    Camera.KINECT_V2: _Spec({(512, 424): 365.5}, ((1920, 1080), (1920, 1082))),
}


@cache
def _lenses(camera: Camera) -> dict[_Size, Intrinsics]:
    """Return the intrinsics at each size that the camera or its SDK makes, lying."""
    spec = _SPECS[camera]
    native = {
        (width, height): Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2)
        for (width, height), focal in spec.focal_px.items()
    }
    # The decimation filter pads the right and the bottom to a multiple of four pixels.
    decimated = {
        (math.ceil(width // by / 4) * 4, math.ceil(height // by / 4) * 4): lens.resized(
            1 / by, 1 / by
        )
        for by in reversed(spec.decimations)
        for (width, height), lens in native.items()
    }
    return decimated | native
