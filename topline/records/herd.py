"""Which animals do a farm's records add up to? Worked out afresh, so any import can be undone."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import groupby

from topline.errors import BadInputError
from topline.estimators.quantities import Scale
from topline.records.record import Event, Record

ALWAYS = date.min
_LEAVING = Event.SOLD, Event.DIED, Event.MOVED


@dataclass(frozen=True)
class Batch:
    """One import. Where two disagree, the later one stands."""

    id: int
    day: date
    records: Sequence[Record]


@dataclass
class Animal:
    key: str
    """Its first EID, or its visual tag after a V while it has none."""
    eids: list[str] = field(default_factory=list)
    """The current one is last."""
    vids: dict[date, str] = field(default_factory=dict)
    born_on: date | None = None
    sex: str | None = None
    breed: str | None = None
    groups: dict[date, str] = field(default_factory=dict)
    events: dict[tuple[date, Event], str | None] = field(default_factory=dict)
    """With the other farm of a move."""
    labels: dict[tuple[date, Scale | None, str], tuple[int, list[float]]] = field(
        default_factory=dict
    )
    """By day, scale and scorer: the import that gave them, and the values."""

    @property
    def vid(self) -> str | None:
        return self.vids[max(self.vids)] if self.vids else None

    def days_of(self, wanted: Event) -> list[date]:
        return sorted(day for day, event in self.events if event is wanted)

    @property
    def leaving(self) -> tuple[date, Event] | None:
        """Unless it came back."""
        comings = [each for each in self.events if each[1] in (*_LEAVING, Event.ARRIVED)]
        last = max(comings, default=None)
        return last if last and last[1] in _LEAVING else None

    def stays(self) -> list[tuple[str, date, date | None]]:
        """Each group, with the day of joining and the first day out of it.

        The first group that is heard of is taken to have held until then.
        """
        runs = groupby(sorted(self.groups.items()), key=lambda each: each[1])
        changes = [(group, next(run)[0]) for group, run in runs]
        starts = [ALWAYS, *(day for _, day in changes[1:])]
        return list(zip((group for group, _ in changes), starts, [*starts[1:], None], strict=False))

    def weighings_and_scores(self) -> dict[tuple[date, Scale | None], float]:
        """One for each day: the median of its rows, and of its scorers."""
        by_day = defaultdict(list)
        for (day, scale, _), (_, values) in self.labels.items():
            by_day[day, scale].append(statistics.median(values))
        return {key: statistics.median(values) for key, values in by_day.items()}


class Herd:
    def __init__(self, batches: Sequence[Batch]) -> None:
        self.animals: dict[str, Animal] = {}
        self.rejected: dict[int, list[tuple[int, str]]] = defaultdict(list)
        """By import: the rows that name no one animal, with the cause."""
        self._replaced: dict[str, str] = {}
        self._holders: dict[str, dict[str, Animal]] = defaultdict(dict)
        rows = [(batch, record) for batch in batches for record in batch.records]
        for _, record in rows:
            if record.eid and record.old_eid and self._first(record.old_eid) != record.eid:
                self._replaced[self._first(record.eid)] = self._first(record.old_eid)
        # Rows with an EID go first: they say who wore which visual tag, and when.
        owners: dict[int, Animal] = {}
        for at in sorted(range(len(rows)), key=lambda at: _precedence(rows[at][1])):
            batch, record = rows[at]
            try:
                owners[at] = self._identify(record, record.day or batch.day)
            except BadInputError as error:
                self.rejected[batch.id].append((record.row, str(error)))
        for at in sorted(owners):
            _apply(owners[at], *rows[at])
        retired = {record.old_eid for _, record in rows}
        for animal in self.animals.values():
            animal.eids.sort(key=lambda eid: eid not in retired)

    def owner(self, record: Record, day: date) -> Animal:
        return self._identify(record, record.day or day)

    def _first(self, eid: str) -> str:
        while self._replaced.get(eid, eid) != eid:
            eid = self._replaced[eid]
        return eid

    def _identify(self, record: Record, day: date) -> Animal:
        key = self._first(record.eid) if record.eid else self._wearer(record, day)
        animal = self.animals.setdefault(key, Animal(key))
        animal.eids += {record.old_eid, record.eid}.difference([None, *animal.eids])  # type: ignore[arg-type]
        animal.born_on = animal.born_on or record.born_on
        if record.event in _LEAVING:
            animal.events[day, record.event] = record.other_farm
        if record.vid and (record.eid or not animal.vids):
            animal.vids[day] = record.vid
            self._holders[record.vid][key] = animal
        return animal

    def _wearer(self, record: Record, day: date) -> str:
        """Visual tags are used again, so the birth date and the day decide."""
        vid = str(record.vid)
        ever = list(self._holders[vid].values())
        if record.born_on and (same := [each for each in ever if each.born_on == record.born_on]):
            wearers = same
        else:
            wearers = [each for each in ever if _could_wear(each, record, day)]
            # A tag that was handed on when its wearer left was not yet the next one's.
            left = [each.leaving[0] for each in wearers if each.leaving and min(each.vids) <= day]
            wearers = [each for each in wearers if min(each.vids) <= min(left, default=date.max)]
        if len(wearers) > 1:
            names = " and ".join(each.key for each in wearers[:2])
            raise BadInputError(f"{names} both wore the tag {vid} on {day}; add the EID")
        return wearers[0].key if wearers else f"V{vid}" + (f"~{len(ever) + 1}" if ever else "")


def _precedence(record: Record) -> tuple[bool, date]:
    return record.eid is None, record.day or ALWAYS


def _could_wear(animal: Animal, record: Record, day: date) -> bool:
    if animal.born_on and (record.born_on or day < animal.born_on):
        return False
    worn = max((since for since in animal.vids if since <= day), default=min(animal.vids))
    return animal.vids[worn] == record.vid and not (animal.leaving and animal.leaving[0] < day)


def _apply(animal: Animal, batch: Batch, record: Record) -> None:
    day = record.day or batch.day
    animal.born_on = record.born_on or animal.born_on
    animal.sex, animal.breed = record.sex or animal.sex, record.breed or animal.breed
    if record.group:
        animal.groups[day] = record.group
    if record.calved_on:
        animal.events[record.calved_on, Event.CALVED] = None
    if record.event:
        animal.events[day, record.event] = record.other_farm
    for scale, value in ((None, record.weight_kg), (record.bcs_scale, record.bcs)):
        if value:
            key = day, scale, (scale and record.scorer) or ""
            source, values = animal.labels.get(key, (batch.id, []))
            animal.labels[key] = batch.id, [*values, value] if source == batch.id else [value]
