"""One farm's story, in order: each test goes on from the one before."""

import shutil
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from tests.support.platform import eventually
from tests.support.scenes import UNSEEN, cow
from topline.inference.repository import SHIPPED
from topline.simulator.sides import any_side
from topline.simulator.stories import stories
from topline_db.calibrating import calibrate

STORY = replace(stories(12)[1], name="Hill")
HILL = "--farm", "Hill"


@pytest.fixture(scope="module")
def hill(platform):
    platform.run("farm", "add", "Dale")
    clips = [STORY.clip(animal, days_ago) for animal in range(12) for days_ago in (30, 10)]
    platform.deliver(*clips, *(replace(clip, farm="Dale") for clip in clips[:12]))
    return platform


def rows(platform, farm="Hill"):
    query = "SELECT * FROM herd.measurements WHERE farm = %s ORDER BY passage_id"
    return platform.sql(query, farm)


def weights(platform):
    return [row["weight_kg"] for row in rows(platform)]


def imported(platform, text, *options, farm="Hill", status=0):
    (file := platform.home / "file.csv").write_text(text)
    return platform.run("import", file, "--farm", farm, *options, status=status)


def scale_file(days_ago, times):
    day = STORY.today - timedelta(days_ago)
    lines = [
        f"{STORY.eid(n)},{day},{times * STORY.body(n, days_ago).weight_kg(days_ago):.0f}"
        for n in range(12)
    ]
    return "\n".join(["EID,Date,Weight kg", *lines])


def test_a_preview_or_a_rejected_row_imports_nothing(hill):
    assert "12 have a passage" in imported(hill, scale_file(29, 1.15), "--preview").stdout
    rejected = imported(hill, scale_file(29, 1.15) + "\n9.82E+14,2026-03-14,400", status=2)
    assert "row 14: the tag '9.82E+14' lost its digits" in rejected.stderr
    assert "--unit kg|lb" in imported(hill, scale_file(29, 1).replace(" kg", ""), status=2).stderr
    assert not hill.sql("SELECT * FROM herd.weighings")


def test_an_import_calibrates_that_farm_s_history_and_no_other_s(hill):
    hill.uncalibrated, dale = weights(hill), rows(hill, "Dale")
    assert "1 live" in imported(hill, scale_file(29, 1.15), "--wait").stdout
    hill.first = weights(hill)
    assert {(row["calibrated"], row["weight_model_version"]) for row in rows(hill)} == {
        (True, "calibration/1")
    }
    assert np.mean(np.divide(hill.first, hill.uncalibrated)) > 1.08
    assert rows(hill, "Dale") == dale
    assert len(
        hill.sql("SELECT FROM herd.estimates WHERE farm = 'Hill' AND quantity = 'weight_kg'")
    ) == 2 * len(hill.first)
    assert len(hill.sql("SELECT FROM topline.passages WHERE labelled")) == 12
    assert "nothing changes" in imported(hill, scale_file(29, 1.15).replace(",", ";")).stdout


def test_later_weighings_check_the_live_model_and_replace_it(hill):
    assert "2 live" in imported(hill, scale_file(10, 1.03), "--wait").stdout
    eventually(lambda: "above the scale" in hill.run("lane", "list").stdout)
    assert hill.sql("SELECT kind FROM topline.alerts WHERE lane_id IS NOT NULL") == [
        {"kind": "lane_drifting"}
    ]


def test_a_rollback_holds_and_undoing_unlearns(hill):
    hill.run("calibration", "rollback", 2, *HILL)
    hill.settle()
    assert weights(hill) == hill.first
    hill.run("calibration", "activate", 2, *HILL)
    assert weights(hill) != hill.first
    hill.run("imports", "undo", 2, *HILL, "--wait")
    assert weights(hill) == hill.first
    hill.run("imports", "undo", 1, *HILL, "--wait")
    assert weights(hill) == hill.uncalibrated
    assert not hill.sql("SELECT FROM topline.scale_checks UNION ALL SELECT FROM herd.weighings")


