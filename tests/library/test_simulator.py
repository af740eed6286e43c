from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scenes import cow, plain_scene
from topline.camera import Camera
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind, draw_animal
from topline.simulator.mesh import box, join
from topline.simulator.passage import any_passage
from topline.simulator.pose import Pose, posed
from topline.simulator.raster import enclosed_volume_m3


@given(st.floats(0, 1.2), st.floats(0, np.pi))
def test_overlapping_parts_are_counted_once(shift, heading):
    cubes = join(box((x, x + 1), (0, 1), (0, 0.5)) for x in (0, shift))
    volume = enclosed_volume_m3(cubes.placed(0, 0, heading), cell_m=0.02)
    assert volume == pytest.approx(0.5 * (1 + min(shift, 1)), rel=0.03)


@given(st.floats(-0.3, 0.3), st.floats(-0.3, 0.3), st.floats(0, 2 * np.pi))
def test_a_drawn_point_lies_on_the_surface_it_shows(pitch, roll, yaw):
    rig = plain_scene(pitch=pitch, roll=roll, yaw=yaw).rig
    inverse = rig.view(box((-0.5, 0.5), (-0.5, 0.5), (0.999, 1)))
    points = rig.intrinsics.points(1 / np.maximum(inverse, 1e-6), inverse > 0)
    assert points.size
    assert np.abs((rig.axes @ points)[2] + rig.height_m - 1).max() < 0.002


def test_a_seed_fixes_the_passage():
    first, again, other = (any_passage(seed, frames=1).footage.depth for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_walking_and_bending_keep_the_volume():
    pose = Pose(heading=1, bend=0.4, neck_turn=0.5, neck_drop=0.8, stride=1, phase=2)
    assert enclosed_volume_m3(posed(cow(), pose)) == pytest.approx(cow().volume_m3, rel=0.03)


@pytest.mark.parametrize(
    ("kind", "maturity", "low_kg", "high_kg"),
    [(Kind.DAIRY, 0.0, 40, 70), (Kind.DAIRY, 1.0, 520, 720), (Kind.BEEF, 0.6, 260, 380)],
)
def test_typical_animals_weigh_what_cattle_do(kind, maturity, low_kg, high_kg):
    weights = [build(draw_animal(seed, kind, maturity)).weight_kg() for seed in range(15)]
    assert low_kg < np.median(weights) < high_kg


def test_condition_adds_flesh_and_not_height():
    thin, fat = (build(replace(cow().animal, condition=score)) for score in (2, 4))
    assert 1.08 < fat.weight_kg() / thin.weight_kg() < 1.25
    assert fat.withers_height_m == pytest.approx(thin.withers_height_m, rel=0.01)


def test_weight_is_not_a_formula_of_shape():
    animals = [draw_animal(seed, Kind.BEEF, 1.0) for seed in range(1500)]
    cows = [animal for animal in animals if not animal.bull]
    assert np.std(np.log([animal.density_kg_m3 for animal in animals])) > 0.019
    assert np.std([cows[0].gut_fill(day) for day in range(1000)]) > 0.014
    shapes = np.array([(a.withers_height_m, a.length, a.depth, a.barrel, a.hips) for a in cows])
    assert np.abs(np.corrcoef(shapes.T) - np.eye(5)).max() < 0.1


def test_stereo_noise_is_no_lower_than_a_real_camera_s(real):
    frames = [cv2.imread(str(file), -1) for file in (real / "overhead/holstein-lane").iterdir()]
    real_mm = np.std(frames, axis=0)[200:280, 420:560].mean()  # her back, 1.5 m away
    scene, rng = plain_scene(camera=Camera.D435), np.random.default_rng(0)
    quietest = replace(scene.rig.sensor, noise=0.06)
    wall = np.full((480, 848), 1 / 1.5, np.float32)
    assert (
        np.std([quietest.read(wall, rng)[:, 100:] for _ in frames], axis=0).mean() >= 0.95 * real_mm
    )
