from datetime import date

import numpy as np
import pytest

from topline.errors import BadInputError
from topline.estimators.quantities import KG_PER_LB, WEIGHT
from topline.growth.alerts import Standing
from topline.growth.targets import ROUNDING_KG, Targets, as_stored
from topline_api.pages.target_form import ConflictError, TargetForm

FARM = Targets(
    sale_weight_kg=550.123456, thin_score=2.25, groups={"Growers": {"weight_kg": 335.658}}
)


def filled(shown=FARM, **typed):
    """The form as a browser posts it, with every field."""
    blank = TargetForm(shown, ["Growers"], {})
    fields = {name: blank.text(field) for name, field in blank.fields.items()}
    return TargetForm(shown, ["Growers"], fields | typed)


def test_typed_weights_are_in_the_chosen_unit_and_a_second_post_changes_nothing():
    form = filled(unit="lb", mature_weight_kg="1300", **{"0.gain_kg_per_day": "2"})
    saved = form.applied_to(FARM)
    groups = {"Growers": {"weight_kg": 335.658, "gain_kg_per_day": 2 * KG_PER_LB}}
    assert saved == FARM.changed(
        {"unit": "lb", "mature_weight_kg": 1300 * KG_PER_LB, "groups": groups}
    )
    assert form.applied_to(saved) == saved
    assert filled(saved).applied_to(saved) == saved
    assert filled(saved, unit="kg").applied_to(saved) == saved.changed({"unit": "kg"})


def test_a_stale_form_keeps_what_someone_else_saved():
    groups = {"Growers": {"weight_kg": 300}, "New": {"weight_kg": 200}}
    now = FARM.changed({"unit": "lb", "scale": "us_beef", "sale_weight_kg": 600, "groups": groups})
    assert filled().applied_to(now) == now
    assert filled(mature_weight_kg="700").applied_to(now) == now.changed({"mature_weight_kg": 700})
    for typed in ({"sale_weight_kg": "560"}, {"0.weight_kg": ""}, {"fat_score": "4.5"}):
        with pytest.raises(ConflictError):
            filled(**typed).applied_to(now)


def test_a_new_scale_keeps_typed_limits_and_names_those_that_it_clears():
    form = filled(scale="us_beef", fat_score="8")
    saved = form.applied_to(FARM)
    assert saved.scores == (4, 5, 6, 8)
    assert form.applied_to(saved) == saved
    assert form.cleared_limits(FARM) == form.cleared_limits(saved) == ["thin_score"]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ({"unit": "lb", "sale_weight_kg": "5000"}, "Sale weight must be at most 4409.2 lb"),
        ({"0.weight_kg": "0"}, "Growers: weight must be at least 20 kg"),
        ({"sale_weight_kg": "nan"}, "Sale weight must be"),
        ({"sale_weight_kg": "heavy"}, "not a number"),
        ({"scale": "us_beef", "fat_score": "4.5"}, "must rise .* US beef 1-9.* 4, 5, 6, 4.5"),
        ({"unit": "stone"}, "kg or lb"),
        ({"0.purpose": "show"}, "Growers: purpose"),
    ],
)
def test_bad_input_is_named_in_the_form_s_words(typed, words):
    with pytest.raises(BadInputError, match=words):
        filled(**typed).applied_to(FARM)


@pytest.mark.parametrize("kg_per_unit", [1, KG_PER_LB])
def test_an_animal_at_its_target_is_at_it_once_stored_and_half_a_unit_less_is_not(kg_per_unit):
    targets = np.arange(50, 2000, 0.5) * kg_per_unit
    at, under = (
        WEIGHT.natural(WEIGHT.fitted((targets - short).round(2))) for short in (0, kg_per_unit / 2)
    )
    for least in (targets - ROUNDING_KG, np.array([as_stored(kg) for kg in targets])):
        assert (at >= least).all()
        assert (under < least).all()


@pytest.mark.parametrize(
    ("purpose", "heifer_kg", "steer_kg"),
    [("sale", 300, 300), ("breeding", 300, 500), ("growth", 300, 300), (None, 350, 500)],
)
def test_an_animal_s_target(purpose, heifer_kg, steer_kg):
    groups = {"Mob": {"weight_kg": 300, "purpose": purpose}} if purpose else {}
    targets = Targets(sale_weight_kg=500, breeding_weight_kg=350, groups=groups)
    found = [
        Standing({}, {}, targets, None, "Mob", sex=sex).target_kg for sex in ("female", "male")
    ]
    assert found == [heifer_kg, steer_kg]


@pytest.mark.parametrize(
    ("known", "target_kg"),
    [
        ({"group": "Kept"}, 300),
        ({}, 500),
        ({"sex": "female", "born_on": date(2023, 3, 2)}, 350),
        ({"sex": "female", "born_on": date(2023, 3, 1)}, None),
        ({"sex": "female", "dried_on": date(2026, 1, 1)}, None),
        ({"sex": "castrated", "born_on": date(2022, 3, 1)}, 500),
    ],
)
def test_an_animal_s_target_when_its_sex_or_calvings_are_not_recorded(known, target_kg):
    groups = {"Kept": {"weight_kg": 300, "purpose": "breeding"}}
    targets = Targets(sale_weight_kg=500, breeding_weight_kg=350, groups=groups)
    assert Standing({}, {}, targets, date(2026, 3, 1), **known).target_kg == target_kg
