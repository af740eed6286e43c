"""Is anything in the lane? A depth picture of it empty, learned in use and kept current."""

import cv2
import numpy as np

from topline.arrays import Floats, Mask

_NEARER_M = 0.3
_SAME_M = 0.15
_SETTLED_S = 6.0
"""Something that is not cattle and stays put this long, such as a gate, is part of the lane."""
_CATTLE_SETTLED_S = 1200.0
"""No animal keeps so still for so long: it is a drum or a bale that looks like one."""
_FOLLOW = 0.05


class Background:
    """Works on frames about 60 pixels high, in metres."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.depth_m = np.zeros(shape, np.float32)
        self._newcomer_m = np.zeros(shape, np.float32)
        self._arrived_s = np.zeros(shape)

    def disturbed(self, depth_m: Floats) -> bool:
        """Whether anything as wide as a calf stands on the lane, or on a part not yet learned."""
        standing = (depth_m > 0) & (self.depth_m == 0) | self.in_front(depth_m)
        return bool(cv2.erode(standing.view(np.uint8), np.ones((3, 3), np.uint8)).sum() >= 4)

    def in_front(self, depth_m: Floats) -> Mask:
        return (depth_m > 0) & (depth_m < self.depth_m - _NEARER_M)

    def learn(self, depth_m: Floats, cattle: Mask | None, time_s: float) -> None:
        seen = depth_m > 0
        same = np.abs(depth_m - self.depth_m) < _SAME_M
        self.depth_m += _FOLLOW * (depth_m - self.depth_m) * (seen & same)
        moved = seen & (same | (np.abs(depth_m - self._newcomer_m) > _SAME_M))
        self._newcomer_m[moved], self._arrived_s[moved] = depth_m[moved], time_s
        patience_s = np.where(self.depth_m == 0, 0, _SETTLED_S)
        if cattle is not None:
            patience_s[cattle] = _CATTLE_SETTLED_S
        np.copyto(self.depth_m, depth_m, where=seen & (time_s - self._arrived_s >= patience_s))
