"""How do a farm's records become its tables of animals? They are worked out again, and synced."""

from datetime import date
from typing import Any

from topline.estimators.quantities import Scale
from topline.records.herd import Animal, Batch, Herd
from topline.records.record import Event, Record
from topline.records.scores import outliers
from topline_db import labels
from topline_db.database import Transaction, as_json


def batches(db: Transaction, farm_id: int) -> dict[str, Batch]:
    """The imports that stand, by digest."""
    return {
        row["digest"]: Batch(row["id"], row["day"], [Record(**each) for each in row["records"]])
        for row in db.run("imports.live", farm_id=farm_id)
    }


def rebuild(db: Transaction, farm_id: int) -> int:
    """Trends and calibration follow by themselves. Gives the calibration request's number."""
    db.run("animals.lock", farm_id=farm_id)
    animals = list(Herd(list(batches(db, farm_id).values())).animals.values())
    seen = {row["eid"] for row in db.run("animals.seen_eids", farm_id=farm_id)}
    unrecorded = seen.difference(eid for animal in animals for eid in animal.eids)
    animals += [Animal(eid, [eid]) for eid in unrecorded]
    tags = [{"eid": eid, "animal": animal.key} for animal in animals for eid in animal.eids]
    stays = [
        {"animal": animal.key, "group_name": group, "since": since, "until": until}
        for animal in animals
        for group, since, until in animal.stays()
    ]
    db.run("animals.clear_stays", farm_id=farm_id)
    for query, rows in (
        ("touch_retagged", tags),
        ("put", [_row(animal) for animal in animals]),
        ("put_tags", tags),
        ("add_stays", stays),
        ("put_labels", [label for animal in animals for label in _labels(animal)]),
    ):
        db.run(f"animals.{query}", farm_id=farm_id, rows=as_json(rows))
    labels.review(db, farm_id)  # in this transaction, so that no list ever shows a wrong weight
    db.run("calibrations.recheck_lanes", farm_id=farm_id)
    return review(db, farm_id)


def review(db: Transaction, farm_id: int) -> int:
    """After anything that can change every trend or estimate of the farm."""
    db.run("animals.outdate", farm_id=farm_id, day=date.min)
    return int(db.one("calibrations.ask", farm_id=farm_id)["calibrations_asked"])


def _row(animal: Animal) -> dict[str, Any]:
    left_on, left_as = animal.leaving or (None, None)
    came_on = max(animal.days_of(Event.ARRIVED), default=None)
    return {
        "key": animal.key,
        "eid": animal.eids[-1] if animal.eids else None,
        "vid": animal.vid,
        "born_on": animal.born_on,
        "sex": animal.sex or ("female" if animal.days_of(Event.CALVED) else None),
        "breed": animal.breed,
        "calvings": animal.days_of(Event.CALVED),
        "dried_on": max(animal.days_of(Event.DRY), default=None),
        "left_on": left_on,
        "left_as": left_as,
        "came_on": came_on,
        "came_from": came_on and animal.events[came_on, Event.ARRIVED],
    }


def _labels(animal: Animal) -> list[dict[str, Any]]:
    values = animal.weighings_and_scores()
    wild = {
        (day, scale)
        for scale in Scale
        for day in outliers({d: v for (d, of), v in values.items() if of is scale}, scale)
    }
    oldest_first = sorted(animal.labels.items(), key=lambda each: each[1][0])
    imports = {(day, scale): number for (day, scale, _), (number, _) in oldest_first}
    return [
        {"animal": animal.key, "day": day, "scale": scale, "value": value}
        | {"outlier": (day, scale) in wild, "import_id": imports[day, scale]}
        for (day, scale), value in values.items()
    ]
