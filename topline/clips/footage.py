"""Depth frames of one passage, with all that is needed to read them in metres."""

from dataclasses import dataclass, field, replace

import numpy as np

from topline.arrays import Depth
from topline.camera import Intrinsics
from topline.errors import BadInputError
from topline.inference import thumbnail
from topline.views import View

MAX_FRAMES = 64
MAX_PIXELS = 32_000_000
"""In all the frames of one clip together, which bounds a worker's memory."""
MIN_SIDE_PX, MAX_SIDE_PX = 96, 2048
NO_DATA_CODE = 65_535
"""Cameras and programs write this, as well as 0, where they have no depth."""


def cleaned(depth: Depth) -> Depth:
    """Return the depth with 0 wherever there is no data; the same array if it is so already."""
    if depth.max(initial=0) < NO_DATA_CODE:
        return depth
    return np.asarray(depth * (depth != NO_DATA_CODE))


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


def empty_lane_shape(height: int, width: int) -> tuple[int, int]:
    factor = thumbnail.factor_for((height, width))
    return height // factor, width // factor


def check_mounting(depth_scale_m: float | None, camera_height_m: float | None) -> None:
    if depth_scale_m is not None and not 1e-5 <= depth_scale_m <= 0.01:
        raise BadInputError(f"depth units must be 0.00001 to 0.01 m, not {depth_scale_m:g}")
    if camera_height_m is not None and not 1 <= camera_height_m <= 8:
        raise BadInputError(f"the camera's height must be 1 to 8 m, not {camera_height_m:g}")


@dataclass(frozen=True, eq=False)
class Footage:
    """Frames of one passage from a camera that did not move."""

    depth: Depth
    """[N, H, W], in which 0 alone means no data, whichever code the frames came with."""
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
    """[h, w] the same view with no animal in it, in the same units, as `thumbnail` shrinks it."""
    _coded: Depth | None = field(default=None, repr=False)
    """The frames as they came, if they held `NO_DATA_CODE`."""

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
        if (lane := self.empty_lane) is not None:
            shape = empty_lane_shape(height, width)
            if lane.dtype != np.uint16 or lane.shape != shape:
                raise BadInputError(
                    f"the empty lane of {width}x{height} frames must be uint16 {list(shape)}, "
                    f"not {lane.dtype} {list(lane.shape)}"
                )
            object.__setattr__(self, "empty_lane", cleaned(lane))
        # `replace` hands on the coded frames, which go with this depth only if it is unchanged.
        if self._coded is None or not np.array_equal(cleaned(self._coded), self.depth):
            given, depth = self.depth, cleaned(self.depth)
            object.__setattr__(self, "depth", depth)
            object.__setattr__(self, "_coded", None if depth is given else given)

    @property
    def as_recorded(self) -> Depth:
        """[N, H, W] with the camera's own codes, which a clip's file and id keep."""
        return self.depth if self._coded is None else self._coded

    def __len__(self) -> int:
        return len(self.depth)

    def take(self, frames: list[int]) -> Footage:
        return replace(
            self,
            depth=self.as_recorded[frames],
            _coded=None,
            times_s=tuple(self.times_s[frame] for frame in frames),
            colour=tuple(self.colour[frame] for frame in frames if self.colour),
        )
