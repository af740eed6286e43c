"""Finds the moments at which a lane began to read known animals taller, lower, larger or smaller.

Each passage is paired with the same animal's one before. A change in the lane shows in every pair
that spans it, where a wrong tag shows in one, and growth changes height and length together.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topline.arrays import Floats
from topline.growth.corrections import WEIGHT_EXPONENTS, Change, Shift, undo
from topline.growth.floor_moves import creep, follow_floor, unchecked_moves
from topline.growth.pairs import LanePassages, Pairs, corrected, with_previous
from topline.growth.skeleton import (
    GROWS_AS,
    HEIGHT,
    HOOKS,
    LENGTH,
    beyond,
    noise_of,
)

_SMALLEST_M, _SMALLEST_SCALE = 0.02, 0.015
_TRIED = np.outer([-1, 1], [0.02, 0.04, 0.08, 0.16, 0.32]).ravel()
_MOST_EVIDENCE_A_PAIR, _SUSPECTED, _PROVEN = 4, 7, 10
"""Log likelihood ratios."""
_WAIT_PASSAGES, _TWO_ANIMALS_SD = 20, 0.05
"""If no third known animal comes, the change that two show is undone with this much doubt."""
_EXPLAINED = 0.012


def find_changes(lane: LanePassages, settled: Sequence[Change] = ()) -> list[Change]:
    """Return the changes from `lane.start` on, in order, given those that came before."""
    found: list[Change] = []
    earlier, later = with_previous(lane)
    unused = np.ones(len(later), bool)
    while True:
        pairs = Pairs(corrected(lane, [*settled, *found]), earlier[unused], later[unused])
        if (likeliest := _likeliest_step(pairs, lane)) is None:
            break
        after, since, evidence = likeliest
        step = _step(pairs.take(spanning := pairs.spanning(since)), after, since, lane.floor_m)
        if step and (step.animals == 2 or evidence >= _PROVEN):
            at_first = since <= pairs.days[1].min() and not lane.own[pairs.earlier[spanning]].any()
            if step.animals == 2:
                is_new = np.count_nonzero(lane.skeletons.days >= since) < _WAIT_PASSAGES
                step = replace(step, suspected=bool(is_new), sd=max(step.sd, _TWO_ANIMALS_SD))
            found.append(replace(step, after=None, since=None) if at_first else step)
        # Dropping the pairs that showed nothing, or showed the same step twice, ends the search.
        if not step or evidence < _PROVEN or sum(each.day == found[-1].day for each in found) > 1:
            unused[np.flatnonzero(unused)[spanning]] = False
    found = follow_floor(lane, settled, sorted(found, key=lambda change: change.day))
    found += creep(lane, [*settled, *found])
    found += unchecked_moves(lane, Pairs(lane.skeletons, earlier, later))
    return sorted(found, key=lambda change: change.day)


def lane_noise(lane: LanePassages, changes: Sequence[Change]) -> float | None:
    """Return how many times the usual noise the lane's skeletons have, if it has enough pairs."""
    pairs = Pairs(corrected(lane, changes), *with_previous(lane))
    pairs = pairs.take(lane.own[pairs.earlier] & (pairs.days[1] - pairs.days[0] < 15))
    if len(pairs.later) < 30:
        return None
    grown = np.clip(pairs.change[:, HEIGHT], *pairs.growth)[:, None]
    z = np.abs(pairs.change - grown * GROWS_AS) / noise_of(pairs.first)
    # 35% of a normal distribution lies within 0.454 SD, however many of the rest have wrong tags.
    ratio = np.quantile(z[:, [HEIGHT, LENGTH, HOOKS]], 0.35, axis=0).max() / 0.454
    return float(np.clip(np.ceil(4 * ratio) / 4, 1, 2.5))


def _likeliest_step(pairs: Pairs, lane: LanePassages) -> tuple[float, float, float] | None:
    """Return the last day known to be before it, the first after it, and its log likelihood ratio.

    Each size tried is compared with no step, by Student's t, over the pairs that span a day.
    """

    def log_density(values: Floats, sd: Floats) -> Floats:
        return np.asarray(-2.5 * np.log1p((values / sd) ** 2 / 4) - np.log(sd))

    days = np.unique(np.concatenate(pairs.days))
    firsts, lasts = (np.searchsorted(days, each, side="right") for each in pairs.days)
    evidence, noise = np.zeros(len(days)), pairs.noise
    for values, sd in zip(
        pairs.unexplained(), (noise[:, HEIGHT], noise[:, HOOKS] / 2), strict=True
    ):
        without = log_density(values, sd)
        for size in _TRIED:
            ratios = log_density(values - size, np.hypot(sd, size / 4)) - without
            ratios = ratios.clip(-_MOST_EVIDENCE_A_PAIR, _MOST_EVIDENCE_A_PAIR)
            begin, end = (np.bincount(each, ratios, len(days) + 1) for each in (firsts, lasts))
            evidence = np.maximum(evidence, np.cumsum(begin - end)[:-1])
    evidence[days < lane.start] = 0
    if evidence.max(initial=0) < _SUSPECTED:
        return None
    at = int(evidence.argmax())
    return float(days[at - 1]), float(days[at]), float(evidence[at])


