from dataclasses import replace

import numpy as np
import pytest

from benchmarks import condition
from tests.support.scenes import UNSEEN, cow, plain_scene, still
from topline.body.condition import PAPER_FEATURES
from topline.camera import Camera
from topline.estimators.evaluation import correlation, cross_validate
from topline.estimators.quantities import Scale
from topline.estimators.starters import starter
from topline.estimators.tasks import task_for
from topline.measuring import measure
from topline.simulator.anatomy import HOOKS
from topline.simulator.passage import empty_lane, walk
from topline.simulator.pose import Pose
from topline.simulator.rumps import close_rig, stand
from topline.training.starters import scored_passage
from topline.views import View

DAIRY = Scale.DAIRY


def score(footage, models):
    outcome = measure(footage, models).outcome
    return starter(footage.view, DAIRY).estimate(outcome.traits).value


def test_real_rumps(real, models):
    labelled = condition.rumps(real, models)
    examples = labelled.examples
    results = cross_validate(
        labelled.task, examples, ["auto", "tree", "linear", "network", "constant"], 10
    )
    figures = {name: each.figures(DAIRY) for name, each in results.items()}
    assert len(labelled.left_out) <= 0.05 * 152
    assert figures["auto"]["mae"] < 0.122  # one shuffle of ten folds
    assert figures["auto"]["correlation"] > 0.68
    assert figures["linear"]["mae"] < figures["constant"]["mae"]
    assert all(
        correlation(examples.inputs.columns[name], examples.labels) < 0 for name in PAPER_FEATURES
    )


def test_the_holstein_s_frames_agree(real, models):
    assert np.std(condition.holstein_scores(real, models), ddof=1) < 0.1


def test_a_calibrated_herd_has_no_biased_band_and_a_loss_shows(models):
    herd = condition.scored_herd(80, models, frames=2)
    held_out = cross_validate(task_for(View.TOP, DAIRY), herd, ["auto"], 5)["auto"]
    assert max(abs(band["bias"]) for band in held_out.bands(0.5) if band["count"] > 3) < 0.2
    assert condition.seen_loss(1, models, frames=2) > 0.25


def test_the_hooks_are_found_from_above(models):
    scene = plain_scene(camera=Camera.KINECT_V2, height_m=3.2)
    marks = measure(still(scene, Pose()), models).outcome.landmarks
    along, across = (
        (HOOKS - 0.5) * cow().length_m,
        0.46 * cow().animal.hips * cow().withers_height_m,
    )
    for name, side in (("left_hook", 1), ("right_hook", -1)):
        assert (scene.rig.axes @ marks[name])[:2] == pytest.approx([along, side * across], abs=0.04)


def test_noise_does_not_read_as_bone_and_too_much_costs_the_score_but_not_the_weight(models):
    def passage(noise, seed):
        scene = plain_scene(seed=seed)
        rig = replace(scene.rig, sensor=replace(scene.rig.sensor, noise=noise))
        return walk(np.random.default_rng(seed), cow(), replace(scene, rig=rig), 4).footage

    quiet, noisy = (
        [score(passage(noise, seed), models) for seed in range(4)] for noise in (0.01, 0.07)
    )
    assert np.mean(noisy) > np.mean(quiet) - 0.15
    coarse = measure(passage(0.25, 0), models).outcome
    assert "too coarse" in coarse.unscored
    assert starter(View.TOP, DAIRY).estimate(coarse.traits) is None
    assert starter().estimate(coarse.traits).value == pytest.approx(cow().weight_kg(), rel=0.15)


def test_a_rump_view_scores_unseen_animals_between_their_neighbours(models):
    errors = []
    for seed in range(UNSEEN, UNSEEN + 20):
        passage = scored_passage(seed, View.RUMP)
        traits = getattr(measure(passage.footage, models).outcome, "traits", None)
        if traits:
            assert starter().estimate(traits) is None
            errors.append(
                starter(View.RUMP, DAIRY).estimate(traits).value - passage.body.animal.condition
            )
    assert len(errors) >= 17
    assert np.abs(errors).mean() < 0.35  # always saying 3.25 gives 0.75


def test_a_rump_scores_the_same_however_the_camera_is_turned(models):
    rng = np.random.default_rng(3)
    footage = stand(rng, cow(), close_rig(rng, cow(), camera=Camera.KINECT_V2)).footage
    views = [
        footage.depth[:, ::-1],
        *(np.rot90(footage.depth, turns, (1, 2)) for turns in range(4)),
    ]
    lenses = [Camera.KINECT_V2.intrinsics(*view.shape[:0:-1]) for view in views]
    turned = [
        replace(footage, depth=v.copy(), intrinsics=lens)
        for v, lens in zip(views, lenses, strict=True)
    ]
    assert np.ptp([score(each, models) for each in turned]) < 0.2


def test_what_is_not_a_close_rump_gets_no_score(models):
    far = still(plain_scene(height_m=3.4), Pose())
    for footage in (far, *map(empty_lane, range(UNSEEN, UNSEEN + 5))):
        assert measure(replace(footage, view=View.RUMP), models).outcome.reason
