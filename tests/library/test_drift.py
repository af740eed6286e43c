import re
from dataclasses import replace

import pytest

from benchmarks.drift import CHANGES, SimulatedLane
from tests.support.scenes import walking_cow
from topline.drift import WINDOW, Drift, Reading, find_drift
from topline.estimators.starters import starter
from topline.measuring import measure

USUAL = Reading(0.9, 3.0, 1.0, -1.0, familiar=True)
REFUSED = Reading(0.9, None, None, None, "cut_off")


@pytest.fixture(scope="module")
def lane(models):
    return SimulatedLane("test lane", models)


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_reported_within_50_passages_and_a_move_keeps_the_weights(lane, change):
    passages, shift = lane.after(change)
    assert passages <= 50
    assert change == "lens fouled" or abs(shift) < 0.015


def test_growth_is_not_drift(lane):
    assert lane.false_alarms(days=90, a_day=1) == 0


@pytest.mark.parametrize(
    ("latest", "kind", "words"),
    [
        ([REFUSED, USUAL], Drift.REFUSALS_RISING, "50% of passages.*mount the camera higher"),
        ([replace(USUAL, familiar=False)] * 2, Drift.UNFAMILIAR_ANIMALS, "weigh a few"),
        (
            [replace(USUAL, camera_height_m=2.95, height_was_given=True)] * 2,
            Drift.CAMERA_MOVED,
            "5 cm nearer the floor. .*correct camera_height_m",
        ),
    ],
)
def test_the_words_say_what_to_do(latest, kind, words):
    found = find_drift([USUAL] * WINDOW, latest * (WINDOW // 2))
    assert list(found) == [kind]
    assert re.search(words, found[kind])


@pytest.mark.parametrize("earlier", [[], [USUAL] * WINDOW])
def test_a_fixed_obstacle_is_named_with_or_without_a_baseline_until_it_has_gone(earlier):
    def found(*latest):
        readings = [*earlier, *latest]
        return find_drift(readings[:WINDOW], readings[WINDOW:][-WINDOW:])

    pipe = replace(REFUSED, refusal="hidden", refusal_message="a pipe hides the left flank")
    bird = replace(pipe, refusal_message="something small hides the pins")
    assert found(bird, *[USUAL] * 8, bird) == {}
    blocked = *[pipe, USUAL, pipe] * 7, bird
    assert list(found(*blocked)) == [Drift.OBSTACLE]
    assert "a pipe hides the left flank" in found(*blocked)[Drift.OBSTACLE]
    assert Drift.OBSTACLE not in found(*blocked, *[USUAL] * 10)


def test_a_lane_that_is_refused_from_its_first_day_is_told_why():
    for baseline, latest in (([REFUSED] * 8, []), ([REFUSED] * WINDOW, [REFUSED] * WINDOW)):
        found = find_drift(baseline, latest)
        assert list(found) == [Drift.MOSTLY_REFUSED]
        assert "mount the camera higher" in found[Drift.MOSTLY_REFUSED]


def test_a_few_odd_passages_are_not_drift():
    odd = [REFUSED, replace(USUAL, camera_height_m=2, coverage=0.1, familiar=False)] * 4
    assert find_drift([USUAL] * WINDOW, [USUAL] * (WINDOW - 8) + odd) == {}


def test_an_animal_half_as_long_again_is_unfamiliar(models):
    traits = measure(walking_cow(), models).outcome.traits
    assert starter().estimate(traits).familiar
    assert (
        not starter().estimate(traits | {"body_length_m": 1.5 * traits["body_length_m"]}).familiar
    )
