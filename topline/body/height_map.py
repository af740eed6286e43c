"""What does the animal look like from above? A grid of heights, unbent along its spine."""

from dataclasses import dataclass

import cv2
import numpy as np

from topline.arrays import Floats
from topline.body.refusal import Reason, RefusalError
from topline.body.surface import Surface

CELL_M = 0.01
CAP = 0.18
"""Widths are taken this far below the spine, as a share of the back's height.

How much flank shows below that depends on where the camera is and on what the rails hide.
"""
_LARGEST_M = 4.5


@dataclass(frozen=True)
class HeightMap:
    """The whole animal, as cells [along, across]. Either end may be the head."""

    height_m: Floats
    guessed: Floats
    at_edge: Floats
    blind: Floats
    """These three are the shares of each cell's points that the `Surface` marked so."""
    spine_xy_m: Floats
    """[along, 2] where each row's middle lies on the floor."""
    top_m: float


def height_map(surface: Surface, blur_cells: float = 1.3) -> HeightMap:
    layers, to_floor = _from_above(surface, blur_cells)
    layers, spine = _straightened(layers, surface.top_m)
    height_m, guessed, at_edge, blind = layers.transpose(2, 0, 1).copy()
    spine_xy_m = spine @ to_floor[:2] + to_floor[2]
    return HeightMap(height_m, guessed, at_edge, blind, spine_xy_m, surface.top_m)


def _from_above(surface: Surface, blur_cells: float) -> tuple[Floats, Floats]:
    """Cells [along, across, (height, guessed, at edge, blind)] on the animal's long axis.

    Also the [3, 2] affine map from (row, column, 1) to the floor.
    """
    high = surface.points[2] > 0.45 * surface.top_m
    (x, y, heights), area = surface.points[:, high], surface.area_m2[high]
    on_top = heights > (1 - CAP) * surface.top_m
    if surface.top_m < 0.2 or on_top.sum() < 50:
        raise RefusalError(Reason.NO_ANIMAL)
    spread = np.cov(x[on_top][::5], y[on_top][::5], aweights=area[on_top][::5])
    angle = np.arctan2(2 * spread[0, 1], spread[0, 0] - spread[1, 1]) / 2
    axes = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]], np.float32)
    places = axes @ np.stack([x, y]) / np.float32(CELL_M)
    corner = places.min(axis=1) - 6
    rows, columns = np.rint(places - corner[:, None]).astype(np.intp)
    shape = int(rows.max()) + 7, int(columns.max()) + 7
    if max(shape) * CELL_M > _LARGEST_M:
        raise RefusalError(Reason.NOT_CATTLE, f"{max(shape) * CELL_M:.1f} m long")

    cells = rows * shape[1] + columns
    # A camera off to one side sees under the bulge of the body, which a view from above does not.
    highest = np.zeros(shape[0] * shape[1], np.float32)
    np.maximum.at(highest, cells, heights)
    cover = area / CELL_M**2 * (heights > highest[cells] - 0.08)
    values = 1, heights, surface.guessed[high], surface.at_edge[high], surface.blind[high]
    sums = [np.bincount(cells, cover * value, highest.size).astype(np.float32) for value in values]
    blurred = cv2.GaussianBlur(
        cv2.merge([total.reshape(shape) for total in sums]), (7, 7), blur_cells
    )
    cover, *totals = cv2.split(blurred)
    # A flank that the camera only grazes gets few points, with gaps between them.
    covered = cv2.morphologyEx(
        (cover > 0.25).view(np.uint8), cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)
    )
    scale = covered.astype(np.float32) / np.maximum(cover, 1e-6)
    layers = np.asarray(cv2.merge([total * scale for total in totals]), np.float32)
    return layers, np.vstack([axes, corner @ axes]) * CELL_M


def _straightened(layers: Floats, top_m: float) -> tuple[Floats, Floats]:
    """Unbends the body along the middle of its cap; also gives that line as [along, 2] cells."""
    crest = np.minimum(layers[:, :, 0].max(axis=1, keepdims=True), 1.1 * top_m)
    cap = np.clip(layers[:, :, 0] - np.maximum(crest, 0.9 * top_m) + CAP * top_m, 0, 0.03)
    rows, columns = (np.arange(count, dtype=np.float32) for count in cap.shape)
    widths = cap.sum(axis=1)
    if np.count_nonzero(widths) < 10:
        raise RefusalError(Reason.NO_ANIMAL)
    middles = cap @ columns / np.maximum(widths, 1e-6)
    curve = np.polyfit(rows, middles, 2, w=widths**2)
    slope = np.polyval(np.polyder(curve), rows)
    travelled = np.cumsum(np.hypot(1, slope))
    rows = np.interp(np.arange(travelled[0], min(travelled[-1], 2 * len(rows))), travelled, rows)
    angle = np.arctan(np.polyval(np.polyder(curve), rows))[:, None]
    spine = np.column_stack([rows, np.polyval(curve, rows)])
    reach = round(0.45 * top_m / CELL_M)
    across = np.arange(-reach, reach + 1)
    from_row = (spine[:, :1] - across * np.sin(angle)).astype(np.float32)
    from_column = (spine[:, 1:] + across * np.cos(angle)).astype(np.float32)
    return np.asarray(cv2.remap(layers, from_column, from_row, cv2.INTER_LINEAR), np.float32), spine
