"""What does each stage do with a clip? Both can be repeated, or cut short, at any point."""

import logging
import time

from topline import pictures, tally
from topline.clips import clip_file
from topline.clips.queue import Waiting
from topline.clips.store import Kept
from topline.errors import BadInputError
from topline.measuring import Refused, measure
from topline_db import farms, passages
from topline_workers.features import image_features
from topline_workers.services import Services

log = logging.getLogger(__name__)


def measure_clip(services: Services, clip_id: str) -> None:
    waiting = services.queue.fetch(clip_id)
    if waiting is None:  # a second message for a clip that has its receipt
        return
    with services.database.transaction() as db:
        stored = passages.find(db, clip_id)
    if stored:
        services.queue.add_to_tally(tally.passage("repeat"))
    awaits_estimate = stored.awaits_estimate if stored else _measure_and_keep(services, waiting)
    if awaits_estimate:
        services.queue.enqueue("estimate", clip_id)
    else:
        estimate_passage(services, clip_id)  # which then has only the receipt to give


def estimate_passage(services: Services, clip_id: str) -> None:
    started_s = time.perf_counter()
    with services.database.transaction() as db:
        if (passage := passages.find(db, clip_id)) is None:  # a restore took it; it will come again
            return
        if due := passage.awaits_estimate:
            passages.estimate(db, passage)
            passage = passages.find(db, clip_id) or passage
        if db.run("set_aside.remove", id=clip_id).rowcount:
            services.store.remove(clip_id, Kept.SET_ASIDE)
    if due:
        services.queue.add_to_tally(tally.seconds("estimate", time.perf_counter() - started_s))
    receipt = passage.receipt()
    services.queue.finish(receipt)
    log.info("receipt", extra=receipt.model_dump(exclude_none=True))


def _measure_and_keep(services: Services, waiting: Waiting) -> bool:
    """Whether it has traits to estimate from."""
    laps = tally.Laps(waited_s=time.time() - waiting.received_at.timestamp())
    clip = clip_file.decode(waiting.data)
    if (clip.id, clip.farm, clip.lane) != (waiting.id, waiting.farm, waiting.lane):
        raise BadInputError("the clip is not the one that was announced; send it again")
    laps.end("decode")
    measurement = measure(clip.footage, services.models)
    laps.end("measure")
    features = image_features(services, clip, measurement)
    laps.end("features")
    picture = pictures.jpeg(pictures.draw(clip.footage, measurement))
    with services.database.transaction() as db:
        lane_id = farms.lane_id(db, clip.farm, clip.lane)
        # The bytes come before the row, so that a row always has its clip.
        services.store.put(clip.id, Kept.CLIP, waiting.data)
        services.store.put(clip.id, Kept.PICTURE, picture)
        stored_bytes = len(waiting.data) + len(picture)
        passages.add(db, clip, measurement, lane_id, waiting.received_at, stored_bytes)
        passages.add_features(db, clip.id, features)
    laps.end("store")
    outcome = measurement.outcome
    result = outcome.reason if isinstance(outcome, Refused) else "measured"
    services.queue.add_to_tally(laps.amounts | tally.passage(result))
    return not isinstance(outcome, Refused)


WORK = {"measure": measure_clip, "estimate": estimate_passage}
