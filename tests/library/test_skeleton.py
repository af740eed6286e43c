from dataclasses import replace

import numpy as np
import pytest

from benchmarks import skeleton as benchmark
from benchmarks.skeleton import Pass, corrections, skeletons
from tests.support.skeletons import traits
from topline.growth import skeleton
from topline.growth.corrections import (
    BETWEEN,
    SUSPECTED,
    WEIGHT_EXPONENTS,
    Change,
    Correction,
    Shift,
    periods,
)
from topline.growth.lane_changes import find_changes, lane_noise
from topline.growth.pairs import UNTAGGED, LanePassages
from topline.growth.skeleton import Support
from topline.simulator.animal import Kind

COW, HEIFER, CALF = (0, 1.0), (1, 0.55), (2, 0.1)


def herd(
    days,
    animals=range(12),
    floor=lambda day: 0,
    scale=lambda day: 1,
    young=False,
    wrong=1 / 40,
    **more,
):
    """A share `wrong` of the passes are of other animals. Young ones grow up in two years."""
    rng, passes = np.random.default_rng([len(days), int(days[0])]), []
    for day in days:
        for animal in animals:
            seen = animal + 100 * (rng.random() < wrong)
            maturity = 0.05 + day / 700 if young else 1
            read = traits(rng, seen, maturity, floor(day), scale(day), **more)
            floor_m = rng.normal(3 + floor(day), 0.004)
            passes.append(Pass(animal, day + animal / 1000, 1, read, 0, floor_m))
    return passes


def lane(passes, floor_m=np.nan):
    animals, own = np.array([each.animal for each in passes]), np.ones(len(passes), bool)
    return LanePassages(skeletons(passes), animals, own, np.full(len(passes), floor_m), -np.inf)


def kept(*animals, supports=None):
    rng = np.random.default_rng(0)
    passes = [Pass(0, day, 1, traits(rng, *each), 0) for day, each in enumerate(animals)]
    supports = np.array(supports or [Support.USUAL] * len(passes))
    return skeleton.trusted(skeletons(passes), supports).astype(int).tolist()


@pytest.fixture(scope="module")
def steers(models):
    return benchmark.Herd("finishing steers", 8, models)


@pytest.fixture(scope="module")
def before(steers):
    return steers.passes([0, 3, 7, 10])


def test_wrong_tags_are_caught_in_measured_passages_and_calving_is_not_one(steers, before):
    caught, doubted = benchmark.wrong_tags([*before, *steers.passes([11], lost=0.12)])
    assert len(caught) > 50
    assert np.mean(caught) > 0.95
    assert not any(doubted)


@pytest.mark.parametrize("change", list(benchmark.CHANGES)[1:])
def test_trends_of_measured_passages_hold_through_a_change(steers, before, change):
    after = steers.passes([11, 12], benchmark.CHANGES[change](steers.race))
    figures = benchmark.through(before, after, judged=True)
    assert abs(np.mean(figures["error"])) < 0.02
    assert np.mean(figures["covered"]) > 0.85
    assert not any(figures["loss alert"])


@pytest.mark.parametrize(
    ("animals", "expected"),
    [
        ([COW], [1]),
        ([COW, HEIFER], [0, 0]),
        ([COW, HEIFER, HEIFER], [0, 1, 1]),
        ([COW, HEIFER, CALF], [0, 0, 0]),
        ([COW, HEIFER, COW, HEIFER], [0, 0, 0, 0]),
        ([HEIFER, HEIFER, COW, COW, HEIFER, CALF], [1, 1, 0, 0, 1, 0]),
    ],
)
def test_most_passes_decide_whose_tag_it_is_and_a_tie_decides_nothing(animals, expected):
    assert kept(*animals) == expected


def test_records_and_managers_settle_it():
    contradicted, usual, confirmed = Support
    assert kept(COW, HEIFER, supports=[contradicted, usual]) == [0, 1]
    assert kept(COW, COW, HEIFER, supports=[usual, usual, confirmed]) == [0, 0, 1]
    assert kept(*[COW] * 9, HEIFER, HEIFER, supports=[usual] * 9 + [confirmed, usual]) == [1] * 11


@pytest.mark.parametrize(
    ("kg", "weighings", "born", "expected"),
    [
        (819, [(0, 367)], None, Support.CONTRADICTED),
        (380, [(0, 367), (-300, 120)], None, Support.USUAL),
        (560, [(-150, 367)], None, Support.USUAL),
        (819, [], -380, Support.CONTRADICTED),
        (367, [], -380, Support.USUAL),
    ],
)
def test_a_scale_weight_or_a_birth_date_can_contradict_a_pass(kg, weighings, born, expected):
    assert skeleton.support(kg, True, 5, weighings, born) is expected


