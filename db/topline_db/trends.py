"""Keeps trends and alerts fresh, by redoing the animals whose passes or records have changed."""

from collections import defaultdict
from datetime import date, timedelta
from typing import Any

from topline.growth.alerts import Standing
from topline.growth.history import History, Reading, Trend, trends
from topline_db import corrections, farms, skeletons
from topline_db.database import Database, Transaction, as_json
from topline_db.farms import Farm
from topline_db.imports import MATCH_DAYS

_AT_ONCE = 200
Record = dict[str, Any]


def refresh(database: Database) -> bool:
    """Redo a batch of animals from each farm, and return whether there may be more."""
    with database.transaction() as db:
        for row in db.run("trends.new_day").fetchall():
            db.run("animals.outdate", farm_id=row["id"], day=row["reviewed_on"])
        farm_ids = [row["id"] for row in db.run("trends.stale_farms")]
    counts = []
    for farm_id in farm_ids:
        with database.transaction() as db:
            db.run("animals.lock", farm_id=farm_id)
            farm = farms.numbered(db, farm_id)
            # Lanes come first, or a new floor would be taken for many wrong tags.
            corrections.refresh(db, farm)
            stale = db.run("trends.take_stale", farm_id=farm_id, most=_AT_ONCE).fetchall()
            tags, days = [row["tag"] for row in stale], [row["day"] for row in stale]
            db.run("animals.add_seen", farm_id=farm_id, tags=tags)
            animals = db.run("trends.animals", farm_id=farm_id, tags=tags, days=days).fetchall()
            _redo(db, farm, animals)
            counts.append(len(stale))
    return _AT_ONCE in counts


def _redo(db: Transaction, farm: Farm, animals: list[Record]) -> None:
    keys, scale, today = [each["key"] for each in animals], farm.targets.scale, farm.today
    whose = {"farm_id": farm.id, "keys": keys, "scale": scale.value}
    passes, labels, stays = defaultdict(list), defaultdict(list), defaultdict(list)
    for label in db.run("trends.labels", **whose):
        labels[label["animal"]].append(label)
    doubted = skeletons.judge(db, farm, animals, labels)
    for row in db.run("trends.passes", **whose).fetchall():
        passes[row["animal"]].append(row)
    histories = [_history(each, passes[each["key"]], labels[each["key"]]) for each in animals]
    for stay in db.run("trends.stays", **whose):
        stays[stay["animal"]].append(stay)
    farm_seen_on = next((row["farm_day"] for row in db.run("trends.last_day", **whose)), None)
    days, standings, alerts, newly_matched = [], [], [], False
    followed = zip(
        animals, histories, trends(histories, None), trends(histories, scale), strict=True
    )
    for animal, history, weights, scores in followed:
        key, left_on = animal["key"], animal["left_on"]
        named = {
            "animal": key,
            "key": key,
            "simulated": any(row["simulated"] for row in passes[key]),
        }
        for day in weights.keys() | scores.keys():
            if day >= animal["stale_from"]:
                group = None if left_on and day > left_on else _group_on(day, stays[key])
                figures = _figures(weights.get(day), scores.get(day))
                days.append(named | figures | {"day": day, "group_name": group})
        standing = Standing(
            weights,
            scores,
            farm.targets,
            today,
            _group_on(today, stays[key]),
            animal["born_on"],
            animal["sex"],
            max(animal["calvings"], default=None),
            animal["dried_on"],
        )
        standings.append(named | _standing(standing, history))
        found = {} if left_on else _alerts(standing, animal, doubted.get(key, 0), farm_seen_on)
        alerts += [named | {"kind": kind, "message": words} for kind, words in found.items()]
        labelled = (each.day for each in history.weights + history.scores if not each.view)
        newly_matched |= max(labelled, default=date.min) + timedelta(MATCH_DAYS) >= max(
            animal["stale_from"], date(1990, 1, 1)
        )
    since = [animal["stale_from"] for animal in animals]
    db.run("trends.put_days", **whose, since=since, rows=as_json(days))
    if any(animal["came_from"] for animal in animals):
        db.run("trends.bring_history", **whose)
    db.run("trends.put_standings", **whose, rows=as_json(standings))
    db.run("alerts.put", **whose, rows=as_json(alerts))
    if newly_matched:
        db.run("calibrations.ask", farm_id=farm.id)


def _history(animal: Record, passes: list[Record], labels: list[Record]) -> History:
    history = History(calvings=animal["calvings"])
    for row in passes:
        day, view = row["farm_day"], row["view"]
        source = row["lane_id"], row["setup"]
        if row["weight_kg"]:
            weight = row["weight_kg"], row["weight_high_kg"], view, row["calibrated"]
            history.weights.append(Reading(day, *weight, row["weight_low_kg"], *source))
        if row["bcs"]:
            score = row["bcs"], row["bcs_high"], view, row["bcs_calibrated"]
            history.scores.append(Reading(day, *score, row["bcs_low"], *source))
    for row in labels:
        readings = history.scores if row["scale"] else history.weights
        readings.append(Reading(row["day"], row["value"]))
    return history


def _alerts(
    standing: Standing, animal: Record, doubted: int, farm_seen_on: date | None
) -> dict[str, str]:
    """Return the animal's alerts by kind. If its last passes are `doubted`, it is not missing."""
    open_now = set(animal["alerts"] or ())
    seen_on = None if doubted else farm_seen_on
    found = {kind.value: words for kind, words in standing.alerts(open_now, seen_on).items()}
    if doubted > 1:
        found["tag_in_doubt"] = f"Its last {doubted} passes may be another animal's. Review them."
    return found


def _group_on(day: date, stays: list[Record]) -> str | None:
    return next((stay["group_name"] for stay in reversed(stays) if stay["since"] <= day), None)


def _figures(weight: Trend | None, score: Trend | None) -> Record:
    figures: Record = {"passes": max(each.passes if each else 0 for each in (weight, score))}
    if weight:
        figures |= {
            "seen_kg": weight.seen,
            "weight_kg": weight.value,
            "weight_low_kg": weight.low,
            "weight_high_kg": weight.high,
            "calibrated": weight.calibrated,
            "gain_kg_per_day": weight.change,
            "gain_margin_kg_per_day": weight.margin,
        }
    if score:
        figures |= {
            "seen_bcs": score.seen,
            "bcs": score.value,
            "bcs_low": score.low,
            "bcs_high": score.high,
            "bcs_change_per_day": score.change,
            "bcs_calibrated": score.calibrated,
        }
    return figures


def _standing(standing: Standing, history: History) -> Record:
    readings = history.weights + history.scores
    return _figures(standing.weight, standing.score) | {
        "group_name": standing.group,
        "seen_on": max((each.day for each in readings if each.view), default=None),
        "weighed_on": max((each.day for each in history.weights if not each.view), default=None),
        "target_kg": standing.target_kg,
        "target_on": standing.target_on,
    }
