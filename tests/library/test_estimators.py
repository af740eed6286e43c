from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.svm import SVR

from benchmarks import calibration
from tests.support.scenes import UNSEEN
from topline.camera import Camera
from topline.estimators import learners
from topline.estimators.calibration import Champion, challenge
from topline.estimators.contest import Contest
from topline.estimators.evaluation import bootstrap, max_t
from topline.estimators.examples import Examples, Inputs, folds
from topline.estimators.lime import trait_effects
from topline.estimators.model import Model
from topline.estimators.scale_bias import scale_bias
from topline.estimators.starters import starter
from topline.estimators.tasks import task_for
from topline.simulator.herd import Race
from topline.training.starters import SIZES, fit
from topline.views import View

TASK = task_for(View.TOP, None)


@pytest.fixture(scope="module")
def farm():
    return calibration.simulated_farm(110, Race(1, Camera.D455, 2.9, focal_error=0.015), UNSEEN, 2)


def with_columns(examples, **columns):
    return replace(examples, inputs=Inputs(examples.inputs.columns | columns, len(examples)))


def contested(examples, champion):
    return challenge(TASK, examples, examples.animals.tolist(), champion, starter())


@pytest.mark.parametrize(("weighed", "mape"), [(5, 5), (10, 4.4), (60, 4)])
def test_a_few_weights_calibrate_another_breed_and_hold_as_it_grows(farm, weighed, mape):
    figures = calibration.with_weighed(farm, weighed, draws=12 if weighed < 60 else 5)
    assert calibration.judged(starter(), farm.now)[0] > 9
    assert max(figures["mape"], figures["mape grown"]) < mape
    assert min(figures["coverage"], figures["coverage grown"]) > 0.84


@pytest.mark.parametrize("weighed", [5, 10, 40])
@pytest.mark.parametrize("slip", [0.1, 1.3, 1.5])
def test_one_mistyped_weight_does_not_bend_the_fit(farm, weighed, slip):
    examples = farm.now.take(np.arange(weighed))
    wrong = Contest(
        TASK, replace(examples, labels=examples.labels * np.r_[slip, np.ones(weighed - 1)])
    )
    without = Contest(TASK, examples.take(np.arange(1, weighed)))
    assert wrong.mistyped[0] or slip == 1.3  # which may pass for an odd animal
    found, expected = (each.model().estimates(farm.now.inputs).value for each in (wrong, without))
    assert np.abs(found / expected - 1).mean() < 0.015


def test_lanes_get_offsets_and_a_new_lane_or_size_gets_a_wider_interval(farm):
    second = np.arange(len(farm.now)) % 2.0
    examples = with_columns(farm.now, **{"lane:1": 1 - second, "lane:2": second})
    model = Contest(TASK, replace(examples, labels=examples.labels * (1 + 0.1 * second))).model()
    row = {name: np.median(column) for name, column in farm.now.inputs.columns.items()}
    first, other, new = (model.estimate(row | {f"lane:{lane}": 1}) for lane in (1, 2, 3))
    giant = model.estimate({name: 1.8 * value for name, value in row.items()} | {"lane:1": 1})
    assert other.value / first.value == pytest.approx(1.1, abs=0.025)
    assert first.familiar
    for strange in (new, giant):
        assert not strange.familiar
        assert strange.high / strange.low > 1.05 * first.high / first.low


def test_a_challenger_has_to_win(farm):
    few, many = farm.now.take(np.arange(8)), farm.now.take(np.arange(8, 45))
    assert contested(few, Champion(starter())).won
    good = Champion(Contest(TASK, farm.now.take(np.arange(45, len(farm.now)))).model())
    noisy = replace(few, labels=few.labels * np.array([1.07, 0.93] * 4))
    assert not contested(noisy, good).won
    stale = Contest(TASK, replace(few, labels=1.1 * few.labels)).model()
    assert contested(many, Champion(stale)).won
    assert "kg against lb" in contested(replace(few, labels=2.2 * few.labels), None).verdict


def test_a_champion_gains_nothing_from_having_seen_the_animals(farm):
    examples = farm.now.take(np.arange(30))
    forest = Contest(TASK, examples).model("forest")
    assert contested(examples, Champion(forest, set(examples.animals), set(examples.animals))).won


def test_image_features_join_only_where_they_help_and_are_there(farm):
    rng, logs = np.random.default_rng(0), np.log(farm.now.labels)[:, None]
    telling = with_columns(farm.now, net=logs + rng.normal(0, 0.02, (len(logs), 30)))
    model = Contest(replace(TASK, extras=("net",)), telling).model()
    assert calibration.judged(model, telling)[0] < 2
    plain = Contest(TASK, farm.now).model().estimates(farm.now.inputs)
    assert np.array_equal(model.estimates(farm.now.inputs).high, plain.high)
    useless = with_columns(farm.now, net=rng.normal(size=(len(logs), 30)))
    assert "net" not in Contest(replace(TASK, extras=("net",)), useless).model().columns


