"""Reports on lanes: when each last had a passage, and what has drifted since its baseline."""

from dataclasses import dataclass

from topline.clips.clip import check_name
from topline.drift import WINDOW, Drift, Reading, find_drift
from topline.errors import BadInputError
from topline.growth.corrections import Correction
from topline_db import corrections, farms, scale_checks
from topline_db.database import Database, Transaction
from topline_db.farms import Farm


@dataclass(frozen=True)
class Report:
    farm: str
    name: str
    quiet_s: float | None
    drift: dict[str, str]
    """What to do, by kind."""
    correction: Correction
    """What its next passages get."""
    scale_bias: float | None
    """The median share by which the camera was over the latest scale weights."""


def reports(db: Transaction, farm_id: int | None = None) -> list[Report]:
    rows = db.run("lanes.all", farm_id=farm_id)
    return [Report(correction=Correction.of(row.pop("correction")), **row) for row in rows]


def check_drift(database: Database) -> None:
    """Check the lanes that have new passages or weighings, and each of the others once an hour."""
    with database.transaction() as db:
        changed = db.run("lanes.changed").fetchall()
    for lane in changed:
        with database.transaction() as db:
            db.run("animals.lock", farm_id=lane["farm_id"])
            corrections.apply(db, farms.numbered(db, lane["farm_id"]), lane["id"])
            _check(db, lane["id"])


def accept(db: Transaction, farm: Farm, name: str, was_wrong: bool = False) -> Correction:
    """Make the lane's next passages its baseline, and return the correction that they still get.

    With `was_wrong`, the lane reads true now, and its earlier passages are corrected to match.
    """
    db.run("animals.lock", farm_id=farm.id)
    row = db.run("lanes.accept", farm_id=farm.id, name=check_name("lane", name)).fetchone()
    if row is None:
        raise BadInputError(f"{farm.name} has no lane named {name!r}; see topline lane list")
    if was_wrong:
        db.run("corrections.read_true_now", lane_id=row["id"])
    correction = corrections.apply(db, farm, row["id"])
    _check(db, row["id"])
    return correction


def _check(db: Transaction, lane_id: int) -> None:
    db.run("lanes.start_check", id=lane_id)
    readings = [Reading(**row) for row in db.run("lanes.readings", id=lane_id, window=WINDOW)]
    found = find_drift(readings[:WINDOW], readings[WINDOW:])
    if advice := corrections.advice(db, lane_id):
        found[Drift.FLOOR_OR_LENS_CHANGED] = advice
    if advice := scale_checks.bias_advice(db, lane_id):
        found[Drift.SCALE_BIAS] = advice
    db.run("lanes.clear_drift", id=lane_id, keep=[kind.value for kind in found])
    for kind, advice in found.items():
        db.run("lanes.note_drift", id=lane_id, kind=kind.value, advice=advice)
    db.run("alerts.follow_drift", id=lane_id)
