"""What does watching a lane cost? 848x480 frames at 30 a second, through the SDK's live path."""

import itertools
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from topline.camera import Camera
from topline_capture import lane_process, sources
from topline_capture.config import Config, Lane
from topline_capture.spool import Spool, State
from topline_capture.watchdog import Watchdog

_SHAPE = 480, 848


def _record_traffic(file: Path, busy_s: int) -> None:
    """A busy lane: the frames with nothing in view are left out."""
    from topline.simulator.farm import simulated_lane
    from topline.simulator.traffic import traffic

    scene, herd = simulated_lane("watched")
    moments = traffic(np.random.default_rng(0), scene, itertools.cycle(herd), 30)
    busy = (each for each in moments if min(map(abs, each.places_m.values())) < 4.4)
    with file.open("wb") as frames:
        for moment in itertools.islice(busy, 30 * busy_s):
            frames.write(moment.depth_mm.tobytes())


def _replayed(lane: Lane) -> sources.Shots:
    """The cost of playing the camera's part, reading a file and feeding the SDK, is counted too."""
    from tests.support.realsense import SoftwareCamera, rs

    camera, context = (
        SoftwareCamera(_SHAPE[::-1], Camera.D435.intrinsics(848, 480)),
        rs.context({"dds": False}),
    )
    camera.device.add_to(context)

    def show() -> None:
        started_s, frame = time.monotonic(), np.zeros(_SHAPE, np.uint16)
        with Path(str(lane.serial)).open("rb", 0) as file:
            for number in itertools.count():
                time.sleep(max(0.0, started_s + number / 30 - time.monotonic()))
                if not file.readinto(frame.data):
                    file.seek(0)
                frame[0, 0] = number % 2**16
                camera.show(time.time(), frame)

    threading.Timer(1, show).start()
    return sources.stream(lane, context, camera.device)


def run(minutes: int = 4) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        _record_traffic(frames := Path(folder, "frames"), busy_s=40)
        lanes = [Lane(name="race", serial=str(frames))]
        config = Config(
            url="http://127.0.0.1", token="none", farm="farm", spool=Path(folder), lane=lanes
        )
        spool, stop = Spool(config.spool, 1e10), threading.Event()
        dog = Watchdog(config, 0, spool, stop, [sys.executable, "-m", __name__])
        dog.start()
        try:
            time.sleep(8)
            (process,) = [
                each for each in psutil.Process().children() if __name__ in each.cmdline()
            ]
            process.cpu_percent()
            for minute in range(1, minutes + 1):
                time.sleep(60)
                load, size_mb = process.cpu_percent(), process.memory_info().rss / 1e6
                rate = dog.health.frames_per_s
                yield f"minute {minute}: {rate:.0f} frames/s, {load:.1f}% CPU, {size_mb:.0f} MB"
        finally:
            stop.set()
            dog.join()
        sizes = [entry.path.stat().st_size for entry in spool.entries(State.WAITING)]
    yield f"{len(sizes)} passages: the largest {max(sizes) / 1e6:.3f} MB"
    probe = "import psutil, topline_cli.main, topline_capture.agent\n"
    probe += "print(psutil.Process().memory_info().rss)"
    agent_mb = int(subprocess.check_output([sys.executable, "-c", probe])) / 1e6
    yield f"the agent's own process, once for a box: {agent_mb:.0f} MB on starting"


if __name__ == "__main__":
    lane_process.main(_replayed)
