"""Calibrates a farm: matches its labels to passages, fits them, and keeps the better model."""

import hashlib
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace
from itertools import compress, product
from typing import Any

import numpy as np

from topline.estimators.calibration import MOST_ROWS, Challenge, Champion, challenge
from topline.estimators.contest import FEWEST_ANIMALS
from topline.estimators.examples import Examples
from topline.estimators.learners import Task
from topline.estimators.quantities import Scale
from topline.estimators.tasks import task_for
from topline.records.rejections import OF_A_BATCH, OFFERED_TO_FITS, Rejection
from topline.views import View
from topline_db import calibrations, estimates, farms, labels
from topline_db.database import Database, Transaction, as_json
from topline_db.estimates import Basis
from topline_db.farms import Farm
from topline_db.imports import MATCH_DAYS

_HALF_LIFE_DAYS = 180


@dataclass(frozen=True)
class _TrainingSet:
    """One quantity on one basis, as the database stood."""

    matches: list[dict[str, Any]]
    examples: Examples
    earlier: list[dict[str, Any]]

    @property
    def labels(self) -> list[str]:
        return [labels.name(match) for match in self.matches]

    @property
    def digest(self) -> str:
        """Another passage of a matched animal adds too little to fit again for."""
        firsts = sorted(f"{labels.name(m)} {m['lane_id']}" for m in self.matches if m["rank"] == 1)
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

    def was_tried(self, digest: str) -> bool:
        return any(row["digest"] == digest for row in self.earlier)


def calibrate(database: Database, farm_id: int, model: str | None = None) -> list[int]:
    """Returns the new calibrations. Naming a `model` fits it even if no label has changed.

    No transaction is open during a fit, so nothing waits for one.
    """
    with database.transaction() as db:
        farm, bases = farms.numbered(db, farm_id), estimates.bases(db, farm_id)
        labels.review(db, farm.id)
    fitted = []
    for basis, scale in product(bases, (None, farm.targets.scale)):
        fitted.append(_calibrate(database, farm, basis, scale, model))
        if scale is None:
            fitted.append(_fit_rejected(database, farm, basis))
    with database.transaction() as db:
        db.run("calibrations.lock", farm_id=farm.id)
        estimates.bring_up_to_date(db, farm.id, farms.numbered(db, farm.id).targets.scale)
    with database.transaction() as db:
        if labels.review(db, farm.id):
            db.run("calibrations.ask", farm_id=farm.id)
    return [number for number in fitted if number]


def _calibrate(
    database: Database, farm: Farm, basis: Basis, scale: Scale | None, model: str | None
) -> int | None:
    view, where = View(basis.view), asdict(basis) | {"scale": scale and scale.value}
    with database.transaction() as db:
        _withdraw_unfounded(db, farm, where)
        training = _training_set(db, where, OFFERED_TO_FITS)
        if (task := task_for(view, scale, training.extras)) is None or not training.matches:
            return None
        champion = Champion(task.starter) if task.starter else None
        if live := training.live:
            in_use = estimates.calibration(db, live["id"], live["created_at"]).model
            champion = Champion(in_use, live["taught"], set(live["taught"].values()))
            if scale is None:
                _check_against_the_scale(db, farm, live["id"], champion, training)
    if training.examples.head_count < FEWEST_ANIMALS:
        return None
    if live and champion and champion.model.format == 1:
        return _fit_again(database, farm, where, task, training, live, champion)
    if training.was_tried(training.digest) and model is None:
        return None
    examples, name = training.examples, model or "auto"
    result = challenge(task, examples, training.labels, champion, task.starter, name)
    return _store(database, farm, where, training, result, training.digest, live and live["id"])


def _fit_again(
    database: Database,
    farm: Farm,
    where: dict[str, Any],
    task: Task,
    training: _TrainingSet,
    live: dict[str, Any],
    champion: Champion,
) -> int | None:
    """Replaces a live fit of format 1 with a fit to the same labels, in the same place in history.

    There is no comparison, because a flat fit has the lower error on its own even herd.
    """
    taught = np.isin(training.labels, list(champion.taught))
    if training.examples.take(taught).head_count >= FEWEST_ANIMALS:
        matches = list(compress(training.matches, taught))
        training = replace(training, matches=matches, examples=training.examples.take(taught))
    recipe = champion.model.recipe.replace("fcnn", "auto")  # a worker may lack torch
    result = challenge(task, training.examples, training.labels, None, task.starter, recipe)
    verdict = f"Calibration {live['id']}, fitted again to allow for animals unlike its labels."
    result = replace(result, won=True, verdict=verdict)
    return _store(database, farm, where, training, result, live["digest"], live["replaced"])


