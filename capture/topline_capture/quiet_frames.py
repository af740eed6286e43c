"""Keeps a few recent frames in which the lane matched its background, for clips' empty lanes."""

from collections import deque

import numpy as np

from topline.arrays import Depth
from topline.clips.empty_lane import SAMPLES, shrunk

_EVERY_S, _SET_EVERY_S = 0.4, 30
_OLDEST_S = 600
_FEWEST = 3


class QuietFrames:
    """Earlier sets are kept because the latest may hold someone who stood still for a while."""

    def __init__(self) -> None:
        self._latest: deque[tuple[float, Depth]] = deque(maxlen=SAMPLES)
        self._earlier: deque[list[tuple[float, Depth]]] = deque(maxlen=_OLDEST_S // _SET_EVERY_S)
        self._next_s = self._next_set_s = -np.inf

    def offer(self, depth: Depth, time_s: float) -> None:
        if time_s < self._next_s:
            return
        self._next_s = time_s + _EVERY_S
        self._latest.append((time_s, shrunk(depth)))
        if len(self._latest) == SAMPLES and time_s >= self._next_set_s:
            self._next_set_s = time_s + _SET_EVERY_S
            self._earlier.appendleft(list(self._latest))

    def recent(self, time_s: float) -> list[list[Depth]]:
        """Return sets of shrunken frames from within ten minutes of a time, the latest first."""
        sets = (
            [depth for taken_s, depth in each if abs(time_s - taken_s) < _OLDEST_S]
            for each in (self._latest, *self._earlier)
        )
        return [frames for frames in sets if len(frames) >= _FEWEST]
