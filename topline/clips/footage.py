"""What did the camera see? Depth frames, with all that is needed to read them in metres."""

from dataclasses import dataclass, replace

import numpy as np

from topline.arrays import Depth
from topline.camera import Intrinsics
from topline.errors import BadInputError
from topline.views import View

MAX_FRAMES = 64
MAX_PIXELS = 32_000_000
"""In all the frames of one clip together, which bounds a worker's memory."""
MIN_SIDE_PX, MAX_SIDE_PX = 96, 2048


def check_size(frames: int, height: int, width: int) -> None:
    """Call this before allocating, with the size that a file claims."""
    short, long = sorted((height, width))
    if short < MIN_SIDE_PX or long > MAX_SIDE_PX or long > 3 * short:
        raise BadInputError(
            f"a {width}x{height} frame is not a depth camera's: sides must be {MIN_SIDE_PX} to "
            f"{MAX_SIDE_PX} pixels, and within 3 to 1; use the frames as they were recorded"
        )
    if not 1 <= frames <= MAX_FRAMES or frames * height * width > MAX_PIXELS:
        raise BadInputError(
            f"{frames} frames of {width}x{height}: a clip holds 1 to {MAX_FRAMES} frames and "
            f"at most {MAX_PIXELS:,} pixels; keep only the best frames"
        )


def check_mounting(depth_scale_m: float | None, camera_height_m: float | None) -> None:
    if depth_scale_m is not None and not 1e-5 <= depth_scale_m <= 0.01:
        raise BadInputError(f"depth units must be 0.00001 to 0.01 m, not {depth_scale_m:g}")
    if camera_height_m is not None and not 1 <= camera_height_m <= 8:
        raise BadInputError(f"the camera's height must be 1 to 8 m, not {camera_height_m:g}")


@dataclass(frozen=True, eq=False)
class Footage:
    """Frames of one passage from a camera that did not move."""

    depth: Depth
    """[N, H, W]"""
    intrinsics: Intrinsics
    depth_scale_m: float
    times_s: tuple[float, ...]
    """When each frame was taken, from the start of the passage; 0 where that is not known."""
    camera_height_m: float | None = None
    """Above where the animals stand, if it was measured."""
    colour: tuple[bytes, ...] = ()
    """A JPEG aligned with each depth frame, or none at all."""
    view: View = View.TOP
    empty_lane: Depth | None = None
    """[h, w] the same view with no animal in it, shrunk by a whole factor, in the same units."""

    def __post_init__(self) -> None:
        if self.depth.ndim != 3 or self.depth.dtype != np.uint16:
            found = f"{self.depth.dtype} {list(self.depth.shape)}"
            raise BadInputError(f"depth must be uint16 [frames, rows, columns], not {found}")
        frames, height, width = self.depth.shape
        check_size(frames, height, width)
        self.intrinsics.check_fits(width, height)
        check_mounting(self.depth_scale_m, self.camera_height_m)
        if len(self.times_s) != frames or not np.isfinite(self.times_s).all():
            raise BadInputError(f"{frames} frames need {frames} finite times, not {self.times_s}")
        if len(self.colour) not in (0, frames):
            raise BadInputError(f"{frames} depth frames have {len(self.colour)} colour frames")

    def __len__(self) -> int:
        return len(self.depth)

    def take(self, frames: list[int]) -> "Footage":
        return replace(
            self,
            depth=self.depth[frames],
            times_s=tuple(self.times_s[frame] for frame in frames),
            colour=tuple(self.colour[frame] for frame in frames if self.colour),
        )
