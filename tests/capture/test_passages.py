from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks import capture
from tests.support.boxes import LENS, config, route, small_scene, view
from topline.clips import clip_file
from topline.clips.empty_lane import shrunk, with_empty_lane
from topline.clips.footage import Footage
from topline.formats.frame import Frame
from topline.measuring import Measured, measure
from topline.simulator.bystanders import person
from topline.simulator.mesh import box
from topline_capture.config import Lane, Reader
from topline_capture.identity import Read
from topline_capture.quiet_frames import QuietFrames
from topline_capture.sources import Shot
from topline_capture.spool import Spool, State
from topline_capture.watcher import Watcher

A, B = "999000000000001", "999000000000002"
EMPTY = [()] * 30


class CountingModels:
    def __init__(self, models):
        self.models, self.names, self.runs = models, models.names, 0

    def run(self, name, batch):
        self.runs += 1
        return self.models.run(name, batch)


@pytest.fixture
def watch(tmp_path, models):
    """Plays steps, each a frame or the heifers' places, at 15 a second, with `hear`'s reads."""

    def play(steps, hear=lambda *_: [], turn=lambda depth: depth, models=models, **reader):
        spool = Spool(tmp_path, 1e9)
        lane = Lane(name="race", reader=Reader(port="/dev/reader", **reader))
        watcher = Watcher(config(tmp_path, lane=[lane]), 0, spool, models)
        for number, step in enumerate(steps):
            depth = np.ascontiguousarray(
                turn(step if isinstance(step, np.ndarray) else view(*step))
            )
            lens = LENS if depth.shape[1] == 424 else replace(LENS, cx=LENS.cy, cy=LENS.cx)
            frame, time_s = Frame("", depth, intrinsics=lens, clock_s=number / 15), number / 15
            reads = [Read(time_s, eid) for eid in hear(*step)] if isinstance(step, tuple) else []
            watcher.see(Shot(time_s, partial(replace, frame), reads))
        watcher.finish()
        return [clip_file.decode(entry.path.read_bytes()) for entry in spool.entries(State.WAITING)]

    return play


def alone(*waypoints, **pace):
    return [(x,) for x in route(*waypoints, **pace)]


def at_the_antenna(*tags):
    def hear(*places):
        pairs = zip(tags, places, strict=False)
        return [tag for tag, x in pairs if tag and x is not None and abs(x + 1) < 0.4]

    return hear


WALKS = {
    "walks": alone(-4, 4),
    "trots": alone(-4, 4, step_m=0.25),
    "stops for two minutes": alone(-4, 0) + [(0.0,)] * 1800 + alone(0, 4),
    "backs up": alone(-4, 0.8, -0.9, 4),
    "backs out and comes again": alone(-4, 0.3, -4) + EMPTY * 5 + alone(-4, 4),
    "backs out for good": alone(-4, 0.3, -4),
}


@pytest.mark.parametrize("walk", WALKS)
def test_one_animal_gives_one_measurable_clip_with_its_tag(watch, models, walk):
    (clip,) = watch(EMPTY + WALKS[walk] + EMPTY, at_the_antenna(A))
    assert clip.eid == A
    assert isinstance(measure(clip.footage, models).outcome, Measured)


@pytest.mark.parametrize("turn", [np.fliplr, np.rot90])
def test_either_direction_and_an_upright_camera(watch, turn):
    assert [clip.eid for clip in watch(EMPTY + WALKS["walks"], at_the_antenna(A), turn)] == [A]


def test_an_animal_standing_there_at_the_start_is_not_taken_for_the_lane(watch):
    assert len(watch([(0.0,)] * 150 + alone(0, 4) + EMPTY)) == 1


NOSE_TO_TAIL = EMPTY + [(x, round(x - 1.9, 1)) for x in route(-4, 6)] + EMPTY


def test_nose_to_tail_each_gets_her_own_tag(watch):
    assert [clip.eid for clip in watch(NOSE_TO_TAIL, at_the_antenna(A, B))] == [A, B]


def test_a_follower_s_tag_read_early_does_not_land_on_an_untagged_leader(watch):
    def hear(*places):
        return at_the_antenna(None, B)(*places) + [B] * (places[:1] in [(-1.1,), (-1.0,)])

    assert [clip.eid for clip in watch(NOSE_TO_TAIL, hear)] == [None, B]


def test_two_tags_that_could_both_be_hers_leave_her_unidentified(watch):
    def hear(*places):
        return at_the_antenna(A)(*places) + [B] * (places == (-1.0,))

    assert [clip.eid for clip in watch(EMPTY + WALKS["walks"], hear)] == [None]


