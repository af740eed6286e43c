"""How is a farm calibrated? Labels are matched to passages, and a new fit challenges the old."""

import hashlib
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from topline.estimators.calibration import MOST_ROWS, Champion, challenge
from topline.estimators.contest import FEWEST_ANIMALS
from topline.estimators.examples import Examples
from topline.estimators.quantities import Scale
from topline.estimators.starters import starter
from topline.estimators.tasks import task_for
from topline.views import View
from topline_db import calibrations, estimates, farms
from topline_db.database import Database, Transaction, as_json
from topline_db.estimates import Basis
from topline_db.farms import Farm
from topline_db.imports import MATCH_DAYS

_HALF_LIFE_DAYS = 180


@dataclass(frozen=True)
class _Lesson:
    """One quantity on one basis, as the database stood."""

    matches: list[dict[str, Any]]
    examples: Examples
    earlier: list[dict[str, Any]]

    @property
    def labels(self) -> list[str]:
        return [_label(match) for match in self.matches]

    @property
    def digest(self) -> str:
        """Another passage of a matched animal adds too little to fit again for."""
        firsts = sorted(f"{_label(m)} {m['lane_id']}" for m in self.matches if m["rank"] == 1)
        extras = [n for n in self.extras if self.examples.inputs.has([n]).mean() > 0.5]
        return hashlib.sha256(repr([firsts, extras]).encode()).hexdigest()

    @property
    def extras(self) -> tuple[str, ...]:
        return tuple(
            sorted(n for n, column in self.examples.inputs.columns.items() if column.ndim > 1)
        )

    @property
    def live(self) -> dict[str, Any] | None:
        return next((row for row in self.earlier if row["live"]), None)


def calibrate(database: Database, farm_id: int, model: str | None = None) -> list[int]:
    """Gives the new calibrations. Naming a `model` fits it even if no label has changed.

    No transaction is open during a fit, so nothing waits for one.
    """
    with database.transaction() as db:
        farm, bases = farms.numbered(db, farm_id), estimates.bases(db, farm_id)
    scales = (None, farm.targets.scale)
    fitted = [
        _calibrate(database, farm, basis, scale, model) for basis in bases for scale in scales
    ]
    with database.transaction() as db:
        db.run("calibrations.lock", farm_id=farm.id)
        estimates.bring_up_to_date(db, farm.id, farm.targets.scale)
    return [number for number in fitted if number]


def _calibrate(
    database: Database, farm: Farm, basis: Basis, scale: Scale | None, model: str | None
) -> int | None:
    view, where = View(basis.view), asdict(basis) | {"scale": scale and scale.value}
    with database.transaction() as db:
        _withdraw_unfounded(db, farm, where)
        lesson = _lesson(db, where)
        if (task := task_for(view, scale, lesson.extras)) is None or not lesson.matches:
            return None
        first = starter(view, scale)
        champion = Champion(first) if first else None
        if live := lesson.live:
            in_use = estimates.calibration(db, live["id"], live["created_at"]).model
            champion = Champion(in_use, live["taught"], set(live["taught"].values()))
            if scale is None:
                _check_against_the_scale(db, farm, live["id"], champion, lesson)
    tried = any(row["digest"] == lesson.digest for row in lesson.earlier)
    if lesson.examples.head_count < FEWEST_ANIMALS or (tried and model is None):
        return None
    result = challenge(task, lesson.examples, lesson.labels, champion, first, model or "auto")
    with database.transaction() as db:
        db.run("calibrations.lock", farm_id=farm.id)
        if db.run("calibrations.of_basis", **where).fetchall() != lesson.earlier:
            db.run("calibrations.ask", farm_id=farm.id)  # someone else got there first
            return None
        number: int = db.one(
            "calibrations.add",
            **where,
            digest=lesson.digest,
            taught=as_json(dict(zip(lesson.labels, lesson.examples.animals.tolist(), strict=True))),
            model=result.model.model_dump_json(),
            model_name=result.model.name,
            animals=lesson.examples.head_count,
            report=as_json(result.report),
            verdict=result.verdict,
            replaced=live and live["id"],
        )["id"]
        if result.won:
            calibrations.activate(db, farm, number)
    return number


def _label(row: dict[str, Any]) -> str:
    return f"{row['animal']} on {row['day']}: {row['value']:g}"


def _lesson(db: Transaction, where: dict[str, Any]) -> _Lesson:
    matches = db.run("calibrations.matches", **where, within=MATCH_DAYS).fetchall()[:MOST_ROWS]
    db.run("calibrations.spare_clips", ids=[each["id"] for each in matches if each["rank"] == 1])
    rows = estimates.inputs(db, [match["id"] for match in matches])
    examples = Examples.of(rows, [m["value"] for m in matches], [m["animal"] for m in matches])
    days = np.array([match["day"].toordinal() for match in matches])
    importance = np.maximum(0.5 ** ((days.max(initial=0) - days) / _HALF_LIFE_DAYS), 0.02)
    earlier = db.run("calibrations.of_basis", **where).fetchall()
    return _Lesson(matches, replace(examples, importance=importance), earlier)


def _withdraw_unfounded(db: Transaction, farm: Farm, where: dict[str, Any]) -> None:
    """Undoing an import undoes what was learnt from it. A retagged animal's labels still stand."""
    standing = {_label(row).rpartition(" on ")[2] for row in db.run("calibrations.labels", **where)}
    while live := next((r for r in db.run("calibrations.of_basis", **where) if r["live"]), None):
        if {label.rpartition(" on ")[2] for label in live["taught"]} <= standing:
            return
        db.run("calibrations.withdraw", id=live["id"])
        calibrations.roll_back(db, farm, live["id"])


def _check_against_the_scale(
    db: Transaction, farm: Farm, number: int, champion: Champion, lesson: _Lesson
) -> None:
    camera_kg = champion.model.estimates(lesson.examples.inputs).value.tolist()
    newest = max(label.rpartition(" on ")[2][:10] for label in champion.taught)
    checks = [
        match | {"scale_kg": match["value"], "camera_kg": kg}
        for match, kg in zip(lesson.matches, camera_kg, strict=True)
        if match["rank"] == 1 and _label(match) not in champion.taught
        if str(match["day"]) >= newest and np.isfinite(kg)
    ]
    if db.run("calibrations.add_checks", farm_id=farm.id, id=number, rows=as_json(checks)).rowcount:
        db.run("calibrations.recheck_lanes", farm_id=farm.id)