@pytest.mark.parametrize("kind", Kind)
@pytest.mark.parametrize("every", [1, 7, 30, 90])
def test_growing_calves_are_no_change(every, kind):
    assert find_changes(lane(herd(range(0, 360, every), young=True, kind=kind))) == []


def test_a_herd_that_wastes_in_every_size_is_no_change():
    passes = herd(range(30))
    for each in passes:
        size = 1 - 0.002 * each.day
        each.traits.update({n: v * size ** (3 if "m3" in n else 1) for n, v in each.traits.items()})
    assert find_changes(lane(passes)) == []


def test_a_new_mob_is_no_change_even_in_the_old_mob_s_tags():
    cows, calves = herd(range(10)), herd(range(10, 20), range(20, 32), young=True)
    assert find_changes(lane(cows + calves)) == []
    assert find_changes(lane(cows + [replace(p, animal=p.animal - 20) for p in calves])) == []


@pytest.mark.parametrize(("every", "young"), [(1, False), (1, True), (7, True), (60, False)])
@pytest.mark.parametrize(("floor_m", "scale"), [(-0.12, 1), (0.05, 1), (0, 0.93), (-0.1, 1.1)])
def test_a_change_is_undone_from_its_first_pass_until_it_ends(floor_m, scale, every, young):
    def during(day):
        return 3 * every <= day < 6 * every

    days = range(0, 9 * every, every)
    passes = herd(
        days, range(20), lambda d: floor_m * during(d), lambda d: scale ** during(d), young
    )
    made = corrections(passes)
    assert sum(bool(each.withheld) for each in made) <= 2
    for each, correction in zip(passes, made, strict=True):
        shift, sd = during(each.day) * np.array([floor_m, *np.log([scale] * 3)]), correction.sd
        off = (correction.shift - shift) @ WEIGHT_EXPONENTS
        assert correction.withheld or abs(off) < max(0.02, 2 * sd)
        assert sd < 0.06 or every > 1


@pytest.mark.parametrize("young", [False, True])
def test_bedding_that_settles_and_is_topped_up_is_not_counted_again(young):
    def floor_m(day):
        return -0.12 * (1 - day % 15 / 15) * (day >= 15)

    passes = herd(range(365), floor=floor_m, young=young)
    off_m = [
        c.shift.height_m - floor_m(int(p.day))
        for p, c in zip(passes, corrections(passes), strict=True)
        if not c.withheld
    ]
    assert np.quantile(np.abs(off_m), 0.95) < 0.03


def test_two_animals_withhold_the_lane_until_a_third_or_many_strangers_have_passed():
    known, bedded = herd(range(5), wrong=0), herd([5], floor=lambda day: -0.12, wrong=0)
    stranger = replace(bedded[5], animal=UNTAGGED, day=4.9)
    made = corrections([*known, stranger, *bedded[:2]])
    assert [each.withheld for each in made[-4:]] == [None, BETWEEN, SUSPECTED, SUSPECTED]
    assert corrections(known + bedded[:4])[-1].shift.height_m == pytest.approx(-0.12, abs=0.015)
    strangers = herd([6, 7], range(20, 32), lambda day: -0.12)
    last = corrections(known + bedded[:2] + strangers)[-1]
    assert (last.withheld, last.sd) == (None, 0.05)


def test_a_floor_that_moves_with_no_known_animal_to_check_it_widens_the_interval():
    floors_m = [3.0] * 24 + [2.88] * 24
    assert find_changes(lane(herd(range(4)), floors_m)) == [], "the camera was lowered"
    (change,) = find_changes(lane(herd([0, 1]) + herd([2, 3], range(20, 32)), floors_m))
    assert (change.since, change.unchecked_m) == (2.02, -0.12)
    estimate = {"weight_kg": 440, "weight_low_kg": 420, "weight_high_kg": 462, "bcs": None}
    assert [*periods([change]).values()][-1].widen(estimate)["weight_high_kg"] > 500
    assert [*periods([change], 0, weighed_day=3).values()][-1] == Correction()


def test_the_passages_that_were_calibrated_on_keep_their_correction():
    bedded = [Change(10, 10, Shift(-0.12), 0.015, 12)]

    def heights_m(*anchor):
        return [each.shift.height_m for each in periods(bedded, *anchor).values()]

    assert heights_m() == heights_m(5) == heights_m(15, Shift(-0.12)) == [0, -0.12]
    assert heights_m(15) == [0.12, 0]


def test_a_noisy_lane_is_judged_by_its_own_noise():
    rng, passes = np.random.default_rng(0), herd(range(12))
    assert lane_noise(lane(passes), []) <= 1.25
    for each in passes:
        each.traits["mean_height_m"] += rng.normal(0, 0.014)
    assert lane_noise(lane(passes), []) >= 2