def rejected(platform):
    query = "SELECT animal, rejected FROM herd.weighings WHERE rejected IS NOT NULL"
    return {row["animal"]: row["rejected"] for row in platform.sql(query)}


def calibrate_now(platform):
    """Does what the worker would, without waiting for it to be woken."""
    (farm,) = platform.sql("SELECT id FROM topline.farms WHERE name = 'Hill'")
    with platform.services() as services:
        calibrate(services.database, farm["id"])


def undo_all(platform):
    for row in platform.sql("SELECT id FROM topline.imports WHERE undone_at IS NULL"):
        platform.run("imports", "undo", row["id"], *HILL)
    calibrate_now(platform)


def test_pounds_read_as_kilograms_reach_no_trend_and_spoil_no_later_fit(hill):
    with hill.paused("calibrate"):
        few = "\n".join(scale_file(20, 2.2).splitlines()[:3])  # nine days from any pass
        assert "look like pounds" in imported(hill, few).stdout
        imported(hill, scale_file(29, 2.2))
        assert len(hill.sql("SELECT FROM herd.weighings WHERE rejected IS NOT NULL")) == 14
    hill.settle()
    heaviest = hill.sql("SELECT max(weight_kg) FROM herd.daily_trends WHERE farm = 'Hill'")
    assert heaviest[0]["max"] < 1.1 * max(hill.uncalibrated)
    assert (
        "kg against lb"
        in hill.sql("SELECT verdict FROM herd.calibrations ORDER BY created_at")[-1]["verdict"]
    )
    imported(hill, scale_file(10, 1))
    calibrate_now(hill)
    assert hill.sql("SELECT animals, mape < 8 AS good FROM herd.calibrations WHERE live") == [
        {"animals": 12, "good": True}
    ]
    imported(hill, scale_file(29, 1))
    assert rejected(hill).keys() == {STORY.eid(0), STORY.eid(1)}
    undo_all(hill)


def test_a_fit_of_the_old_format_is_fitted_again_and_a_change_of_scale_sets_it_aside(hill):
    def live():
        return hill.sql("SELECT calibration_id, verdict FROM herd.calibrations WHERE live")

    def scores():
        return {(row["bcs_scale"], row["bcs_calibrated"]) for row in rows(hill) if row["bcs"]}

    day = STORY.today - timedelta(10)
    even = [f"{STORY.eid(n)},{day},{2.5 + n % 2 / 4}" for n in range(12)]
    imported(hill, "\n".join(["EID,Date,BCS", *even]))
    calibrate_now(hill)
    (old,) = live()
    hill.sql("""
        UPDATE topline.calibrations SET created_at = now(),
            model = (model::jsonb - 'shifted' - 'beef' || '{"format": 1}')::text WHERE live""")
    calibrate_now(hill)
    (new,) = live()
    assert f"Calibration {old['calibration_id']}, fitted again" in new["verdict"]
    hill.run("farm", "set", "Hill", "scale=us_beef")
    calibrate_now(hill)
    assert (live(), scores()) == ([], {("us_beef", False)})
    assert " live" not in hill.run("calibration", "list", *HILL).stdout
    hill.run("farm", "set", "Hill", "scale=dairy")
    calibrate_now(hill)
    assert (live(), scores()) == ([new], {("dairy", True)})
    undo_all(hill)


def test_a_new_segmenter_needs_its_own_calibration_which_reprocessing_gives(hill, tmp_path):
    imported(hill, scale_file(29, 1.15), "--wait")
    shutil.copytree(SHIPPED / "laed", tmp_path / "models/laed_tuned")
    hill.run("models", "add", tmp_path)
    (receipt,) = hill.deliver(STORY.clip(0, 9))
    assert receipt.calibrated is False
    assert "24 measured again" in hill.run("reprocess", *HILL).stdout
    assert {(row["segmenter_version"], row["calibrated"]) for row in rows(hill)} == {
        ("laed_tuned/1", True)
    }


