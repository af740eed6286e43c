"""Packs a depth frame without loss, as steps through its own list of depths.

A stereo camera reports only a few hundred different depths, far apart at long range. Their
ranks change by 0 or 1 from pixel to pixel, which zstd packs to an eighth and unpacks in 1 ms.
"""

from compression import zstd

import cv2
import numpy as np

from topline.arrays import Depth
from topline.errors import BadInputError

_LEVELS = 2**16


def pack(depth: Depth) -> bytes:
    present = np.zeros(_LEVELS, bool)
    present[depth] = True
    ranks = (np.cumsum(present) - 1).astype(np.uint16)[depth]
    steps = np.diff(ranks, axis=1, prepend=np.uint16(0)).view(np.int16)
    zigzag = ((steps << 1) ^ (steps >> 15)).view(np.uint16)
    planes = [np.packbits(present), zigzag.astype(np.uint8), (zigzag >> 8).astype(np.uint8)]
    return zstd.compress(b"".join(plane.tobytes() for plane in planes), 9)


def unpack(packed: bytes | memoryview, height: int, width: int) -> Depth:
    size = _LEVELS // 8 + 2 * height * width
    try:
        if zstd.get_frame_info(packed).decompressed_size != size:
            raise BadInputError(f"a depth frame is not {width}x{height}")
        planes = np.frombuffer(zstd.ZstdDecompressor().decompress(packed, size), np.uint8)
    except zstd.ZstdError as error:
        raise BadInputError(f"a depth frame is damaged ({error})") from error
    if len(planes) < size:
        raise BadInputError("a depth frame is damaged (it is cut short)")
    levels = np.flatnonzero(np.unpackbits(planes[: _LEVELS // 8]).view(bool)).astype(np.uint16)
    low, high = planes[_LEVELS // 8 :].reshape(2, height, width)
    zigzag = high.astype(np.uint16) << 8 | low
    # Sums of 32 bits are three times as quick as sums of 16.
    ranks = np.cumsum((zigzag >> 1) ^ -(zigzag & 1), axis=1, dtype=np.uint32).astype(np.uint16)
    if ranks.max() >= len(levels):
        raise BadInputError("a depth frame is damaged (a pixel names no depth)")
    return np.asarray(cv2.LUT(ranks, np.pad(levels, (0, _LEVELS - len(levels)))), np.uint16)
