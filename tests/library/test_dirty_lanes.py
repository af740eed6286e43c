from dataclasses import replace

import numpy as np
import pytest

from benchmarks import dirty
from benchmarks.accuracy import real_footage
from tests.support.scenes import UNSEEN, cow, plain_scene, still
from topline.body.refusal import Reason
from topline.camera import Camera
from topline.formats.passage import CameraOptions, read_passage
from topline.measuring import measure
from topline.simulator.canvas import Canvas
from topline.simulator.empty_lane import as_clip, with_empty_frame
from topline.simulator.mesh import bar, box, ovoid
from topline.simulator.pose import Pose
from topline.simulator.unseen_faults import UNSEEN_FAULTS


@pytest.fixture(scope="module")
def canvas(models):
    footage = still(plain_scene(), Pose())
    clean = measure(footage, models).outcome
    return Canvas(footage, clean.floor, clean.back)


def over(canvas, x, y, height_m=2.2):
    return canvas.in_line_of_sight(x * canvas.half_length_m, y * canvas.half_width_m, height_m)


def pipe_along_flank(canvas):
    return canvas.with_thing(bar(over(canvas, -3, 0.7), over(canvas, 3, 0.7), 0.04))


def bird_over_pins(canvas):
    return canvas.with_thing(ovoid(over(canvas, -1.25, 0), over(canvas, -0.75, 0), 0.1))


def patch(canvas, x, half_length_m, half_width_m):
    along, across = canvas.places(canvas.top_m)
    near = np.abs(along - x * canvas.half_length_m) < half_length_m
    return near & (np.abs(across) < half_width_m)


def hole_over_pins(canvas):
    return canvas.with_depth(canvas.depth_m * ~patch(canvas, -1, 0.25, 0.35))


def sun_on_the_back(canvas):
    return canvas.with_depth(canvas.depth_m + 0.2 * patch(canvas, 0, 0.3, 0.4))


def aligned_to_colour(canvas):
    lens = canvas.footage.intrinsics
    return replace(canvas.footage, intrinsics=replace(lens, fx=lens.fx / 1.43, fy=lens.fy / 1.43))


def puddles(canvas):
    along, across = canvas.places(0)
    return canvas.with_ground(np.sin(5 * along) * np.sin(5 * across) > 0, -0.2)


def step_under_the_belly(canvas):
    return canvas.with_ground(canvas.places(0)[0] < 0, 0.15)


def gutter_under_one_side(canvas):
    return canvas.with_ground(canvas.places(0)[1] > 0, -0.2)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (pipe_along_flank, Reason.HIDDEN),
        (bird_over_pins, Reason.HIDDEN),
        (hole_over_pins, Reason.HOLES),
        (sun_on_the_back, Reason.MISSHAPEN),
        (aligned_to_colour, Reason.WRONG_LENS),
        (puddles, Reason.UNEVEN_FLOOR),
        (step_under_the_belly, Reason.UNEVEN_FLOOR),
        (gutter_under_one_side, Reason.UNEVEN_FLOOR),
    ],
)
def test_a_fault_is_refused_with_its_cause(canvas, models, fault, reason):
    assert measure(fault(canvas), models).outcome.reason == reason


def step_behind(canvas):
    return canvas.with_ground(canvas.places(0)[0] < -1.1, 0.15)


def kerbs(canvas):
    return canvas.with_ground(np.abs(canvas.places(0)[1]) > 0.6, 0.3)


def platform(canvas):
    along, across = canvas.places(0)
    return canvas.with_ground((np.abs(along) > 2.2) | (np.abs(across) > 0.6), -0.2)


def crate_beside_the_lane(canvas):
    return canvas.with_thing(box((-0.6, 0.6), (0.75, 1.2), (0, 1.2)))