def test_retagging_sales_groups_and_moves_reach_the_views(hill):
    new, day = "999000000000777", STORY.today - timedelta(20)
    imported(
        hill,
        f"EID,Group,Date\n{STORY.eid(1)},Calves,{day - timedelta(20)}\n"
        f"{STORY.eid(1)},Heifers,{day}",
    )
    imported(
        hill, f"Old EID,EID,Date,Event\n{STORY.eid(0)},{new},{day},\n,{STORY.eid(2)},{day},sold"
    )
    imported(hill, f"EID,Date,To farm\n{STORY.eid(11)},{STORY.today - timedelta(2)},dale")
    hill.deliver(replace(STORY.clip(0, 5), eid=new))
    hill.settle()

    def of(view, animal, farm="Hill"):
        query = f"SELECT * FROM herd.{view} WHERE farm = %s AND animal = %s ORDER BY 3"
        return hill.sql(query, farm, STORY.eid(animal))

    assert (of("animals", 0)[0]["eid"], len(of("measurements", 0))) == (new, 4)
    assert [row["group_name"] for row in of("daily_trends", 1)] == ["Calves", "Calves", "Heifers"]
    assert [of("animals", each)[0]["left_as"] for each in (2, 11)] == ["sold", "moved"]
    brought = of("daily_trends", 11, "Dale")
    assert [row["weight_kg"] for row in brought] == [
        row["weight_kg"] for row in of("daily_trends", 11)
    ]
    assert all(row["elsewhere"] for row in brought)


def test_a_correction_stands_when_the_clip_is_sent_again(hill):
    clip = STORY.clip(3, 4)
    hill.deliver(clip)
    hill.run("passage", "correct", clip.id, "--animal", STORY.eid(4))
    hill.deliver(clip)
    assert {row["eid"] for row in rows(hill) if row["passage_id"] == clip.id} == {STORY.eid(4)}
    hill.run("passage", "exclude", clip.id)
    assert clip.id not in [row["passage_id"] for row in rows(hill)]
    assert hill.sql("SELECT passage_id FROM herd.withdrawn") == [{"passage_id": clip.id}]


def test_a_side_lane_gives_dimensions_and_then_weights(hill, tmp_path):
    np.savetxt(tmp_path / "cow.xyz", any_side(UNSEEN, body=cow()).cloud(), "%.3f")
    sent = hill.run("send", tmp_path / "cow.xyz", "--farm", "Dale", "--lane", "side", "--wait")
    assert "dimensions only" in sent.stdout
    sides = [any_side(UNSEEN + n, body=STORY.body(n, 10)).footage for n in range(7)]
    hill.deliver(
        *(
            replace(STORY.clip(n, 10), footage=each, farm="Dale", lane="side")
            for n, each in enumerate(sides)
        )
    )
    imported(hill, scale_file(10, 1), "--wait", farm="Dale")
    (row,) = [row for row in rows(hill, "Dale") if row["view"] == "side" and not row["eid"]]
    assert row["chest_depth_m"] == pytest.approx(
        cow().animal.depth * cow().withers_height_m, rel=0.05
    )
    assert row["weight_low_kg"] < cow().weight_kg() < row["weight_high_kg"]


def test_measuring_goes_on_while_a_calibration_waits(hill):
    waiting = "SELECT FROM topline.farms WHERE calibrations_asked > calibrations_done"
    clip = replace(STORY.clip(0, 3), farm="Dale")
    with hill.paused("calibrate"):
        imported(hill, scale_file(29, 1.1), farm="Dale")
        hill.deliver(clip)
        assert hill.sql(waiting)
        assert clip.id in {row["passage_id"] for row in rows(hill, "Dale")}
    hill.settle()


def test_a_weight_is_judged_when_passes_come_long_after_it_and_when_they_are_corrected(hill):
    eid, clip = "999000000000555", STORY.clip(0, 7)
    imported(hill, f"EID,Date,Weight kg\n{eid},{STORY.today - timedelta(14)},200")
    hill.settle()
    assert not rejected(hill)
    hill.deliver(replace(clip, eid=eid))
    eventually(lambda: eid in rejected(hill))
    hill.run("passage", "exclude", clip.id)
    eventually(lambda: not rejected(hill))
