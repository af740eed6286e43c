from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from tests.support.boxes import config
from tests.support.scenes import UNSEEN, cow
from topline.camera import Camera
from topline.clips import clip_file
from topline.formats.frame import Frame
from topline.measuring import measure
from topline.simulator.bystanders import person
from topline.simulator.lane import Lane as Yard
from topline.simulator.lane import Layout
from topline.simulator.mesh import join
from topline.simulator.pose import Pose, posed
from topline.simulator.rumps import close_rig
from topline.simulator.scene import Scene
from topline.simulator.sides import any_side
from topline_capture.config import Lane
from topline_capture.sources import Shot
from topline_capture.spool import Spool, State
from topline_capture.watcher import Watcher


def clips_of(folder, models, view, rig, walkers):
    """Each walker, a function from a place to a mesh, goes by in turn."""
    rng, scene = np.random.default_rng(0), Scene(Yard(Layout.OPEN, 1, 0, join([]), join([])), rig)
    spool, lanes = Spool(folder, 1e9), [Lane(name="race", view=view)]
    watcher, empty = Watcher(config(folder, lane=lanes), 0, spool, models), scene.shoot(rng, [])[0]
    depths = [empty] * 5
    for walker in walkers:
        depths += [scene.shoot(rng, [walker(x)])[0] for x in np.arange(-3, 3, 0.15)] + [empty] * 60
    for number, depth in enumerate(depths):
        frame = Frame("", depth, intrinsics=rig.intrinsics, clock_s=number / 10)
        watcher.see(Shot(number / 10, partial(replace, frame)))
    watcher.finish()
    return [clip_file.decode(entry.path.read_bytes()) for entry in spool.entries(State.WAITING)]


def walking(x):
    return posed(cow(), Pose(x_m=x, stride=1, phase=4 * x))


def test_a_side_lane_gives_one_measurable_clip_for_each_animal(tmp_path, models):
    rig, someone = any_side(UNSEEN, body=cow()).rig, person(np.random.default_rng(0))
    clips = clips_of(
        tmp_path, models, "side", rig, [walking, lambda x: someone.placed(x, 0), walking]
    )
    outcomes = [measure(clip.footage, models).outcome for clip in clips]
    heights = [each.traits["withers_height_m"] for each in outcomes if hasattr(each, "traits")]
    assert heights == pytest.approx([cow().withers_height_m] * 2, rel=0.025)


def test_a_rump_lane_gives_one_scorable_clip_for_each_animal(tmp_path, models):
    rig = close_rig(np.random.default_rng(UNSEEN), cow(), camera=Camera.KINECT_V2)
    rig = replace(rig, height_m=cow().hip_height_m + 1, pitch=-0.3)
    clips = clips_of(tmp_path, models, "rump", rig, [walking] * 2)
    assert ["hook_curvature" in measure(c.footage, models).outcome.traits for c in clips] == [
        True
    ] * 2
