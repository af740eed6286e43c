"""What does a farm aim at? Its settings, with defaults from extension services' guides."""

from datetime import date
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from topline.estimators.quantities import Scale
from topline.records.record import Unit

Weight = Annotated[float | None, Field(ge=20, le=2000)]
Gain = Annotated[float | None, Field(ge=0, le=4)]
Score = Annotated[float | None, Field(ge=1, le=10)]
GROWN_DAYS = 730
# Thin, the range when dry or about to calve, and fat.
_SCORES = {
    Scale.DAIRY: (2.5, 3.0, 3.75, 4.0),
    Scale.US_BEEF: (4.0, 5.0, 6.0, 7.5),
    Scale.NEW_ZEALAND: (4.0, 5.0, 5.5, 6.5),
}
_HEIFER_MONTHS, _HEIFER_SHARES = (6, 15, 22), (0.3, 0.6, 0.9)


class GroupTarget(BaseModel, frozen=True, extra="forbid"):
    weight_kg: Weight = None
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
            raise ValueError(f"the scores must rise from thin to fat, on {self.scale.in_words}")
        return self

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

    def of_group(self, group: str | None) -> GroupTarget:
        return self.groups.get(group or "", GroupTarget())

    def heifer_kg(self, born_on: date, day: date) -> float | None:
        """Her share of the mature weight, between 6 and 22 months."""
        months = (day - born_on).days / 30.44
        if self.mature_weight_kg and _HEIFER_MONTHS[0] <= months <= _HEIFER_MONTHS[-1]:
            return self.mature_weight_kg * float(np.interp(months, _HEIFER_MONTHS, _HEIFER_SHARES))
        return None
