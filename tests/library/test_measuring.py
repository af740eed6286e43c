from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.support.scenes import UNSEEN, cow, plain_scene, still, walking_cow
from topline import pictures
from topline.body.refusal import Reason
from topline.camera import Camera
from topline.clips.footage import Footage
from topline.inference import checker
from topline.inference.models import Answer, LocalModels
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind, draw_animal
from topline.simulator.bystanders import dog, person
from topline.simulator.lane import Layout
from topline.simulator.mesh import bar, box, join, ovoid
from topline.simulator.pose import Pose

RNG = np.random.default_rng(0)
LOCAL = LocalModels()


def outcome(footage, models):
    return measure(footage, models).outcome


def edited(footage, change):
    depth = footage.depth.copy()
    change(depth)
    return replace(footage, depth=depth)


@settings(max_examples=25, phases=[Phase.generate])
@given(
    yaw=st.floats(0, 2 * np.pi),
    pitch=st.floats(-0.15, 0.15),
    roll=st.floats(-0.1, 0.1),
    height_m=st.floats(3.4, 3.8),
    bend=st.floats(-0.3, 0.3),
    neck_drop=st.floats(-0.2, 1.0),
)
def test_metres_hold_however_the_camera_and_animal_are_turned(
    models, yaw, pitch, roll, height_m, bend, neck_drop
):
    scene = plain_scene(height_m=height_m, yaw=yaw, pitch=pitch, roll=roll)
    found = outcome(still(scene, Pose(bend=bend, neck_drop=neck_drop)), models)
    assert found.floor.camera_height_m == pytest.approx(height_m, abs=0.025)
    assert found.floor.down @ -scene.rig.axes[2] > np.cos(np.radians(1))
    assert found.traits["hip_height_m"] == pytest.approx(cow().hip_height_m, rel=0.025)
    assert found.traits["body_length_m"] == pytest.approx(cow().length_m, rel=0.1)
    pins, neck = (
        scene.rig.axes @ found.floor.unlevel(np.c_[found.back.spine_xy_m[[0, -1]], [1, 1]].T)
    ).T
    assert neck[0] - pins[0] > 1


def test_heights_are_from_the_platform_that_she_stands_on(models):
    scene = plain_scene()
    platform = box((-2.6, 2.6), (-0.55, 0.55), (-0.12, 0))
    raised = replace(scene, lane=replace(scene.lane, platform_m=0.12, fixtures=platform))
    found = outcome(still(raised, Pose()), models)
    assert found.traits["withers_height_m"] == pytest.approx(cow().withers_height_m, rel=0.02)


def test_a_bar_overhead_is_not_her_back(models):
    scene = plain_scene()
    crossbar = bar((-0.2, -1, 1.9), (-0.2, 1, 1.9), 0.02)
    barred = replace(scene, lane=replace(scene.lane, crossbars=crossbar))
    clear, found = (outcome(still(each, Pose()), models).traits for each in (scene, barred))
    assert found["cap_volume_m3"] == pytest.approx(clear["cap_volume_m3"], rel=0.05)
    assert found["hip_height_m"] == pytest.approx(clear["hip_height_m"], rel=0.01)


def test_a_stockman_and_the_next_animal_s_head_do_not_matter(models):
    scene = plain_scene()
    alone = outcome(still(scene, Pose()), models).traits
    crowd = still(scene, Pose(), Pose(x_m=-2.5), others=[person(RNG).placed(0.3, 0.9)])
    found = outcome(crowd, models).traits
    for trait in ("cap_volume_m3", "withers_height_m"):
        assert found[trait] == pytest.approx(alone[trait], rel=0.03)


def test_bad_frames_are_dropped(models):
    whole = walking_cow(8)

    def spoil(depth):
        depth[2] = 0
        depth[5][np.random.default_rng(0).random(depth[5].shape) < 0.35] = 0
        depth[6] = np.where(depth[6] < 2000, depth[6] * 1.15, depth[6])

    clean, found = outcome(whole, models), outcome(edited(whole, spoil), models)
    assert clean.frames_used == found.frames_used == 4
    assert found.traits["cap_volume_m3"] == pytest.approx(clean.traits["cap_volume_m3"], rel=0.02)


def without_floor(footage):
    return replace(footage, depth=np.where(footage.depth < 2500, footage.depth, 0))


def holed(depth):
    depth[:, 205:275, 330:520] = 0


