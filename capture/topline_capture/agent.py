"""What does `topline capture` run? A watchdog for each lane, and an uplink to empty the spool."""

import fcntl
import logging
import random
import threading
from collections.abc import Callable
from contextlib import closing

from topline.errors import BadInputError, UnavailableError
from topline_capture.config import Config
from topline_capture.spool import Spool, State
from topline_capture.uplink import Uplink
from topline_capture.watchdog import Watchdog

_LONGEST_PAUSE_S = 20
log = logging.getLogger(__name__)


def run(config: Config, stop: threading.Event) -> int:
    """The exit status, at `stop` or once every lane has ended and every clip has a receipt."""
    spool = Spool(config.spool, config.spool_max_gb * 1e9)
    dogs = [Watchdog(config, number, spool, stop) for number in range(len(config.lane))]
    uplink = Uplink(config, spool, lambda: {dog.lane.name: dog.health for dog in dogs})
    with closing(uplink), (spool.folder / "agent.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise BadInputError(f"another agent is using {spool.folder}; stop it first") from error
        spool.recover()
        for dog in dogs:
            dog.start()
        try:
            deliver(uplink, spool, stop, lambda: any(dog.is_alive() for dog in dogs))
        finally:
            stop.set()
            for dog in dogs:
                dog.join()
    return max(dog.status for dog in dogs)


def deliver(
    uplink: Uplink, spool: Spool, stop: threading.Event, more_coming: Callable[[], bool]
) -> None:
    failures = 0
    while not stop.is_set():
        if not more_coming() and not spool.entries(State.WAITING):
            return
        steps = uplink.steps
        try:
            uplink.exchange()
            pause_s, failures = 0.1 if uplink.steps > steps else 1.0, 0
        except (UnavailableError, OSError) as error:
            failures = 1 if uplink.steps > steps else failures + 1
            # The jitter keeps a thousand farms from returning in the same second.
            pause_s = min(2 ** min(failures, 8) / 2, _LONGEST_PAUSE_S) * random.uniform(0.5, 1)
            if failures > 1 and failures.bit_count() == 1:
                log.warning(
                    "%d clips wait in the spool: %s", len(spool.entries(State.WAITING)), error
                )
        stop.wait(pause_s)
