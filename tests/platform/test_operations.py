import json
import os
import signal
from dataclasses import replace
from datetime import timedelta

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.platform import Platform, eventually
from tests.support.scenes import MORNING, fresh_clip, plain_scene, still
from topline.clips.sender import Sender
from topline.clips.store import ClipStore
from topline.drift import WINDOW
from topline.simulator.pose import Pose
from topline_db import lanes
from topline_workers import stages
from topline_workers.attempts import MAX_ATTEMPTS, attempt


@pytest.fixture(scope="module")
def platform(tmp_path_factory):
    with Platform(tmp_path_factory.mktemp("two workers")).running("--workers", "2") as running:
        yield running


def metric(platform, name, **labels):
    families = text_string_to_metric_families(
        httpx.get(platform.addresses["metrics_url"], timeout=60).text
    )
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_metrics_add_up_over_workers_and_logs_carry_the_clip(platform):
    clips = [fresh_clip() for _ in range(6)] + [fresh_clip(still(plain_scene()))]
    sender = Sender(platform.queue())
    with platform.paused("measure", "measure-2"):
        for clip in clips:
            sender.send(clip)
        assert metric(platform, "topline_waiting_clips") == 7
        assert "7 clips" in platform.run("status").stdout
    for clip in clips:
        sender.receipt(clip.id)
    assert metric(platform, "topline_passages_total", outcome="measured") == 6
    assert metric(platform, "topline_passages_total", reason="no_animal") == 1
    assert metric(platform, "topline_stage_seconds_count", stage="measure") == 7

    def logged():
        lines = (platform.home / "logs/estimate.log").read_text().splitlines()
        return {json.loads(line).get("clip_id") for line in lines} >= {
            clip.id for clip in clips[:6]
        }

    eventually(logged)


def test_a_set_aside_clip_is_listed_and_retried(platform):
    clip = fresh_clip(farm="Later")
    platform.deliver(clip)
    assert metric(platform, "topline_set_aside_clips") == 1
    assert "1 set aside" in platform.run("status").stdout
    platform.run("farm", "add", "Later")
    assert f"{clip.id}: measured" in platform.run("passage", "retry").stdout
    platform.deliver(hopeless := fresh_clip(farm="Never"))
    platform.run("passage", "discard", hopeless.id)
    platform.run("passage", "discard", clip.id, status=2)
    assert metric(platform, "topline_set_aside_clips") == 0
    assert not list(platform.home.rglob("*.set-aside"))


def test_a_store_that_is_down_delays_a_clip_however_often_it_is_tried(
    platform, tmp_path, monkeypatch
):
    monkeypatch.setattr("topline_workers.attempts._OUTAGE_PAUSE_S", 0)
    (tmp_path / "file").touch()
    clip, sender = fresh_clip(), Sender(platform.queue())
    with platform.paused("measure", "measure-2"), platform.services() as services:
        sender.send(clip)
        broken = replace(services, store=ClipStore(str(tmp_path / "file")))
        for _ in range(2 * MAX_ATTEMPTS):
            attempt(broken, "measure", clip.id, stages.measure_clip)
    assert sender.receipt(clip.id).outcome == "measured"


def test_a_moved_camera_is_reported_until_it_is_accepted(platform):
    level, tilted = (still(plain_scene(pitch=pitch), Pose()) for pitch in (0, 0.06))
    footages = [level] * WINDOW + [tilted] * (WINDOW // 2)
    times = (MORNING + timedelta(minutes=number) for number in range(len(footages)))
    platform.deliver(*(fresh_clip(each, lane="yard", captured_at=next(times)) for each in footages))
    with platform.services() as services:
        lanes.check_drift(services.database)
        assert "yard on Hill: The camera has tilted 3 degrees" in platform.run("status").stdout
        assert (
            metric(platform, "topline_lane_drift")
            == metric(platform, "topline_lane_drift", kind="camera_moved")
            == 1
        )
        platform.run("lane", "accept", "yard", "--farm", "Hill")
        lanes.check_drift(services.database)
    assert "tilted" not in platform.run("lane", "list").stdout


def test_a_worker_that_stops_taking_work_is_replaced(platform):
    stuck = psutil.Process(platform.pid("estimate"))
    os.kill(stuck.children()[0].pid, signal.SIGSTOP)
    assert {receipt.outcome for receipt in platform.deliver(*(fresh_clip() for _ in range(5)))} == {
        "measured"
    }
    assert platform.pid("estimate") != stuck.pid


def test_clips_that_wait_at_a_shutdown_are_finished_after_it(platform):
    clips, sender = [fresh_clip() for _ in range(30)], Sender(platform.queue(), keep=False)
    with platform.paused("measure", "measure-2"):
        for clip in clips:
            sender.send(clip)
    platform.run("down")
    assert "SIGKILL" not in (platform.home / "logs/supervisor.log").read_text()
    platform.up()
    query = "SELECT 1 FROM herd.measurements WHERE passage_id = ANY(%s)"
    eventually(lambda: not platform.queue().waiting_since())
    assert len(platform.sql(query, [clip.id for clip in clips])) == 30


def test_a_restored_backup_gives_the_same_rows_and_pictures(platform, tmp_path):
    def contents(each):
        files = {file.name: file.read_bytes() for file in (each.home / "clips").rglob("*.*")}
        queries = "herd.measurements ORDER BY 1", "topline.passages ORDER BY 1", "topline.set_aside"
        return files, [each.sql(f"SELECT * FROM {query}") for query in queries]

    backup = tmp_path / "backup"
    platform.run("device", "add", "box", "--farm", "Hill")
    platform.run("backup", backup)
    platform.deliver(fresh_clip(), fresh_clip(farm="Nowhere"))
    platform.run("backup", backup)
    assert "something else" in platform.run("backup", tmp_path, status=2).stderr

    with Platform(tmp_path / "new home").running() as new:
        assert "--replace" in new.run("restore", backup, status=2).stderr
        dump = (backup / "database.dump").read_bytes()
        (backup / "database.dump").write_bytes(dump[: len(dump) // 2])
        assert "damaged" in new.run("restore", backup, "--replace", status=2).stderr
        (backup / "database.dump").write_bytes(dump)
        new.run("restore", backup, "--replace")
        assert contents(new) == contents(platform)
        assert new.sql("SELECT 1 FROM topline.devices WHERE resend_asked_at IS NOT NULL")
        assert new.deliver(fresh_clip())[0].outcome == "measured"
