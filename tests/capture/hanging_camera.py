"""A lane process whose camera, inside the real SDK, shows one passage and then hangs."""

import ctypes
import os
import threading
import time
from contextlib import suppress

import numpy as np

from tests.support.boxes import LENS, crossings
from tests.support.realsense import SoftwareCamera, rs
from topline_capture import lane_process, sources


def hang(*_):
    """In C with the interpreter's lock held, as the SDK does: no thread here can come to help."""
    ctypes.PyDLL(None).sleep(10**6)


def camera(lane):
    frames = crossings(1)
    frames[:, 0, 1] = os.getpid() % 60_000
    device, context = (
        SoftwareCamera((424, 240), LENS, colour=lane.colour),
        rs.context({"dds": False}),
    )
    device.device.add_to(context)
    untaken = list(frames)

    def show():
        colour = [np.full((240, 424, 3), (200, 30, 30), np.uint8)] * lane.colour
        # A frame is shown until it is taken, however slow the machine.
        while due := untaken[:1]:
            with suppress(RuntimeError):
                device.show(time.time(), *due, *colour)
            time.sleep(0.07)

    threading.Thread(target=show, daemon=True).start()
    shots = sources.stream(lane, context, device.device)
    while untaken:
        shot = next(shots)
        del untaken[0]
        yield shot
    if os.environ["HANG_IN"] == "stop":
        rs.pipeline.stop = hang
        while True:  # no more frames come, so the source gives up and stops the camera
            yield next(shots)
    hang()


if __name__ == "__main__":
    sources._SILENCE_MS = 1500
    lane_process.main(camera)
