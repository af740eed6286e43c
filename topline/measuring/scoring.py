"""Can these hindquarters be scored? Their condition traits and landmarks, if the depth allows."""

import numpy as np

from topline.arrays import Floats
from topline.body.back import Back
from topline.body.condition import measure_condition
from topline.body.floor import Floor
from topline.body.height_map import CELL_M
from topline.body.hindquarters import find_hindquarters
from topline.body.refusal import Reason, RefusalError

ROUGHEST_MM, COARSEST_PIXEL_M = 3.2, 0.009
"""For hooks half a metre apart. A smaller animal has smaller bones, and needs finer depth."""
_MOST_LOPSIDED_M = 0.018
_HOOKS_APART_M = 0.25, 0.8


def score_traits(
    back: Back, floor: Floor, hooks_m: float | None, pixel_m: float
) -> tuple[dict[str, float], dict[str, Floats]]:
    rear = find_hindquarters(back, hooks_m)
    apart_m = 2 * rear.half_width * CELL_M
    unlike = np.abs(rear.depth_m - rear.depth_m[:, ::-1])[5 : round(1.2 * rear.hooks[:, 0].mean())]
    unlike = unlike[np.isfinite(unlike)]
    if not _HOOKS_APART_M[0] < apart_m < _HOOKS_APART_M[1] or unlike.size < 200:
        raise RefusalError(Reason.NO_BONES, f"hooks {apart_m:.2f} m apart")
    traits = measure_condition(rear)
    coarseness = max(traits["roughness_mm"] / ROUGHEST_MM, pixel_m / COARSEST_PIXEL_M)
    if coarseness > apart_m / 0.5:
        raise RefusalError(Reason.TOO_COARSE)
    if hooks_m is None and unlike.mean() > _MOST_LOPSIDED_M:
        raise RefusalError(Reason.NO_BONES, "the two sides differ")
    along = np.array([[0.1], [1.0]]) * rear.hooks[:, 0].mean()
    places = np.vstack([rear.hooks, rear.pins, rear.thurls, np.c_[along, [rear.middle] * 2]])
    names = [f"{side}_{bone}" for bone in ("hook", "pin", "thurl") for side in ("right", "left")]
    points = floor.unlevel(rear.on_floor(back, places)).T
    landmarks = dict(zip([*names, "tailhead", "sacral_ligament"], points, strict=True))
    return traits, landmarks
