import io
import sys
import threading

import pytest
from PIL import Image

from tests.support.boxes import LENS, config
from tests.support.platform import eventually
from topline.clips import clip_file
from topline.errors import UnavailableError
from topline_capture import sources
from topline_capture.config import Lane
from topline_capture.spool import Spool, State
from topline_capture.watchdog import Watchdog

rs = pytest.importorskip("pyrealsense2")


@pytest.mark.parametrize(("hang_in", "colour"), [("read", False), ("stop", True)])
def test_a_camera_that_hangs_is_restarted_and_its_passages_are_kept(
    tmp_path, monkeypatch, request, hang_in, colour
):
    monkeypatch.setenv("HANG_IN", hang_in)
    monkeypatch.chdir(request.config.rootpath)
    lane = Lane(name="race", width=424, height=240, colour=colour)
    spool, stop = Spool(tmp_path, 1e9), threading.Event()
    command = sys.executable, "-m", "tests.capture.hanging_camera"
    dog = Watchdog(config(tmp_path, lane=[lane]), 0, spool, stop, command)
    dog.silence_s, dog.stopping_s = 5, 0.5
    dog.start()
    try:
        eventually(lambda: len(spool.entries(State.WAITING)) >= 2)
        assert dog.health.restarts >= 1
    finally:
        stop.set()
        dog.join()
    footage = clip_file.decode(spool.entries(State.WAITING)[0].path.read_bytes()).footage
    assert (footage.intrinsics, len(footage.colour)) == (LENS, len(footage) * colour)
    if colour:
        seen = Image.open(io.BytesIO(footage.colour[0])).getpixel((212, 120))
        assert seen == pytest.approx((200, 30, 30), abs=10)


def test_a_missing_camera_is_named():
    with pytest.raises(UnavailableError, match="needs camera 404; plugged in"):
        next(sources.live(Lane(name="race", serial="404")))
