"""Which calibration is live? Activating one, rolling one back, and what each is in words."""

from typing import Any

from topline.errors import BadInputError
from topline.estimators.quantities import Scale
from topline_db import estimates
from topline_db.database import Transaction
from topline_db.farms import Farm


def activate(db: Transaction, farm: Farm, number: int) -> None:
    _find(db, farm, number)
    db.run("calibrations.retire", id=number)
    db.run("calibrations.activate", id=number)
    _follow(db, farm, f"Calibration {number} went live.")


def roll_back(db: Transaction, farm: Farm, number: int) -> str:
    """To the model that it replaced. Its labels are not tried again until more arrive."""
    row = _find(db, farm, number)
    if not row["live"]:
        raise BadInputError(f"calibration {number} is not live; see topline calibration list")
    db.run("calibrations.retire", id=number)
    restored = row["replaced"] and db.run("calibrations.restore", id=row["replaced"]).rowcount
    earlier = f"calibration {row['replaced']}" if restored else "the starter model"
    _follow(db, farm, words := f"Calibration {number} was rolled back to {earlier}.")
    return words


def accuracy(row: dict[str, Any]) -> str:
    figures, guess = row["report"]["figures"], row["report"]["constant"]
    if row["scale"]:
        return f"{figures['mae']:.2f} points off (one score for all: {guess['mae']:.2f})"
    return f"{figures['mape']:.1f}% off (one weight for all: {guess['mape']:.1f}%)"


def verdict(row: dict[str, Any]) -> str:
    if row["usable"]:
        return f"{row['verdict']} {row['report'].get('note') or ''}".strip()
    return (
        f"Not in use: it scores on {Scale(row['scale']).in_words}, which is not the farm's scale."
    )


def _find(db: Transaction, farm: Farm, number: int) -> dict[str, Any]:
    db.run("calibrations.lock", farm_id=farm.id)
    row = db.run("calibrations.find", id=number, farm_id=farm.id).fetchone()
    if row is None:
        raise BadInputError(
            f"{farm.name} has no calibration {number}; see topline calibration list"
        )
    if row["scale"] not in (None, farm.targets.scale):
        raise BadInputError(
            f"calibration {number} scores on {Scale(row['scale']).in_words}, and {farm.name} on "
            f"{farm.targets.scale.in_words}; change the scale back to use it"
        )
    return row


def _follow(db: Transaction, farm: Farm, words: str) -> None:
    db.run("calibrations.note", farm_id=farm.id, words=words)
    estimates.bring_up_to_date(db, farm.id, farm.targets.scale)
    # Another round catches any passage that the old model was estimating at this moment.
    db.run("calibrations.ask", farm_id=farm.id)
