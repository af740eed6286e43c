"""What does each stage do with a clip? Both can be repeated, or cut short, at any point."""

import logging
import time
from dataclasses import asdict

from topline import pictures, tally
from topline.clips import clip_file
from topline.clips.queue import Waiting
from topline.clips.store import Kept
from topline.errors import BadInputError
from topline.estimators.weight import starter
from topline.measuring import Refused, measure
from topline_db import farms, passages
from topline_db.passages import StoredPassage
from topline_workers.services import Services

log = logging.getLogger(__name__)


def measure_clip(services: Services, clip_id: str) -> None:
    waiting = services.queue.fetch(clip_id)
    if waiting is None:  # a second message for a clip that has its receipt
        return
    with services.database.transaction() as db:
        passage = passages.find(db, clip_id)
    if passage:
        services.queue.add_to_tally(tally.passage("repeat"))
    else:
        passage = _measure_and_keep(services, waiting)
    if passage.awaits_estimate:
        services.queue.enqueue("estimate", clip_id)
    else:
        _close(services, passage)


def estimate_passage(services: Services, clip_id: str) -> None:
    started_s, model = time.perf_counter(), starter()
    with services.database.transaction() as db:
        passage = passages.find(db, clip_id)
        if passage and passage.traits and passage.awaits_estimate:
            estimate, familiar = model.estimate(passage.traits), model.is_familiar(passage.traits)
            db.run("passages.add_estimate", id=clip_id, familiar=familiar, **asdict(estimate))
            passage = passages.find(db, clip_id)
    if passage:
        _close(services, passage)
        services.queue.add_to_tally(tally.seconds("estimate", time.perf_counter() - started_s))


def _measure_and_keep(services: Services, waiting: Waiting) -> StoredPassage:
    laps = tally.Laps(waited_s=time.time() - waiting.received_at.timestamp())
    clip = clip_file.decode(waiting.data)
    if (clip.id, clip.farm, clip.lane) != (waiting.id, waiting.farm, waiting.lane):
        raise BadInputError("the clip is not the one that was announced; send it again")
    laps.end("decode")
    with services.database.transaction() as db:
        lane_id = farms.lane_id(db, clip.farm, clip.lane)
    measurement = measure(clip.footage, services.models)
    laps.end("measure")
    picture = pictures.jpeg(pictures.draw(clip.footage, measurement))
    # The bytes come before the row, so that a row always has its clip.
    services.store.put(clip.id, Kept.CLIP, waiting.data)
    services.store.put(clip.id, Kept.PICTURE, picture)
    with services.database.transaction() as db:
        stored_bytes = len(waiting.data) + len(picture)
        passages.add(db, clip, measurement, lane_id, waiting.received_at, stored_bytes)
        passage = passages.find(db, clip.id)
    assert passage is not None
    laps.end("store")
    outcome = measurement.outcome
    result = outcome.reason if isinstance(outcome, Refused) else "measured"
    services.queue.add_to_tally(laps.amounts | tally.passage(result))
    return passage


def _close(services: Services, passage: StoredPassage) -> None:
    with services.database.transaction() as db:
        was_set_aside = db.run("set_aside.remove", id=passage.id).rowcount
    if was_set_aside:
        services.store.remove(passage.id, Kept.SET_ASIDE)
    receipt = passage.receipt()
    services.queue.finish(receipt)
    log.info("receipt", extra=receipt.model_dump(exclude_none=True))
