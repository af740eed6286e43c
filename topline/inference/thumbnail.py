"""What does LAED look at? A frame shrunk, laid on its side if upright, and read as heights."""

import math

import cv2
import numpy as np

from topline.arrays import Depth, Floats, Mask

HEIGHT, WIDTH = 128, 224
"""Every frame is padded to this size, because Triton batches only equal shapes."""
NO_DATA = -1.0
_MARGIN_PX = 12
Window = tuple[slice, slice]


def factor_for(shape: tuple[int, ...]) -> int:
    return math.ceil(max(max(shape) / WIDTH, min(shape) / HEIGHT))


def close_up(animal: Mask, shape: tuple[int, ...]) -> Window | None:
    """The part of a frame that shows this animal twice as large, if it is small enough to fit.

    The mask may be of the shrunken frame.
    """
    factor, scale = factor_for(shape) // 2, shape[0] // len(animal)
    left, top, width, height = (scale * px for px in cv2.boundingRect(animal.view(np.uint8)))
    sides = (HEIGHT, WIDTH) if shape[0] <= shape[1] else (WIDTH, HEIGHT)
    window = []
    for start, length, side, limit in zip((top, left), (height, width), sides, shape, strict=True):
        if not 0 < length <= (side - _MARGIN_PX) * factor:
            return None
        span = min(side, limit // factor) * factor
        first = min(max(start + (length - span) // 2, 0), limit - span)
        window.append(slice(first, first + span))
    return window[0], window[1]


def shrink(depth: Depth, depth_scale_m: float) -> Floats:
    """Metres [h, w], shrunk by a whole factor to fit the network; holes are left out of means."""
    factor = factor_for(depth.shape)
    size = depth.shape[1] // factor, depth.shape[0] // factor
    mean = cv2.resize(depth, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    seen = cv2.resize((depth > 0).view(np.uint8) * 240, size, interpolation=cv2.INTER_AREA)
    return np.asarray(
        np.where(seen >= 60, mean * np.float32(240 * depth_scale_m) / np.maximum(seen, 1), 0)
    )


def heights(depth_m: Floats, whole_frame_m: Floats) -> Floats:
    """Roughly metres above the floor, from one frame alone: the far end of its depths is zero."""
    sample = whole_frame_m[::3, ::3]
    near_m, far_m = np.percentile(sample[sample > 0], [25, 85]) if sample.any() else (0, 0)
    far_m = min(far_m, near_m + 1.8)  # a tilted camera sees floor far beyond the animal's
    return np.where(depth_m > 0, np.clip(far_m - depth_m, -0.6, 2.5), NO_DATA).astype(np.float32)


def padded(image: Floats, fill: float) -> Floats:
    """[HEIGHT, WIDTH] with the image lying in its top left corner."""
    lying = image.T if image.shape[0] > image.shape[1] else image
    canvas = np.full((HEIGHT, WIDTH), fill, np.float32)
    canvas[: lying.shape[0], : lying.shape[1]] = lying
    return canvas


def unpadded(canvas: Floats, shape: tuple[int, ...]) -> Floats:
    """Undoes `padded` for an image of this shape."""
    lying = canvas[: min(shape), : max(shape)]
    return np.ascontiguousarray(lying.T if shape[0] > shape[1] else lying)
