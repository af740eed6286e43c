"""What did Topline see in a cloud? The animal upright, with its landmarks and dimensions."""

import cv2
import numpy as np

from topline import pictures
from topline.arrays import Floats, Image
from topline.clouds.animal import Animal
from topline.clouds.dimensions import LANDMARKS, ON_TOP, dimensions
from topline.clouds.silhouette import near_side

_SIZE, _WHITE = (900, 560), (255, 255, 255)


def draw(points: Floats, animal: Animal | None, caption: str) -> Image:
    """With no animal, the whole cloud along its two longest axes."""
    picture = np.full((*_SIZE[::-1], 3), 24, np.uint8)
    if animal:
        points = animal.standing.points * (1, near_side(animal.standing.points), 1)
    elif len(points) > 3:
        points = points @ np.linalg.eigh(np.cov(points.T))[1][:, [2, 0, 1]]
    else:
        return pictures.captioned(picture, [caption])
    low, high = np.percentile(points, [0.2, 99.8], axis=0)
    low[2] = 0 if animal else low[2]
    scale = 0.85 * (np.array(_SIZE) / np.maximum(high - low, 1e-6)[[0, 2]]).min()

    def pixels(places: Floats) -> list[list[int]]:
        centred = (places - (low + high) / 2)[:, [0, 2]] * (scale, -scale) + np.divide(_SIZE, 2)
        return list(np.rint(np.clip(centred, -9, 9999)).astype(int).tolist())

    points = points[np.argsort(points[:, 1])][:: len(points) // 40_000 + 1]
    shades = np.interp(points[:, 1], [low[1], high[1]], [40, 255]).astype(np.uint8)
    for pixel, colour in zip(
        pixels(points),
        cv2.applyColorMap(shades[:, None], cv2.COLORMAP_VIRIDIS).tolist(),
        strict=True,
    ):
        cv2.circle(picture, pixel, 1, np.ravel(colour).tolist(), -1)
    if animal is None:
        return pictures.captioned(picture, [caption])
    at, sizes = dict(zip(LANDMARKS, animal.landmarks, strict=True)), dimensions(animal.landmarks)
    lines = [(at[name], at[name] * (1, 1, 0)) for name in ON_TOP]
    lines += [
        (at["chest"], at["chest"] + (0, 0, sizes["chest_depth_m"])),
        (low, np.r_[high[:2], 0]),
    ]
    for ends in lines:
        start, end = pixels(np.array(ends))
        cv2.line(picture, start, end, _WHITE, 1, cv2.LINE_AA)
    marks = dict(zip(LANDMARKS, np.array(pixels(animal.landmarks)), strict=True))
    pictures.draw_landmarks(picture, marks, named=True)
    return pictures.captioned(picture, [caption, pictures.in_words(sizes)])
