"""What is estimated? Weight, and body condition on one of three scales."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

import numpy as np

from topline.arrays import Floats

KG_PER_LB = 0.45359237
FURTHEST_FROM_CAMERA = 1.6
"""Scale weights that differ from the camera's by more than this factor are not believed."""
Name = Literal["weight_kg", "bcs"]


@dataclass(frozen=True)
class Quantity:
    """Errors and intervals are in the fitted space: logs for weight, points for a score."""

    name: Name
    logged: bool
    bounds: tuple[float, float]
    decimals: int
    usual_error: float
    """The SD to assume of a calibrated model until a farm's own animals say otherwise."""
    smallest_slip: float
    """A label nearer than this to the fit is never taken for a typing mistake."""
    slope_doubt: float
    """The SD of how much faster or slower than the starter's it changes on a real farm."""

    def fitted(self, values: Floats) -> Floats:
        return np.log(values) if self.logged else np.asarray(values, float)

    def clipped(self, fitted: Floats) -> Floats:
        return np.asarray(np.clip(fitted, *self.fitted(np.array(self.bounds))))

    def natural(self, fitted: Floats) -> Floats:
        values = np.exp(np.minimum(fitted, 20)) if self.logged else fitted
        return np.asarray(np.clip(values, *self.bounds).round(self.decimals))


WEIGHT = Quantity("weight_kg", True, (10, 2000), 1, 0.05, 0.12, 0.12)
_CONDITION = Quantity("bcs", False, (1, 5), 2, 0.25, 0.8, 0.4)


class Scale(StrEnum):
    DAIRY = "dairy"
    US_BEEF = "us_beef"
    NEW_ZEALAND = "new_zealand"

    @property
    def top(self) -> int:
        return _SCALES[self][1]

    @property
    def step(self) -> float:
        return _SCALES[self][2]

    @property
    def per_dairy_point(self) -> float:
        return _SCALES[self][3]

    @property
    def in_words(self) -> str:
        return f"{_SCALES[self][0]} 1-{self.top}"

    @property
    def quantity(self) -> Quantity:
        return replace(
            _CONDITION,
            bounds=(1, self.top),
            usual_error=_CONDITION.usual_error * self.per_dairy_point,
            smallest_slip=_CONDITION.smallest_slip * self.per_dairy_point,
        )

    def from_dairy(self, score: float) -> float:
        """A rough guide, for the starter model and default targets only."""
        return score if self is Scale.DAIRY else 5 + (score - 3) * self.per_dairy_point

    def to_dairy(self, score: float) -> float:
        return 3 + (score - self.from_dairy(3)) / self.per_dairy_point


# In words, the highest score, the scorer's step, and points to one dairy point.
_SCALES = {
    Scale.DAIRY: ("dairy", 5, 0.25, 1.0),
    Scale.US_BEEF: ("US beef", 9, 0.5, 2.0),
    Scale.NEW_ZEALAND: ("New Zealand", 10, 0.5, 2.25),
}


def quantity_of(scale: Scale | None) -> Quantity:
    """Weight is the quantity without a scale."""
    return WEIGHT if scale is None else scale.quantity
