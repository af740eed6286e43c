"""Compares the skeletons of passages, to find those that are not of their tag's animal.

A skeleton is the natural logarithms of four sizes in metres: the back's mean height, the trunk's
length, the width across the hooks and the trunk's mean width. The last is flesh, and counts little.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from topline.arrays import Floats, Indices, Mask

TRAITS = "mean_height_m", "body_length_m", "hip_width_m", "cap_volume_m3"
HEIGHT, LENGTH, HOOKS, GIRTH = range(4)
WRONG_TAG = "its height, length and width do not match other passes with this tag"
GROWS_AS, _GROWS_AS_SD = np.array([1, 1.15, 1.25, 1.25]), np.array([0, 0.25, 0.35, 0.35])
"""How many times as fast as the height each size grows."""
_NOISE = np.array([0.007, 0.016, 0.016, 0.02])
"""The SDs of the difference between two passages of a cow on one lane."""
_BETWEEN_LANES = np.array([0.008, 0.035, 0.03, 0.03])
_TAILS = np.array([30, 2, 3, 3])
"""Student's degrees of freedom. The neck may be misplaced, so one odd length proves little."""
_COW_HEIGHT_M = 1.3
_FAST_KG_A_DAY, _KG_PER_CAP_M3 = 1.6, 2000
_SHRINKS_A_DAY, _SHRINKS_AT_MOST = 0.002, 0.015
"""A wasting animal loses the cover on its bones, and stands lower."""
_FLESH_AT_ONCE, _FLESH_IN_A_MONTH = np.array([0, 0, 0, 0.024]), np.array([0, 0, 0.013, 0.015])
"""The SDs of what gut fill, calving and condition do to each size."""
_FASTER_SD = 0.15
"""Of the fast growth, for the few animals that exceed it."""
_MISMATCH = 17.0


class Support(IntEnum):
    """How much a passage counts in deciding which skeleton is the tag's."""

    CONTRADICTED = 1
    USUAL = 3
    CONFIRMED = 10


@dataclass(frozen=True)
class Skeletons:
    """Passages in order of time."""

    days: Floats
    """[N] since any fixed moment."""
    sizes: Floats
    """[N, 4]"""
    lanes: Indices
    noise: Floats
    """[N] how many times the usual noise each passage's lane has."""

    def __len__(self) -> int:
        return len(self.days)

    def take(self, which: Indices | Mask) -> Skeletons:
        return Skeletons(*(part[which] for part in vars(self).values()))


def sizes_of(traits: Sequence[Sequence[float]] | Floats) -> Floats:
    """Return skeletons [N, 4] from rows of the four `TRAITS`."""
    sizes = np.log(np.maximum(np.asarray(traits, float).reshape(-1, 4), 1e-3))
    sizes[:, GIRTH] = (sizes[:, GIRTH] - sizes[:, LENGTH] - np.log(np.pi / 4)) / 2
    return np.asarray(sizes)


def noise_of(sizes: Floats) -> Floats:
    """Return the SDs [N, 4] of a difference. A calf is smaller, and further from the camera."""
    return np.asarray(_NOISE * np.maximum(_COW_HEIGHT_M / np.exp(sizes[:, [HEIGHT]]), 1))


def pair_noise(passages: Skeletons, earlier: Indices, later: Indices) -> Floats:
    """Return the SDs [N, 4] of each pair's difference, on the lanes that it was seen on."""
    times = np.maximum(passages.noise[earlier], passages.noise[later])[:, None]
    other_lane = (passages.lanes[earlier] != passages.lanes[later])[:, None]
    return np.asarray(
        np.hypot(times * noise_of(passages.sizes[earlier]), other_lane * _BETWEEN_LANES)
    )


def growth_range(sizes: Floats, days: Floats) -> tuple[Floats, Floats]:
    """Return the least and the most by which each log size can grow in that many days."""
    kg = _KG_PER_CAP_M3 * np.pi / 4 * np.exp(sizes[:, LENGTH] + 2 * sizes[:, GIRTH])
    least = -np.minimum(_SHRINKS_A_DAY * days, _SHRINKS_AT_MOST)
    gain_kg = np.minimum(_FAST_KG_A_DAY, 0.8 + kg / 300) * days
    return least, np.log1p(gain_kg / kg) / 3


def beyond(values: Floats, one_end: Floats, other_end: Floats) -> Floats:
    """Return how far each value lies outside its range, with its sign."""
    least, most = np.minimum(one_end, other_end), np.maximum(one_end, other_end)
    return np.asarray(values - np.clip(values, least, most))