@pytest.mark.parametrize(("min_reads", "eid"), [(2, None), (1, A)])
def test_a_single_read_counts_only_from_a_reader_that_does_not_repeat(watch, min_reads, eid):
    clips = watch(EMPTY + WALKS["walks"], lambda *x: [A] * (x == (-1.0,)), min_reads=min_reads)
    assert [clip.eid for clip in clips] == [eid]


def test_a_person_gives_no_clip(watch):
    figure, rng = person(np.random.default_rng(0)), np.random.default_rng(0)
    frames = [small_scene().shoot(rng, [], [figure.placed(x, 0)])[0] for x in route(-2.5, 2.5)]
    assert watch(EMPTY + frames + EMPTY) == []


def test_a_moved_gate_is_learned_and_the_segmenter_rests_again(watch, models):
    gate = box((1.3, 1.45), (-0.4, 0.4), (0, 1.2))
    shut = small_scene().shoot(np.random.default_rng(0), [], [gate])[0]
    counting = CountingModels(models)
    assert watch(EMPTY + [shut] * 900, models=counting) == []
    assert 10 < counting.runs < 100


def under_the_animal_m(clip):
    return np.percentile(clip.footage.empty_lane[54:66, 80:130], [5, 95]) / 1000


def bedded(depth):
    """With 12 cm of straw on the lane's floor."""
    return np.where((depth > 2850) & (abs(np.arange(240) - 120) < 35)[:, None], depth * 0.96, depth)


def in_view_of(thing):
    return small_scene().shoot(np.random.default_rng(0), [], [thing])[0]


@pytest.mark.parametrize("walk", ["walks", "stops for two minutes"])
def test_a_clip_carries_the_floor_under_the_animal(watch, walk):
    (clip,) = watch(EMPTY + WALKS[walk] + EMPTY)
    assert under_the_animal_m(clip) == pytest.approx([3, 3], abs=0.07)


def test_the_empty_lane_follows_new_bedding(watch):
    later = [bedded(view(*step)).astype(np.uint16) for step in EMPTY * 2 + WALKS["walks"]]
    (clip,) = watch(EMPTY * 3 + later)
    assert under_the_animal_m(clip).mean() == pytest.approx(2.88, abs=0.03)


def test_someone_who_stood_still_is_not_in_the_empty_lane(watch):
    waiting = in_view_of(person(np.random.default_rng(0)).placed(0, 0))
    (clip,) = watch(EMPTY * 2 + [waiting] * 200 + alone(-2, 4))
    assert under_the_animal_m(clip) == pytest.approx([3, 3], abs=0.07)


def test_there_is_no_empty_lane_until_one_has_been_seen(watch):
    (clip,) = watch([(0.0,)] * 150 + alone(0, 1))
    assert clip.footage.empty_lane is None


@pytest.mark.parametrize(
    ("lane", "taken"),
    [
        (view, True),
        (lambda: view(0.0), False),
        (lambda: view(None, 1.9), False),
        (lambda: bedded(view()).astype(np.uint16), False),
        (lambda: view() + 80 * (view() > 0).astype(np.uint16), False),
    ],
    ids=["empty", "the animal itself", "another animal", "other bedding", "a moved camera"],
)
def test_only_the_same_lane_with_no_animal_is_taken(models, lane, taken):
    footage = Footage(view(0.0)[None], LENS, 0.001, (0,))
    assert (with_empty_lane(footage, [[shrunk(lane())]], models).empty_lane is not None) == taken


def test_quiet_frames_go_out_of_date():
    quiet = QuietFrames()
    for time_s in range(40):
        quiet.offer(view(), time_s)
    assert [len(quiet.recent(time_s)) for time_s in (50, 620, 700)] == [3, 2, 0]


def test_65535_is_no_data_to_the_agent_too(watch):
    def coded(depth):
        return np.where(depth, depth, 65_535).astype(np.uint16)

    plain, other = watch(EMPTY + WALKS["walks"]), watch(EMPTY + WALKS["walks"], turn=coded)
    assert len(other) == 2 * len(plain) == 2  # both plays share one spool
    assert np.array_equal(other[0].footage.depth, other[1].footage.depth)
    assert np.array_equal(other[0].footage.empty_lane, other[1].footage.empty_lane)


def test_mixed_traffic(models):
    counts = capture.passages(models, "test lane", animals=20)
    assert counts["one clip"] == 20
    assert counts["wrong tag"] == 0
    assert counts["right tag"] >= 14
    assert counts["empty lane"] >= 18
