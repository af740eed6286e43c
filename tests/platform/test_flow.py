import json
import os
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.support.browsing import signed_in
from tests.support.commands import measure, topline
from tests.support.platform import eventually
from tests.support.scenes import MORNING, fresh_clip, plain_scene, save_frames, still
from topline.clips import clip_file
from topline.clips.queue import MAX_IN_FLIGHT, TryLaterError
from topline.clips.sender import Sender
from topline.clips.store import Kept
from topline.simulator.stories import stories
from topline_db import lanes, trends
from topline_db.database import Database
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


TOTARA = replace(stories(8)[1], name="Totara")
BEDDED = replace(TOTARA, race=replace(TOTARA.race, bedding_m=0.12))


def refresh(platform):
    """Does housekeeping's work now, which saves waiting for its next round."""
    with closing(Database(platform.addresses["database_url"])) as database:
        while platform.sql("SELECT FROM topline.stale"):
            trends.refresh(database)
        lanes.check_drift(database)


def pass_through(platform, story, days_ago, animals=range(8)):
    clips = [story.clip(animal, days_ago) for animal in animals]
    receipts = platform.deliver(*clips)
    refresh(platform)
    return receipts


def weigh(platform, days_ago):
    (file := platform.home / "scale.csv").write_bytes(TOTARA.weigh_day(days_ago))
    platform.run("import", file, "--farm", "Totara", "--wait")
    refresh(platform)


def errors(platform, view, days_ago):
    """Each animal's weight over its true one, less 1, and whether its interval holds that."""
    query = f"SELECT * FROM herd.{view} WHERE farm = 'Totara' AND farm_day = %s AND animal = %s"
    found = []
    for animal in range(8):
        (row,) = platform.sql(query, TOTARA.today - timedelta(days_ago), TOTARA.eid(animal))
        kg = TOTARA.body(animal, days_ago).weight_kg(days_ago)
        found.append((row["weight_kg"] / kg - 1, row["weight_low_kg"] < kg < row["weight_high_kg"]))
    return np.array(found).T


def lane_alert(platform):
    refresh(platform)
    query = """SELECT a.kind, a.message FROM topline.alerts a JOIN topline.farms f ON f.id = farm_id
        WHERE f.name = 'Totara' AND a.kind IN ('lane_drifting', 'losing_weight')"""
    return " ".join(f"{row['kind']}: {row['message']}" for row in platform.sql(query))


def test_bedding_is_corrected_through_accepting_a_weigh_day_and_scraping(platform):
    platform.run("farm", "add", "Totara", "--time-zone", TOTARA.time_zone)
    for days_ago in (30, 24, 19):
        pass_through(platform, TOTARA, days_ago)
    weigh(platform, 30)
    usual = errors(platform, "measurements", 19)[0].mean()

    def is_right(days_ago):
        for view in ("measurements", "daily_trends"):
            error, covered = errors(platform, view, days_ago)
            assert abs(error.mean() - usual) < 0.025
            assert covered.mean() > 0.85

    first = pass_through(platform, BEDDED, 18, range(2))
    assert [receipt.weight_kg for receipt in first] == [None, None]
    assert "Weights are withheld" in lane_alert(platform)
    platform.deliver(untagged := BEDDED.clip(7, 18, number=1, tagged=False))
    assert rows(platform, untagged)[0]["weight_kg"] is None

    pass_through(platform, BEDDED, 18, range(2, 8))
    is_right(18)
    (row,) = rows(platform, untagged)
    assert row["corrected"]
    assert row["weight_kg"] == pytest.approx(TOTARA.body(7, 18).weight_kg(), rel=0.07)
    assert lane_alert(platform).startswith("lane_drifting: Known animals now read 12 cm lower")

    assert "still corrected" in platform.run("lane", "accept", "race", "--farm", "Totara").stdout
    assert all(receipt.weight_kg for receipt in pass_through(platform, BEDDED, 14))
    is_right(14)
    assert lane_alert(platform) == ""

    weigh(platform, 14)
    pass_through(platform, TOTARA, 13)
    for days_ago in (19, 14, 13):
        is_right(days_ago)
    assert lane_alert(platform) == ""
    assert not rows(platform, TOTARA.clip(0, 13))[0]["corrected"]


def test_a_cow_under_a_heifer_s_tag_is_withheld_until_something_settles_it(platform):
    tag = "999000000000555"
    cow, heifer, again = (
        replace(TOTARA.clip(animal, days_ago), eid=tag)
        for animal, days_ago in ((10, 5), (11, 4), (11, 3))
    )

    def weight_after(*command):
        if command:
            platform.run("passage", *command)
        refresh(platform)
        return platform.sql("SELECT weight_kg FROM herd.animals WHERE eid = %s", tag)[0][
            "weight_kg"
        ]

    platform.deliver(cow)
    cow_kg = weight_after()
    assert "withheld" in platform.deliver(heifer)[0].reason
    assert weight_after() is None
    assert {rows(platform, each)[0]["weight_kg"] for each in (cow, heifer)} == {None}
    assert platform.run("passage", "list", "--doubted").stdout.count(tag) == 2

    heifer_kg = weight_after("exclude", cow.id)
    assert heifer_kg < 0.8 * cow_kg
    assert weight_after("exclude", cow.id, "--undo") is None
    assert weight_after("correct", cow.id, "--animal", "") == heifer_kg
    assert rows(platform, cow)[0]["weight_kg"] == cow_kg
    assert weight_after("correct", cow.id, "--animal", tag) is None
    with signed_in(platform, "manager", "--farm", "Totara", "--role", "manager") as manager:
        farm = platform.sql("SELECT id FROM topline.farms WHERE name = 'Totara'")[0]["id"]
        assert "2 passes do not match" in manager.get(f"/farms/{farm}").text
        assert cow.id in manager.get(f"/farms/{farm}/passages?only=doubted").text
        url = f"/farms/{farm}/passages/{cow.id}"
        assert "Confirm that" in manager.get(url).text
        manager.post(url, data={"csrf": manager.csrf, "action": "confirm"})
    assert weight_after() == cow_kg
    assert weight_after("confirm", cow.id, "--undo") is None

    platform.deliver(again)
    assert weight_after() == pytest.approx(heifer_kg, rel=0.04)
    assert [bool(rows(platform, each)[0]["doubt"]) for each in (cow, heifer)] == [True, False]
