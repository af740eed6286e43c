"""Who notices a hung camera? A thread outside its process, which kills it and starts another."""

import logging
import select
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from pydantic import ValidationError

from topline.clips.heartbeat import LaneHealth
from topline_capture.config import LIVE, SIMULATOR, Config
from topline_capture.spool import Spool

LANE_PROCESS = sys.executable, "-Pm", "topline_capture.lane_process"
log = logging.getLogger(__name__)


class Watchdog(threading.Thread):
    """Ends when told to stop, at the end of a recording, or on a mistake that no restart mends."""

    starting_s, silence_s, stopping_s = 45.0, 10.0, 6.0

    def __init__(
        self,
        config: Config,
        number: int,
        spool: Spool,
        stop: threading.Event,
        command: Sequence[str] = LANE_PROCESS,
    ) -> None:
        super().__init__()
        self._config, self._number, self._spool = config, number, spool
        self._stopping, self._command = stop, command
        self.lane, self.health, self.status = config.lane[number], LaneHealth(), 0

    def run(self) -> None:
        pause_s = 1.0
        while not self._stopping.is_set():
            started_s = time.monotonic()
            status = self._run_once()
            self._spool.recover(self._number)
            self.health = LaneHealth(restarts=self.health.restarts + 1)
            if self._stopping.is_set():
                return
            if status == 2 or self.lane.source not in (LIVE, SIMULATOR):
                self.status = status if status in (0, 2) else 1
                return
            pause_s = 1.0 if time.monotonic() - started_s > 60 else min(2 * pause_s, 30)
            log.error("lane %s has stopped; restarting it in %.0f s", self.lane.name, pause_s)
            self._stopping.wait(pause_s)

    def _run_once(self) -> int:
        command, pipe = [*self._command, str(self._number)], subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0)
        assert process.stdin is not None
        assert process.stdout is not None
        with process.stdout, suppress(BrokenPipeError), process.stdin:
            process.stdin.write(self._config.model_dump_json().encode() + b"\n")
            deadline_s = time.monotonic() + self.starting_s
            while not self._stopping.is_set() and process.poll() is None:
                if time.monotonic() > deadline_s:
                    log.error("lane %s: the camera hangs", self.lane.name)
                    break
                if select.select([process.stdout], [], [], 0.2)[0]:
                    lines = process.stdout.read(65_536).splitlines()
                    with suppress(ValidationError, IndexError):  # the SDK prints there too
                        health = LaneHealth.model_validate_json(lines[-1])
                        self.health = health.model_copy(update={"restarts": self.health.restarts})
                        deadline_s = time.monotonic() + self.silence_s
        for _ in range(2):
            with suppress(subprocess.TimeoutExpired):
                return process.wait(self.stopping_s)
            process.kill()
        return 1  # stuck inside the kernel; a new process may still get a camera that was reset
