"""Keeps each label's rejection up to date with what the camera has seen of its animal."""

from datetime import date
from typing import Any

from topline.estimators.quantities import Scale
from topline.records.rejections import (
    SCORE_REACH_DAYS,
    WEIGHT_REACH_DAYS,
    Label,
    Pass,
    rejections,
)
from topline_db.database import Transaction, as_json

_DOUBTED_SPREAD = 1.22


def name(label: dict[str, Any]) -> str:
    """Returns the words by which a stored calibration names a label."""
    return f"{label['animal']} on {label['day']}: {label['value']:g}"


def review(db: Transaction, farm_id: int) -> bool:
    """Sets and clears rejections, and marks those animals' trends stale. True if any changed."""
    db.run("animals.lock", farm_id=farm_id)
    score_scale = Scale(db.one("labels.score_scale", farm_id=farm_id)["scale"])
    changes = []
    for scale, reach in ((None, WEIGHT_REACH_DAYS), (score_scale, SCORE_REACH_DAYS)):
        which = {"farm_id": farm_id, "scale": scale and scale.value}
        rows = db.run("labels.with_passes", **which, reach=reach).fetchall()
        left_out = {row["label"] for row in db.run("labels.mistyped", **which)}
        mistyped: set[tuple[str, date]] = {
            (row["animal"], row["day"]) for row in rows if name(row) in left_out
        }
        verdicts = rejections([_label(row, scale) for row in rows], mistyped)
        changes += [
            {"animal": row["animal"], "day": row["day"], "scale": scale, "rejected": verdict}
            for row, verdict in zip(rows, verdicts, strict=True)
            if verdict != row["rejected"]
        ]
    if changes:
        db.run("labels.reject", farm_id=farm_id, rows=as_json(changes))
    return bool(changes)


def rejected(db: Transaction, farm_id: int) -> list[dict[str, Any]]:
    """Returns one row for each import and reason, with the count and the latest 20 labels."""
    return db.run("labels.rejected", farm_id=farm_id).fetchall()


def _label(row: dict[str, Any], scale: Scale | None) -> Label:
    """Doubted passages count only where there is no other, since they still show a wrong unit."""
    seen = row["passes"] or ()
    passes = [Pass(*rest) for doubted, *rest in seen if not doubted] or [
        Pass(days, kg, kg / _DOUBTED_SPREAD, kg * _DOUBTED_SPREAD, False, calved)
        for _, days, kg, *_, calved in seen
    ]
    return Label(row["animal"], row["day"], row["value"], passes, row["import_id"], scale)
