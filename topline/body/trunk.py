"""Where does the trunk start and end? Read from the topline and the width, row by row."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_opening, maximum_filter1d, median_filter

from topline.arrays import Floats, Indices, Mask
from topline.body.height_map import CAP, CELL_M, HeightMap
from topline.body.refusal import Reason, RefusalError


@dataclass(frozen=True)
class Profiles:
    """One value for each row of a height map."""

    topline_m: Floats
    width_m: Floats
    spoilt: Mask
    """Rows that a large hole crosses, which follow their neighbours."""


def profiles(animal: HeightMap) -> Profiles:
    topline_m, width_m = _profiles(animal.height_m, animal.top_m)
    in_cap = animal.height_m > (topline_m - CAP * animal.top_m)[:, None]
    spoilt = (animal.blind * in_cap).sum(axis=1) > 3
    if spoilt.all():
        raise RefusalError(Reason.HOLES)
    rows, whole = np.arange(len(spoilt)), np.flatnonzero(~spoilt)
    return Profiles(
        np.interp(rows, whole, topline_m[whole]), np.interp(rows, whole, width_m[whole]), spoilt
    )


def find_trunk(animal: HeightMap, along: Profiles) -> tuple[float, float]:
    """The fractional rows of the pins and of the base of the neck, if both are in view."""
    top_m = animal.top_m
    # Opening takes off whatever is wide but short: the ears.
    earless_m = grey_opening(along.width_m, (int(top_m / CELL_M / 7) * 2 + 1,), mode="constant")
    ends = _ends(along.topline_m, along.width_m, np.asarray(earless_m), top_m)
    at_edge = ((animal.at_edge > 0.2) & (animal.height_m > 0.8 * top_m)).any(axis=1)
    near_edge = maximum_filter1d(at_edge, 9)
    # Only the neck and head may leave the view.
    if (earless_m[near_edge] > 0.65 * earless_m.max()).any():
        raise RefusalError(Reason.CUT_OFF)
    extent_m = np.trim_zeros(along.width_m * (along.topline_m > 0.5 * top_m))
    if ends is None or np.abs(extent_m - extent_m[::-1]).sum() < 0.12 * extent_m.sum():
        if animal.at_edge.any():  # without its head, a bull can look the same from either end
            raise RefusalError(Reason.CUT_OFF)
        raise RefusalError(Reason.NOT_CATTLE, "no rump and neck")
    if near_edge[max(int(min(ends)), 0) : int(max(ends)) + 1].any():
        raise RefusalError(Reason.CUT_OFF)
    return ends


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


def _ends(
    topline_m: Floats, width_m: Floats, earless_m: Floats, top_m: float
) -> tuple[float, float] | None:
    tall = top_m / CELL_M
    core = earless_m * np.clip((topline_m / top_m - 0.75) / 0.1, 0, 1)
    wide = np.flatnonzero(core > 0.7 * core.max())
    if len(wide) < 0.25 * tall:
        return None
    past_gaps, own = _past_gaps(core, wide), topline_m / top_m
    for part in past_gaps:
        if np.count_nonzero(core[part]) > 0.5 * tall:  # longer than a head, so another animal
            own[part] = 0
    forward = 1 if _headwards(own, core, wide) > 0 else -1
    rows = np.arange(len(core))[::forward]
    core[past_gaps[0 if forward > 0 else 1]] = 0  # behind the tail, that is the next one's head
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
    # The muzzle is narrower still, so the end is left out unless it is too near to be one.
    headless = ahead(1.35, 0.05, topline_m).max() < 0.3 * top_m
    in_neck = ahead(0.74 if headless else 0.85, 1.0, topline_m) > 0.6 * top_m
    neck = np.clip(narrowing[in_neck].min(initial=shoulders), 0.45 * shoulders, 0.75 * shoulders)
    length = 0.7 * tall + _rows_before((shoulders - narrowing) / (shoulders - neck), 0.55, 0.85)
    return float(pins), float(pins + forward * length)


def _past_gaps(core_m: Floats, wide: Indices) -> tuple[slice, slice]:
    """Return the rows before and after the wide part that a gap parts from it."""
    gaps = np.flatnonzero(core_m < 0.05 * core_m.max())
    before, after = gaps[gaps < wide[0]], gaps[gaps > wide[-1]]
    return slice(before.max(initial=0)), slice(after.min(initial=len(core_m)), None)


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
