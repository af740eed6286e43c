"""What needs doing between clips? Finding lost messages, trends, drift, digests and retention."""

import itertools
import logging
import time
from pathlib import Path

from topline.clips.store import Kept
from topline.errors import UnavailableError
from topline.settings import Settings
from topline_db import lanes, trends
from topline_workers.digests import send_digests
from topline_workers.services import Services, connect

_ROUND_S = 5
_ROUNDS_PER_DRIFT, _ROUNDS_PER_RETENTION = 3, 60
log = logging.getLogger(__name__)


def requeue_stragglers(services: Services, age_s: float = 2 * _ROUND_S) -> None:
    """An old clip beside empty queues has lost its message, to a killed worker or to Redis."""
    queue = services.queue
    if any(queue.backlog().values()):
        return
    for clip_id in queue.waiting_since(before=time.time() - age_s):
        queue.enqueue("measure", clip_id)
    with services.database.transaction() as db:
        unestimated = db.run("passages.unestimated", age_s=age_s).fetchall()
    for row in unestimated:
        queue.enqueue("estimate", row["id"])


def enforce_retention(services: Services, max_gb: float, max_days: float) -> None:
    """Removes the oldest clips and pictures; their rows stay."""
    with services.database.transaction() as db:
        expired = db.run("passages.expired", max_bytes=max_gb * 1e9, max_days=max_days).fetchall()
    for row in expired:
        # The row stays locked while its files go, so a label cannot arrive in between.
        with services.database.transaction() as db:
            if db.run("passages.release_clip", id=row["id"]).rowcount:
                services.store.remove(row["id"], Kept.CLIP)
                services.store.remove(row["id"], Kept.PICTURE)


def run(settings: Settings, alive_file: Path | None = None) -> None:
    services = connect(settings)
    for round_number in itertools.count():
        busy = False
        try:
            requeue_stragglers(services)
            until_s = time.monotonic() + _ROUND_S
            while (busy := trends.refresh(services.database)) and time.monotonic() < until_s:
                pass
            with services.database.transaction() as db:
                if db.run("calibrations.due").rowcount:
                    services.queue.wake_calibration()
            if round_number % _ROUNDS_PER_DRIFT == 0:
                lanes.check_drift(services.database)
            if round_number % _ROUNDS_PER_RETENTION == 0:
                enforce_retention(services, settings.store_max_gb, settings.store_max_days)
                send_digests(services.database, settings)
        except UnavailableError as outage:
            log.warning("delayed", extra={"stage": "housekeeping", "reason": str(outage)})
        if alive_file:
            alive_file.touch()
        time.sleep(0 if busy else _ROUND_S)