def _step(pairs: Pairs, after: float, since: float, floor_m: Floats) -> Change | None:
    """Return what these pairs have in common, if most agree and it is enough to matter."""
    count, (height, scale) = len(pairs.later), pairs.unexplained()
    odd = pairs.change - np.clip(pairs.change[:, [LENGTH]], 0, pairs.growth[1][:, None])
    odd[:, HEIGHT] = height
    usual = np.median(odd, axis=0)
    room = 3 * pairs.noise + 0.2 * pairs.growth[1][:, None]
    room += np.minimum(np.abs(usual), 0.15) * [0.35, 0.1, 0.1, 0.1]  # bedding is never level
    agree = np.asarray((np.abs(odd - usual) < room).all(axis=1))
    if agree.sum() < max(2, 0.55 * count):
        return None
    lanes = pairs.skeletons.lanes
    # Two cameras that are both right still differ a little.
    times = 2 if np.mean(lanes[pairs.earlier] != lanes[pairs.later]) > 0.5 else 1
    height_m = np.median((height * np.exp(pairs.first[:, HEIGHT]))[agree])
    sizes = abs(height_m) / _SMALLEST_M, abs(np.median(scale[agree])) / _SMALLEST_SCALE
    if max(sizes) < times:
        return None
    pairs = pairs.take(agree)
    moved_m = float(np.median(floor_m[pairs.later] - floor_m[pairs.earlier]))
    step = Change(after, since, *_shift(pairs, floor_stayed=abs(moved_m) < _SMALLEST_M))
    if not (step.shift.height_m and step.animals > 2 and _SMALLEST_M < abs(moved_m) < 0.5):
        return step
    follows = step.shift.height_m / moved_m
    follows = float(np.sign(follows)) if abs(follows) > 0.75 else round(follows, 2)
    return replace(step, floor_m=round(float(np.median(floor_m[pairs.later])), 3), follows=follows)


def _shift(pairs: Pairs, floor_stayed: bool) -> tuple[Shift, float, int]:
    """Return the pairs' shift, the SD of its effect on log weight, and the count of animals.

    A floor leaves lengths alone and a lens leaves heights alone, so the other gives the growth.
    After a long gap either may fit. The floor in view then decides, and the other is within the SD.
    """
    change, most = pairs.change, pairs.growth[1]
    by_length, by_height = change[:, LENGTH] / 1.05, change[:, HEIGHT]
    floor_fits, lens_fits = (
        abs(float(np.median(beyond(each, 0 * most, most)))) < _EXPLAINED
        for each in (by_length, by_height)
    )
    by_length, by_height = by_length.clip(0, most), by_height.clip(0, most)
    either = floor_fits and lens_fits
    if either and (floor_stayed or abs(np.median(change[:, HEIGHT] - by_length)) < _EXPLAINED):
        floor_fits = False
    grown = by_length if floor_fits else by_height if lens_fits else 0.4 * most
    expected = pairs.first + grown[:, None] * np.array([1, 1.05, 1.1, 1.1])
    seen, shift = pairs.first + change, np.zeros(4)
    if floor_fits or not lens_fits:
        shift[HEIGHT] = np.median(np.exp(seen[:, HEIGHT]) - np.exp(expected[:, HEIGHT]))
    if not floor_fits:
        shift[LENGTH:] = np.median(undo(seen, shift) - expected, axis=0)[LENGTH:]
    left = (undo(seen, shift) - expected) @ WEIGHT_EXPONENTS
    doubts = (
        1.25 * max(float(left.std()), 0.015) / np.sqrt(len(left)),
        0.1 * np.median((seen - undo(seen, shift)) @ WEIGHT_EXPONENTS),
        np.median(grown) * (0.4 if floor_fits else 0.8 if lens_fits and floor_stayed else 3),
        2 * either * np.median(by_length - by_height),
    )
    return Shift(*shift.round(3).tolist()), round(float(np.linalg.norm(doubts)), 3), len(left)
