"""Whose passage was it? The tag heard at the animal's ear, unless another could be hers."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from topline_capture.visits import Visit

_LAG_S = 0.15
_CLEARLY = 2
"""A tag is an animal's when it was heard over this many times as often at her as at any other."""


class Read(NamedTuple):
    time_s: float
    eid: str


def heard_at(visit: Visit, reads: Iterable[Read]) -> dict[str, int]:
    """Each tag's most reads in one second while the animal's ear was at the antenna.

    A tag in range is read several times a second; a neighbour's only now and then.
    """
    times = defaultdict(list)
    for time_s, eid in reads:
        if any(start - _LAG_S <= time_s <= end + _LAG_S for start, end in visit.at_reader_s):
            times[eid].append(time_s)
    return {
        eid: max(bisect_right(heard, first + 1) - at for at, first in enumerate(heard))
        for eid, heard in times.items()
    }


def identify(
    visit: Visit, around: Sequence[Visit], reads: Sequence[Read], min_reads: int
) -> str | None:
    """Her tag must be clearly hers, and every other tag heard at her clearly another's."""
    own = heard_at(visit, reads)
    others = [(other, heard_at(other, reads)) for other in around if other is not visit]
    unexplained = []
    for eid, count in own.items():
        elsewhere = max(
            (heard.get(eid, 0) for other, heard in others if not other.could_be(visit)), default=0
        )
        if elsewhere <= _CLEARLY * count:
            unexplained.append((eid, count >= min_reads and count > _CLEARLY * elsewhere))
    match unexplained:
        case [(eid, True)]:
            return eid
        case _:
            return None
