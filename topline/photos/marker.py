"""Where is the sticker? The roundest bright or coloured patch on the flank, if one stands out."""

from collections.abc import Iterator

import cv2
import numpy as np

from topline.arrays import Floats, Image, Mask

_SIZES = 0.025, 0.14
"""Its diameter, as shares of the animal's length."""
_ROUNDEST = 0.965
_Disc = tuple[float, "cv2.typing.RotatedRect"]


def find_marker(colour: Image, animal: Mask) -> Mask | None:
    length = cv2.boundingRect(animal.view(np.uint8))[2]
    inward = cv2.distanceTransform(animal.view(np.uint8), cv2.DIST_L2, 3)
    flank = inward > 0.05 * length
    if not flank.any():
        return None
    lab = cv2.cvtColor(colour, cv2.COLOR_BGR2LAB).astype(np.float32)
    lab -= np.median(lab[flank], axis=0)
    printing = np.ones((length // 200 * 2 + 3,) * 2, np.uint8)
    discs: list[_Disc] = []
    # By hue alone first, since sun and shade also change the light; a white sticker needs both.
    for weights in ((0, 1, 1), (1, 3, 3)):
        unlike = cv2.morphologyEx(np.linalg.norm(lab * weights, axis=2), cv2.MORPH_CLOSE, printing)
        discs = max(discs, list(_discs(np.asarray(unlike, float) * flank, length)), key=len)
    if len(discs) < 2:  # a true sticker has a sharp edge, and is there at many levels
        return None
    disc = np.zeros(animal.shape, np.uint8)
    cv2.ellipse(disc, sorted(discs, key=lambda each: each[0])[len(discs) // 2][1], 1, -1)
    return disc > 0


def _discs(unlike: Floats, length: int) -> Iterator[_Disc]:
    """The area and the outline of each round patch, at each of several levels."""
    for level in np.linspace(0.3, 0.85, 12) * unlike.max():
        patches, _ = cv2.findContours((unlike > level).view(np.uint8), cv2.RETR_EXTERNAL, 1)
        for patch in patches:
            hull = cv2.convexHull(patch)  # hair or a fold may hide a little of the rim
            area = cv2.contourArea(hull)
            if _SIZES[0] < 2 * np.sqrt(area / np.pi) / length < _SIZES[1] and len(hull) > 8:
                _, sides, _ = oval = cv2.fitEllipse(hull)
                roundness = 4 * np.pi * area / cv2.arcLength(hull, True) ** 2
                solid = cv2.contourArea(patch) > 0.9 * area
                if solid and roundness > _ROUNDEST and min(sides) > 0.75 * max(sides):
                    yield area, oval
