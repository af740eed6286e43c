"""What does LAED look at? A frame shrunk, laid on its side if upright, and read as heights."""

import math

import cv2
import numpy as np

from topline.arrays import Depth, Floats

HEIGHT, WIDTH = 128, 224
"""Every frame is padded to this size, because Triton batches only equal shapes."""
NO_DATA = -1.0


def shrink(depth: Depth, depth_scale_m: float) -> Floats:
    """Metres [h, w], shrunk by a whole factor to fit the network; holes are left out of means."""
    factor = math.ceil(max(max(depth.shape) / WIDTH, min(depth.shape) / HEIGHT))
    size = depth.shape[1] // factor, depth.shape[0] // factor
    mean = cv2.resize(depth, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    seen = cv2.resize((depth > 0).view(np.uint8) * 240, size, interpolation=cv2.INTER_AREA)
    return np.where(seen >= 60, mean * np.float32(240 * depth_scale_m) / np.maximum(seen, 1), 0)


def heights(depth_m: Floats) -> Floats:
    """Roughly metres above the floor, from this frame alone: the far end of its depths is zero."""
    sample = depth_m[::3, ::3]
    far_m = np.percentile(sample[sample > 0], 85) if sample.any() else 0.0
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
