"""What do ImageNet networks see in a `Back`? Features, from those that the repository holds."""

import cv2
import numpy as np

from topline.arrays import Floats
from topline.body.back import Back
from topline.body.height_map import CELL_M
from topline.inference.models import Models

WEIGHTS = {
    "resnet50": "resnet50.a1_in1k",
    "densenet121": "densenet121.ra_in1k",
    "resnext50": "resnext50_32x4d.a1h_in1k",
}
"""timm's names for them."""
SIDE = 224


def features(back: Back, models: Models) -> dict[str, Floats]:
    """Rounded as they are stored. A backbone has one version: other weights need another name."""
    names = [name for name in WEIGHTS if name in models.names()]
    image = picture(back)[None] if names else np.empty(0)
    return {name: models.run(name, image).output[0].astype(np.float16) for name in names}


def picture(back: Back) -> Floats:
    """[(height, depth below the spine, fine relief), SIDE, SIDE], a pixel to a centimetre."""
    heights = back.height_m[:SIDE, :SIDE].astype(np.float32)
    on_animal = heights > 0
    below = np.maximum(heights - back.topline_m[:SIDE, None], -0.4)
    relief = np.tanh((heights - cv2.GaussianBlur(heights, (0, 0), 3)) / CELL_M)
    layers = np.stack([2 * heights - 2, 8 * below + 1.5, 2 * relief])
    canvas = np.full((3, SIDE, SIDE), -2, np.float32)
    (top, left), (rows, columns) = (SIDE - np.array(heights.shape)) // 2, heights.shape
    canvas[:, top : top + rows, left : left + columns] = np.where(on_animal, layers, -2)
    return canvas
