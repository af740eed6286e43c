"""How does a farm calibrate from a browser? It uploads a file, previews it, and sees the result."""

import base64
import binascii
from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Path, Response

from topline.records.record import Answers, QuestionError
from topline.reports.accuracy import against_actual
from topline_api.access import Form, Manager, Upload, Viewer
from topline_api.rendering import Local, go, page
from topline_db import calibrations, imports, labels

router = APIRouter(prefix="/farms/{farm_id}")
Number = Annotated[int, Path(ge=0, lt=2**31)]


@router.get("/calibration")
def calibration(visit: Viewer) -> Response:
    local, which = Local(visit.farm), {"farm_id": visit.farm.id, "today": visit.farm.today}
    with visit.database.transaction() as db:
        fits = db.run("calibrations.all", **which).fetchall()
        files = db.run("imports.all", **which).fetchall()
        weigh_next = db.run("calibrations.weigh_next", **which).fetchall()
        rejected = labels.rejected(db, visit.farm.id)
        working = any(row["id"] == visit.farm.id for row in db.run("calibrations.due"))
    for fit in fits:
        fit["accuracy"], fit["verdict"] = calibrations.accuracy(fit), calibrations.verdict(fit)
        if fit["live"]:
            factor, unit = (1, "points") if fit["scale"] else (local.per_kg, local.unit)
            actual, estimated = factor * np.transpose(fit["report"]["points"])
            fit["chart"] = against_actual(actual, estimated, unit)
    lists = {"fits": fits, "files": files, "weigh_next": weigh_next, "rejected": rejected}
    return page(visit, "calibration", 200, **lists, working=working)


@router.post("/imports")
def upload(visit: Manager, form: Upload) -> Response:
    """The file rides along in the preview's form, so nothing is kept until it is confirmed."""
    try:
        name, data = form.file or (form["name"], base64.b64decode(form["data"]))
    except (binascii.Error, ValueError) as error:
        raise HTTPException(422, "The file did not arrive whole. Upload it again.") from error
    said = {field: form[field] for field in Answers.model_fields if form[field]}
    values = {"name": name[:120], "data": base64.b64encode(data).decode(), "said": said}
    managed = [farm for farm in visit.farms if visit.user.may(farm.id, "manager")]
    with visit.database.transaction() as db:
        try:
            shown = imports.preview(db, visit.farm, data, Answers.model_validate(said), managed)
        except QuestionError as question:
            return page(visit, "preview", 200, **values, question=question)
        if not form["confirm"] or (shown.rejected and not form["skip_rejected"]):
            return page(visit, "preview", 200, **values, shown=shown)
        imports.apply(db, visit.farm, name[:120], shown)
    return go(Local(visit.farm).url("calibration"))


@router.post("/imports/{number}/undo")
def undo(visit: Manager, number: Number, _: Form) -> Response:
    with visit.database.transaction() as db:
        imports.undo(db, visit.farm, number)
    return go(Local(visit.farm).url("calibration"))


@router.post("/calibration/{number}")
def switch(visit: Manager, number: Number, form: Form) -> Response:
    with visit.database.transaction() as db:
        change = calibrations.activate if form["action"] == "activate" else calibrations.roll_back
        change(db, visit.farm, number)
    return go(Local(visit.farm).url("calibration"))
