"""When does a passage start and end? Each animal is followed for as long as it is in view."""

import math
from dataclasses import dataclass, field

from topline.clips.selection import BestFrames
from topline.formats.frame import Frame
from topline_capture.config import Reader
from topline_capture.trunks import Trunk

TRIGGER_M = 0.5
"""Two lines lie this far either side of the middle. A trunk between them is worth a clip."""
_EAR_M = 0.35
"""Ahead of the trunk."""
_JUMP_M = 0.75
_GONE_S, _HIDDEN_S = 0.6, 3.0


@dataclass(eq=False)
class Visit:
    """One animal's time in view."""

    started_s: float
    last_seen_s: float
    first_m: float
    trunk: Trunk
    best: Trunk
    best_s: float
    speed_m_s: float = 0.0
    frames_between_lines: int = 0
    frames: BestFrames[Frame] = field(default_factory=BestFrames)
    at_reader_s: list[tuple[float, float]] = field(default_factory=list)
    """The spells when its ear was within the antenna's reach."""

    @property
    def heading(self) -> float:
        """Cattle come in head first."""
        came_from = (
            self.first_m if abs(self.first_m) > TRIGGER_M else self.first_m - self.trunk.middle_m
        )
        return -math.copysign(1, came_from)

    @property
    def worth_a_clip(self) -> bool:
        return self.frames_between_lines >= 2

    @property
    def went_through(self) -> bool:
        first, last = self.first_m, self.trunk.middle_m
        return first * last < 0 and min(abs(first), abs(last)) > TRIGGER_M

    def miss_m(self, trunk: Trunk, time_s: float) -> float:
        expected_m = self.trunk.middle_m + self.speed_m_s * min(time_s - self.last_seen_s, 0.5)
        return math.hypot(trunk.middle_m - expected_m, 1.5 * (trunk.across_m - self.trunk.across_m))

    def is_near(self, trunk: Trunk, time_s: float) -> bool:
        return self.miss_m(trunk, time_s) < _JUMP_M

    def was_the_head_of(self, trunk: Trunk, _: float) -> bool:
        """Until the shoulders come into view, the head is the widest part that there is."""
        return not self.worth_a_clip and trunk.extent_m[0] < self.trunk.middle_m < trunk.extent_m[1]

    def could_be(self, other: Visit) -> bool:
        """Whether one of the two may be the other's animal, turning back or coming again."""
        apart = self.last_seen_s < other.started_s or other.last_seen_s < self.started_s
        alike = (
            abs(self.best.distance_m - other.best.distance_m) < 0.07
            and abs(self.best.width_m - other.best.width_m) < 0.09
        )
        return apart and alike and not (self.went_through and other.went_through)


class Tracker:
    def __init__(self, reader: Reader | None) -> None:
        self._reader = reader
        self.visits: list[Visit] = []

    def update(self, time_s: float, trunks: list[Trunk], frame: Frame) -> list[Visit]:
        """Gives the visits that have ended."""

        unseen, unclaimed = list(self.visits), list(trunks)
        pairs = [(visit, trunk) for visit in unseen for trunk in unclaimed]
        # An animal seen a moment ago has the better claim than one that has been lost.
        pairs.sort(key=lambda pair: pair[0].miss_m(pair[1], time_s) + time_s - pair[0].last_seen_s)
        for same in (Visit.is_near, Visit.was_the_head_of):
            for visit, trunk in pairs:
                if visit in unseen and trunk in unclaimed and same(visit, trunk, time_s):
                    unseen.remove(visit)
                    unclaimed.remove(trunk)
                    self._follow(visit, trunk, time_s, frame)
        for trunk in unclaimed:
            self.visits.append(Visit(time_s, time_s, trunk.middle_m, trunk, trunk, time_s))
        ended = [
            visit
            for visit in unseen
            if time_s - visit.last_seen_s
            > (_GONE_S if abs(visit.trunk.middle_m) > 0.9 else _HIDDEN_S)
        ]
        self.visits = [visit for visit in self.visits if visit not in ended]
        return ended

    def _follow(self, visit: Visit, trunk: Trunk, time_s: float, frame: Frame) -> None:
        speed = (trunk.middle_m - visit.trunk.middle_m) / max(time_s - visit.last_seen_s, 1e-3)
        visit.speed_m_s += 0.3 * (max(-4.0, min(speed, 4.0)) - visit.speed_m_s)
        if trunk.width_m > 1.3 * visit.best.width_m and not visit.worth_a_clip:
            visit.speed_m_s, visit.best, visit.at_reader_s = 0.0, trunk, []  # that was the head
        before_s, visit.trunk, visit.last_seen_s = visit.last_seen_s, trunk, time_s
        if abs(trunk.middle_m) < TRIGGER_M:
            visit.frames.offer(trunk.score, frame)
            if not visit.frames_between_lines or trunk.score > visit.best.score:
                visit.best, visit.best_s = trunk, time_s
            visit.frames_between_lines += 1
        elif not visit.frames_between_lines:
            visit.best = max(visit.best, trunk, key=lambda each: -abs(each.middle_m))
        if self._reader:
            ear_m = trunk.end_m + _EAR_M if visit.heading > 0 else trunk.start_m - _EAR_M
            if abs(ear_m - self._reader.position_m) < self._reader.reach_m:
                spells = visit.at_reader_s
                since_s = spells.pop()[0] if spells and spells[-1][1] > before_s - 0.5 else before_s
                spells.append((since_s, time_s))
