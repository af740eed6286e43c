"""The pages of passes: each one's picture and reasons, and the means to correct it."""

from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Response

from topline import pictures
from topline.clips.store import Kept
from topline.estimators.lime import trait_effects
from topline.growth.corrections import Correction, in_words
from topline_api.access import Form, Manager, Viewer, Visit
from topline_api.pages.selection import PageNumber, paged
from topline_api.rendering import Local, go
from topline_api.rendering import page as render
from topline_db import estimates, passages
from topline_db.database import Transaction

router = APIRouter(prefix="/farms/{farm_id}/passages")


@router.get("")
def latest(
    visit: Viewer,
    only: Literal["all", "doubted", "refused", "unidentified"] = "all",
    page: PageNumber = 1,
) -> Response:
    with visit.database.transaction() as db:
        rows = db.run("pages.passages", farm_id=visit.farm.id, only=only, **paged(page)).fetchall()
    return render(visit, "passages", passes=rows, only=only, number=page)


@router.get("/{clip_id}")
def passage(visit: Viewer, clip_id: str) -> Response:
    effects = {}
    with visit.database.transaction() as db:
        row = find(db, visit, clip_id)
        if not row["refusal"] and (stored := passages.find(db, clip_id)):
            models = estimates.live(db, stored.basis, visit.farm.targets.scale)
            (inputs,) = estimates.inputs(db, [clip_id])
            for name, each in zip(("weight_kg", "bcs"), models, strict=True):
                if each and row[name] and each.model.estimate(inputs):
                    effects[name] = list(trait_effects(each.model, inputs).items())[:5]
        correction = Correction.of(row["correction"])
        in_doubt = bool(row["doubt"]) and not correction.withheld
        which = {"farm_id": visit.farm.id, "eid": row["eid"], "at": row["captured_at"]}
        others = db.run("pages.neighbours", **which).fetchall() if in_doubt else []
    for shown in (row, *others):
        shown["traits"] = Correction.of(shown["correction"]).traits(shown["traits"] or {})
    values = {"tag_in_doubt": in_doubt, "others": others, "shift": in_words(correction.shift)}
    return render(
        visit, "passage", 200, passage=row, effects=effects, sizes=pictures.SIZES, **values
    )


@router.get("/{clip_id}/picture.jpg")
def picture(visit: Viewer, clip_id: str) -> Response:
    with visit.database.transaction() as db:
        find(db, visit, clip_id)
    if (data := visit.platform.store.get(clip_id, Kept.PICTURE)) is None:
        raise HTTPException(404, "The picture has passed retention.")
    return Response(data, media_type="image/jpeg")


@router.post("/{clip_id}")
def mend(visit: Manager, clip_id: str, form: Form) -> Response:
    with visit.database.transaction() as db:
        find(db, visit, clip_id)
        if form["action"] == "correct":
            passages.correct(db, visit.farm, clip_id, form["tag"])
        elif form["action"] in ("confirm", "unconfirm"):
            passages.confirm(db, visit.farm, clip_id, form["action"] == "confirm")
        else:
            passages.exclude(db, visit.farm, clip_id, form["action"] == "exclude")
    return go(Local(visit.farm).url("passages", clip_id))


def find(db: Transaction, visit: Visit, clip_id: str) -> dict[str, Any]:
    if (row := db.run("pages.passage", farm_id=visit.farm.id, id=clip_id).fetchone()) is None:
        raise HTTPException(404, "There is no such passage on this farm.")
    return row
