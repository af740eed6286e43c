import cv2
import numpy as np


def drawn_cow(size, zoom=1.0, marker=True):
    """A mask of an animal this large, from a distance that makes it `zoom` times as large again."""
    picture, coat = np.full((356, 475, 3), (193, 255, 0), np.uint8), (249, 30, 255)

    def at(*places):
        return [(round(220 + x * size * zoom), round(150 + y * size * zoom)) for x, y in places]

    for ends, thickness in (
        (at((-65, 0), (50, 0)), 84),
        (at((60, -10), (135, -25)), 36),
        *((at((x, 20), (x, 125)), 14) for x in (-85, -60, 40, 62)),
    ):
        cv2.line(picture, *ends, coat, round(thickness * size * zoom))
    if marker:
        cv2.circle(picture, *at((0, 0)), round(17 * zoom), (255, 117, 0), -1)
    return picture


def drawn_herd(folder, animals=30):
    rows = ["path,animal,weight_kg"]
    for number, (size, zoom) in enumerate(
        np.random.default_rng(0).uniform(0.8, 1.15, (animals, 2))
    ):
        cv2.imwrite(folder / f"{number}.png", drawn_cow(size, zoom))
        rows.append(f"{number}.png,{number},{300 * size**3:.0f}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder / "labels.csv"
