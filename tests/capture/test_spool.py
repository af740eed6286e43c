import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from tests.support.boxes import config
from tests.support.scenes import fresh_clip
from topline.clips import clip_file
from topline.errors import BadInputError, UnavailableError
from topline_capture import clock
from topline_capture.clock import Clocks, Stamp
from topline_capture.spool import Spool, State
from topline_capture.uplink import Uplink


def add(spool, number):
    return spool.add(f"{number:032x}", bytes(1000), Stamp(number), lane=0)


def test_delivered_clips_make_room_and_then_every_loss_is_counted(tmp_path, caplog):
    spool = Spool(tmp_path, 3500)
    spool.move(add(spool, 1), State.DELIVERED)
    assert [bool(add(spool, number)) for number in range(2, 7)] == [True] * 3 + [False] * 2
    assert spool.entries(State.DELIVERED) == []
    assert Spool(tmp_path, 3500).lost == caplog.text.count("PASSAGE LOST") == 2


def test_delivered_clips_stay_for_their_days(tmp_path):
    spool = Spool(tmp_path, 1e6)
    spool.move(add(spool, 1), State.DELIVERED)
    add(spool, 2)
    spool.forget_delivered(older_than_days=1)
    assert len(spool.entries(State.DELIVERED)) == 1
    spool.forget_delivered(older_than_days=0)
    assert [len(spool.entries(state)) for state in (State.DELIVERED, State.MATCHING)] == [0, 1]


KILLED_MID_WRITE = """
import os, pathlib, sys
from topline_capture.spool import *
spool = Spool(pathlib.Path(sys.argv[1]), 1e9)
spool.add("a" * 32, b"whole", Stamp(1), 0)
os.fsync = lambda _: os.kill(os.getpid(), 9)
spool.add("b" * 32, b"half", Stamp(2), 0)
"""


def test_a_kill_in_the_middle_of_a_write_leaves_only_whole_clips(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_MID_WRITE, tmp_path])
    assert killed.returncode == -signal.SIGKILL
    spool = Spool(tmp_path, 1e9)
    spool.recover()
    assert [entry.path.read_bytes() for entry in spool.entries(State.WAITING)] == [b"whole"]
    assert spool.size(*State) == 5


def test_a_later_spool_is_left_alone(tmp_path):
    (tmp_path / "version").write_text("2")
    with pytest.raises(BadInputError, match="upgrade"):
        Spool(tmp_path, 1e9)


def test_a_wrong_clock_is_corrected_even_after_a_reboot(tmp_path, monkeypatch):
    true_now = datetime.now(UTC) + timedelta(days=400)
    an_hour_ago = clock.stamp(clock.uptime_s() - 3600)
    Clocks(tmp_path / "clocks").agree(true_now)
    monkeypatch.setattr(clock, "boot_id", lambda: "next")
    clocks = Clocks(tmp_path / "clocks")
    clocks.agree(true_now + timedelta(days=3))
    captured_at, in_doubt = clocks.corrected(an_hour_ago)
    assert abs(captured_at - (true_now - timedelta(hours=1))) < timedelta(minutes=5)
    assert not in_doubt


@pytest.mark.parametrize(("wrong_by_days", "in_doubt"), [(0, False), (2, True)])
def test_a_boot_that_never_met_the_platform_is_believed_only_of_a_good_clock(
    tmp_path, wrong_by_days, in_doubt
):
    clocks = Clocks(tmp_path / "clocks")
    clocks.agree(datetime.now(UTC) + timedelta(wrong_by_days))
    assert clocks.corrected(Stamp(time.time() - 9000, "earlier", 50))[1] is in_doubt


def test_a_clip_that_is_too_new_for_the_platform_waits_for_its_upgrade(tmp_path, monkeypatch):
    def earlier_platform(_, route, content):
        request = httpx.Request("POST", route)
        if route == "/v1/heartbeat":
            reply = {"now": datetime.now(UTC).isoformat(), "resend_asked_at": None}
            return httpx.Response(200, json=reply, request=request)
        detail = "the clip is format 3, not 2; upgrade Topline"
        return httpx.Response(422, json={"detail": detail}, request=request)

    monkeypatch.setattr(httpx.Client, "post", earlier_platform)
    spool, clip = Spool(tmp_path, 1e9), fresh_clip()
    spool.release(spool.add(clip.id, clip_file.encode(clip), Stamp(time.time()), 0), None)
    with pytest.raises(UnavailableError, match="upgrade Topline"):
        Uplink(config(tmp_path), spool, dict).exchange()
    assert (len(spool.entries(State.WAITING)), spool.lost) == (1, 0)
