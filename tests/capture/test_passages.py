from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from benchmarks import capture
from tests.support.boxes import LENS, config, route, small_scene, view
from topline.clips import clip_file
from topline.formats.frame import Frame
from topline.measuring import Measured, measure
from topline.simulator.bystanders import person
from topline.simulator.mesh import box
from topline_capture.config import Lane, Reader
from topline_capture.identity import Read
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


def test_mixed_traffic(models):
    counts = capture.passages(models, "test lane", animals=20)
    assert counts["one clip"] == 20
    assert counts["wrong tag"] == 0
    assert counts["right tag"] >= 14
