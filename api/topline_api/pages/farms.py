"""What does an operator see first? Every farm at a glance, one farm, and what needs attention."""

from collections import Counter, defaultdict
from typing import Annotated

from fastapi import APIRouter, Path, Response

from topline_api.access import Form, Manager, SignedIn, Viewer
from topline_api.pages import curves
from topline_api.pages.selection import Selection
from topline_api.rendering import Local, go, page
from topline_db import devices

router = APIRouter()
_SNOOZE_DAYS = 7


@router.get("/")
def overview(visitor: SignedIn) -> Response:
    farm_ids, attention = [farm.id for farm in visitor.farms], defaultdict(list)
    with visitor.database.transaction() as db:
        summaries = db.run("pages.summaries", farm_ids=farm_ids, by_group=False)
        by_farm = {row["farm_id"]: row for row in summaries}
        for row in db.run("pages.attention", farm_ids=farm_ids):
            attention[row["farm_id"]].append(row)
        down: Counter[str] = Counter()
        for device in devices.reports(db):
            down[device.farm] += device.cameras_down
    farms = sorted(visitor.farms, key=lambda farm: not (attention[farm.id] or down[farm.name]))
    return page(visitor, "overview", farms=farms, summaries=by_farm, attention=attention, down=down)


@router.get("/farms/{farm_id}")
def farm(visit: Viewer, chosen: Selection) -> Response:
    local = Local(visit.farm)
    which = {"farm_id": visit.farm.id, "today": visit.farm.today, "group": chosen.group}
    with visit.database.transaction() as db:
        whole, groups = (
            db.run("pages.summaries", farm_ids=[visit.farm.id], by_group=each).fetchall()
            for each in (False, True)
        )
        alerts = db.run("alerts.open", **which, animal=None, quiet=False, most=5).fetchall()
        animals = db.run("lists.animals", **chosen.values("all", local)).fetchall()
        spread = db.one("pages.distributions", **which)
        days = db.run("pages.group_days", **which).fetchall() if chosen.group else []
        unidentified = [] if chosen.group else db.run("pages.unidentified", **which).fetchall()
        doubted = db.one("pages.doubted", **which)["count"]
    shown = (
        [each for each in groups if each["group_name"] == chosen.group] if chosen.group else whole
    )
    summary = next(iter(shown), {})
    sure, step = summary.get("calibrated"), visit.farm.targets.scale.step
    charts = [
        curves.weight_curve(local, days),
        curves.condition_curve(local, days),
        curves.spread(f"Animals by weight, {local.unit}", spread["weights"], local.per_kg, sure),
        curves.spread(f"By gain, {local.unit} a day", spread["gains"], local.per_kg, sure),
        curves.spread("By condition", spread["scores"], 1, summary.get("bcs_calibrated"), step),
    ]
    lanes = [
        curves.spread(
            f"{each['lane']}: passes by weight, {local.unit}",
            each["weights"],
            local.per_kg,
            each["calibrated"],
        )
        for each in unidentified
    ]
    values = {"summary": summary, "groups": groups, "alerts": alerts, "animals": animals}
    return page(
        visit, "farm", 200, **values, charts=charts, lanes=lanes, chosen=chosen, doubted=doubted
    )


@router.get("/farms/{farm_id}/alerts")
def alerts(visit: Viewer) -> Response:
    with visit.database.transaction() as db:
        loud, quiet = (
            db.run(
                "alerts.open", farm_id=visit.farm.id, animal=None, quiet=each, most=200
            ).fetchall()
            for each in (False, True)
        )
    return page(visit, "alerts", loud=loud, quiet=quiet)


@router.post("/farms/{farm_id}/alerts/{number}")
def quieten(visit: Manager, number: Annotated[int, Path(ge=0, lt=2**63)], form: Form) -> Response:
    days = {"snooze": _SNOOZE_DAYS, "wake": -1}.get(form["action"])
    with visit.database.transaction() as db:
        db.run("alerts.quieten", id=number, farm_id=visit.farm.id, days=days)
    return go(Local(visit.farm).url("alerts"))