def test_plain_numbers_answer_as_scikit_learn_does_and_survive_json(farm):
    design = learners.Design.of(TASK, farm.now)
    data = design.features, design.standard_targets, design.weights
    pairs = [
        (learners.svr(design, 4, 0.5, 0.1), SVR(C=4, gamma=0.5 / len(TASK.columns), tol=0.01)),
        (
            learners.forest(design),
            RandomForestRegressor(60, min_samples_leaf=3, max_features=0.34, random_state=0),
        ),
    ]
    for member, theirs in pairs:
        expected = design.targets.mean() + design.targets.std() * theirs.fit(*data).predict(data[0])
        assert np.allclose(member(farm.now.inputs), expected)
    for name in ("auto", "fcnn"):
        model = Contest(TASK, farm.now).model(name)
        again = Model.model_validate_json(model.model_dump_json())
        assert calibration.judged(again, farm.now) == calibration.judged(model, farm.now)
        assert calibration.judged(again, farm.now)[0] < 6


@pytest.mark.parametrize("name", calibration.TABLES)
def test_real_tables(real, name):
    figures = calibration.on_table(real / "tables" / name, shuffles=1)
    assert figures["auto"]["mape"] < figures["svr"]["mape"] + 0.2  # one shuffle, not five
    assert 0.85 <= figures["auto"]["coverage"] <= 0.96


def test_with_shuffled_weights_nothing_is_learnt(farm):
    shuffled = replace(farm.now, labels=np.random.default_rng(0).permutation(farm.now.labels))
    twice = shuffled.take(
        np.tile(np.arange(60), 2)
    )  # so that a leak between an animal's rows would show
    report = contested(twice, None).report
    assert report["figures"]["mape"] > 0.97 * report["constant"]["mape"]


def test_no_animal_is_in_two_folds():
    animals = np.random.default_rng(0).integers(30, size=200).astype(str)
    every = folds(animals, 20)
    assert (np.sum(every, axis=0) == 1).all()
    assert sum(len(set(animals[rows])) for rows in every) == 30


def test_a_five_percent_bias_shows_within_fifty_weighings_and_none_seldom_does():
    errors = np.exp(np.random.default_rng(0).normal(0, 0.045, (200, 100)))

    def alarmed(series):
        return any(scale_bias(series[:n][::-1]) for n in range(51, 101))

    assert np.mean([alarmed(each * np.repeat([1, 1.05], 50)) for each in errors]) > 0.98
    assert np.mean([alarmed(each) for each in errors]) < 0.05


@pytest.mark.parametrize("weighed", [5, 10, 20])
def test_the_bias_alarm_allows_for_the_error_of_a_small_fit(weighed):
    rng = np.random.default_rng(weighed)
    errors = rng.normal(0, 0.045, (150, 50)) + rng.normal(0, 0.045 / weighed**0.5, (150, 1))

    def alarmed(series):
        return any(scale_bias(np.exp(series[:n][::-1]), weighed) for n in range(8, 51))

    assert np.mean([alarmed(each) for each in errors]) < 0.05
    assert np.mean([alarmed(each + 0.11) for each in errors]) > 0.85


def test_the_same_animals_weighed_again_add_no_evidence_of_bias():
    ratios = np.tile([0.98, 1.0, 1.04, 1.08, 1.1], 10)
    assert scale_bias(ratios)
    assert not scale_bias(ratios, animals=list("abcde") * 10)


@pytest.mark.parametrize("weighed", [8, 12, 16, 20])
def test_a_herd_of_even_weights_keeps_the_starter_s_slope(farm, weighed):
    figures = calibration.with_even_weights(farm, weighed)
    assert figures["mape"] < 4.6
    assert figures["coverage"] > 0.85
    assert figures["gain of 100 kg"] == pytest.approx(100, abs=10)


@pytest.mark.parametrize("weighed", [1, 3, 10, 60])
def test_an_uncalibrated_camera_rejects_pounds_and_hardly_any_true_weight(farm, weighed):
    shares = calibration.rejected_shares(farm, weighed, 30)
    assert shares["true"] < 0.01
    assert shares["pounds"] == 1


def test_max_t_and_the_bootstrap():
    noise = np.random.default_rng(0).normal(0, 1, (3, 60))
    noise -= noise.mean(axis=1, keepdims=True)
    clear, borderline, none = max_t(noise + np.array([[1], [0.26], [0]]))
    assert clear < 0.001
    assert borderline > 2 * max_t(noise[1:2] + 0.26)[0]
    assert none > 0.99
    low, high = bootstrap(np.repeat(noise[0], 10), np.repeat(np.arange(60), 10).astype(str))
    assert high - low == pytest.approx(2 * 1.96 * noise[0].std() / 60**0.5, rel=0.1)


def test_the_starter_fit_finds_a_power_law_past_a_wild_example_and_lime_reads_it():
    sizes = np.random.default_rng(0).uniform(0.5, 1.5, (200, 3))
    weights = 500 * (sizes ** [1, 0, 0.6]).prod(axis=1) * np.r_[10, np.ones(199)]
    rows = [dict(zip(SIZES, row, strict=True)) for row in sizes]
    model = fit(Examples.of(rows, weights, list(map(str, range(200)))), View.TOP, None)
    assert model.estimate(rows[1]).value == pytest.approx(weights[1], rel=0.005)
    effects = trait_effects(model, dict(zip(SIZES, (1.4, 1.4, 0.7), strict=True)))
    assert [effects[name] for name in SIZES] == pytest.approx([180, 0, -110], abs=30)
