"""What would a file change? Its preview, its import all at once, and its undoing."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from topline.errors import BadInputError
from topline.records.herd import Batch, Herd
from topline.records.reading import read_records
from topline.records.record import Answers, Event, Record
from topline_db import animals
from topline_db.database import Transaction, as_json
from topline_db.farms import Farm

MATCH_DAYS = 3


@dataclass(frozen=True)
class Preview:
    records: list[Record]
    rejected: list[tuple[int, str]]
    ignored: list[str]
    summary: str
    digest: str
    repeats: int | None
    """The import that said the same."""
    arrivals: dict[int, list[Record]]
    """What other farms would be told, by their ids."""


def preview(
    db: Transaction,
    farm: Farm,
    data: bytes,
    answers: Answers,
    may_move_to: Collection[Farm],
) -> Preview:
    reading = read_records(data, answers, farm.targets.scale, farm.today, farm.time_zone)
    earlier = animals.batches(db, farm.id)
    herd = Herd([*earlier.values(), Batch(0, farm.today, reading.records)])
    rejected = dict([*reading.rejected, *herd.rejected[0]])
    others = {each.name.lower(): each.id for each in may_move_to if each.id != farm.id}
    arrivals: dict[int, list[Record]] = defaultdict(list)
    for record in reading.records:
        if record.other_farm is None or record.row in rejected:
            continue
        if record.other_farm.lower() not in others:
            rejected[record.row] = f"{record.other_farm!r} is not another farm of yours"
        elif not herd.owner(record, farm.today).eids:
            rejected[record.row] = "an animal needs an EID to move"
        else:
            arrivals[others[record.other_farm.lower()]] += _arrival(herd, record, farm)
    records = [record for record in reading.records if record.row not in rejected]
    said = sorted(record.model_dump_json(exclude={"row"}, exclude_none=True) for record in records)
    digest = hashlib.sha256("".join(said).encode()).hexdigest()
    repeats = earlier[digest].id if digest in earlier else None
    summary = _summary(db, farm, herd, records)
    return Preview(
        records, sorted(rejected.items()), reading.ignored, summary, digest, repeats, arrivals
    )


def apply(db: Transaction, farm: Farm, name: str, shown: Preview) -> tuple[int, int]:
    """The import's number, and that of the calibration that it asks for."""
    if not shown.records:
        raise BadInputError("no row can be imported")

    def add(farm_id: int, records: list[Record], summary: str, caused_by: int | None) -> int:
        row = db.one(
            "imports.add",
            farm_id=farm_id,
            name=f"Moved from {farm.name}" if caused_by else "".join(filter(str.isprintable, name)),
            digest=f"{caused_by or ''}{shown.digest}",
            day=farm.today,
            records=as_json([each.model_dump(exclude_none=True) for each in records]),
            summary=summary,
            caused_by=caused_by,
        )
        return int(row["id"])

    for farm_id in sorted([farm.id, *shown.arrivals]):
        db.run("animals.lock", farm_id=farm_id)
    same = [row for row in db.run("imports.live", farm_id=farm.id) if row["digest"] == shown.digest]
    if same:
        return same[0]["id"], 0
    number = add(farm.id, shown.records, shown.summary, None)
    for farm_id, records in shown.arrivals.items():
        arrived = sum(record.event is Event.ARRIVED for record in records)
        add(farm_id, records, _counted({"animal": arrived}), number)
        animals.rebuild(db, farm_id)
    return number, animals.rebuild(db, farm.id)


def undo(db: Transaction, farm: Farm, number: int) -> int:
    """Gives the number of the calibration that it asks for."""
    undone = db.run("imports.undo", id=number, farm_id=farm.id).fetchall()
    if not undone:
        raise BadInputError(f"{farm.name} has no import {number} to undo; see topline imports list")
    asked = {each: animals.rebuild(db, each) for each in sorted(row["farm_id"] for row in undone)}
    return asked[farm.id]


def _arrival(herd: Herd, move: Record, farm: Farm) -> list[Record]:
    animal = herd.owner(move, farm.today)
    arrival = Record(
        eid=animal.eids[-1],
        vid=animal.vid,
        day=move.day or farm.today,
        born_on=animal.born_on,
        sex=animal.sex,  # type: ignore[arg-type]
        breed=animal.breed,
        group=move.group,
        event=Event.ARRIVED,
        other_farm=farm.name,
    )
    return [arrival, *(Record(eid=arrival.eid, calved_on=d) for d in animal.days_of(Event.CALVED))]


def _summary(db: Transaction, farm: Farm, herd: Herd, records: list[Record]) -> str:
    owners = [herd.owner(record, farm.today) for record in records]
    labelled = [(a, r) for a, r in zip(owners, records, strict=True) if r.weight_kg or r.bcs]
    words = _counted(
        {
            "animal": len({animal.key for animal in owners}),
            "weighing": sum(record.weight_kg is not None for record in records),
            "score": sum(record.bcs is not None for record in records),
            "retagging": sum(record.old_eid is not None for record in records),
            "calving": len({(r.eid, r.vid, r.calved_on) for r in records if r.calved_on}),
            "group entry": sum(record.group is not None for record in records),
            "event": sum(record.event is not None for record in records),
        }
    )
    if not labelled:
        return words
    days = [record.day for _, record in labelled if record.day]
    eids = [" ".join(animal.eids) for animal, _ in labelled]
    matched = db.one("imports.matched", farm_id=farm.id, eids=eids, days=days, within=MATCH_DAYS)
    span = f"On {days[0]}" if len(set(days)) == 1 else f"From {min(days)} to {max(days)}"
    weights = [record.weight_kg for _, record in labelled if record.weight_kg]
    if weights:
        ends = dict.fromkeys(f"{kg:.0f}" for kg in (min(weights), max(weights)))
        span += f", {' to '.join(ends)} kg"
    have = "has" if matched["count"] == 1 else "have"
    return f"{words} {span}; {matched['count']} {have} a passage within {MATCH_DAYS} days."


def _counted(counts: dict[str, int]) -> str:
    def plural(word: str) -> str:
        return f"{word[:-1]}ies" if word.endswith("y") else f"{word}s"

    parts = [f"{n} {word if n == 1 else plural(word)}" for word, n in counts.items() if n]
    return f"{', '.join(parts) or 'Nothing'}."