def two_sizes():
    small = build(draw_animal(UNSEEN, Kind.BEEF, 0.6))
    first, second = still(plain_scene(), Pose()), still(plain_scene(), Pose(), body=small)
    return replace(first, depth=np.vstack([first.depth, second.depth]), times_s=(0, 1))


def shrunk(withers_height_m):
    return build(replace(cow().animal, withers_height_m=withers_height_m))


REFUSALS = {
    "an empty lane": (lambda: still(plain_scene(Layout.CHUTE)), Reason.NO_ANIMAL),
    "no depth at all": (lambda: edited(walking_cow(), lambda d: d.fill(0)), Reason.NO_ANIMAL),
    "too small": (
        lambda: still(plain_scene(height_m=2), Pose(), body=shrunk(0.62)),
        Reason.NOT_CATTLE,
    ),
    "too large": (
        lambda: still(plain_scene(height_m=4), Pose(), body=shrunk(2)),
        Reason.NOT_CATTLE,
    ),
    "rump out of view": (lambda: still(plain_scene(), Pose(x_m=-1.05)), Reason.CUT_OFF),
    "chest out of view": (lambda: still(plain_scene(), Pose(x_m=1.15)), Reason.CUT_OFF),
    "flank out of view": (lambda: still(plain_scene(), Pose(y_m=0.85)), Reason.CUT_OFF),
    "side by side": (
        lambda: still(plain_scene(), Pose(y_m=-0.42), Pose(y_m=0.42)),
        Reason.TWO_ANIMALS,
    ),
    "holes": (lambda: edited(still(plain_scene(), Pose()), holed), Reason.HOLES),
    "no floor": (lambda: without_floor(still(plain_scene(), Pose())), Reason.NO_FLOOR),
    "only rails": (lambda: without_floor(walking_cow()), Reason.NO_FLOOR),
    "wrong height": (lambda: replace(walking_cow(), camera_height_m=2.4), Reason.WRONG_HEIGHT),
    "two animals' frames": (two_sizes, Reason.UNSTEADY),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_refusals_give_their_reason(models, case):
    footage, reason = REFUSALS[case]
    assert outcome(footage(), models).reason == reason


@pytest.mark.parametrize(
    "thing",
    [
        box((-0.8, 0.8), (-0.3, 0.3), (0, 1.3)),
        bar((-0.8, 0, 1.0), (0.8, 0, 1.0), 0.3, around=24),
        ovoid((-0.8, 0, 1.0), (0.8, 0, 1.0), 0.32),
        join(person(RNG).placed(x, 0) for x in (-0.5, 0, 0.5)),
        person(RNG),
        dog(RNG),
    ],
    ids=["crate", "tank", "bale", "queue of people", "person", "dog"],
)
def test_other_things_and_creatures_get_no_weight(models, thing):
    assert not isinstance(outcome(still(plain_scene(), others=[thing]), models), Measured)


def test_a_measured_height_stands_in_for_the_floor(models):
    footage = replace(without_floor(still(plain_scene(), Pose())), camera_height_m=3.0)
    found = outcome(footage, models)
    assert found.traits["withers_height_m"] == pytest.approx(cow().withers_height_m, rel=0.015)


class CallsEverythingRaisedCattle:
    names = set

    def run(self, name, batch):
        if name == checker.NAME:
            return LOCAL.run(name, batch)
        return Answer(np.where(batch > 0.3, 5.0, -5.0).astype(np.float32), "credulous/1")


@settings(max_examples=300, phases=[Phase.generate])
@given(st.integers(0, 2**32))
@pytest.mark.filterwarnings("error")
def test_odd_shapes_are_refused_or_measured_but_never_a_crash(seed):
    rng = np.random.default_rng(seed)
    depth = np.full((120, 212), rng.choice([0, 1200, 3000, 9000, 65_535]), np.uint16)
    for _ in range(rng.integers(1, 5)):
        centre, axes = rng.integers(0, (212, 120)).tolist(), rng.integers(1, (90, 30)).tolist()
        level = int(rng.choice([0, 1, 400, 1500, 1700, 2200, 2900]))
        cv2.ellipse(depth, centre, axes, rng.uniform(0, 180), 0, 360, level, -1)
    height_m = [None, None, 1.0, 3.0, 8.0][rng.integers(5)]
    footage = Footage(depth[None], Camera.D435.intrinsics(212, 120), 0.001, (0,), height_m)
    measurement = measure(footage, CallsEverythingRaisedCattle())
    assert pictures.draw(footage, measurement).shape[1] == 212
    if isinstance(measurement.outcome, Measured):
        assert np.isfinite(list(measurement.outcome.traits.values())).all()
