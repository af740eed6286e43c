"""What is a `Back`? The trunk as a height map in metres, straight along the spine, head removed."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_opening, maximum_filter1d, median_filter

from topline.arrays import Floats, Indices
from topline.body.refusal import Reason, RefusalError
from topline.body.surface import Surface

CELL_M = 0.01
CAP = 0.18
"""Widths are taken this far below the spine, as a share of the back's height.

How much flank shows below that depends on where the camera is and on what the rails hide.
"""
MAX_HOLES = 0.2
_LARGEST_M = 4.5


@dataclass(frozen=True)
class Back:
    height_m: Floats
    """[along, across] above the floor, 0 off the animal. Rows run from the pins to the neck,
    columns from the animal's right to its left, and the spine is the middle column."""
    topline_m: Floats
    """[along] the height of the spine."""
    width_m: Floats
    """[along] the width of the cap."""
    spine_xy_m: Floats
    """[along, 2] where each row's middle lies on the floor."""
    length_m: float
    """Rows are as near to `CELL_M` apart as fits this exactly."""
    hole_share: float


def build_back(surface: Surface) -> Back:
    layers, to_floor = _from_above(surface)
    layers, spine = _straightened(layers, surface.top_m)
    topline_m, width_m = _profiles(np.ascontiguousarray(layers[:, :, 0]), surface.top_m)
    # A body changes little along its length, so rows that a large hole spoils follow the others.
    in_cap = layers[:, :, 0] > (topline_m - CAP * surface.top_m)[:, None]
    spoilt = (layers[:, :, 3] * in_cap).sum(axis=1) > 3
    topline_m, width_m = (
        np.interp(np.arange(len(spoilt)), np.flatnonzero(~spoilt), profile[~spoilt])
        for profile in (topline_m, width_m)
    )
    # Opening takes off whatever is wide but short: the ears.
    earless_m = grey_opening(width_m, (int(surface.top_m / CELL_M / 7) * 2 + 1,), mode="constant")
    ends = _trunk(topline_m, width_m, earless_m, surface.top_m)
    at_edge = ((layers[:, :, 2] > 0.2) & (layers[:, :, 0] > 0.8 * surface.top_m)).any(axis=1)
    near_edge = maximum_filter1d(at_edge, 9)
    # Only the neck and head may leave the view.
    if (earless_m[near_edge] > 0.65 * earless_m.max()).any():
        raise RefusalError(Reason.CUT_OFF)
    if ends is None or near_edge[max(int(min(ends)), 0) : int(max(ends)) + 1].any():
        raise RefusalError(Reason.CUT_OFF if at_edge.any() else Reason.NOT_CATTLE)
    extent_m = np.trim_zeros(width_m * (topline_m > 0.5 * surface.top_m))
    if np.abs(extent_m - extent_m[::-1]).sum() < 0.12 * extent_m.sum():
        if surface.at_edge.any():  # without its head, a bull can look the same from either end
            raise RefusalError(Reason.CUT_OFF)
        raise RefusalError(Reason.NOT_CATTLE, "both ends alike, like a tank or a bale")

    pins, neck = ends
    rows = np.linspace(pins, neck, 2 * round(abs(neck - pins)) + 1)[1::2]
    height_m, guessed, _, _ = (
        _at_rows(layers if pins < neck else layers[:, ::-1], rows).transpose(2, 0, 1).copy()
    )
    topline_m = _at_rows(topline_m, rows)
    hole_share = float(guessed[height_m > (topline_m - CAP * surface.top_m)[:, None]].mean())
    if hole_share > MAX_HOLES or spoilt[rows.astype(int).clip(0, len(spoilt) - 1)].mean() > 0.4:
        raise RefusalError(Reason.HOLES, f"{hole_share:.0%} is missing")
    spine_xy_m = _at_rows(spine, rows) @ to_floor[:2] + to_floor[2]
    length_m = abs(neck - pins) * CELL_M
    return Back(height_m, topline_m, _at_rows(width_m, rows), spine_xy_m, length_m, hole_share)


def _at_rows(values: Floats, rows: Floats) -> Floats:
    """Interpolates along the first axis."""
    before = np.clip(rows.astype(int), 0, len(values) - 2)
    share = np.clip(rows - before, 0, 1).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1))
    return np.asarray(values[before] * (1 - share) + values[before + 1] * share)


