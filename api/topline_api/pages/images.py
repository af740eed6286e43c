"""What do image models do on the pages? They weigh an uploaded photo, and explain a colour clip."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter, HTTPException, Response

from topline import pictures
from topline.body.refusal import RefusalError
from topline.clips import clip_file
from topline.clips.store import Kept
from topline.estimators.estimating import NOTHING, Versioned, estimate
from topline.formats.photo import decode_photo
from topline.measuring import measure
from topline.photos.card import Card, Source, tinted
from topline.photos.finding import find_subject
from topline.photos.subject import of_clip
from topline_api.access import Manager, Upload, Viewer, Visit
from topline_api.pages import passages
from topline_api.rendering import Local, go
from topline_db import image_models

router = APIRouter(prefix="/farms/{farm_id}")
_BUSY, _PATIENCE_S = threading.Lock(), 20
"""One at a time: each takes a core for seconds, which ingest must not wait for."""


@router.post("/photos")
def weigh_photo(visit: Manager, form: Upload) -> Response:
    with visit.database.transaction() as db:
        animal = db.run("animals.find", farm_id=visit.farm.id, key=form["animal"]).fetchone()
    if animal is None or form.file is None:
        raise HTTPException(422, "Choose a photo, on an animal's page.")
    models, problem = visit.platform.models, None
    with _turn(visit, "photos") as card:
        colour = decode_photo(form.file[1])
        try:
            subject = find_subject(colour, models)
            (numbers,) = estimate(
                [card.inputs(subject, models)], Versioned(card.regression, card.name)
            )
            colour = pictures.outlined(colour, subject.mask, subject.marker)
        except RefusalError as refusal:
            numbers, problem = NOTHING, f"Refused: {refusal}."
    with visit.database.transaction() as db:
        photo = {"animal": animal["key"], "jpeg": pictures.jpeg(colour), "refusal_message": problem}
        db.run("image_models.add_photo", farm_id=visit.farm.id, **photo, **numbers)
    return go(Local(visit.farm).url("animals", animal["key"]) + "#photos")


@router.get("/photos/{photo_id}")
def photo(visit: Viewer, photo_id: str) -> Response:
    with visit.database.transaction() as db:
        row = db.run("image_models.photo", farm_id=visit.farm.id, id=photo_id).fetchone()
    if row is None:
        raise HTTPException(404, "There is no such photo on this farm.")
    return Response(row["jpeg"], media_type="image/jpeg")


@router.get("/passages/{clip_id}/regions.jpg")
def regions(visit: Viewer, clip_id: str) -> Response:
    with visit.database.transaction() as db:
        passages.find(db, visit, clip_id)
    if (data := visit.platform.store.get(clip_id, Kept.CLIP)) is None:
        raise HTTPException(404, "The clip has passed retention.")
    footage, models = clip_file.decode(data).footage, visit.platform.models
    with _turn(visit, "clips") as card:
        picture = tinted(*card.regions(of_clip(footage, measure(footage, models)), models))
    return Response(pictures.jpeg(picture), media_type="image/jpeg")


@contextmanager
def _turn(visit: Visit, source: Source) -> Iterator[Card]:
    with visit.database.transaction() as db:
        card = image_models.of_farm(db, visit.farm.name, source)
    if card is None:
        raise HTTPException(404, f"This farm has no model for {source}; see topline train image.")
    if not _BUSY.acquire(timeout=_PATIENCE_S):
        raise HTTPException(503, "Other pictures are being worked on. Try again in a minute.")
    try:
        yield card
    finally:
        _BUSY.release()
