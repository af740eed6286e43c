"""How bony is it? The condition paper's four features, and curvature around each landmark."""

import cv2
import numpy as np

from topline.arrays import Floats
from topline.body.height_map import CELL_M
from topline.body.hindquarters import Hindquarters

_USUAL_HOOK_WIDTH_M = 0.5
_THURL_DEPTH_M = 0.1
_TAILHEAD_DROP_M, _SHORTEST_TAILHEAD_M = 0.003, 0.05
_SCALES = {"fine": 1.2, "broad": 3.0}
"""The SD of the smoothing, in cells."""
_SHARP = 15
"""A curvature, in 1/m, past which more counts for less: it is an edge, or dirt."""
# Where each zone lies and its spread, along and then out. The hooks are at 1, both from the
# pins and from the spine.
_ZONES = {
    "tailhead": (0.15, 0.10, 0.0, 0.12),
    "tail_hollow": (0.13, 0.08, 0.27, 0.12),
    "pin": (0.10, 0.08, 0.52, 0.12),
    "pin_ligament": (0.33, 0.07, 0.35, 0.15),
    "thurl": (0.42, 0.10, 0.62, 0.14),
    "sacrum": (0.60, 0.16, 0.0, 0.12),
    "rump": (0.68, 0.12, 0.45, 0.16),
    "sacral_ligament": (0.98, 0.08, 0.42, 0.16),
    "hook": (1.0, 0.08, 0.88, 0.14),
    "spine": (1.15, 0.16, 0.0, 0.12),
    "loin": (1.28, 0.12, 0.30, 0.12),
    "short_rib": (1.30, 0.12, 0.62, 0.14),
}
PAPER_FEATURES = "thurl_visibility", "sacral_visibility_mm", "hook_curvature", "pin_curvature"
_CURVES = [
    f"{zone}_{kind}_{scale}"
    for scale in _SCALES
    for kind in ("ridge", "hollow", "relief")
    for zone in _ZONES
]
FEATURES = *PAPER_FEATURES, *_CURVES, "roughness_mm"


def measure_condition(rear: Hindquarters) -> dict[str, float]:
    smooth = _smoothed(rear.depth_m, _SCALES["fine"])
    values = [*_paper_features(rear, smooth), *_curves(rear), 1000 * _roughness_m(rear)]
    return dict(zip(FEATURES, map(float, values), strict=True))


