import json
import os
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from PIL import Image

from tests.support.commands import measure, topline
from tests.support.platform import eventually
from tests.support.scenes import MORNING, fresh_clip, plain_scene, save_frames, still
from topline.clips import clip_file
from topline.clips.queue import MAX_IN_FLIGHT, TryLaterError
from topline.clips.sender import Sender
from topline.clips.store import Kept
from topline_db.migrate import migrate
from topline_workers import housekeeping
from topline_workers.attempts import MAX_ATTEMPTS, attempt


def rows(platform, clip):
    return platform.sql("SELECT * FROM herd.measurements WHERE passage_id = %s", clip.id)


def test_a_sent_passage_becomes_one_row_that_resending_does_not_change(platform, tmp_path):
    clip = fresh_clip()
    folder = save_frames(tmp_path / "walk", clip.footage.depth)
    send = "send", folder, "--camera", "d435", "--farm", "hill", "--lane", "race", "--wait"
    said = platform.run(*send, "--animal", "LA 032 010012348838", "--at", "2026-03-14 05:30").stdout
    assert "(from --at)" in said
    (row,) = rows(platform, clip)
    assert (row["farm"], row["eid"], row["captured_at"]) == ("Hill", "032010012348838", MORNING)
    assert row["farm_day"].isoformat() == "2026-03-14"
    assert row["weight_kg"] == measure(folder, "--camera", "d435")[0]["weight_kg"]
    versions = row["segmenter_version"], row["traits_version"], row["weight_model_version"]
    assert versions == ("laed/1", 2, "starter/1")

    assert "(the file's time)" in platform.run(*send, "--animal", "982000161531687").stdout
    assert rows(platform, clip) == [row]

    platform.run("passage", "fetch", clip.id, "--out", tmp_path)
    assert clip_file.decode((tmp_path / f"{clip.id}.clip").read_bytes()).id == clip.id
    assert Image.open(tmp_path / f"{clip.id}.jpg").width == 848


def test_a_refusal_is_stored_with_its_reason_and_no_weight(platform):
    clip = fresh_clip(still(plain_scene()))
    (receipt,) = platform.deliver(clip)
    assert (receipt.outcome, receipt.weight_kg, rows(platform, clip)) == ("refused", None, [])
    assert "no animal" in platform.run("passage", "list", "--outcome", "refused").stdout


def test_users_text_stays_text(platform):
    name = "O'Neil\"; DROP TABLE topline.farms; -- [red]%s"
    platform.run("farm", "add", name)
    clip = fresh_clip(farm=name, lane="../../[bold]")
    platform.deliver(clip)
    assert [(row["farm"], row["lane"]) for row in rows(platform, clip)] == [(name, "../../[bold]")]
    assert name in platform.run("passage", "list", "--farm", name).stdout


def test_send_names_a_bad_path_and_sends_the_rest(platform, tmp_path):
    clip = fresh_clip()
    (tmp_path / "good.clip").write_bytes(clip_file.encode(clip))
    (tmp_path / "cut.clip").write_bytes(clip_file.encode(clip)[:1000])
    paths = tmp_path / "cut.clip", tmp_path / "good.clip"
    (line,) = platform.run("send", *paths, "--farm", "Hill", "--wait", status=2).stderr.splitlines()
    assert "cut.clip: the clip is truncated" in line
    assert len(rows(platform, clip)) == 1
    assert "farm add" in platform.run("send", paths[1], "--farm", "Dale", status=2).stderr


def test_bad_clips_are_set_aside_while_the_rest_flow_on(platform):
    damaged, stray, good = fresh_clip(), fresh_clip(farm="Dale"), fresh_clip()
    sender = Sender(platform.queue())
    sender.send_encoded(damaged.id, clip_file.encode(damaged)[:-9], "Hill", "race")
    sender.send(stray)
    sender.send(good)
    receipts = [sender.receipt(clip.id) for clip in (damaged, stray, good)]
    assert [receipt.outcome for receipt in receipts] == ["set_aside", "set_aside", "measured"]
    listed = platform.run("passage", "list", "--outcome", "set_aside").stdout
    assert "truncated or damaged" in listed
    assert "no farm named 'Dale'" in listed

    platform.run("farm", "add", "Dale")
    assert [receipt.outcome for receipt in platform.deliver(damaged, stray)] == ["measured"] * 2
    assert not platform.sql("SELECT 1 FROM topline.set_aside WHERE id = %s", damaged.id)


def test_a_clip_that_keeps_killing_its_worker_is_set_aside(platform):
    clip = fresh_clip()

    def die(*_):
        raise SystemExit

    with platform.paused("measure", "housekeeping"), platform.services() as services:
        Sender(services.queue).send(clip)
        for _ in range(MAX_ATTEMPTS):
            with pytest.raises(SystemExit):
                attempt(services, "measure", clip.id, die)
        attempt(services, "measure", clip.id, die)
        assert "failed 5 times" in services.queue.standing([clip.id])[0].reason
        assert services.store.get(clip.id, Kept.SET_ASIDE) == clip_file.encode(clip)