def _from_above(surface: Surface) -> tuple[Floats, Floats]:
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
    blurred = cv2.GaussianBlur(cv2.merge([total.reshape(shape) for total in sums]), (7, 7), 1.3)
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


def _profiles(height_m: Floats, top_m: float) -> tuple[Floats, Floats]:
    """The topline and the cap's width, row by row."""
    middle = height_m.shape[1] // 2
    reach = round(0.14 * top_m / CELL_M)
    # The highest of many noisy cells is too high, so they are averaged first.
    on_body = (height_m > 0.5 * top_m).astype(np.float32)
    total, share = (cv2.blur(layer, (11, 9)) for layer in (height_m * on_body, on_body))
    smooth = total / np.maximum(share, 1e-3) * on_body
    crest = smooth[:, middle - reach : middle + reach + 1].max(axis=1)
    topline_m = median_filter(crest, 9, mode="constant")
    above_rim_m = height_m - (topline_m - CAP * top_m)[:, None]
    # The mean width over a band of depths, so that a rail's top at any one of them matters little.
    inside = np.clip(above_rim_m / (0.1 * top_m) + 0.5, 0, 1) * (height_m > 0)
    return topline_m, gaussian_filter1d(inside.sum(axis=1) * CELL_M, 1.0)


def _trunk(
    topline_m: Floats, width_m: Floats, earless_m: Floats, top_m: float
) -> tuple[float, float] | None:
    """The fractional rows of the pins and of the base of the neck."""
    tall = top_m / CELL_M
    core = earless_m * np.clip((topline_m / top_m - 0.75) / 0.1, 0, 1)
    wide = np.flatnonzero(core > 0.7 * core.max())
    if len(wide) < 0.25 * tall:
        return None
    forward = 1 if _headwards(topline_m / top_m, core, wide) > 0 else -1
    rows = np.arange(len(core))[::forward]
    behind_pins = _rows_before(np.maximum.accumulate(core[rows]) / core.max(), 0.3, 0.5)
    pins = rows[0] + forward * (behind_pins - 0.5)

    # The trunk ends where the width has come most of the way down from shoulders to neck.
    def ahead(start: float, span: float, profile: Floats) -> Floats:
        places = pins + forward * (start * tall + 0.5 + np.arange(span * tall))
        return np.asarray(np.interp(places, np.arange(len(core)), profile, left=0, right=0))

    # Seen from the muzzle the width only grows, so a dent in a flank cannot pass for the neck.
    narrowing = np.maximum.accumulate(ahead(0.7, 1.0, earless_m)[::-1])[::-1]
    shoulders = max(ahead(0.6, 0.2, width_m).mean(), narrowing[0])
    if shoulders < 0.3 * core.max():
        return None
    in_neck = ahead(0.85, 1.0, topline_m) > 0.6 * top_m
    neck = np.clip(narrowing[in_neck].min(initial=shoulders), 0.45 * shoulders, 0.75 * shoulders)
    length = 0.7 * tall + _rows_before((shoulders - narrowing) / (shoulders - neck), 0.55, 0.85)
    return float(pins), float(pins + forward * length)


def _rows_before(rising: Floats, low: float, high: float) -> float:
    """Where a rising curve passes from `low` to `high`: steadier than one crossing point."""
    return float(np.clip((high - rising) / (high - low), 0, 1).sum())


def _headwards(topline: Floats, core_m: Floats, wide: Indices) -> float:
    """Positive when the head is at the last rows.

    More sticks out beyond the wide part at the head's end, and the rump is wider and higher
    than the shoulders; the last two decide when the head is down or out of view.
    """
    start, end = wide[0], wide[-1]
    first, last = slice(start, start + (end - start) // 3), slice(end - (end - start) // 3, end)
    raised = topline > 0.55
    sticking_out = (raised[end:].sum() - raised[:start].sum()) / (end - start)
    wider = (core_m[first].mean() - core_m[last].mean()) / core_m.max()
    higher = topline[first].mean() - topline[last].mean()
    return float(sticking_out + wider + 2 * higher)
