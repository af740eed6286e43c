"""Checks that a back has the size and proportions of cattle.

The limits lie outside every simulated breed, age and sex, and well outside the real animals.
"""

import numpy as np

from topline.body.back import Back
from topline.body.height_map import CELL_M
from topline.body.refusal import Reason, RefusalError
from topline.body.traits import WITHERS_M, Traits


def check_cattle(traits: Traits, back: Back) -> None:
    """Refuse what no breed at any age looks like, however sure the segmenter was."""
    _check(Reason.NOT_CATTLE, "withers {:.2f} m high", traits.withers_height_m, *WITHERS_M)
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
    grown = float(np.interp(height_m, (0.8, 1.3), (0, 1)))  # calves are leggy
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


def _check(reason: Reason, words: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise RefusalError(reason, words.format(value))
