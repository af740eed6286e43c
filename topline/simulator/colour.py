"""What would a colour camera beside the depth one see? A shaded coat on a mottled floor."""

from dataclasses import replace

import cv2
import numpy as np

from topline.pictures import jpeg
from topline.simulator.passage import Passage

_COATS = (35, 35, 38), (45, 70, 130), (190, 200, 205), (70, 110, 160)


def with_colour(passage: Passage) -> Passage:
    """Coat, floor and light are drawn at random, and say nothing of weight."""
    rng, frames = np.random.default_rng([passage.body.animal.seed, 9]), []
    size = passage.masks.shape[:0:-1]
    patches = cv2.resize(rng.random((9, 14), np.float32), size, interpolation=cv2.INTER_CUBIC)
    coat = np.where((patches > rng.uniform(0.5, 1.4))[..., None], 215, _COATS[rng.integers(4)])
    ground = rng.uniform(70, 140) + rng.normal(0, 8, 3) + 30 * patches[::-1, :, None]
    for depth, mask in zip(passage.footage.depth, passage.masks, strict=True):
        filled = np.where(depth > 0, depth, cv2.dilate(depth, np.ones((15, 15), np.uint8)))
        slopes = np.gradient(cv2.GaussianBlur(filled.astype(np.float32), (0, 0), 2))
        light = rng.uniform(0.7, 1.2) * (0.4 + 0.6 / np.sqrt(1 + (np.hypot(*slopes) / 8) ** 2))
        picture = np.where(mask[..., None], coat, ground) * light[..., None]
        frames.append(
            jpeg(np.clip(picture + rng.normal(0, 3, picture.shape), 0, 255).astype(np.uint8))
        )
    return replace(passage, footage=replace(passage.footage, colour=tuple(frames)))
