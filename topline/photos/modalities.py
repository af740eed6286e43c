"""What is a network shown? One of the papers' modalities, at a standard size."""

from enum import StrEnum

import cv2
import numpy as np

from topline.arrays import Floats, Image
from topline.errors import BadInputError
from topline.inference.models import Models
from topline.photos.finding import everything, standardised
from topline.photos.subject import Subject


class Modality(StrEnum):
    RGB = "rgb"
    DEPTH = "depth"
    RGBD = "rgbd"
    SEGMENTED = "segmented"
    SEGMENTED_DEPTH = "segmented-depth"
    ANIMAL = "animal"
    CROP = "crop"

    @property
    def needs_depth(self) -> bool:
        return self in (Modality.DEPTH, Modality.RGBD, Modality.SEGMENTED_DEPTH)


def layers(subject: Subject, modality: Modality, size: tuple[int, int], models: Models) -> Floats:
    """[C, H, W]. All but a crop keep the whole frame, and with it how large the animal is in it."""
    colour = subject.colour if subject.drawn else equalised(subject.colour)
    if modality in (Modality.SEGMENTED, Modality.SEGMENTED_DEPTH):
        colour = everything(subject.colour, models)
    elif modality is Modality.ANIMAL:
        colour = colour * subject.mask[..., None]
    elif modality is Modality.CROP:
        return np.asarray(standardised(colour[subject.box], size)[0])
    parts = [] if modality is Modality.DEPTH else [standardised(framed(colour, size), size)[0]]
    if modality.needs_depth:
        if subject.depth_m is None:
            raise BadInputError(f"the {modality} modality needs depth; give colour clips")
        # In metres and not stretched to each frame's range, which would throw size away.
        nearness = np.where(subject.depth_m > 0, np.clip(2.5 - subject.depth_m, -1.5, 2), -2)
        parts.append(framed(nearness.astype(np.float32), size)[None])
    return np.concatenate(parts, dtype=np.float32)


def equalised(colour: Image) -> Image:
    """Stretched to the full range, with its brightness spread evenly."""
    stretched = cv2.normalize(colour, colour.copy(), 0, 255, cv2.NORM_MINMAX)
    light, *tints = cv2.split(cv2.cvtColor(stretched, cv2.COLOR_BGR2YCrCb))
    merged = cv2.merge([cv2.equalizeHist(light), *tints])
    return np.asarray(cv2.cvtColor(merged, cv2.COLOR_YCrCb2BGR), np.uint8)


def framed(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Shrunk to fit, in the middle of a blank frame."""
    scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
    fitted = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    (top, left), canvas = (
        (np.array(size[::-1]) - fitted.shape[:2]) // 2,
        np.zeros((*size[::-1], *picture.shape[2:]), picture.dtype),
    )
    canvas[top : top + fitted.shape[0], left : left + fitted.shape[1]] = fitted
    return canvas
