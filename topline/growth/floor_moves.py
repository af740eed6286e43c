"""Finds the moves of a lane's floor that do not show as a step between known animals' passages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from topline.growth.corrections import Change, Shift
from topline.growth.pairs import HEIGHT_KEEPS_UP, LanePassages, Pairs, by_animal, corrected
from topline.growth.skeleton import HEIGHT, HOOKS, LENGTH, beyond

REFERENCE_DAYS = 90
"""A floor that rises or settles slowly is found against passages up to this old."""
_SLOW_M, _SUDDEN_M, _OTHER_SETTING_M = 0.015, 0.03, 0.5
"""The least moves that count. One of the last size is a camera height newly given, or removed."""
_FEWEST = 5
_RUN = 6


def follow_floor(
    lane: LanePassages, settled: Sequence[Change], steps: list[Change]
) -> list[Change]:
    """Return the steps, and between them a change each time that the floor has slowly moved.

    A step shows how animals' heights follow the floor in view. From then on the floor itself is
    followed, so that bedding which settles and is topped up is not counted again at each topping.
    A sudden move that made no step was the camera's.
    """
    last = next((each for each in reversed(settled) if each.floor_m is not None), None)
    seen = lane.own & (lane.skeletons.days >= lane.start) & np.isfinite(lane.floor_m)
    days, floors_m, found = lane.skeletons.days[seen], lane.floor_m[seen], []
    bounds = np.searchsorted(days, [-np.inf, *(step.day for step in steps), np.inf])
    for step, begin, end in zip([None, *steps], bounds[:-1], bounds[1:], strict=True):
        if step and step.floor_m is not None and last and last.follows == step.follows:
            height_m = round(step.follows * (step.floor_m - (last.floor_m or 0)), 3)
            if abs(height_m - step.shift.height_m) < _SUDDEN_M:
                step = replace(step, shift=step.shift._replace(height_m=height_m))
        found += [step] if step else []
        if (last := step if step and step.floor_m is not None else last) is None:
            continue
        before_m = last.floor_m or 0
        for day in np.split(
            np.arange(begin, end), np.flatnonzero(np.diff(days[begin:end] // 1)) + 1
        ):
            if len(day) < _FEWEST:
                continue
            floor_m, since = round(float(np.median(floors_m[day])), 3), float(days[day[0]])
            if abs(moved_m := floor_m - (last.floor_m or 0)) >= _SLOW_M:
                slowly = abs(floor_m - before_m) < _SUDDEN_M
                shift = Shift(round(last.follows * moved_m, 3) if slowly else 0)
                found.append(
                    last := Change(since, since, shift, floor_m=floor_m, follows=last.follows)
                )
            before_m = floor_m
    return found


def creep(lane: LanePassages, changes: Sequence[Change]) -> list[Change]:
    """Return a change for each day by which heights have slowly moved more than growth explains."""
    order, days = by_animal(lane), lane.skeletons.days
    order = order[lane.own[order]]
    keys = lane.animals[order] * 1e5 + days[order]
    earlier = order[np.searchsorted(keys, keys - REFERENCE_DAYS)]
    wanted = (days[order] >= lane.start) & (days[order] - days[earlier] > 1.5)
    wanted &= np.diff(keys // 1, prepend=-1) > 0  # one pair for each animal and day
    earlier, later = earlier[wanted], order[wanted]
    found: list[Change] = []
    skeletons = corrected(lane, changes)
    for day in np.unique(days[later] // 1):
        pairs = Pairs(skeletons, earlier, later).take(days[later] // 1 == day)
        if rise_m := _rise_m(pairs):
            since = float(pairs.days[1].min())
            found.append(Change(since, since, Shift(rise_m), 0.005, len(pairs.later)))
            skeletons = corrected(lane, [*changes, *found])
    return found


def unchecked_moves(lane: LanePassages, pairs: Pairs) -> Iterator[Change]:
    """Yield the sudden moves of the floor in view that under two known animals passed across."""
    seen = lane.own & (lane.skeletons.days >= lane.start) & np.isfinite(lane.floor_m)
    days, floor_m = lane.skeletons.days[seen], lane.floor_m[seen]
    if len(days) < 2 * _RUN:
        return
    low, middle, high = np.quantile(sliding_window_view(floor_m, _RUN), [0.2, 0.5, 0.8], axis=1)
    moves_m = middle[_RUN:] - middle[:-_RUN]
    spread_m = np.maximum((high - low)[_RUN:], (high - low)[:-_RUN])
    jumps_m, sizes_m = np.diff(floor_m)[_RUN - 1 : 1 - _RUN] * np.sign(moves_m), np.abs(moves_m)
    moved = (sizes_m > np.maximum(_SUDDEN_M, 3 * spread_m)) & (sizes_m < _OTHER_SETTING_M)
    last = -_RUN
    for at in np.flatnonzero(moved & (jumps_m > sizes_m / 2)).tolist():
        since = float(days[at + _RUN])
        if at >= last + _RUN and pairs.spanning(since).sum() < 2:
            yield Change(since, since, unchecked_m=round(float(moves_m[at]), 3))
        last = at


def _rise_m(pairs: Pairs) -> float:
    """Return how much taller than growth explains the animals read, or 0 if that is not sure."""
    height, scale = pairs.unexplained()
    same = np.abs(scale) < 3 * pairs.noise[:, HOOKS]
    if same.sum() < max(_FEWEST, 2 * len(same) / 3):
        return 0
    pairs, height = pairs.take(same), height[same]
    usual, height_m = np.median(height), np.exp(np.median(pairs.first[:, HEIGHT]))
    error = 1.86 * np.median(np.abs(height - usual)) / np.sqrt(len(height))
    if abs(usual) < max(_SLOW_M / height_m, 4 * error):
        return 0
    # One pair's noise passes for growth, which the herd's median change does not.
    change, growth = np.median(pairs.change, axis=0), np.median(pairs.growth, axis=1)
    ends = np.outer(HEIGHT_KEEPS_UP, change[[LENGTH, HOOKS]]).clip(*growth)
    # A herd that has shrunk in length and width as well is not on a new floor.
    least = min(ends.min(), HEIGHT_KEEPS_UP[1] * change[[LENGTH, HOOKS]].max())
    rise_m = round(float(beyond(change[HEIGHT], np.asarray(least), ends.max()) * height_m), 3)
    return rise_m if abs(rise_m) >= _SLOW_M else 0
