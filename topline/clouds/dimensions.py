"""Which dimensions does a side view give? Five, between six landmarks and the floor."""

import numpy as np

from topline.arrays import Floats

LANDMARKS = "withers", "chest", "back", "waist", "pin", "shoulder"
ALONG = {"withers": 0.83, "chest": 0.75, "back": 0.55, "waist": 0.27, "pin": 0.0, "shoulder": 1.0}
"""From the pins to the point of the shoulder."""
ON_TOP = "withers", "back", "waist"


def dimensions(landmarks: Floats) -> dict[str, float]:
    """Of landmarks [6, (along, across, above the floor)]."""
    at = dict(zip(LANDMARKS, landmarks, strict=True))
    over_chest = np.interp(
        ALONG["chest"], [ALONG["back"], ALONG["withers"]], [at["back"][2], at["withers"][2]]
    )
    return {f"{name}_height_m": float(at[name][2]) for name in ON_TOP} | {
        "chest_depth_m": float(over_chest - at["chest"][2]),
        "body_length_m": float(np.linalg.norm((at["shoulder"] - at["pin"])[[0, 2]])),
    }