def _roughness_m(rear: Hindquarters) -> float:
    """How much the small bumps of the two sides differ. Bones match, and noise does not."""
    reach, hooks = round(0.7 * rear.half_width), round(rear.hooks[:, 0].mean())
    bumps = _smoothed(rear.depth_m, 0.5) - _smoothed(rear.depth_m, 3)
    rump = bumps[hooks // 3 : hooks * 5 // 4, rear.middle - reach : rear.middle + reach + 1]
    return float(np.median(np.abs(rump - rump[:, ::-1])))


def tailhead(rear: Hindquarters, smooth: Floats) -> Floats:
    """[rows, (right, left)] the columns at which it drops away, until it merges with the rump."""
    drops = []
    sides = smooth[:, rear.middle :: -1], smooth[:, rear.middle :]
    reach = max(round(0.55 * rear.half_width), 4)
    for row in range(2, round(0.5 * rear.hooks[:, 0].mean())):
        gaps = np.array([_under_hull(side[row, :reach]) for side in sides])
        if gaps.max(axis=1).mean() < _TAILHEAD_DROP_M and row > 5:
            break
        drops.append(rear.middle + gaps.argmax(axis=1) * (-1, 1))
    return np.reshape(drops, (-1, 2))


def _paper_features(rear: Hindquarters, smooth: Floats) -> tuple[float, float, float, float]:
    hook_row = round(rear.hooks[:, 0].mean())
    size = _USUAL_HOOK_WIDTH_M / (2 * rear.half_width * CELL_M)
    rump = rear.depth_m[:hook_row]
    below_m = smooth[:hook_row, rear.middle, None] - rump
    thurl = 1 - (below_m < _THURL_DEPTH_M).sum() / np.isfinite(rump).sum()

    right, left = np.rint(rear.hooks[:, 1]).astype(int)
    ligament = smooth[hook_row - 1 : hook_row + 2, right : left + 1].mean(axis=0)
    sacral_mm = 1000 * size * _under_hull((ligament + ligament[::-1]) / 2).mean()

    along, across = np.gradient(smooth / CELL_M)
    stretch = np.asarray(np.sqrt(1 + along**2 + across**2))
    stretch[np.isnan(rear.depth_m)] = np.nan
    drops = tailhead(rear, smooth)
    for row, (first, last) in enumerate(drops, start=2):
        stretch[row, first + 1 : last] = np.nan
    rows, columns = np.ogrid[: len(stretch), : stretch.shape[1]]

    def surface_over_shadow(places: Floats) -> float:
        near = sum(
            np.hypot(rows - row, columns - column) < 0.25 * rear.half_width
            for row, column in places
        )
        seen = stretch[(near > 0) & np.isfinite(stretch)]
        return float(np.minimum(seen, 2).mean()) if seen.size else 1.0

    buried = len(drops) * CELL_M * size < _SHORTEST_TAILHEAD_M
    pins = 1.0 if buried else surface_over_shadow(rear.pins)
    return thurl, float(sacral_mm), surface_over_shadow(rear.hooks), pins


def _under_hull(heights: Floats) -> Floats:
    """How far a slice lies below its convex hull: the room that is left for fat."""
    places = np.arange(len(heights), dtype=np.float32)
    outline = np.full((len(heights) + 2, 2), heights.min() - 1, np.float32)
    outline[:-2, 0], outline[:-2, 1], outline[-2:, 0] = places, heights, (places[-1], 0)
    corners = np.sort(cv2.convexHull(outline, returnPoints=False).ravel().astype(int))[:-2]
    return np.asarray(np.interp(places, corners, heights[corners]) - heights)


def _curves(rear: Hindquarters) -> Floats:
    """Each zone's two principal curvatures, and how much its mean curvature varies."""
    middle, inside = rear.middle, np.isfinite(rear.depth_m).view(np.uint8)
    seen = cv2.erode(inside, np.ones((3, 3), np.uint8)).astype(np.float32)
    along = np.arange(len(seen)) / rear.hooks[:, 0].mean()
    out = np.abs(np.arange(seen.shape[1]) - middle) / rear.half_width
    at_along, long, at_out, wide = np.array(list(_ZONES.values()), np.float32).T[..., None]
    by_row = np.exp(-(((along - at_along) / long) ** 2) / 2)
    by_column = np.exp(-(((out - at_out) / wide) ** 2) / 2)

    def means(layer: Floats, where: Floats) -> Floats:
        total, share = (
            ((by_row @ each) * by_column).sum(axis=1) for each in (layer * where, where)
        )
        return np.asarray(total / np.maximum(share, 1e-9))

    figures, both = [], seen * seen[:, ::-1]
    for cells in _SCALES.values():
        y, x = np.gradient(_smoothed(rear.depth_m, cells) / np.float32(CELL_M))
        (yy, xy), xx, tilt = np.gradient(y), np.gradient(x, axis=1), 1 + x * x + y * y
        mean = (2 * x * y * xy - (1 + x * x) * yy - (1 + y * y) * xx) / (2 * tilt * np.sqrt(tilt))
        apart = np.sqrt(np.maximum(mean * mean - (xx * yy - xy * xy) / tilt**2, 0))
        ridge, hollow, bend = (
            np.tanh((mean + by * apart) / (CELL_M * _SHARP)) for by in (1, -1, 0)
        )
        # Each side is multiplied by the other, so that noise, which they do not share, drops out.
        relief = np.sqrt(np.maximum(means(bend * bend[:, ::-1], both) - means(bend, both) ** 2, 0))
        figures += [means(ridge, seen), means(hollow, seen), relief]
    return np.concatenate(figures)


def _smoothed(depth_m: Floats, cells: float) -> Floats:
    """It runs on a little past the edge, and is far down beyond that."""
    pair = cv2.merge([np.nan_to_num(depth_m), np.isfinite(depth_m).astype(np.float32)])
    total, share = cv2.split(cv2.GaussianBlur(pair, (0, 0), cells))
    return np.asarray((total - 0.25e-4) / (share + 1e-4), np.float32)