@pytest.mark.parametrize("fault", [step_behind, kerbs, platform, crate_beside_the_lane])
def test_what_leaves_her_and_her_floor_in_view_leaves_her_weight(canvas, models, fault):
    clean, found = (dirty.result_of(each, models) for each in (canvas.footage, fault(canvas)))
    assert found.weight_kg == pytest.approx(clean.weight_kg, rel=0.03)


def test_a_measured_camera_height_settles_an_uneven_floor(canvas, models):
    found = measure(replace(puddles(canvas), camera_height_m=3.0), models).outcome
    assert found.traits["hip_height_m"] == pytest.approx(cow().hip_height_m, rel=0.025)


def test_the_empty_lane_shows_a_platform_that_she_hides(models):
    scene = plain_scene()
    short = box((-1.1, 1.1), (-0.4, 0.4), (-0.15, 0))
    scene = replace(scene, lane=replace(scene.lane, platform_m=0.15, fixtures=short))
    clip = as_clip(with_empty_frame(np.random.default_rng(0), still(scene, Pose()), scene))
    found = measure(clip, models).outcome
    assert found.traits["hip_height_m"] == pytest.approx(cow().hip_height_m, rel=0.025)


def test_a_thin_bar_over_the_hips_costs_the_score_and_not_the_weight(canvas, models):
    barred = canvas.with_thing(bar(over(canvas, -0.5, -3, 1.9), over(canvas, -0.5, 3, 1.9), 0.015))
    clean, found = (dirty.result_of(each, models) for each in (canvas.footage, barred))
    assert clean.score
    assert found == dirty.Result(pytest.approx(clean.weight_kg, rel=0.03), None)
    assert "hides part of the trunk (1.9 m" in measure(barred, models).outcome.unscored


def test_the_checks_remove_most_wrong_results(models):
    cleans = (dirty.simulated(seed, 1)[0] for seed in range(UNSEEN, UNSEEN + 22))
    found = dirty.trials(cleans, dirty.KNOWN_FAULTS + UNSEEN_FAULTS, 8, models, baseline=True)
    wrong, withheld, wrong_unchecked = np.concatenate(list(found.values())).mean(axis=0)
    assert wrong < 0.05 < 0.12 < wrong_unchecked
    assert withheld < 0.6


CLEAN = {
    "holstein": ("holstein-lane/_Depth_1237.png", Camera.D435),
    "hereford": ("hereford-16.png", Camera.D435),
    "beef": ("open-floor.png", Camera.KINECT_V2),
}
CASES = {
    "holstein-pipe-along-flank": Reason.HIDDEN,
    "holstein-bar-over-shoulder": Reason.HIDDEN,
    "holstein-hole-over-pins": Reason.HOLES,
    "holstein-cobweb": Reason.HOLES,
    "holstein-between-kerbs": None,
    "hereford-person-at-rump": Reason.HIDDEN,
    "hereford-person-at-shoulder": Reason.HIDDEN,
    "hereford-bird-over-pins": Reason.HIDDEN,
    "hereford-640x480": None,
    "beef-pipe-along-spine": Reason.HIDDEN,
    "beef-bar-over-hips": None,
    "beef-sun-patch": Reason.MISSHAPEN,
    "beef-weigh-platform": Reason.UNEVEN_FLOOR,
    "beef-step-behind": None,
    "beef-wet-floor": None,
}
"""Why each is refused, or None if it is weighed."""


@pytest.mark.parametrize("name", CASES)
def test_a_real_frame_with_a_fault_is_right_or_refused(real, models, name):
    if not (path := real.parent / f"cases/depth/{name}.png").exists():
        pytest.skip("there is no folder cases/depth beside TOPLINE_REAL_DATA")
    clean, camera = CLEAN[name.partition("-")[0]]
    footage = read_passage(path, CameraOptions(camera), models).footage
    assert getattr(measure(footage, models).outcome, "reason", None) == CASES[name]
    right = dirty.result_of(real_footage(real, clean, models), models)
    assert not dirty.result_of(footage, models).wrong_beside(right)
