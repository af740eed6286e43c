"""How is the platform now? One reading of Redis and PostgreSQL, for metrics and the terminal."""

import time
from contextlib import suppress
from dataclasses import dataclass

from topline.clips.queue import ClipQueue, Stage
from topline.errors import UnavailableError
from topline_db import devices, lanes
from topline_db.database import Database


@dataclass(frozen=True)
class Flow:
    backlog: dict[Stage, int]
    """Messages that no worker has taken."""
    waiting_clips: int
    oldest_s: float
    memory_share: float
    totals: dict[str, float]


@dataclass(frozen=True)
class Records:
    set_aside: int
    lanes: list[lanes.Report]
    devices: list[devices.Report]


@dataclass(frozen=True)
class State:
    """A part is None while its server does not answer."""

    flow: Flow | None
    records: Records | None


def read_state(queue: ClipQueue, database: Database) -> State:
    flow = records = None
    with suppress(UnavailableError):
        pushed, (used, limit) = queue.waiting_since().values(), queue.memory()
        oldest_s = max(time.time() - min(pushed), 0) if pushed else 0
        flow = Flow(queue.backlog(), len(pushed), oldest_s, used / limit, queue.tally())
    with suppress(UnavailableError), database.transaction() as db:
        (row,) = db.run("set_aside.count")
        records = Records(row["count"], lanes.reports(db), devices.reports(db))
    return State(flow, records)
