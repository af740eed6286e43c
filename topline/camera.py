"""Where does a pixel look? Pinhole intrinsics, and presets for the cameras that farms buy."""

import math
from dataclasses import dataclass
from enum import StrEnum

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
        return np.rint([x * self.fx + self.cx, y * self.fy + self.cy]).T.astype(np.int32, order="C")

    def resized(self, scale_x: float, scale_y: float) -> "Intrinsics":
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
        """Typical intrinsics for a frame of this size, lying or upright."""
        long, short = max(width, height), min(width, height)
        focal_per_row, aspects = _LENSES[self]
        if not any(math.isclose(long / short, aspect, rel_tol=0.015) for aspect in aspects):
            raise BadInputError(
                f"a {self} does not make {width}x{height} frames; "
                "name the right camera, or give --intrinsics FX,FY,CX,CY"
            )
        focal = focal_per_row * short
        return Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2)


# A RealSense makes its 4:3 modes by cropping the sides of its 16:9 ones, so at every
# resolution the focal length is the same multiple of the short side.
_LENSES = {
    Camera.D435: (424 / 480, (16 / 9, 4 / 3)),
    Camera.D415: (605 / 480, (16 / 9, 4 / 3)),
    Camera.D455: (428 / 480, (16 / 9, 4 / 3)),
    Camera.KINECT_V2: (365.5 / 424, (512 / 424,)),
}
