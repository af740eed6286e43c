"""How is each lane? When it last had a passage, and what has drifted since its baseline."""

from dataclasses import dataclass

from topline.clips.clip import check_name
from topline.drift import WINDOW, Drift, Reading, find_drift
from topline.errors import BadInputError
from topline_db import scale_checks
from topline_db.database import Database, Transaction
from topline_db.farms import Farm


@dataclass(frozen=True)
class Report:
    farm: str
    name: str
    quiet_s: float | None
    drift: dict[str, str]
    """What to do, by kind."""
    scale_bias: float | None
    """The median share by which the camera was over the latest scale weights."""


def reports(db: Transaction, farm_id: int | None = None) -> list[Report]:
    return [Report(**row) for row in db.run("lanes.all", farm_id=farm_id)]


def check_drift(database: Database) -> None:
    """Of the lanes that have new passages."""
    with database.transaction() as db:
        lane_ids = [row["id"] for row in db.run("lanes.changed")]
    for lane_id in lane_ids:
        with database.transaction() as db:
            db.run("lanes.start_check", id=lane_id)
            readings = [
                Reading(**row) for row in db.run("lanes.readings", id=lane_id, window=WINDOW)
            ]
            found = find_drift(readings[:WINDOW], readings[WINDOW:])
            if advice := scale_checks.bias_advice(db, lane_id):
                found[Drift.SCALE_BIAS] = advice
            db.run("lanes.clear_drift", id=lane_id, keep=[kind.value for kind in found])
            for kind, advice in found.items():
                db.run("lanes.note_drift", id=lane_id, kind=kind.value, advice=advice)
            db.run("alerts.follow_drift", id=lane_id)


def accept(db: Transaction, farm: Farm, name: str) -> None:
    """The lane's next passages become its baseline."""
    row = db.run("lanes.accept", farm_id=farm.id, name=check_name("lane", name)).fetchone()
    if row is None:
        raise BadInputError(f"{farm.name} has no lane named {name!r}; see topline lane list")
    db.run("lanes.clear_drift", id=row["id"], keep=[])
    db.run("alerts.follow_drift", id=row["id"])
