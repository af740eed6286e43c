"""Where along the lane is each animal? Its trunk, which stays apart even when animals touch."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from topline.clips.selection import frame_score
from topline.inference.segmenter import Blob, Segmentation

_CORE = 0.62
"""A trunk is where a shape is at least this share of its greatest width; necks are narrower."""
_SHORTEST_M = 0.42


@dataclass(frozen=True)
class Trunk:
    """Places are along the picture's long side, from its middle."""

    start_m: float
    end_m: float
    across_m: float
    extent_m: tuple[float, float]
    """Of the whole shape that it is part of, head and all."""
    distance_m: float
    width_m: float
    score: float
    """How good this frame is for measuring it."""

    @property
    def middle_m(self) -> float:
        return (self.start_m + self.end_m) / 2


def find_trunks(found: Segmentation) -> list[Trunk]:
    """In the first frame."""
    animals = found.animals[0]
    return [trunk for animal in animals for trunk in _trunks_of(animal, animals, found.lens.fx)]


def _trunks_of(shape: Blob, in_view: list[Blob], focal_px: float) -> Iterator[Trunk]:
    upright = shape.pixels.shape[0] > shape.pixels.shape[1]
    pixels = np.ascontiguousarray(shape.pixels.T if upright else shape.pixels)
    rows, columns = pixels.shape
    pixel_m = shape.distance_m / focal_px
    inland = cv2.distanceTransform(pixels.view(np.uint8), cv2.DIST_L2, 3)
    half_widths = inland.max(axis=0)
    radius = _CORE * float(half_widths.max())
    # Growing each wide stretch by its radius restores its ends, and joins hips to shoulders.
    wide = np.convolve(half_widths > radius, np.ones(2 * int(radius) + 1), "same") > 0
    stretches = np.flatnonzero(np.diff(wide, prepend=False, append=False)).reshape(-1, 2)
    stretches = stretches[np.diff(stretches)[:, 0] * pixel_m > _SHORTEST_M]
    extent_m = (np.flatnonzero(half_widths)[[0, -1]] - columns / 2) * pixel_m
    for start, end in stretches:
        own = replace(shape, off_centre=abs((start + end) / 2 / columns - 0.5))
        others = [other for other in in_view if other is not shape]
        yield Trunk(
            start_m=(start - columns / 2) * pixel_m,
            end_m=(end - columns / 2) * pixel_m,
            across_m=(np.median(inland[:, start:end].argmax(axis=0)) - rows / 2) * pixel_m,
            extent_m=(extent_m[0], extent_m[1]),
            distance_m=shape.distance_m,
            width_m=2 * float(half_widths[start:end].max()) * pixel_m,
            score=frame_score(own, others) / len(stretches) ** 2,
        )
