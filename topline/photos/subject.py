"""What does an image model get? A picture of one animal, with its outline and perhaps its depth."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from topline.arrays import Floats, Image, Mask
from topline.clips.footage import Footage
from topline.errors import BadInputError
from topline.formats.photo import decode_photo
from topline.measuring import Measurement

_PALETTE = np.array([(0, 0, 0), (255, 255, 255), (0, 0, 255)], np.uint8)


@dataclass(frozen=True)
class Subject:
    colour: Image
    mask: Mask
    marker: Mask | None = None
    """The round sticker of fixed size on its flank, which gives a photo its scale."""
    depth_m: Floats | None = None
    drawn: bool = False
    """It came as flat colours, and not as a photograph."""

    def as_drawing(self) -> Subject:
        kinds = (
            self.mask.astype(int) if self.marker is None else np.where(self.marker, 2, self.mask)
        )
        return replace(self, colour=_PALETTE[kinds], drawn=True)

    @property
    def box(self) -> tuple[slice, slice]:
        left, top, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return slice(top, top + height), slice(left, left + width)


def of_clip(footage: Footage, measurement: Measurement) -> Subject:
    if not footage.colour:
        raise BadInputError("it has no colour frames; record or send it with colour")
    depth_m = footage.depth[measurement.frame] * np.float32(footage.depth_scale_m)
    colour = cv2.resize(decode_photo(footage.colour[measurement.frame]), depth_m.shape[::-1])
    return Subject(np.asarray(colour, np.uint8), measurement.mask, depth_m=depth_m)