def test_an_unexpected_error_is_retried_and_then_named(platform):
    platform.sql("ALTER TABLE topline.passages ADD CONSTRAINT odd CHECK (frames <> 2) NOT VALID")
    (receipt,) = platform.deliver(fresh_clip(fresh_clip().footage.take([0, 1])))
    platform.sql("ALTER TABLE topline.passages DROP CONSTRAINT odd")
    assert receipt.outcome == "set_aside"
    assert "CheckViolation" in receipt.reason


@pytest.mark.parametrize(
    "when", [datetime(1970, 1, 1, tzinfo=UTC), datetime.now(UTC) + timedelta(1)]
)
def test_an_impossible_time_is_held_until_it_is_mended(platform, when):
    clip = fresh_clip(captured_at=when)
    assert platform.deliver(clip)[0].outcome == "held"
    assert rows(platform, clip) == []
    platform.run("passage", "retime", clip.id, "--at", "2026-03-14T05:30")
    assert platform.deliver(clip)[0].outcome == "measured"
    assert [row["captured_at"] for row in rows(platform, clip)] == [MORNING]


def test_one_sender_is_capped_and_a_nearly_full_redis_admits_nobody(platform):
    queue, ids = platform.queue(), [os.urandom(16).hex() for _ in range(MAX_IN_FLIGHT + 2)]
    with platform.paused("measure"):
        for clip_id in ids[:-2]:
            queue.push(clip_id, b"junk", "Hill", "race", "flood")
        with pytest.raises(TryLaterError, match="already waiting"):
            queue.push(ids[-2], b"junk", "Hill", "race", "flood")
        queue.push(ids[-1], b"junk", "Hill", "race", "quiet")
    eventually(lambda: not queue.waiting_since())

    client = platform.redis()
    config = client.config_get("maxmemory*") | client.config_get("appendonly")
    assert (config["maxmemory-policy"], config["appendonly"]) == ("noeviction", "yes")
    client.config_set("maxmemory", client.info()["used_memory"] + 4_000_000)
    with pytest.raises(TryLaterError, match="nearly full"):
        queue.push(ids[-2], bytes(3_900_000), "Hill", "race", "quiet")
    client.config_set("maxmemory", config["maxmemory"])


def test_a_redis_that_loses_everything_loses_no_passage(platform):
    clips, sender = [fresh_clip() for _ in range(3)], Sender(platform.queue())
    with platform.paused("measure"):
        for clip in clips:
            sender.send(clip)
        platform.redis().flushall()
    assert [sender.receipt(clip.id).outcome for clip in clips] == ["measured"] * 3
    assert [len(rows(platform, clip)) for clip in clips] == [1] * 3


def test_killed_programs_come_back_and_finish_the_work(platform):
    clips, sender = [fresh_clip() for _ in range(6)], Sender(platform.queue())
    for clip in clips:
        sender.send(clip)
    for name in ("measure", "postgres", "estimate", "redis"):
        platform.kill(name)
    clips.append(fresh_clip())
    sender.send(clips[-1])
    assert [sender.receipt(clip.id).outcome for clip in clips] == ["measured"] * 7
    assert [len(rows(platform, clip)) for clip in clips] == [1] * 7


def test_retention_takes_the_oldest_and_spares_labelled_and_set_aside_clips(platform):
    labelled, old, new = clips = [fresh_clip() for _ in range(3)]
    stray = fresh_clip(farm="Nowhere")
    platform.deliver(*clips, stray)
    platform.run("passage", "label", labelled.id)
    with platform.services() as services:

        def kept():
            return [services.store.get(clip.id, Kept.CLIP) is not None for clip in clips]

        housekeeping.enforce_retention(services, max_gb=20, max_days=90)
        assert kept() == [True, True, True]
        housekeeping.enforce_retention(services, 2.8 * len(clip_file.encode(new)) / 1e9, 90)
        assert kept() == [True, False, True]
        housekeeping.enforce_retention(services, max_gb=20, max_days=1e-9)
        assert kept() == [True, False, False]
        assert services.store.get(stray.id, Kept.SET_ASIDE)
    assert len(rows(platform, old)) == 1


def test_a_second_up_changes_nothing_and_a_restart_keeps_everything(platform):
    before, count = platform.status(), platform.sql("SELECT count(*) FROM herd.measurements")
    platform.up()
    assert platform.status()["pids"] == before["pids"]
    topline("up", "--detach", env=platform.env | {"TOPLINE_STORE_MAX_DAYS": "3650"})
    before = platform.status()
    platform.kill("supervisor")
    platform.run("down")
    assert (platform.status()["pids"], platform.status()["database_url"]) == ({}, None)
    for pid in before["pids"].values():
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == "zombie"
    platform.up()
    assert json.loads((platform.home / "run/settings.json").read_text())["store_max_days"] == 3650
    migrate(platform.addresses["database_url"])
    assert platform.sql("SELECT count(*) FROM herd.measurements") == count
