"""Keeps each lane's changes of floor or lens, and its passages' corrections, up to date."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from topline.growth import corrections
from topline.growth.corrections import MOMENT, Change, Correction
from topline.growth.floor_moves import REFERENCE_DAYS
from topline.growth.lane_changes import find_changes, lane_noise
from topline.growth.pairs import UNTAGGED, LanePassages
from topline_db import estimates, skeletons
from topline_db.database import Transaction, as_json
from topline_db.farms import Farm
from topline_db.imports import MATCH_DAYS

Record = dict[str, Any]
_OVERLAP, _STRETCH = 200, 5000
"""Passages. A change is settled once the first number have come after it."""
_TAUGHT, _CHECKED = 25, 5
"""The weighed passages that say when the lane was calibrated, and when it was last checked."""


def refresh(db: Transaction, farm: Farm) -> None:
    """Look for changes around each lane's new or altered passages, and correct for them."""
    for stale in db.run("corrections.take_stale", farm_id=farm.id).fetchall():
        _find(db, farm, **stale)
        apply(db, farm, stale["lane_id"], stale["first"] - MOMENT)


def apply(db: Transaction, farm: Farm, lane_id: int, start: float = math.inf) -> Correction:
    """Bring the lane's passages into line with its changes, and return its latest correction.

    If the corrections are as they were, only the passages from the day `start` on are looked at.
    """
    lane = db.one("corrections.lane", lane_id=lane_id)
    if not (lane["changes"] or lane["corrections"]):
        return Correction()
    periods = _periods(db, farm, lane_id, lane)
    stored = [each.stored for each in periods.values()]
    if stored != lane["corrections"] or not np.allclose(lane["since"], [*periods], 0, MOMENT / 2):
        db.run("corrections.clear_periods", lane_id=lane_id)
        for since, each in zip(periods, stored, strict=True):
            db.run(
                "corrections.add_period",
                lane_id=lane_id,
                since=since,
                correction=each and as_json(each),
            )
        db.run("corrections.ask_drift_check", lane_id=lane_id)
        start = -math.inf
    rows = db.run("corrections.apply", lane_id=lane_id, start=start).fetchall()
    estimates.redo(db, [row["id"] for row in rows], farm.targets.scale)
    skeletons.refit(db, farm, [row["id"] for row in rows if row["moved"]], shifted=True)
    return periods[max(periods)]


def advice(db: Transaction, lane_id: int) -> str | None:
    """Return what to say of the lane's latest correction, unless the operator has accepted it."""
    lane = db.one("corrections.lane", lane_id=lane_id)
    if not (lane["changes"] and lane["corrections"]):
        return None
    latest = Correction.of(lane["corrections"][-1])
    changes = map(Change.of, lane["changes"])
    is_new = any(each.animals and each.day >= lane["accepted_at"] for each in changes)
    if not (is_new or latest.withheld or latest.unchecked_m):
        return None
    return corrections.advice(latest, lane["height_is_given"])


def _find(db: Transaction, farm: Farm, lane_id: int, first: float, last: float) -> None:
    lane = db.one("corrections.lane", lane_id=lane_id)
    before = changes = [Change.of(each) for each in lane["changes"]]
    noise, start = lane["skeleton_noise"], _start(db, lane_id, first, changes)
    which = {"farm_id": farm.id, "lane_id": lane_id, "reference_days": REFERENCE_DAYS}
    first_day = db.one("corrections.first_day", lane_id=lane_id)["at"]
    while first_day is not None and start <= last:
        from_first, start = start <= first_day, max(start, first_day - MOMENT)
        rows = db.run("corrections.stretch", **which, start=start, most=_STRETCH).fetchall()
        if not (days := [row["at"] for row in rows if row["at"] >= start]):
            changes = [each for each in changes if each.day < start and not from_first]
            break
        # The last passages of a full stretch are judged with those that follow them.
        end = days[-_OVERLAP] - MOMENT if len(days) == _STRETCH else math.inf
        settled = [] if from_first else [each for each in changes if each.day < start]
        passages = _lane_passages(rows, lane_id, start)
        found = find_changes(passages, settled)
        noise = lane_noise(passages, [*settled, *found]) or noise
        later = [each for each in changes if each.day >= end]
        changes = sorted(
            [*settled, *(c for c in found if c.day < end), *later], key=lambda c: c.day
        )
        start = end if end > start else math.inf
    if changes != before or noise != lane["skeleton_noise"]:
        stored = as_json([asdict(each) for each in changes])
        db.run("corrections.put_changes", lane_id=lane_id, changes=stored, noise=noise)


def _start(db: Transaction, lane_id: int, first: float, changes: Sequence[Change]) -> float:
    """Return the day from which to look again: well before `first`, and before any change since."""
    row = db.run("corrections.back_from", lane_id=lane_id, at=first, passages=_OVERLAP).fetchone()
    start = row["at"] if row else -math.inf
    for change in reversed(changes):
        if change.day >= start:
            start = min(start, -math.inf if change.after is None else change.after)
    return start - MOMENT


def _lane_passages(rows: Sequence[Record], lane_id: int, start: float) -> LanePassages:
    numbers = {eid: at for at, eid in enumerate({row["eid"] for row in rows} - {None})}
    animals = np.array([numbers.get(row["eid"], UNTAGGED) for row in rows])
    seen_m, given_m = np.array([(r["camera_height_m"], r["given_height_m"]) for r in rows], float).T
    passages = skeletons.corrected(rows)
    own = passages.lanes == lane_id
    floor_m = np.where(own, seen_m - np.nan_to_num(given_m), np.nan)
    return LanePassages(passages, animals, own, floor_m, start)


def _periods(db: Transaction, farm: Farm, lane_id: int, lane: Record) -> dict[float, Correction]:
    """The passages that a calibration learnt from keep their correction, so that it stays true."""
    changes = [Change.of(each) for each in lane["changes"]]
    if not lane["height_is_given"]:  # accepting says that it was the camera that moved
        changes = [c for c in changes if not (c.unchecked_m and c.day < lane["accepted_at"])]
    which = {"farm_id": farm.id, "lane_id": lane_id, "within": MATCH_DAYS}
    taught = db.run("corrections.weighed", **which, taught=True, most=_TAUGHT).fetchone()
    if taught is None:
        return corrections.periods(changes, lane["true_at"])
    checked = db.one("corrections.weighed", **which, taught=False, most=_CHECKED)
    fixed = Correction.of(taught["correction"]).shift
    return corrections.periods(changes, taught["at"], fixed, checked["at"])
