"""Checks that a back has the size, proportions and smooth, symmetric surface of cattle.

The limits lie outside every simulated breed, age and sex, and well outside the real animals.
"""

import cv2
import numpy as np

from topline.arrays import Floats
from topline.body.back import Back
from topline.body.height_map import CAP, CELL_M
from topline.body.refusal import Reason, RefusalError
from topline.body.sight import AHEAD, BEHIND, RAISED, Sight
from topline.body.traits import WITHERS_M, Traits

_HINDQUARTERS = 0.42
"""Condition is read from this share of the trunk."""


def check_size(traits: Traits) -> None:
    _check(Reason.NOT_CATTLE, "withers {:.2f} m high", traits.withers_height_m, *WITHERS_M)


def check_proportions(traits: Traits, back: Back) -> None:
    """Refuse what no breed at any age looks like, however sure the segmenter was."""
    height_m, length_m = traits.mean_height_m, traits.body_length_m
    cap_width_m = traits.cap_area_m2 / length_m
    # How far the back has fallen away halfway out to the cap's rim: a crate's lid has not.
    rows = np.arange(len(back.width_m))
    offsets = np.rint(np.outer([-0.3, 0.3], back.width_m) / CELL_M).astype(int)
    sides = back.height_m[rows, back.height_m.shape[1] // 2 + offsets].mean(axis=0)
    roundness = float(np.median(back.topline_m - sides)) / height_m
    hips = traits.hip_height_m / traits.withers_height_m
    _check(Reason.NOT_CATTLE, "{:.1f} times as long as wide", length_m / cap_width_m, 2.2, 6.2)
    _check(Reason.NOT_CATTLE, "hips {:.2f} times the withers", hips, 0.88, 1.14)
    _check(Reason.NOT_CATTLE, "a back that is not rounded", roundness, 0.012, 0.09)


def check_lens(traits: Traits) -> None:
    """Refuse the stretch of a wrong focal length, which changes length and width but not height."""
    height_m = traits.mean_height_m
    long, area = traits.body_length_m / height_m, traits.cap_area_m2 / height_m**2
    grown = _grown(height_m)  # calves are leggy
    _check(
        Reason.WRONG_LENS,
        "{:.2f} times as long as high",
        long,
        0.81 + 0.08 * grown,
        1.25 + 0.15 * grown,
    )
    _check(
        Reason.WRONG_LENS, "an area {:.2f} of its height squared", area, 0.17 + 0.1 * grown, 0.61
    )


def check_surface(sight: Sight) -> None:
    """Refuse a back with a step in it, or with two sides that differ."""
    back, count = sight.back, len(sight.back.topline_m)
    across_m = np.abs(np.arange(back.height_m.shape[1]) - back.height_m.shape[1] // 2) * CELL_M
    middle = (across_m < back.width_m[:, None] / 3) & (back.height_m > 0)
    rises_m = np.abs(back.height_m[4:] - back.height_m[:-4]) * (middle[4:] & middle[:-4])
    steps_m = cv2.blur(rises_m, (11, 1)).max(axis=1)[count // 12 : -5]
    sharp_m = _sharp_steps_m(sight, count + AHEAD * 2 // 3)
    for sizes_m, largest_m in ((steps_m, 0.058), (sharp_m, 0.15)):
        if _stands_out(sizes_m, largest_m):
            row = count // 12 + int(sizes_m.argmax())
            part = ("rump", "back", "shoulders")[min(3 * row // count, 2)]
            raise sight.refusal(slice(BEHIND + max(row - 10, 0), BEHIND + row + 14), part)
    # A pin may be cut off the mask, or a tail taken into it, but the rump widens soon after.
    if back.width_m[count // 6] < 0.6 * back.width_m.max():
        raise sight.refusal(slice(BEHIND - 12, BEHIND + count // 6), "rump")
    # A calf's cap is shallow, so the same noise and blur make it more lopsided.
    if _asymmetry(sight, count) > 0.44 - 0.17 * _grown(sight.height_m):
        raise sight.refusal(slice(BEHIND, -AHEAD), "flank")


def check_hindquarters(sight: Sight) -> None:
    """Refuse to score hindquarters with a fault too small to move the weight."""
    back, count = sight.back, int(_HINDQUARTERS * len(sight.back.topline_m))
    in_cap = _cap_m(sight)[:count] > 0
    raised = sight.higher_than(RAISED)[BEHIND : BEHIND + count][in_cap]
    if (
        raised.mean() > 0.02
        or (raised | back.guessed[:count][in_cap]).mean() > 0.14
        or _stands_out(_sharp_steps_m(sight, count), 0.038)
        or _asymmetry(sight, count) > 0.17
    ):
        raise sight.refusal(slice(BEHIND, BEHIND + count), "rump")


def _check(reason: Reason, words: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise RefusalError(reason, words.format(value))


def _grown(height_m: float) -> float:
    """Return 0 for the height of a young calf, rising to 1 for that of a cow."""
    return float(np.interp(height_m, (0.8, 1.3), (0, 1)))


def _stands_out(steps_m: Floats, largest_m: float) -> bool:
    """Return whether a step is past this limit, and past what the camera's noise gives."""
    return len(steps_m) > 0 and bool(
        steps_m.max() > max(largest_m, 3.5 * float(np.median(steps_m)))
    )


def _cap_m(sight: Sight) -> Floats:
    """Return the heights [along, across] above the rim of the cap's upper part; 0 below it."""
    rim_m = sight.back.topline_m - np.float32(0.8 * CAP * sight.height_m)
    return np.asarray(np.maximum(sight.back.height_m - rim_m[:, None], 0))


def _asymmetry(sight: Sight, rows: int) -> float:
    """Return the share of the cap's volume, in the first rows, that its mirror image differs by."""
    cap_m = cv2.blur(_cap_m(sight)[len(sight.back.topline_m) // 12 : rows], (3, 11))
    return float(np.abs(cap_m - cap_m[:, ::-1]).sum() / max(cap_m.sum(), 1e-6))


def _sharp_steps_m(sight: Sight, rows: int) -> Floats:
    """Return the highest step, 7 cm wide or more, in the frame's own depth along the spine."""
    first = BEHIND + len(sight.back.topline_m) // 12
    seen_m = sight.above_spine_m[first : BEHIND + rows, sight.middle(0.4)]
    on_body = (seen_m > -0.35 * sight.height_m) & (seen_m < RAISED * sight.height_m)
    rises_m = np.where(on_body[3:] & on_body[:-3], np.abs(seen_m[3:] - seen_m[:-3]), 0)
    nearby_m = cv2.dilate(rises_m.astype(np.float32), np.ones((3, 1), np.uint8))
    return np.asarray(cv2.erode(nearby_m, np.ones((1, 7), np.uint8)).max(axis=1))
