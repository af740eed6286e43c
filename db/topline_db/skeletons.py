"""Doubts the passages whose skeleton is not their tag's, and trusts them again when it is."""

from collections.abc import Mapping, Sequence
from datetime import date
from itertools import groupby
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
    db: Transaction, farm: Farm, animals: Sequence[Record], labels: Mapping[str, list[Record]]
) -> dict[str, int]:
    """Decide which passages are each animal's own, and count the doubted ones since its last.

    An animal's whole history is read only if its passages around `stale_from` raise a question.
    """
    recent = _judged(db, farm, {animal["key"]: animal["stale_from"] for animal in animals})
    keys = np.array([row["animal"] for row in recent], str)
    earlier = np.flatnonzero(keys[1:] == keys[:-1])
    odd = earlier[skeleton.mismatch(corrected(recent), earlier, earlier + 1) > 1]
    questioned = {*keys[odd].tolist(), *(row["animal"] for row in recent if row["doubt"])}
    whole = _judged(db, farm, dict.fromkeys(questioned, date.min)) if questioned else []
    born_on = {animal["key"]: animal["born_on"] for animal in animals}
    doubts, counts = {}, {}
    for key, group in groupby(whole, lambda row: row["animal"]):
        rows = list(group)
        kept = skeleton.trusted(
            corrected(rows), _supports(rows, born_on[key], labels[key])
        ).tolist()
        counts[key] = [*reversed(kept), True].index(True)
        for row, own in zip(rows, kept, strict=True):
            if own == bool(row["doubt"]):
                doubts[row["id"]] = None if own else WRONG_TAG
    if doubts:
        db.run("skeletons.put_doubts", ids=list(doubts), doubts=list(doubts.values()))
        estimates.redo(db, list(doubts), farm.targets.scale)
        refit(db, farm, [each for each, doubt in doubts.items() if doubt])
    return counts


def refit(db: Transaction, farm: Farm, ids: Sequence[str], shifted: bool = False) -> None:
    """Ask for calibration again if it may have learnt from these passages as they were."""
    which = {"farm_id": farm.id, "ids": list(ids), "within": MATCH_DAYS, "shifted": shifted}
    if ids and db.run("skeletons.refit", **which).rowcount:
        db.run("calibrations.ask", farm_id=farm.id)


def _judged(db: Transaction, farm: Farm, since: Mapping[str, date]) -> list[Record]:
    which = {"farm_id": farm.id, "keys": list(since), "since": list(since.values())}
    rows = db.run("skeletons.since", **which).fetchall()
    return [row for row in rows if row["skeleton"] and not _withheld(row)]


def _withheld(row: Record) -> str | None:
    return row["correction"]["withheld"] if row["correction"] else None


def _supports(rows: Sequence[Record], born_on: date | None, labels: Sequence[Record]) -> Indices:
    weighings = [(each["day"].toordinal(), each["value"]) for each in labels if not each["scale"]]
    born = born_on.toordinal() if born_on else None

    def support(row: Record) -> Support:
        if row["confirmed"]:
            return Support.CONFIRMED
        kg, day = row["weight_kg"], row["farm_day"].toordinal()
        return skeleton.support(kg, row["calibrated"], day, weighings, born)

    return np.array([support(row) for row in rows])
