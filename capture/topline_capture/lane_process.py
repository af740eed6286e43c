"""What runs in a lane's own process? Its camera and reader, where a hang can be killed.

It takes the config as a line on standard input, stops when that closes, and reports its health
as a line on standard output each second that frames arrive.
"""

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace

import cv2

from topline.errors import BadInputError, UnavailableError
from topline.inference.models import LocalModels
from topline_capture.config import LIVE, Config, Lane
from topline_capture.sources import Shots, open_source
from topline_capture.spool import Spool
from topline_capture.tag_reader import TagReader
from topline_capture.watcher import Watcher

_LAST_WORDS_S = 4
log = logging.getLogger(__name__)


def main(source: Callable[[Lane], Shots] = open_source) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the agent hears Ctrl-C too, and closes the pipe
    cv2.setNumThreads(1)
    config, number = Config.model_validate_json(sys.stdin.readline()), int(sys.argv[1])
    lane = config.lane[number]
    logging.basicConfig(level="INFO", format=f"lane {lane.name.replace('%', '%%')}: %(message)s")
    watcher = Watcher(config, number, Spool(config.spool, config.spool_max_gb * 1e9), LocalModels())
    stop = threading.Event()
    threading.Thread(target=_stop_with_the_agent, args=[stop], daemon=True).start()
    shots, status = source(lane), 0
    try:
        _watch(lane, shots, watcher, stop)
    except (BadInputError, UnavailableError) as error:
        log.error("%s", error)
        status = 2 if isinstance(error, BadInputError) else 1
    finally:
        watcher.finish()  # before the camera is stopped, which may never return
    shots.close()
    os._exit(status)  # and so may the SDK's handlers at an ordinary exit


def _watch(lane: Lane, shots: Shots, watcher: Watcher, stop: threading.Event) -> None:
    reader = TagReader(lane.reader) if lane.reader and lane.source == LIVE else None
    reported_s, frames = time.monotonic(), 0
    for shot in shots:
        if stop.is_set():
            return
        watcher.see(replace(shot, reads=reader.take()) if reader else shot)
        frames += 1
        if (elapsed_s := time.monotonic() - reported_s) >= 1:
            watcher.health.frames_per_s = round(frames / elapsed_s, 1)
            watcher.health.reader_connected = reader.connected if reader else None
            print(watcher.health.model_dump_json(), flush=True)
            reported_s, frames = time.monotonic(), 0


def _stop_with_the_agent(stop: threading.Event) -> None:
    sys.stdin.read()
    stop.set()
    time.sleep(_LAST_WORDS_S)
    os._exit(1)


if __name__ == "__main__":
    main()
