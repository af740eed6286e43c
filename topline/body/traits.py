"""Measures the heights, widths, areas and volumes of a back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from topline.arrays import Floats
from topline.body.back import Back
from topline.body.height_map import CELL_M

VERSION = 2
"""Goes up whenever a trait is defined anew, so that calibrations no longer hold."""
WITHERS_M = 0.75, 1.8
HEIGHTS_AT = {"hip": 0.27, "waist": 0.40, "back": 0.60, "withers": 0.83}
WIDTHS_AT = {"rump": 0.12, "hip": 0.27, "loin": 0.40, "rib": 0.55, "girth": 0.72, "shoulder": 0.85}
"""Places along the trunk, from 0 at the pins to 1 at the base of the neck."""
_AGREEMENT = 0.04, 0.08
"""How far one frame's height and area may lie from the passage's median."""


@dataclass(frozen=True)
class Traits:
    """The trunk without neck and head. The named widths and the `cap` are of the cap alone."""

    withers_height_m: float
    back_height_m: float
    waist_height_m: float
    hip_height_m: float
    mean_height_m: float
    body_length_m: float
    body_width_m: float
    """The widest part that the camera can see."""
    rump_width_m: float
    hip_width_m: float
    loin_width_m: float
    rib_width_m: float
    girth_width_m: float
    shoulder_width_m: float
    cap_area_m2: float
    cap_volume_m3: float
    """The trunk's volume if each cross-section were a circle as wide as the cap."""
    area_m2: float
    volume_m3: float
    """Between the visible back and the floor."""
    rectangle_length_m: float
    rectangle_width_m: float
    ellipsoid_volume_m3: float
    centroid_x_m: float
    centroid_y_m: float
    heading_degrees: float


def measure_back(back: Back) -> Traits:
    def around(profile: Floats, places: dict[str, float]) -> dict[str, float]:
        distances = np.linspace(0, 1, len(profile)) - np.array([*places.values()])[:, None]
        weights = np.exp(-((distances / 0.04) ** 2))
        return dict(zip(places, (weights @ profile / weights.sum(axis=1)).tolist(), strict=True))

    heights, widths = around(back.topline_m, HEIGHTS_AT), around(back.width_m, WIDTHS_AT)
    rows = len(back.topline_m)
    row_m = back.length_m / rows
    mean_height_m = float(back.topline_m[rows // 10 : rows * 17 // 20].mean())
    visible = back.height_m > back.topline_m[:, None] - 0.33 * mean_height_m
    outline = np.concatenate(cv2.findContours(visible.view(np.uint8), cv2.RETR_EXTERNAL, 2)[0])
    short_m, long_m = np.sort(cv2.minAreaRect(outline)[1]) * CELL_M
    centre_x_m, centre_y_m = np.average(back.spine_xy_m, axis=0, weights=back.width_m + 1e-9)
    forward_x, forward_y = back.spine_xy_m[-1] - back.spine_xy_m[0]
    return Traits(
        **{f"{name}_height_m": value for name, value in heights.items()},
        **{f"{name}_width_m": value for name, value in widths.items()},
        mean_height_m=mean_height_m,
        body_length_m=back.length_m,
        body_width_m=float(np.percentile(visible.sum(axis=1), 95)) * CELL_M,
        cap_area_m2=float(back.width_m.sum()) * row_m,
        cap_volume_m3=float(np.pi / 4 * (back.width_m**2).sum()) * row_m,
        area_m2=float(visible.sum()) * CELL_M * row_m,
        volume_m3=float(back.height_m[visible].sum()) * CELL_M * row_m,
        rectangle_length_m=float(long_m),
        rectangle_width_m=float(short_m),
        ellipsoid_volume_m3=float(np.pi / 6 * long_m * short_m * mean_height_m),
        centroid_x_m=float(centre_x_m),
        centroid_y_m=float(centre_y_m),
        heading_degrees=float(np.degrees(np.arctan2(forward_y, forward_x))),
    )


def agreeing(frames: Sequence[Traits]) -> list[int]:
    """Which frames agree with the others, the most typical first."""
    sizes = np.log([(traits.mean_height_m, traits.cap_area_m2) for traits in frames])
    departures = (np.abs(sizes - np.median(sizes, axis=0)) / _AGREEMENT).max(axis=1)
    return [int(frame) for frame in np.argsort(departures) if departures[frame] < 1]


def mean_traits(frames: Sequence[Traits]) -> Traits:
    mean = Traits(*np.mean([list(vars(traits).values()) for traits in frames], axis=0).tolist())
    return replace(mean, heading_degrees=frames[0].heading_degrees)
