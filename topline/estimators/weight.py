"""What does an animal with these traits weigh? A power law, stored as plain numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from pydantic import BaseModel

STARTER_FILE = Path(__file__).with_name("starter_weight.json")
_FAMILIAR_SD = 4


@dataclass(frozen=True)
class Estimate:
    """A weight with its 90% interval."""

    weight_kg: float
    weight_low_kg: float
    weight_high_kg: float
    calibrated: bool
    model_version: str


class WeightModel(BaseModel, frozen=True, extra="forbid"):
    """weight = scale_kg * the product of each trait raised to its exponent."""

    version: str
    scale_kg: float
    exponents: dict[str, float]
    spread: float
    """The interval runs from weight / spread to weight * spread."""
    calibrated: bool
    usual: list[float]
    whitening: list[list[float]]
    """With `usual`, turns the logs of the traits into SDs from the animals of the fit."""

    def is_familiar(self, traits: Mapping[str, float]) -> bool:
        """Whether animals of this size and shape were among those of the fit."""
        departure = np.log([traits[name] for name in self.exponents]) - self.usual
        return bool(np.linalg.norm(np.array(self.whitening) @ departure) < _FAMILIAR_SD)

    def estimate(self, traits: Mapping[str, float]) -> Estimate:
        weight = self.scale_kg * math.prod(traits[name] ** e for name, e in self.exponents.items())
        kg, low_kg, high_kg = (round(weight * by, 1) for by in (1, 1 / self.spread, self.spread))
        return Estimate(kg, low_kg, high_kg, self.calibrated, self.version)


@cache
def starter() -> WeightModel:
    """The shipped model, which has seen simulated animals only."""
    return WeightModel.model_validate_json(STARTER_FILE.read_bytes())
