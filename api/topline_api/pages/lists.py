"""The lists of animals to act on, and their exports."""

from collections.abc import Iterator
from typing import Any, Literal

from fastapi import APIRouter, Response

from topline.growth.targets import as_stored
from topline_api import exports
from topline_api.access import Viewer, Visit
from topline_api.pages.selection import RECENT_DAYS, TITLES, ListName, Selection
from topline_api.rendering import Local, page

router = APIRouter(prefix="/farms/{farm_id}")
_FIGURES = "weight_kg weight_low_kg weight_high_kg calibrated bcs bcs_low bcs_high bcs_calibrated"
_ANIMAL = f"eid vid group_name {_FIGURES} gain_kg_per_day gain_margin_kg_per_day seen_on simulated"
_PASSAGE = f"captured_at lane eid {_FIGURES} simulated"


@router.get("/lists/{name}")
def animals(visit: Viewer, name: ListName, chosen: Selection) -> Response:
    local = Local(visit.farm)
    which = chosen.values(name, local)
    with visit.database.transaction() as db:
        rows = db.run("lists.animals", **which).fetchall()
        unsexed = db.one("lists.unsexed", **which)["head"] if name == "breeding" else 0
        groups = db.run("pages.summaries", farm_ids=[visit.farm.id], by_group=True).fetchall()
    for row in rows:
        if row["list_kg"] is not None:  # a heifer's next target may be the other list's
            row.update(target_kg=as_stored(row["list_kg"]), target_on=None)
    targets = visit.farm.targets
    values = {
        "name": name,
        "titles": TITLES,
        "unsexed": unsexed,
        "recent_days": RECENT_DAYS,
        "weights_kg": chosen.weights_kg(name, targets, heifer=False),
        "typed_kg": chosen.typed_kg(targets),
    }
    return page(visit, "list", 200, **values, animals=rows, groups=groups, chosen=chosen)


@router.get("/lists/{name}/export.{kind}")
def export(
    visit: Viewer, name: ListName, kind: Literal["csv", "xlsx", "txt"], chosen: Selection
) -> Response:
    local = Local(visit.farm)
    rows = _rows(visit, "lists.animals", chosen.values(name, local) | {"most": None, "skip": 0})
    columns = _ANIMAL.split()
    if name in ("ready", "breeding"):
        columns += ["target_kg", "weighed_on"]
        rows = (row | {"target_kg": row["list_kg"]} for row in rows)
    return exports.download(local, name, kind, columns, rows)


@router.get("/measurements.csv")
def measurements(visit: Viewer) -> Response:
    rows = _rows(visit, "pages.measurements", {"farm_id": visit.farm.id})
    return exports.download(Local(visit.farm), "measurements", "csv", _PASSAGE.split(), rows)


def _rows(visit: Visit, query: str, values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    with visit.database.transaction() as db:
        yield from db.stream(query, **values)
