"""What does the landmark network look at? An upright animal's near side, at a standard size."""

from dataclasses import dataclass

import cv2
import numpy as np

from topline.arrays import Floats

ROWS, COLUMNS, CELLS_HIGH = 64, 144, 56
"""The back is this many cells above the floor."""
_HIDDEN_ROWS = 10
"""The hooves are left out, because the floor's noise swallows them."""


@dataclass(frozen=True)
class Silhouette:
    image: Floats
    """[(cover, relief), ROWS, COLUMNS], with row 0 lowest."""
    centre_m: float
    cell_m: float

    def to_cells(self, points: Floats) -> Floats:
        """[N, (along, up)] in metres, as (column, row)."""
        return np.asarray(
            (points - (self.centre_m, 0)) / self.cell_m + ((COLUMNS - 1) / 2, -_HIDDEN_ROWS)
        )

    def to_metres(self, cells: Floats) -> Floats:
        return np.asarray(
            (cells - ((COLUMNS - 1) / 2, -_HIDDEN_ROWS)) * self.cell_m + (self.centre_m, 0)
        )


def back_height_m(points: Floats) -> float:
    return float(np.percentile(points[:, 2], 97))


def silhouette(points: Floats) -> Silhouette:
    """Of points [N, (along, across, up)]. The side that bulges is taken for the near one."""
    height_m = back_height_m(points)
    trunk = points[points[:, 2] > 0.6 * height_m]
    frame = Silhouette(
        np.empty(0), float(np.percentile(trunk[:, 0], [3, 97]).mean()), height_m / CELLS_HIGH
    )
    nearness = (points[:, 1] * near_side(points) / height_m).astype(np.float32)
    cells = frame.to_cells(points[:, [0, 2]])
    # At twice the resolution first, so that an edge keeps its place within a cell.
    columns, rows = np.rint(2 * cells + 0.5).astype(int).T
    inside = (rows >= 0) & (rows < 2 * ROWS) & (columns >= 0) & (columns < 2 * COLUMNS)
    hit: Floats = np.zeros((2 * ROWS, 2 * COLUMNS), np.float32)
    hit[rows[inside], columns[inside]] = 1
    hit = _halved(np.asarray(cv2.GaussianBlur(hit, (0, 0), 1.3), np.float32))
    cover = (
        np.minimum(hit / max(0.8 * float(np.median(hit[hit > 0.02])), 0.02), 1)
        if hit.any()
        else hit
    )
    nearest = np.full((ROWS, COLUMNS), -9, np.float32)
    np.maximum.at(nearest, (rows[inside] // 2, columns[inside] // 2), nearness[inside])
    seen = (nearest > -9).astype(np.float32)
    depth = np.clip(4 * (nearest - np.percentile(nearness, 85)), -1.5, 0.5) + 1
    total, share = (
        cv2.GaussianBlur(each.astype(np.float32), (0, 0), 1.0) for each in (depth * seen, seen)
    )
    image = np.stack([cover, cover * total / np.maximum(share, 1e-3)]).astype(np.float32)
    return Silhouette(image, frame.centre_m, frame.cell_m)


def near_side(points: Floats) -> float:
    """1 or -1: the way across in which the flank stands out from the spine."""
    level = points[:, 2] / back_height_m(points)
    flank, spine = points[(level > 0.62) & (level < 0.82), 1], points[level > 0.97, 1]
    return -1.0 if len(flank) and np.median(flank) < np.median(spine) else 1.0


def _halved(image: Floats) -> Floats:
    return np.asarray(image.reshape(ROWS, 2, COLUMNS, 2).mean(axis=(1, 3)))
