"""Which frames are worth keeping? A few good ones, spread over the passage, within a megabyte."""

import heapq
import itertools
from typing import TypeVar

import numpy as np

from topline.clips import depth_codec
from topline.clips.footage import Footage
from topline.inference.segmenter import Blob

FRAMES = 8
DEPTH_BYTES = 995_000
"""Leaves room for the header in a megabyte."""
_CANDIDATES = 24
_NEARLY_AS_GOOD = 0.8

Item = TypeVar("Item")


def frame_score(animal: Blob, in_view: list[Blob]) -> float:
    """Best with much of the animal seen, in the middle, and little of any other."""
    others_m2 = sum(other.area_m2 for other in in_view if other is not animal)
    alone_m2 = animal.area_m2 * max(1 - others_m2 / animal.area_m2, 0.2)
    # Coarse steps, so that rounding on another processor picks the same frames.
    return round(alone_m2 * animal.coverage**2 / (1 + (animal.off_centre / 0.2) ** 2), 2)


class BestFrames[Item]:
    """Holds only the best few of however many frames are offered."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Item]] = []
        self._order = itertools.count()

    def offer(self, score: float, frame: Item) -> None:
        entry = score, -next(self._order), frame
        if len(self._heap) < _CANDIDATES:
            heapq.heappush(self._heap, entry)
        else:
            heapq.heappushpop(self._heap, entry)

    def chosen(self) -> list[Item]:
        """In the order offered. Spreading them out averages over more of the stride."""
        ranked = sorted(self._heap, reverse=True)
        good = sum(score >= _NEARLY_AS_GOOD * ranked[0][0] for score, _, _ in ranked)
        in_order = sorted(ranked[: max(good, FRAMES)], key=lambda entry: -entry[1])
        return [in_order[at][2] for at in spread(len(in_order), FRAMES)]


def within_budget(footage: Footage) -> Footage:
    """Thins out large or noisy frames until they pack into a megabyte, with the empty lane."""
    lane = footage.empty_lane
    room = DEPTH_BYTES - (0 if lane is None else len(depth_codec.pack(lane)))
    sizes = np.array([len(depth_codec.pack(frame)) for frame in footage.as_recorded])
    choices = (spread(len(footage), count) for count in range(len(footage), 1, -1))
    fitting = (frames for frames in choices if sizes[frames].sum() <= room)
    return footage.take(next(fitting, [len(footage) // 2]))


def spread(available: int, wanted: int) -> list[int]:
    count = min(available, wanted)
    return [(2 * at + 1) * available // (2 * count) for at in range(count)]
