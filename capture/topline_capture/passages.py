"""Which visits become clips, and when? Each is spooled at once, and released with its tag."""

import logging
from collections import deque
from collections.abc import Callable, Sequence

from topline.clips.selection import BestFrames
from topline_capture.config import Reader
from topline_capture.identity import Read, heard_at, identify
from topline_capture.spool import Entry, Spool
from topline_capture.visits import Visit

_NEIGHBOURS_S = 10.0
"""An animal that passes within this of another may have been near enough to be read."""
_RETURN_S = 60.0
"""How long an animal that backed out may take to come again and still get one clip."""
_LONGEST_WAIT_S = 600.0
_MOST_READS = 20_000
log = logging.getLogger(__name__)


class Passages:
    def __init__(
        self, spool: Spool, reader: Reader | None, keep: Callable[[Visit], Entry | None]
    ) -> None:
        self._spool, self._reader, self._keep = spool, reader, keep
        self._past: deque[Visit] = deque(maxlen=200)
        self._undecided: dict[Visit, Entry] = {}
        self._reads: deque[Read] = deque(maxlen=_MOST_READS)

    def hear(self, reads: Sequence[Read]) -> None:
        self._reads.extend(reads)

    def end(self, visit: Visit) -> None:
        if visit.worth_a_clip and (entry := self._keep(visit)):
            self._undecided[visit] = entry
        visit.frames = BestFrames()
        if visit.worth_a_clip or visit.at_reader_s:
            self._past.append(visit)

    def decide(self, now_s: float, in_view: Sequence[Visit]) -> None:
        """Releases each clip once nothing more can be learned about it."""
        for visit in list(self._undecided):
            wait_s = _RETURN_S if not visit.went_through else _NEIGHBOURS_S if self._reader else 0
            settled_s = visit.last_seen_s + wait_s
            busy = wait_s and any(other.started_s < settled_s for other in in_view)
            if now_s >= settled_s and (not busy or now_s > settled_s + _LONGEST_WAIT_S):
                self._release(visit, self._undecided.pop(visit), in_view)

    def _release(self, visit: Visit, entry: Entry, in_view: Sequence[Visit]) -> None:
        if not visit.went_through and any(self._supersedes(other, visit) for other in self._past):
            entry.path.unlink(missing_ok=True)
            return
        eid = None
        if self._reader:
            around = [
                other for other in (*self._past, *in_view) if _gap_s(visit, other) < _NEIGHBOURS_S
            ]
            eid = identify(visit, around, self._reads_during(around), self._reader.min_reads)
        self._spool.release(entry, eid)
        log.info("passage %s: %s", entry.clip_id, eid or "unidentified")

    def _supersedes(self, other: Visit, visit: Visit) -> bool:
        """Whether `other` is a better or later clip of the animal that turned back in `visit`."""
        better = other.went_through or other.started_s > visit.started_s
        if not (other.worth_a_clip and better and other.could_be(visit)):
            return False
        reads = self._reads_during([visit, other])
        mine, theirs = (
            {eid for eid, count in heard_at(each, reads).items() if count > 1}
            for each in (visit, other)
        )
        return _gap_s(visit, other) < _RETURN_S and not (
            mine and theirs and mine.isdisjoint(theirs)
        )

    def _reads_during(self, visits: Sequence[Visit]) -> list[Read]:
        since_s = min((visit.started_s for visit in visits), default=0) - 1
        return [read for read in self._reads if read.time_s > since_s]


def _gap_s(one: Visit, other: Visit) -> float:
    return max(one.started_s - other.last_seen_s, other.started_s - one.last_seen_s)
