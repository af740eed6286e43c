"""What happens when a stage fails? An outage delays the clip; a fault of its own sets it aside."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from topline import tally
from topline.clips.queue import ClipQueue, Stage
from topline.clips.receipt import Outcome, Receipt
from topline.clips.store import Kept
from topline.errors import BadInputError, UnavailableError
from topline_workers.services import Services

MAX_ATTEMPTS = 5
_OUTAGE_PAUSE_S = 1.0
log = logging.getLogger(__name__)


def attempt(
    services: Services, stage: Stage, clip_id: str, work: Callable[[Services, str], None]
) -> None:
    """Counts the attempt before the work, so that one which kills the worker counts too."""
    queue = services.queue
    try:
        attempts = queue.count_attempt(stage, clip_id)
        try:
            if attempts > MAX_ATTEMPTS:
                failure = queue.last_failure(clip_id) or "the worker died or ran out of time"
                raise BadInputError(f"{stage} failed {MAX_ATTEMPTS} times: {failure}")
            work(services, clip_id)
        except BadInputError as error:
            _set_aside(services, clip_id, str(error))
        queue.forget_attempts(stage, clip_id)
    except UnavailableError as outage:
        log.warning("delayed", extra={"clip_id": clip_id, "stage": stage, "reason": str(outage)})
        time.sleep(_OUTAGE_PAUSE_S)
        with suppress(UnavailableError):  # housekeeping finds a clip whose message was lost
            queue.forget_attempts(stage, clip_id)
            queue.enqueue(stage, clip_id)


def try_again(queue: ClipQueue, stage: Stage, clip_id: str, error: BaseException) -> None:
    """For an error that nobody expected."""
    log.error("failed", extra={"clip_id": clip_id, "stage": stage}, exc_info=error)
    with suppress(UnavailableError):
        queue.note_failure(clip_id, f"{type(error).__name__}: {error}"[:300])
        queue.enqueue(stage, clip_id)


def _set_aside(services: Services, clip_id: str, reason: str) -> None:
    waiting = services.queue.fetch(clip_id)
    if waiting is None:
        return
    log.error("set aside", extra={"clip_id": clip_id, "farm": waiting.farm, "reason": reason})
    services.store.put(clip_id, Kept.SET_ASIDE, waiting.data)
    with services.database.transaction() as db:
        db.run(
            "set_aside.add",
            id=clip_id,
            farm=waiting.farm,
            lane=waiting.lane,
            received_at=waiting.received_at,
            reason=reason.replace("\0", ""),
        )
    services.queue.finish(
        Receipt(clip_id=clip_id, farm=waiting.farm, outcome=Outcome.SET_ASIDE, reason=reason)
    )
    services.queue.add_to_tally(tally.passage("set_aside"))
