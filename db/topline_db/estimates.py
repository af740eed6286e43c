"""Estimates a farm's passages with its live models, and keeps the results and a log of them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np

from topline.estimators.estimating import Versioned, estimate, uncalibrated
from topline.estimators.examples import LANE, Row
from topline.estimators.model import Model
from topline.estimators.quantities import Scale
from topline.growth.corrections import Correction
from topline.views import View
from topline_db.database import Transaction, as_json

_BATCH = 2000
_WITHHELD = dict.fromkeys(
    ["weight_kg", "weight_low_kg", "weight_high_kg", "bcs", "bcs_low", "bcs_high"]
)


@dataclass(frozen=True)
class Basis:
    """Traits are comparable, and a calibration holds, only where all of these are the same."""

    farm_id: int
    view: str
    segmenter_version: str
    traits_version: int


def bases(db: Transaction, farm_id: int) -> list[Basis]:
    return [Basis(**row) for row in db.run("estimates.bases", farm_id=farm_id)]


@lru_cache(64)
def _slot(calibration_id: int, created_at: object) -> list[Model]:
    """A calibration never changes, though a restored database may use its number again."""
    return []


def calibration(db: Transaction, id: int, created_at: object) -> Versioned:
    if not (slot := _slot(id, created_at)):
        slot.append(Model.model_validate_json(db.one("estimates.model", id=id)["model"]))
    return Versioned(slot[0], f"calibration/{id}")


def live(db: Transaction, basis: Basis, scale: Scale) -> tuple[Versioned | None, Versioned | None]:
    """Of weight and of condition."""
    found = {row.pop("scale"): row for row in db.run("estimates.live", **asdict(basis))}
    weight, score = (
        calibration(db, **found[each]) if each in found else uncalibrated(View(basis.view), each)
        for each in (None, scale)
    )
    return weight, score


def inputs(db: Transaction, ids: Sequence[str], extras: list[str] | None = None) -> list[Row]:
    """Return the passages' corrected traits and features, in order. `extras` names the features."""
    found = {}
    for row in db.run("estimates.inputs", ids=list(ids), extras=extras):
        vectors = (np.frombuffer(vector, "<f2") for vector in row["vectors"] or [])
        features = dict(zip(row["names"] or [], vectors, strict=True))
        traits = Correction.of(row["correction"]).traits(row["traits"])
        found[row["id"]] = traits | features | {f"{LANE}{row['lane_id']}": 1}
    return [found[each] for each in ids]


def put(db: Transaction, ids: Sequence[str], models: Sequence[Versioned | None]) -> None:
    wanted = [name for each in models if each for name in each.model.columns]
    for start in range(0, len(ids), _BATCH):
        batch = list(ids[start : start + _BATCH])
        states = {row["id"]: row for row in db.run("estimates.lock", ids=batch)}
        results, rows = estimate(inputs(db, batch, wanted), *models), []
        for each, result in zip(batch, results, strict=True):
            row = {"id": each} | Correction.of(states[each]["correction"]).widen(result)
            withheld = _WITHHELD | {"doubted_kg": row["weight_kg"]} if states[each]["doubt"] else {}
            rows.append(row | withheld)
        db.run("estimates.put", ids=batch, rows=as_json(rows))


def redo(db: Transaction, ids: Sequence[str], scale: Scale) -> None:
    """Estimate these passages again, after their corrections or doubts have changed."""
    for row in db.run("estimates.bases_of", ids=list(ids)).fetchall() if ids else ():
        put(db, row.pop("ids"), live(db, Basis(**row), scale))


def bring_up_to_date(db: Transaction, farm_id: int, scale: Scale) -> None:
    """Estimates history again where its model is not the live one, so that no curve has a step."""
    for basis in bases(db, farm_id):
        weight, score = models = live(db, basis, scale)
        versions = {"weight": weight and weight.version, "bcs": score and score.version}
        outdated = db.run("estimates.outdated", **asdict(basis), **versions, scale=scale.value)
        put(db, [row["id"] for row in outdated], models)
