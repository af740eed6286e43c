"""A farm's targets and limits, with defaults from extension services' guides."""

import math
from datetime import date
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError, model_validator

from topline.estimators.quantities import Scale
from topline.records.record import Unit

Weight = Annotated[float | None, Field(ge=20, le=2000)]
Gain = Annotated[float | None, Field(ge=0, le=4)]
Score = Annotated[float | None, Field(ge=1, le=10)]
Purpose = Literal["sale", "breeding", "growth"]
GROWN_DAYS = 730
COW_DAYS = 1096
"""From three years of age a female counts as a cow, since many farms record no calvings."""
SCORE_LIMITS = "thin_score", "dry_low_score", "dry_high_score", "fat_score", "fresh_loss_score"
BOUNDS = {"ge": "at least", "gt": "more than", "le": "at most"}
"""Pydantic's names for the ends of a range, in words."""
ROUNDING_KG = 0.056
"""How far under its true value a weight can be stored: imports keep 0.01 kg, and trends 0.1 kg."""
# Thin, the range when dry or about to calve, and fat.
_SCORES = {
    Scale.DAIRY: (2.5, 3.0, 3.75, 4.0),
    Scale.US_BEEF: (4.0, 5.0, 6.0, 7.5),
    Scale.NEW_ZEALAND: (4.0, 5.0, 5.5, 6.5),
}
_HEIFER_MONTHS, _HEIFER_SHARES = (6, 15, 22), (0.3, 0.6, 0.9)


class GroupTarget(BaseModel, frozen=True, extra="forbid"):
    weight_kg: Weight = None
    purpose: Purpose = "sale"
    """What `weight_kg` is for. A growth target, such as a weaning weight, sets no list's weight."""
    gain_kg_per_day: Gain = None


class Targets(BaseModel, frozen=True, extra="forbid"):
    unit: Unit = "kg"
    """Of pages and lists. The database is always in kilograms."""
    scale: Scale = Scale.DAIRY
    sale_weight_kg: Weight = None
    mature_weight_kg: Weight = None
    breeding_weight_kg: Weight = None
    """Else 60% of the mature weight."""
    gain_kg_per_day: Gain = 0.68
    """Of animals under two years that have not calved."""
    thin_score: Score = None
    dry_low_score: Score = None
    dry_high_score: Score = None
    fat_score: Score = None
    fresh_loss_score: Annotated[float | None, Field(gt=0, le=5)] = None
    """The most to lose in the first 60 days of milk."""
    unseen_days: Annotated[int, Field(ge=1, le=365)] = 7
    groups: dict[str, GroupTarget] = {}

    @model_validator(mode="after")
    def _scores_rise(self) -> Self:
        if list(self.scores) != sorted(self.scores) or self.scores[-1] > self.scale.top:
            limits = ", ".join(f"{score:g}" for score in self.scores)
            raise ValueError(
                f"the scores must rise from thin through the dry range to fat, on "
                f"{self.scale.in_words}; these would be {limits}"
            )
        return self

    def changed(self, changes: dict[str, Any]) -> Targets:
        """Return a checked copy. A new scale clears the score limits that do not come with it."""
        new_scale = changes.get("scale", self.scale) != self.scale
        cleared = dict.fromkeys(SCORE_LIMITS) if new_scale else {}
        return Targets.model_validate(self.model_dump() | cleared | changes)

    @property
    def scores(self) -> tuple[float, ...]:
        given = self.thin_score, self.dry_low_score, self.dry_high_score, self.fat_score
        return tuple(own or usual for own, usual in zip(given, _SCORES[self.scale], strict=True))

    @property
    def fresh_loss(self) -> float:
        return self.fresh_loss_score or 0.5 * self.scale.per_dairy_point

    @property
    def breeding_kg(self) -> float | None:
        return self.breeding_weight_kg or (self.mature_weight_kg and 0.6 * self.mature_weight_kg)

    @property
    def breeding_groups(self) -> list[str]:
        return [name for name, group in self.groups.items() if group.purpose == "breeding"]

    def of_group(self, group: str | None) -> GroupTarget:
        return self.groups.get(group or "", GroupTarget())

    def sale_kg_of(self, group: str | None, heifer: bool) -> float | None:
        """Return the sale weight of an animal that has not calved: its group's, else the farm's.

        Heifers in a breeding group are being kept, and have none.
        """
        own = self.of_group(group)
        if heifer and own.purpose == "breeding":
            return None
        return (own.weight_kg if own.purpose == "sale" else None) or self.sale_weight_kg

    def breeding_kg_of(self, group: str | None) -> float | None:
        """Return a heifer's breeding weight: her group's, else the farm's."""
        own = self.of_group(group)
        return (own.weight_kg if own.purpose == "breeding" else None) or self.breeding_kg

    def heifer_kg(self, born_on: date, day: date) -> float | None:
        """Her share of the mature weight, between 6 and 22 months."""
        months = (day - born_on).days / 30.44
        if self.mature_weight_kg and _HEIFER_MONTHS[0] <= months <= _HEIFER_MONTHS[-1]:
            return self.mature_weight_kg * float(np.interp(months, _HEIFER_MONTHS, _HEIFER_SHARES))
        return None


def range_problem(setting: str, kg: float | None, kg_per_unit: float) -> str | None:
    """Return the bound that a farm's weight or gain is past, such as "at most 4409.2"."""
    try:
        Targets.model_validate({setting: kg})
    except ValidationError as error:
        for key, bound in error.errors()[0].get("ctx", {}).items():
            if key in BOUNDS:
                return f"{BOUNDS[key]} {bound / kg_per_unit:.5g}"
    return None


def as_stored(target_kg: float) -> float:
    """Return the lowest weight that is stored for an animal that weighs exactly `target_kg`."""
    return math.ceil(10 * (target_kg - ROUNDING_KG)) / 10
