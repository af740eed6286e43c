"""Where along the lane is each animal? Its trunk, which stays apart even when animals touch."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from topline.clips.selection import frame_score
from topline.inference.segmenter import Segmentation

_CORE = 0.62
"""A trunk is where a shape is at least this share of its greatest width; necks are narrower."""
_SHORTEST_M = 0.42


@dataclass(frozen=True)
class Trunk:
    """Places are along the picture's long side, from its middle."""

    start_m: float
    end_m: float
    across_m: float
    distance_m: float
    width_m: float
    score: float
    """How good this frame is for measuring it."""

    @property
    def middle_m(self) -> float:
        return (self.start_m + self.end_m) / 2


def find_trunks(found: Segmentation) -> list[Trunk]:
    """In the first frame."""
    animals, trunks = found.animals(0), []
    for animal in animals:
        upright = animal.pixels.shape[0] > animal.pixels.shape[1]
        pixels = np.ascontiguousarray(animal.pixels.T if upright else animal.pixels)
        inland = cv2.distanceTransform(pixels.view(np.uint8), cv2.DIST_L2, 3)
        radius, pixel_m = _CORE * float(inland.max()), animal.distance_m / found.lens.fx
        _, _, boxes, centres = cv2.connectedComponentsWithStats((inland > radius).view(np.uint8))
        for (left, _, length, _, _), (column, row) in zip(boxes[1:], centres[1:], strict=True):
            start_m = (left - radius - pixels.shape[1] / 2) * pixel_m
            length_m = (length + 2 * radius) * pixel_m
            if length_m > _SHORTEST_M:
                own = replace(animal, off_centre=abs((column + 0.5) / pixels.shape[1] - 0.5))
                others = [other for other in animals if other is not animal]
                score = frame_score(own, others) / (len(boxes) - 1) ** 2
                across_m = (row - pixels.shape[0] / 2) * pixel_m
                width_m = 2 * radius / _CORE * pixel_m
                trunks.append(
                    Trunk(start_m, start_m + length_m, across_m, animal.distance_m, width_m, score)
                )
    return trunks
