"""Notices depth that cannot be in millimetres, in files that do not state their units."""

import math

import numpy as np

from topline.clips.footage import Footage
from topline.errors import BadInputError
from topline.formats.frame import MILLIMETRE_M
from topline.views import View

_UNITS_M = 0.0001, 0.000125, 0.0002, 0.00025, 0.0005, 0.01
"""A RealSense's finer settings, millimetres shifted by three bits, TUM's files and centimetres."""
_NEAREST_BACKGROUND_M = 0.42
"""No camera is this near to three quarters of what it sees."""
_TOO_FAR_M = {View.TOP: 8.0, View.RUMP: 4.5, View.SIDE: 8.0}
"""An animal this far away cannot be measured."""
_HIGHEST_MOUNT_M, _TALLEST_M = 5.0, 2.2
_USUAL_M = {View.TOP: (2.1, 4.3), View.RUMP: (0.4, 1.4), View.SIDE: (1.0, 3.5)}
"""To the floor in a top view, and to the nearest things in the others."""


def check_millimetres(footage: Footage, option: str = "--depth-scale") -> None:
    """Refuse frames whose distances are impossible in millimetres and usual in another unit.

    The unit is suggested and never applied, since a near miss would scale every weight.
    """
    depth_m = footage.depth[:, ::4, ::4] * MILLIMETRE_M
    if not depth_m.any():
        return
    near_m, far_m = np.percentile(depth_m[depth_m > 0], [5, 75]).tolist()
    top = footage.view is View.TOP
    impossible = far_m < _NEAREST_BACKGROUND_M or near_m > _TOO_FAR_M[footage.view]
    if top and far_m > _HIGHEST_MOUNT_M:
        # Far walls leave something near the lens; a finer unit moves everything away.
        impossible |= near_m > far_m / 4 and far_m - near_m > _TALLEST_M
    seen_m, (least_m, most_m) = far_m if top else near_m, _USUAL_M[footage.view]
    distances_m = {unit_m: seen_m * unit_m / MILLIMETRE_M for unit_m in _UNITS_M}
    likely = sorted(
        (unit_m for unit_m in _UNITS_M if least_m <= distances_m[unit_m] <= most_m),
        key=lambda unit_m: abs(math.log(distances_m[unit_m] ** 2 / (least_m * most_m))),
    )
    if impossible and likely:
        choices = ", or ".join(
            f"{option} {unit_m:g} if it was {distances_m[unit_m]:.2f} m" for unit_m in likely
        )
        raise BadInputError(
            f"the depth is not in millimetres, which would put the "
            f"{'floor' if top else 'nearest thing in view'} {seen_m:.2f} m away; add {choices}"
        )
