import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from tests.support.commands import TOPLINE
from tests.support.scenes import UNSEEN, plain_scene
from topline.camera import Camera
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind, draw_animal
from topline.simulator.lane import Layout
from topline.simulator.pose import Pose, posed
from topline_capture.config import Config, Lane

LENS = Camera.D435.intrinsics(424, 240)


@cache
def small_scene():
    scene = plain_scene(Layout.RAILS)
    return replace(scene, rig=replace(scene.rig, size=(424, 240), intrinsics=LENS))


@cache
def heifer(number=0):
    return build(draw_animal(UNSEEN + 10 + number, Kind.BEEF, (0.9, 0.55, 0.7)[number % 3]))


@cache
def view(*places, others=()):
    """One frame with heifer n at places[n], or absent where that is None."""
    cattle = [
        posed(heifer(n), Pose(x, stride=1, phase=4 * x))
        for n, x in enumerate(places)
        if x is not None and abs(x) < 4
    ]
    return small_scene().shoot(np.random.default_rng(len(places)), cattle, others)[0]


def route(*waypoints, step_m=0.1):
    places = [np.arange(a, b, np.copysign(step_m, b - a)) for a, b in pairwise(waypoints)]
    return [round(float(x), 1) for x in np.concatenate(places)]


def crossings(count):
    """A recording's frames in which `count` animals pass in turn, each frame unlike any other."""
    frames = [view()] * 10
    for number in range(count):
        frames += [view(*[None] * (number % 3), x) for x in route(-3.5, 3.5)] + [view()] * 15
    frames = np.array(frames)
    frames[:, 0, 0] = np.arange(len(frames))
    return frames


def config(spool, **changes):
    lanes = [Lane(name="race", width=424, height=240)]
    values = {
        "url": "http://127.0.0.1",
        "token": "t",
        "farm": "Hill",
        "spool": spool,
        "lane": lanes,
    }
    return Config(**values | changes)


@contextmanager
def agent(config_file):
    process = subprocess.Popen(
        [TOPLINE, "capture", "--config", config_file], start_new_session=True
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


class Link:
    """A TCP relay on loopback that can be cut."""

    def __init__(self, port):
        self._to, self.cut = port, False
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._server.accept()
                far = socket.create_connection(("127.0.0.1", self._to))
                for pair in ((near, far), (far, near)):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, sink):
        with source, suppress(OSError):
            while (data := source.recv(65_536)) and not self.cut:
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)
