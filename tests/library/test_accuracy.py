import numpy as np
import pytest

from benchmarks import accuracy
from tests.support.scenes import UNSEEN
from topline.formats.passage import CameraOptions, read_passage


def test_real_outlines(real, models):
    dices = [ours for ours, _ in accuracy.real_dice(real, models).values()]
    assert np.mean(dices) >= 0.97
    assert min(dices) >= 0.95


@pytest.mark.parametrize(
    "name", ["holstein-lane", "touching-rails.png", "open-floor.png", *accuracy.HEREFORDS_KG]
)
def test_mirroring_and_turning_do_not_move_a_real_weight(real, models, name):
    first, *others = accuracy.turned_weights(accuracy.real_footage(real, name, models), models)
    assert others == pytest.approx([first] * 4, rel=0.02)


def test_the_holstein_s_frames_agree(real, models):
    weights = accuracy.holstein_frame_weights(real, models)
    assert len(weights) == 11
    assert np.std(weights, ddof=1) / np.mean(weights) < 0.015


@pytest.mark.parametrize(("name", "scale_kg"), accuracy.HEREFORDS_KG.items())
def test_the_herefords_are_near_their_scale_weights(real, models, name, scale_kg):
    hereford, holstein = (
        accuracy.weigh(accuracy.real_footage(real, each, models), models)
        for each in (name, "holstein-lane")
    )
    assert hereford.value == pytest.approx(scale_kg, rel=0.15)
    assert 0.75 * hereford.value <= hereford.low < scale_kg
    assert scale_kg < hereford.high <= 1.25 * hereford.value
    assert holstein.value >= 1.6 * max(scale_kg, hereford.value)


def test_no_pig_and_no_room_gets_a_weight(real, models):
    pigs = [f"pig-crate/{file.name}" for file in (real / "overhead/pig-crate").iterdir()]
    footages = [accuracy.real_footage(real, name, models) for name in pigs]
    for path in (real / "formats/realsense").iterdir():
        footages.append(read_passage(path, CameraOptions(), models).footage)
    assert [accuracy.weigh(footage, models) for footage in footages] == [None] * 8


def test_unseen_simulated_animals(models):
    figures = accuracy.simulated(models, animals=60, first=UNSEEN)
    assert figures["grown dice"] >= 0.98
    assert figures["dice"] >= 0.95
    assert max(figures["withers error"], figures["hips error"]) <= 0.015
    assert figures["weight error"] <= 0.05  # 60 animals fix the mean to about 0.5%
    assert figures["refused"] <= 0.1


def test_one_animal_keeps_its_weight_under_other_cameras(models):
    assert accuracy.repeatability(models, animals=4, maturity=1.0)["cv"] < 0.03
