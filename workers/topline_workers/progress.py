"""Is this worker alive? Only if it takes work: Celery can reconnect to Redis and then idle."""

import logging
import multiprocessing
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from topline.clips.queue import TASK_LIMIT_S, ClipQueue
from topline.errors import UnavailableError

_PATIENCE_S = 12
log = logging.getLogger(__name__)


class Progress:
    """Made before the fork: the child works, and the parent watches."""

    def __init__(self, limit_s: float) -> None:
        self._limit_s = limit_s
        self._excused_until_s = multiprocessing.RawValue("d", time.monotonic() + TASK_LIMIT_S)

    @contextmanager
    def working(self) -> Iterator[None]:
        self._excused_until_s.value = time.monotonic() + self._limit_s
        try:
            yield
        finally:
            self._excused_until_s.value = time.monotonic()

    def watch(self, queue: ClipQueue, stage: str, alive_file: Path | None) -> None:
        """Ends the process, for its supervisor to restart, if it idles beside waiting work."""
        threading.Thread(target=self._watch, args=(queue, stage, alive_file), daemon=True).start()

    def _watch(self, queue: ClipQueue, stage: str, alive_file: Path | None) -> None:
        nothing_to_do_s = time.monotonic()
        while time.monotonic() < max(nothing_to_do_s, self._excused_until_s.value) + _PATIENCE_S:
            if alive_file:
                alive_file.touch()
            time.sleep(2)
            try:
                waiting = queue.length(stage)
            except UnavailableError:
                waiting = 0
            if not waiting:
                nothing_to_do_s = time.monotonic()
        log.error("idle beside waiting work; exiting to be restarted", extra={"stage": stage})
        os._exit(1)
