"""Doubts the passages whose skeleton is not their tag's, and trusts them again when it is."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from topline.arrays import Indices
from topline.growth import skeleton
from topline.growth.corrections import NO_SHIFT, undo
from topline.growth.skeleton import WRONG_TAG, Skeletons, Support
from topline_db import estimates
from topline_db.database import Transaction, as_json
from topline_db.farms import Farm
from topline_db.imports import MATCH_DAYS

Record = dict[str, Any]


def corrected(rows: Sequence[Record]) -> Skeletons:
    """Return the skeletons of passages' rows, each with its `correction` made."""
    shifts = [row["correction"]["shift"] if row["correction"] else NO_SHIFT for row in rows]
    sizes = undo(skeleton.sizes_of([row["skeleton"] for row in rows]), np.reshape(shifts, (-1, 4)))
    days, lanes, noise = (
        np.array([row[name] for row in rows]) for name in ("at", "lane_id", "noise")
    )
    return Skeletons(days, sizes, lanes, noise)


def screen(db: Transaction, clip_id: str) -> None:
    """Give a passage its lane's correction, and doubt it if it is unlike its tag's last few.

    This keeps a wrong number from showing at all. `judge` then decides from the whole history.
    """
    rows = db.run("skeletons.latest", id=clip_id).fetchall()
    if not rows or (this := rows[-1])["confirmed"] is None:  # it has no skeleton
        return
    doubt, correction = _withheld(this), this["correction"]
    if not (doubt or this["confirmed"]) and skeleton.unlike_all(corrected(rows)):
        doubt = WRONG_TAG
    if (doubt, correction) != (this["doubt"], this["had"]):
        db.run(
            "skeletons.put", id=clip_id, doubt=doubt, correction=correction and as_json(correction)
        )


def judge(
    db: Transaction,
    farm: Farm,
    animals: Sequence[Record],
    passes: Mapping[str, list[Record]],
    labels: Mapping[str, list[Record]],
) -> list[str]:
    """Decide which passages are each animal's own, and return the animals whose verdicts moved."""
    doubts: dict[str, str | None] = {}
    changed = []
    for animal in animals:
        key = animal["key"]
        if not (rows := [row for row in passes[key] if row["skeleton"] and not _withheld(row)]):
            continue
        skeletons = corrected(rows)
        if not (kept := skeleton.matches_previous(skeletons)).all():
            kept = skeleton.trusted(skeletons, _supports(rows, animal["born_on"], labels[key]))
        verdicts = zip(rows, kept.tolist(), strict=True)
        if new := {
            row["id"]: None if own else WRONG_TAG
            for row, own in verdicts
            if own == bool(row["doubt"])
        }:
            doubts |= new
            changed.append(key)
    if doubts:
        db.run("skeletons.put_doubts", ids=list(doubts), doubts=list(doubts.values()))
        estimates.redo(db, list(doubts), farm.targets.scale)
        refit(db, farm, [each for each, doubt in doubts.items() if doubt])
    return changed


def refit(db: Transaction, farm: Farm, ids: Sequence[str]) -> None:
    """Ask for calibration again if it may have learnt from these passages as they were."""
    if (
        ids
        and db.run("skeletons.refit", farm_id=farm.id, ids=list(ids), within=MATCH_DAYS).rowcount
    ):
        db.run("calibrations.ask", farm_id=farm.id)


def _withheld(row: Record) -> str | None:
    return row["correction"]["withheld"] if row["correction"] else None


def _supports(rows: Sequence[Record], born_on: date | None, labels: Sequence[Record]) -> Indices:
    weighings = [(each["day"].toordinal(), each["value"]) for each in labels if not each["scale"]]
    born = born_on.toordinal() if born_on else None

    def support(row: Record) -> Support:
        if row["confirmed"]:
            return Support.CONFIRMED
        kg, day = row["weight_kg"] or row["doubted_kg"], row["farm_day"].toordinal()
        return skeleton.support(kg, row["calibrated"], day, weighings, born)

    return np.array([support(row) for row in rows])