def _fit_rejected(database: Database, farm: Farm, basis: Basis) -> int | None:
    """Fits the rejected batches apart. That fit goes live only by hand, if the scale was right."""
    where = asdict(basis) | {"scale": None}
    with database.transaction() as db:
        if not any(row["reason"] in OF_A_BATCH for row in labels.rejected(db, farm.id)):
            return None
        training = _training_set(db, where, OF_A_BATCH)
    task, digest = task_for(View(basis.view), None, training.extras), f"rejected {training.digest}"
    if not task or training.examples.head_count < FEWEST_ANIMALS or training.was_tried(digest):
        return None
    result = challenge(task, training.examples, training.labels, None, task.starter)
    if result.won:
        result = replace(result, won=False, verdict=training.matches[0]["rejected"])
    live = training.live
    return _store(database, farm, where, training, result, digest, live and live["id"])


def _store(
    database: Database,
    farm: Farm,
    where: dict[str, Any],
    training: _TrainingSet,
    result: Challenge,
    digest: str,
    replaced: object,
) -> int | None:
    taught = dict(zip(training.labels, training.examples.animals.tolist(), strict=True))
    with database.transaction() as db:
        db.run("calibrations.lock", farm_id=farm.id)
        changed = farms.numbered(db, farm.id).targets.scale != farm.targets.scale
        if changed or db.run("calibrations.of_basis", **where).fetchall() != training.earlier:
            db.run("calibrations.ask", farm_id=farm.id)  # someone else got there first
            return None
        number: int = db.one(
            "calibrations.add",
            **where,
            digest=digest,
            taught=as_json(taught),
            model=result.model.model_dump_json(),
            model_name=result.model.name,
            animals=training.examples.head_count,
            report=as_json(result.report),
            verdict=result.verdict,
            replaced=replaced,
        )["id"]
        if result.won:
            calibrations.activate(db, farm, number)
    return number


def _training_set(
    db: Transaction, where: dict[str, Any], verdicts: Collection[Rejection | None]
) -> _TrainingSet:
    """Returns the labels that have one of these `verdicts`, with their passages."""
    every = db.run("calibrations.matches", **where, within=MATCH_DAYS)
    matches = [match for match in every if match["rejected"] in verdicts][:MOST_ROWS]
    db.run("calibrations.spare_clips", ids=[each["id"] for each in matches if each["rank"] == 1])
    rows = estimates.inputs(db, [match["id"] for match in matches])
    examples = Examples.of(rows, [m["value"] for m in matches], [m["animal"] for m in matches])
    days = np.array([match["day"].toordinal() for match in matches])
    importance = np.maximum(0.5 ** ((days.max(initial=0) - days) / _HALF_LIFE_DAYS), 0.02)
    earlier = db.run("calibrations.of_basis", **where).fetchall()
    return _TrainingSet(matches, replace(examples, importance=importance), earlier)


def _withdraw_unfounded(db: Transaction, farm: Farm, where: dict[str, Any]) -> None:
    """Undoing an import undoes what was learnt from it. A retagged animal's labels still stand."""
    standing = {
        labels.name(row).rpartition(" on ")[2] for row in db.run("calibrations.labels", **where)
    }
    while live := next((r for r in db.run("calibrations.of_basis", **where) if r["live"]), None):
        if {label.rpartition(" on ")[2] for label in live["taught"]} <= standing:
            return
        db.run("calibrations.withdraw", id=live["id"])
        calibrations.roll_back(db, farm, live["id"])


def _check_against_the_scale(
    db: Transaction, farm: Farm, number: int, champion: Champion, training: _TrainingSet
) -> None:
    camera_kg = champion.model.estimates(training.examples.inputs).value.tolist()
    newest = max(label.rpartition(" on ")[2][:10] for label in champion.taught)
    checks = [
        match | {"scale_kg": match["value"], "camera_kg": kg}
        for match, kg in zip(training.matches, camera_kg, strict=True)
        if match["rank"] == 1 and labels.name(match) not in champion.taught
        if str(match["day"]) >= newest and np.isfinite(kg) and not match["rejected"]
    ]
    if db.run("calibrations.add_checks", farm_id=farm.id, id=number, rows=as_json(checks)).rowcount:
        db.run("calibrations.recheck_lanes", farm_id=farm.id)
