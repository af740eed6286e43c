"""What does every reader give? One frame, with as much as its file says about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topline.arrays import Depth
from topline.camera import Intrinsics
from topline.clips.footage import NO_DATA_CODE, check_size
from topline.errors import BadInputError

MILLIMETRE_M = 0.001


class NotDepthError(BadInputError):
    """A picture for people to look at, such as rs-convert and the Viewer write beside depth."""


@dataclass(frozen=True)
class Frame:
    name: str
    depth: Depth
    depth_scale_m: float | None = None
    intrinsics: Intrinsics | None = None
    clock_s: float | None = None
    """The camera's clock, which may or may not count from 1970."""
    colour: bytes | None = None


def from_numbers(name: str, values: NDArray[Any]) -> Frame:
    """A frame from a grid [H, W] of metres or of whole depth units; NaN means no data."""
    if values.ndim != 2 or values.dtype.kind not in "uif":
        raise BadInputError(f"depth is a grid of numbers, not {values.dtype} {list(values.shape)}")
    check_size(1, *values.shape)
    if values.dtype.itemsize == 1:
        raise NotDepthError("8-bit values are a picture of depth, not depth; save it in 16 bits")
    if values.dtype == np.uint16:
        return Frame(name, np.array(values))
    numbers = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    numbers[numbers == -1] = NO_DATA_CODE  # the same 16 bits, read with a sign
    if numbers.min() < 0:
        raise BadInputError(f"depth cannot be {numbers.min():g}; write 0 where there is no data")
    # No camera sees to 100 m or as near as 100 mm, so the size of the numbers gives their unit.
    depths = numbers[(numbers > 0) & (numbers != NO_DATA_CODE)]
    in_metres = depths.size and np.median(depths) < 100
    units = np.rint(numbers / MILLIMETRE_M if in_metres else numbers)
    depth = np.where(units < 2**16, units, 0).astype(np.uint16)
    return Frame(name, depth, MILLIMETRE_M if in_metres else None)
