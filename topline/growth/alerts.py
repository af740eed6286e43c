"""Which animals need attention, and when will one reach its target? From trends and targets."""

from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

import numpy as np

from topline.estimators.quantities import KG_PER_LB
from topline.growth.history import Trend, Trends
from topline.growth.targets import COW_DAYS, GROWN_DAYS, Targets, as_stored

_SURE, _STILL = 0.7, 0.3
"""The chance of a loss at which its alert opens, and under which it closes."""
_MARGINS = 1.8
"""An animal is judged afresh every day, so a shortfall must be well past its 90% margin."""
_FRESH_DAYS = 60


class Kind(StrEnum):
    LOSING = "losing_weight"
    BEHIND = "behind_target"
    CONDITION_FALLING = "condition_falling"
    THIN = "too_thin"
    FAT = "too_fat"
    UNSEEN = "not_seen"
    DRIFT = "lane_drifting"


@dataclass(frozen=True)
class Standing:
    """An animal that is on the farm today."""

    weights: Trends
    scores: Trends
    targets: Targets
    today: date
    group: str | None = None
    born_on: date | None = None
    sex: str | None = None
    calved_on: date | None = None
    dried_on: date | None = None

    @property
    def weight(self) -> Trend | None:
        return self.weights[max(self.weights)] if self.weights else None

    @property
    def score(self) -> Trend | None:
        return self.scores[max(self.scores)] if self.scores else None

    @property
    def female(self) -> bool:
        """An animal in a breeding group counts as female unless its records say otherwise."""
        return self.sex == "female" if self.sex else self.group in self.targets.breeding_groups

    @property
    def cow(self) -> bool:
        old = self.born_on is not None and (self.today - self.born_on).days >= COW_DAYS
        return bool(self.calved_on or self.dried_on or (self.female and old))

    @property
    def heifer(self) -> bool:
        return self.female and not self.cow

    @property
    def target_kg(self) -> float | None:
        """The group's weight, else a heifer's breeding weight, else the sale weight."""
        targets, group = self.targets, self.targets.of_group(self.group)
        applies = self.heifer or group.purpose != "breeding"
        target_kg = (
            (group.weight_kg if applies else None)
            or (targets.breeding_kg if self.heifer else None)
            or (None if self.cow else targets.sale_kg_of(self.group, self.heifer))
        )
        return target_kg and as_stored(target_kg)

    @property
    def target_on(self) -> date | None:
        """Only while the gain is clearly positive, and the day within two years."""
        weight, target_kg = self.weight, self.target_kg
        if not (weight and target_kg and weight.change and weight.change > (weight.margin or 0)):
            return None
        days = (target_kg - weight.value) / weight.change
        return max(self.weights) + timedelta(round(days)) if 0 < days < 730 else None

    def alerts(self, open_now: set[str], farm_seen_on: date | None) -> dict[Kind, str]:
        """`farm_seen_on` is the last day with any passage: a dead camera is not a missing cow."""
        found = {
            Kind.LOSING: self._losing(_STILL if Kind.LOSING in open_now else _SURE),
            Kind.BEHIND: self._behind(1 if Kind.BEHIND in open_now else _MARGINS),
            Kind.CONDITION_FALLING: self._condition_falling(),
            Kind.UNSEEN: self._unseen(farm_seen_on),
            **self._out_of_range(),
        }
        if found[Kind.LOSING]:
            del found[Kind.BEHIND]
        return {kind: words for kind, words in found.items() if words}

    @property
    def _fresh(self) -> bool:
        return self.calved_on is not None and (self.today - self.calved_on).days <= _FRESH_DAYS

    def _mass(self, kg: float, decimals: int = 0) -> str:
        unit = self.targets.unit
        return f"{kg / (KG_PER_LB if unit == 'lb' else 1):.{decimals}f} {unit}"

    def _losing(self, sure: float) -> str | None:
        weight = self.weight
        if not weight or weight.change is None or weight.falling < sure:
            return None
        if self._fresh and weight.change > -0.005 * weight.value:  # as every fresh cow does
            return None
        return f"Losing {self._mass(-weight.change, 1)} a day."

    def _behind(self, margins: float) -> str | None:
        weight, wanted = self.weight, self.targets.of_group(self.group).gain_kg_per_day
        young = self.born_on and (self.today - self.born_on).days < GROWN_DAYS
        if wanted is None and young and self.calved_on is None:
            wanted = self.targets.gain_kg_per_day
        if not weight:
            return None
        gain, margin = weight.change, weight.margin or 0
        if wanted and gain is not None and gain + margins * margin < wanted:
            return f"Gaining {self._mass(gain, 2)} a day, against {self._mass(wanted, 2)}."
        due_kg = self.born_on and self.targets.heifer_kg(self.born_on, max(self.weights))
        if self.heifer and due_kg and weight.high < 0.95 * due_kg:
            return f"{self._mass(weight.value)}, where her age calls for {self._mass(due_kg)}."
        return None

    def _condition_falling(self) -> str | None:
        if not (self._fresh and self.calved_on and self.score):
            return None
        around = [
            each.seen or each.value
            for day, each in self.scores.items()
            if -21 <= (day - self.calved_on).days <= 7
        ]
        lost = float(np.median(around)) - self.score.value if around else 0
        enough = lost > self.targets.fresh_loss
        return (
            f"Condition is down {lost:.2f} since calving on {self.calved_on}." if enough else None
        )

    def _out_of_range(self) -> dict[Kind, str]:
        thin, dry_low, dry_high, fat = self.targets.scores
        since = self.calved_on or date.min
        dry = self.dried_on is not None and self.dried_on > since
        low, high, stage = (dry_low, dry_high, " when dry") if dry else (thin, fat, "")
        if (score := self.score) and score.high < low:
            return {Kind.THIN: f"Condition {score.value:.2f}, for at least {low:g}{stage}."}
        if score and score.low > high:
            return {Kind.FAT: f"Condition {score.value:.2f}, for at most {high:g}{stage}."}
        return {}

    def _unseen(self, farm_seen_on: date | None) -> str | None:
        both = [*self.weights.items(), *self.scores.items()]
        days = sorted({day for day, each in both if each.passes})[-20:]
        if len(days) < 3 or farm_seen_on is None:
            return None
        usual_gap = (days[-1] - days[0]).days / (len(days) - 1)
        missed = (farm_seen_on - days[-1]).days
        if missed < max(self.targets.unseen_days, 8 * (usual_gap - 1)):
            return None
        return f"Last seen on {days[-1]}."
