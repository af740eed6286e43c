from dataclasses import replace

import numpy as np
import pytest

from benchmarks import condition
from benchmarks.accuracy import real_footage
from tests.support.scenes import UNSEEN, cow, plain_scene, still
from topline.body.condition import PAPER_FEATURES
from topline.camera import Camera
from topline.estimators.contest import Contest
from topline.estimators.evaluation import correlation, cross_validate
from topline.estimators.examples import Inputs
from topline.estimators.model import Model
from topline.estimators.quantities import Scale
from topline.estimators.starters import starter
from topline.estimators.tasks import task_for
from topline.estimators.upgrade import with_starter_slope
from topline.growth.targets import Targets
from topline.measuring import measure
from topline.simulator.anatomy import HOOKS, build
from topline.simulator.animal import Kind
from topline.simulator.herd import Breed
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


@pytest.fixture(scope="module", params=[View.TOP, View.RUMP])
def even_herd(request, models):
    return condition.EvenHerd.of(request.param, models, even=66, extreme=20)


def test_a_calibration_on_an_even_herd_still_finds_thin_and_fat_cows(even_herd):
    fits = even_herd.fits(4) + even_herd.fits(1, "forest")
    for cows in (even_herd.thin, even_herd.fat):
        found = condition.extremes_found(fits, cows)
        assert found["mae"] < 0.3
        assert found["coverage"] >= 0.85
        assert found["listed"] >= 0.9
    assert condition.extremes_found(fits, even_herd.even)["alerted"] == 0
    thin = fits[0].estimates(even_herd.thin.inputs)
    assert np.max(thin.high - thin.low) < 2 * 0.81  # as the starter's, so alerts stay open


def test_one_truly_thin_cow_in_an_even_herd_is_not_taken_for_a_typing_mistake(even_herd):
    herd, thin = even_herd.scored(0, 40), even_herd.thin
    leanest = starter(even_herd.view, DAIRY).estimates(thin.inputs).value.argmin()
    columns = {
        name: np.r_[thin.inputs.columns[name][leanest], column[1:]]
        for name, column in herd.inputs.columns.items()
    }
    labels = np.r_[1.5, 1.25, herd.labels[2:]]
    examples = replace(herd, inputs=Inputs(columns, len(herd)), labels=labels)
    assert Contest(task_for(even_herd.view, DAIRY), examples).mistyped[:2].tolist() == [False, True]


def test_a_flat_fit_in_an_old_folder_gets_the_starter_s_slope_back(even_herd):
    task, herd = task_for(even_herd.view, DAIRY), even_herd.scored(0)
    fit = Contest(task, replace(herd, labels=3 + (herd.labels - 3) / 4)).model()
    old = Model.model_validate_json(fit.but(format=1).model_dump_json(exclude={"shifted", "beef"}))
    assert condition.extremes_found([old], even_herd.thin)["listed"] == 0
    assert condition.extremes_found([with_starter_slope(old, task)], even_herd.thin)["mae"] < 0.35
    varied = old.but(span=np.array([2.0, 4.0]))
    assert with_starter_slope(varied, task) is varied


@pytest.mark.parametrize("scale", [Scale.US_BEEF, Scale.NEW_ZEALAND])
def test_a_scale_only_converts_the_score_and_a_clipped_one_keeps_its_doubt(even_herd, scale):
    model, inputs = starter(even_herd.view, scale), even_herd.even.inputs
    dairy = starter(even_herd.view, DAIRY).estimates(inputs).value
    assert model.estimates(inputs).value == pytest.approx(scale.from_dairy(dairy), abs=0.02)
    off_the_scale = model.but(anchor=model.anchor.but(offset=30)).estimates(inputs)
    assert (off_the_scale.value == scale.top).all()
    assert (off_the_scale.low < scale.top - 2).all()


@pytest.mark.parametrize("scale", list(Scale))
def test_real_and_young_dairy_cattle_are_ordinary_on_every_scale(real, models, scale):
    heifers = [build(Breed(Kind.DAIRY).animal(UNSEEN + n, 0.65, 3.0)) for n in range(2)]
    passes = [condition.RACE.passage(each, 0).footage for each in heifers]
    thin, *_, fat = Targets(scale=scale).scores
    for footage in [real_footage(real, "holstein-lane", models), *passes]:
        traits = measure(footage, models).outcome.traits
        assert thin < starter(View.TOP, scale).estimate(traits).value < fat


def test_a_beef_build_is_told_from_the_traits_and_its_interval_holds(models):
    beef = condition.cows([2.0, 2.5, 3.0, 3.5] * 2, View.TOP, UNSEEN, models, Kind.BEEF)
    model = starter(View.TOP, DAIRY)
    found, as_dairy = (condition.extremes_found([m], beef) for m in (model, model.but(beef=None)))
    assert found["mae"] == as_dairy["mae"]
    assert found["coverage"] >= 0.85 > as_dairy["coverage"]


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
