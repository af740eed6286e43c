"""Splits each pass's error into what it shares with the animal's other passes, and the rest.

Many passes on one lane repeat one error, so they do not average it away. When their intervals
widen, the added error is shared from then on. Two lanes share most of the smaller of their errors.
"""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from topline.growth.trend import CameraErrors

_SLOTS = 4
"""The lanes of one animal that are told apart. Another replaces the one unused longest."""
_SHARED_BETWEEN_LANES = 0.8
_RECENT_PASSES, _RECENT_DAYS = 5, 7
"""A wider interval counts as the pass's own until all of the lane's recent passes have it."""
_SAME_VARIANCE = 0.8, 1.08
_GRADUAL = 1.5
"""A variance that rises by less at a time is that of an animal outgrowing the model."""


@dataclass
class _Lane:
    slot: int
    setup: Hashable
    variance: float
    recent: deque[tuple[int, float]] = field(default_factory=lambda: deque(maxlen=_RECENT_PASSES))


def camera_errors(
    days: Sequence[int],
    variances: Sequence[float],
    sources: Sequence[tuple[Hashable, Hashable] | None],
    step_sd: float,
) -> CameraErrors:
    """Return how the shared error changes at each reading.

    A source is a pass's lane and setup, or None for a scale or scorer. The error steps by at least
    `step_sd` when the setup changes. An error of variance v that follows one of variance u, and has
    the covariance c with it, is c / u times that one plus a new error of variance v - c^2 / u.
    """
    first, (least, most) = variances[0], _SAME_VARIANCE
    if len(set(sources)) == 1 and least * first <= min(variances) <= max(variances) <= most * first:
        steady = np.tile([[0], [0], [1.0], [0], [0], [first], [0]], len(days))  # the usual case
        steady[2:4, 0] = 0, first
        return CameraErrors(*steady)
    lanes: dict[Hashable, _Lane] = {}
    rows: list[tuple[float, ...]] = []
    for day, variance, source in zip(days, variances, sources, strict=True):
        if source is None:
            rows.append((0, 0, 1, 0, 0, 0, 0))
            continue
        (name, setup), gradual = source, False
        if (lane := lanes.pop(name, None)) is None:
            before = next(reversed(lanes.values()), _Lane(0, None, 0))
            slot = len(lanes) if len(lanes) < _SLOTS else lanes.pop(next(iter(lanes))).slot
            lane = _Lane(slot, setup, variance)
            covariance = _SHARED_BETWEEN_LANES * min(before.variance, variance)
        elif lane.setup != setup:
            before, lane = lane, _Lane(lane.slot, setup, variance)
            covariance = max(min(before.variance, variance) - step_sd**2 / 2, 0)
        else:
            before, lasting = lane, _lasting(lane, day, variance)
            lane = lane if lasting is None else _Lane(lane.slot, setup, lasting, lane.recent)
            covariance = min(before.variance, lane.variance)
            gradual = lane.variance < _GRADUAL * before.variance
        lane.recent.append((day, variance))
        lanes[name] = lane
        carry = covariance / before.variance if before.variance else 0
        # It may turn out to be shared, so until that is known such passes together count as one.
        passing = (_RECENT_PASSES - 1) * max(variance - _SAME_VARIANCE[1] * lane.variance, 0)
        new = lane.variance - carry * covariance
        parts = (0, new) if gradual and carry == 1 else (new, 0)
        rows.append((lane.slot, before.slot, carry, *parts, lane.variance, passing))
    return CameraErrors(*np.array(rows).T)


def _lasting(lane: _Lane, day: int, variance: float) -> float | None:
    """Return the lane's new shared variance, or None if it is much as it was."""
    least, most = _SAME_VARIANCE[0] * lane.variance, _SAME_VARIANCE[1] * lane.variance
    if variance > most:
        recent = (each for then, each in lane.recent if day - then <= _RECENT_DAYS)
        variance = min(variance, min(recent, default=variance))
    return None if least <= variance <= most else variance
