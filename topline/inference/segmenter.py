"""Which pixels are cattle? LAED's answer for some frames, and the separate animals in it."""

from dataclasses import dataclass

import cv2
import numpy as np

from topline.arrays import Floats, Mask
from topline.camera import Intrinsics
from topline.clips.footage import Footage
from topline.inference import thumbnail
from topline.inference.models import Models

MODEL = "laed"
_SMALLEST_M2 = 0.08
"""Half of a newborn calf, seen from above."""


@dataclass(frozen=True)
class Blob:
    """One animal, or the part of one that is in view, in a shrunken frame."""

    pixels: Mask
    area_m2: float
    distance_m: float
    coverage: float
    """The share of it that has depth."""
    off_centre: float
    """Along the frame's long side, from 0 in the middle to 0.5 at either end."""
    whole: bool
    """It does not reach the frame's edge."""


@dataclass(frozen=True)
class Segmentation:
    depth_m: Floats
    """[N, h, w] the shrunken frames."""
    lens: Intrinsics
    """Of the shrunken frames."""
    log_odds: Floats
    """[N, h, w] that a pixel is cattle."""
    full_size: tuple[int, int]
    version: str

    def animals(self, frame: int) -> list[Blob]:
        """The largest first."""
        cattle = (self.log_odds[frame] > 0).view(np.uint8)
        count, labels, boxes, centres = cv2.connectedComponentsWithStats(cattle, connectivity=4)
        blobs = []
        for label in range(1, count):
            left, top, width, height, size = boxes[label]
            pixels = labels == label
            seen = self.depth_m[frame][pixels & (self.depth_m[frame] > 0)]
            distance_m = float(np.median(seen)) if len(seen) else 0.0
            area_m2 = float(size * distance_m**2 / (self.lens.fx * self.lens.fy))
            inside = top + height < cattle.shape[0] and left + width < cattle.shape[1]
            lengthwise = int(cattle.shape[0] > cattle.shape[1])
            off_centre = abs((float(centres[label, lengthwise]) + 0.5) / max(cattle.shape) - 0.5)
            if area_m2 > _SMALLEST_M2:
                whole = bool(left and top and inside)
                blobs.append(Blob(pixels, area_m2, distance_m, len(seen) / size, off_centre, whole))
        return sorted(blobs, key=lambda blob: -blob.area_m2)

    def mask(self, frame: int, animals: list[Blob]) -> Mask:
        """[H, W] of these animals. Enlarging the odds puts edges between the small pixels."""
        chosen = np.zeros(self.log_odds[frame].shape, bool)
        for animal in animals:
            chosen |= animal.pixels
        odds = np.where(chosen, self.log_odds[frame], -np.abs(self.log_odds[frame]))
        return np.asarray(
            cv2.resize(np.tanh(odds / 2), self.full_size, interpolation=cv2.INTER_LINEAR) > 0
        )


def segment(footage: Footage, models: Models) -> Segmentation:
    small = np.stack([thumbnail.shrink(frame, footage.depth_scale_m) for frame in footage.depth])
    batch = [thumbnail.padded(thumbnail.heights(frame), thumbnail.NO_DATA) for frame in small]
    output, version = models.run(MODEL, np.stack(batch)[:, None])
    log_odds = np.stack([thumbnail.unpadded(canvas[0], small.shape[1:]) for canvas in output])
    _, height, width = footage.depth.shape
    lens = footage.intrinsics.resized(small.shape[2] / width, small.shape[1] / height)
    return Segmentation(small, lens, log_odds, (width, height), version)
