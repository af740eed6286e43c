"""Where is the sticker? The roundest bright or coloured patch on the flank, if one stands out."""

import cv2
import numpy as np

from topline.arrays import Image, Mask

_SIZES = 0.025, 0.14
"""Its diameter, as shares of the animal's length."""
_ROUNDEST = 0.93


def find_marker(colour: Image, animal: Mask) -> Mask | None:
    length = cv2.boundingRect(animal.view(np.uint8))[2]
    inward = cv2.distanceTransform(animal.view(np.uint8), cv2.DIST_L2, 3)
    flank = inward > 0.05 * length
    if not flank.any():
        return None
    lab = cv2.cvtColor(colour, cv2.COLOR_BGR2LAB).astype(np.float32)
    # Blue against yellow and green against red count for more than light, which sun also gives.
    unlike = np.linalg.norm((lab - np.median(lab[flank], axis=0)) * (1, 3, 3), axis=2)
    printing = np.ones((length // 200 * 2 + 3,) * 2, np.uint8)
    unlike = np.asarray(cv2.morphologyEx(unlike, cv2.MORPH_CLOSE, printing)) * flank
    discs = []
    for level in np.linspace(0.3, 0.85, 12) * unlike.max():
        patches, _ = cv2.findContours((unlike > level).view(np.uint8), cv2.RETR_EXTERNAL, 1)
        for patch in patches:
            area = cv2.contourArea(patch)
            if _SIZES[0] < 2 * np.sqrt(area / np.pi) / length < _SIZES[1]:
                _, sides, _ = oval = cv2.fitEllipse(patch)
                roundness = (
                    4 * np.pi * area / cv2.arcLength(cv2.approxPolyDP(patch, 1, True), True) ** 2
                )
                if roundness > _ROUNDEST and min(sides) > 0.75 * max(sides):
                    discs.append((area, oval))
    if len(discs) < 2:  # a true sticker has a sharp edge, and is there at many levels
        return None
    disc = np.zeros(animal.shape, np.uint8)
    cv2.ellipse(disc, sorted(discs, key=lambda each: each[0])[len(discs) // 2][1], 1, -1)
    return disc > 0
