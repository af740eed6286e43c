from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from benchmarks import growth
from benchmarks.growth import START
from topline.estimators.quantities import Scale
from topline.growth.alerts import Kind, Standing
from topline.growth.history import History, Reading, trends
from topline.growth.targets import Targets


def day(number):
    return START + timedelta(number)


def passes(values, margin, **details):
    return [
        Reading(day(at), value, value + margin, "top", **details) for at, value in enumerate(values)
    ]


def standing(weights=(), scores=(), calvings=(), targets=None, **details):
    history = History(list(weights), list(scores), calvings)
    (by_weight,), (by_score,) = trends([history], None), trends([history], Scale.DAIRY)
    today = max([*by_weight, *by_score])
    return Standing(
        by_weight,
        by_score,
        Targets(**targets or {}),
        today,
        calved_on=max(calvings, default=None),
        **details,
    )


def alerts(animal, farm_seen_on=None):
    return set(animal.alerts(set(), farm_seen_on or animal.today))


def test_real_calves_and_a_real_sheep(real):
    calves, sheep = growth.calves(real), growth.sheep(real)
    assert calves["trend"] < min(calves["last weight"], calves["line through two"])
    assert sheep["mean"] < 0.6 < 5 < sheep["daily mean"]


def test_simulated_herds():
    figures = growth.simulated(600, seed=11)
    assert 0.87 < figures["weight covered"] < 0.94
    assert 0.87 < figures["gain covered"] < 0.97
    assert figures["loss flagged in 10 days"] > 0.93
    assert figures["healthy alerted in a month"] < 0.01


def test_an_animal_s_trend_does_not_depend_on_its_company_or_on_later_days():
    herd = growth.simulated_herd(3, 40, seed=0)[0]
    herd[1].weights = herd[1].weights[:15]
    (alone,) = trends([History(herd[2].weights[:30])], None)
    assert trends(herd, None)[2][day(29)] == alone[day(29)]


def test_many_passes_keep_the_camera_s_own_error_and_a_scale_removes_much_of_it():
    camera = passes([420] * 60, 30)
    before, after = (standing(each).weight for each in (camera, [*camera, Reading(day(50), 400)]))
    assert before.high - before.value > 20
    assert after.high - after.low < 0.6 * (before.high - before.low)
    assert after.value == pytest.approx(402, abs=3)


def on_lane(lane, days, kg, share):
    return [Reading(day(at), kg, kg * (1 + share), "top", lane=lane) for at in days]


def test_many_passes_on_a_new_lane_do_not_narrow_its_interval():
    weight = standing(on_lane("new", range(40), 432, 0.11)).weight
    assert weight.high / weight.value > 1.1


@pytest.mark.parametrize("gap", [0, 10, 120])
def test_a_new_lane_s_error_is_neither_a_gain_nor_a_loss(gap):
    old = on_lane("old", range(30), 400, 0.05)
    for kg in (365, 438):
        animal = standing(old + on_lane("new", range(30 + gap, 50 + gap), kg, 0.11))
        assert all(each.low < 400 < each.high for each in animal.weights.values())
        assert max(each.falling for each in animal.weights.values()) < 0.5


def test_passes_on_two_lanes_by_turns_keep_to_the_surer_one():
    mixed = on_lane("old", range(0, 40, 2), 400, 0.05) + on_lane("new", range(1, 40, 2), 436, 0.11)
    weight, alone = standing(mixed).weight, standing(mixed[:20]).weight
    assert weight.value == pytest.approx(400, abs=6)
    assert weight.high - weight.low == pytest.approx(alone.high - alone.low, rel=0.15)


def test_a_trend_widens_when_its_passes_do_and_one_vague_pass_counts_for_little():
    sure = on_lane(1, range(30), 400, 0.05)
    assert standing(sure + on_lane(1, [30], 425, 0.15)).weight.value < 401
    widening = [on_lane(1, [30 + at], 400, 0.05 + at / 1000)[0] for at in range(100)]
    weight = standing(sure + widening).weight
    assert weight.high / weight.value > 1.1


@pytest.mark.parametrize(("value", "low"), [(4.95, 4.5), (5, 4.9)])
def test_a_score_at_the_end_of_its_scale_is_not_a_narrow_one(value, low):
    score = standing(scores=[Reading(day(at), value, 5, "top", low=low) for at in range(30)]).score
    assert score.low < 4.7


def test_a_scorer_is_not_as_sure_as_a_scale():
    score = standing(scores=[*passes([3.25] * 30, 0.35), Reading(day(29), 2.75)]).scores[day(29)]
    assert 2.85 < score.value < 3.1
    assert score.high - score.low > 0.35


def test_gain_is_withheld_until_it_says_something_and_a_date_needs_a_clear_gain():
    rising, sale = 400 + np.arange(40.0), {"sale_weight_kg": 500}
    assert standing(passes(rising[:6], 25)).weight.change is None
    assert abs(standing(passes(rising, 25), targets=sale).target_on - day(100)).days < 7
    assert standing(passes([400] * 40, 25), targets=sale).target_on is None


def test_uncalibrated_passes_make_no_step_in_a_calibrated_curve():
    mixed = passes([460] * 20, 100, calibrated=False)[:10] + passes([400] * 20, 25)[10:]
    assert {round(each.value) for each in standing(mixed).weights.values()} <= {400, 401, 402}


def test_calving_is_not_a_loss_but_condition_falling_after_it_is():
    weights = passes([700] * 30 + [640] * 40, 40)
    steady, falling = (
        passes([3.4] * 70, 0.3),
        passes(np.interp(range(70), [30, 69], [3.6, 2.8]), 0.3),
    )
    assert alerts(standing(weights, steady, [day(30)])) == set()
    assert alerts(standing(weights, falling, [day(30)])) == {Kind.CONDITION_FALLING}


def test_too_thin_or_fat_depends_on_the_stage_and_needs_the_whole_interval():
    scores = passes([2.6] * 20, 0.25)
    assert alerts(standing(scores=scores)) == set()
    assert alerts(standing(scores=scores, dried_on=day(5))) == {Kind.THIN}
    assert alerts(standing(scores=passes([4.5] * 20, 0.25))) == {Kind.FAT}
    assert alerts(standing(scores=passes([2.2] * 20, 0.8))) == set()


def test_behind_target_and_not_seen():
    slow = standing(passes([300] * 60, 20), born_on=day(-300))
    assert alerts(slow) == {Kind.BEHIND}
    grown = replace(slow, born_on=day(-1500), today=day(80))
    assert alerts(grown) == {Kind.UNSEEN}
    assert alerts(grown, farm_seen_on=day(60)) == set(), "the camera was down"