def mismatch(passages: Skeletons, earlier: Indices, later: Indices) -> Floats:
    """Return how unlike each pair is. Over 1, they are not one animal.

    The change in height, as far as growth allows it, is taken as the growth g. Each size's z is its
    change beyond what g and flesh explain, in SDs. The result is twice Student's negative log
    likelihood, sum((v + 1) log(1 + z^2 / v)), over its threshold.
    """
    first, days = passages.sizes[earlier], passages.days[later] - passages.days[earlier]
    change = passages.sizes[later] - first
    least, most = growth_range(first, days)
    grown = np.clip(change[:, HEIGHT], least, most)[:, None]
    variance = pair_noise(passages, earlier, later) ** 2
    variance += (grown * _GROWS_AS_SD) ** 2 + _FLESH_AT_ONCE**2
    variance += _FLESH_IN_A_MONTH**2 * np.minimum(days, 90)[:, None] / 30
    variance += np.where(change[:, HEIGHT] > most, _FASTER_SD * most, 0)[:, None] ** 2
    z = (change - grown * GROWS_AS) / np.sqrt(variance)
    return np.asarray(((_TAILS + 1) * np.log1p(z**2 / _TAILS)).sum(axis=1) / _MISMATCH)


def unlike_all(passages: Skeletons) -> bool:
    """Return whether there are earlier passages, and the last one matches none of them."""
    earlier = np.arange(len(passages) - 1)
    return bool(
        len(earlier) and mismatch(passages, earlier, np.full_like(earlier, len(earlier))).min() > 1
    )


def support(
    kg: float | None,
    calibrated: bool,
    day: float,
    weighings: Sequence[tuple[float, float]],
    born: float | None,
) -> Support:
    """Return whether the records contradict a passage's weight.

    `weighings` are days and scale weights, of which the nearest counts.
    """
    if kg is None:
        return Support.USUAL
    least, most = 0.0, np.inf if born is None else 60 + 1.6 * max(day - born, 0)
    if weighings:
        then, scale_kg = min(weighings, key=lambda each: abs(each[0] - day))
        gain, loss = (
            1.5 * _FAST_KG_A_DAY * abs(day - then),
            min(3 * abs(day - then), 0.1 * scale_kg),
        )
        down, up = (loss, gain) if day > then else (gain, loss)
        margin = 1.13 if calibrated else 1.3
        least, most = (scale_kg - down) / margin, min(most, (scale_kg + up) * margin)
    return Support.USUAL if least <= kg <= most else Support.CONTRADICTED


def trusted(passages: Skeletons, supports: Indices) -> Mask:
    """Return which of one tag's passages are of its animal.

    They are the chain with the most support in which each passage matches the one before. Where two
    chains tie, neither is trusted. A second chain is trusted too if a manager confirmed one of its
    passages, or if it is three or more passages on lanes that the first chain never used.
    """
    kept = _best_chain(passages, supports)
    if kept.any() and len(rest := np.flatnonzero(~kept)):
        second = rest[_best_chain(passages.take(rest), supports[rest])]
        elsewhere = not np.isin(passages.lanes[second], passages.lanes[kept]).any()
        if Support.CONFIRMED in supports[second] or (elsewhere and len(second) >= 3):
            kept[second] = True
    return np.asarray(kept | (supports == Support.CONFIRMED))


def _best_chain(passages: Skeletons, supports: Indices) -> Mask:
    """Return the passages that are on every best chain, by dynamic programming from both ends."""
    earlier = np.arange(len(passages) - 1)
    if (links := mismatch(passages, earlier, earlier + 1) <= 1).all():
        return np.ones(len(passages), bool)
    up_to = _chain_totals(passages, supports, links, forward=True)
    from_on = _chain_totals(passages, supports, links, forward=False)
    best = np.flatnonzero(up_to + from_on - supports == up_to.max())
    # Each best chain covers 0 to its total once, so passages whose parts overlap are rivals.
    ends, starts = up_to[best], up_to[best] - supports[best]
    overlaps = np.searchsorted(np.sort(starts), ends) - np.searchsorted(np.sort(ends), starts + 1)
    return np.isin(np.arange(len(passages)), best[overlaps == 1])


def _chain_totals(passages: Skeletons, supports: Indices, links: Mask, forward: bool) -> Indices:
    """Return the support of the best chain that ends at each passage, or that starts there."""
    order = np.arange(len(passages))[:: 1 if forward else -1]
    own, linked = supports[order].tolist(), links[:: 1 if forward else -1].tolist()
    totals = [highest := own[0]]
    for at in range(1, len(order)):
        before = totals[-1]
        if not (linked[at - 1] and before == highest):
            others, this = order[:at], np.full(at, order[at])
            alike = mismatch(passages, np.minimum(others, this), np.maximum(others, this)) <= 1
            before = int(np.max(totals, where=alike, initial=0))
        totals.append(before + own[at])
        highest = max(highest, totals[-1])
    return np.array(totals)[order]
