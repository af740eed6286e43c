"""Which animal is it? Its size, proportions, condition and density."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

DENSITY_KG_M3 = 950.0
"""Live weight over the volume inside the coat: below water's, for the lungs and rumen gas."""
DENSITY_SD = 0.02
GUT_FILL_SD = 0.015


class Kind(StrEnum):
    DAIRY = "dairy"
    BEEF = "beef"


# Withers height in metres, then shares of it, as (newborn, mature cow, relative SD between
# animals). Each proportion is drawn on its own, so the depth of the body, which a camera above
# cannot see, does not follow from the widths that it can.
_NORMS = {
    Kind.DAIRY: {
        "withers_height_m": (0.84, 1.39, 0.06),
        "length": (0.93, 1.15, 0.035),
        "depth": (0.42, 0.545, 0.025),
        "barrel": (0.30, 0.48, 0.055),
        "hips": (0.24, 0.385, 0.04),
        "shoulders": (0.23, 0.345, 0.045),
        "neck": (0.115, 0.14, 0.08),
    },
    Kind.BEEF: {
        "withers_height_m": (0.83, 1.26, 0.065),
        "length": (0.98, 1.25, 0.035),
        "depth": (0.44, 0.56, 0.025),
        "barrel": (0.33, 0.57, 0.055),
        "hips": (0.28, 0.43, 0.04),
        "shoulders": (0.27, 0.43, 0.045),
        "neck": (0.145, 0.20, 0.10),
    },
}
_BULL_GAINS = {"withers_height_m": 0.09, "shoulders": 0.17, "neck": 0.45, "depth": 0.02}


@dataclass(frozen=True)
class Animal:
    """Proportions are shares of withers height at condition 3; `seed` fixes the small details."""

    seed: int
    kind: Kind
    bull: bool
    maturity: float
    """0 at birth, 1 when full grown."""
    condition: float
    """On the dairy scale of 1 (emaciated) to 5 (obese)."""
    density_kg_m3: float
    withers_height_m: float
    length: float
    """Pins to the point of the shoulder."""
    depth: float
    barrel: float
    hips: float
    shoulders: float
    neck: float

    @property
    def description(self) -> str:
        if self.maturity < 0.45:
            return f"{self.kind} calf"
        return f"{self.kind} {'bull' if self.bull else 'heifer' if self.maturity < 0.9 else 'cow'}"

    def gut_fill(self, day: int) -> float:
        """How far the day's feed and water take the weight from its usual, as a share of it."""
        return float(np.random.default_rng([self.seed, 1, day]).normal(0, GUT_FILL_SD))


def draw_animal(seed: int, kind: Kind | None = None, maturity: float | None = None) -> Animal:
    """Any animal from calf to bull, or one of a given kind and maturity."""
    rng = np.random.default_rng([seed, 0])
    drawn_kind, drawn_maturity = list(Kind)[rng.integers(2)], min(1.0, rng.uniform(0.05, 1.3))
    kind = kind or drawn_kind
    maturity = drawn_maturity if maturity is None else maturity
    bull = bool(rng.random() < (0.25 if kind is Kind.BEEF else 0.06))
    shape = {}
    for name, (newborn, mature, spread) in _NORMS[kind].items():
        # Young cattle fill out before they reach their height.
        growth = maturity if name == "withers_height_m" else 1 - (1 - maturity) ** 1.8
        sex = 1 + bull * maturity * _BULL_GAINS.get(name, 0.0)
        individual = 1 + spread * np.clip(rng.normal(), -2.7, 2.7)
        shape[name] = float((newborn + (mature - newborn) * growth) * sex * individual)
    condition = float(np.clip(rng.normal(3.0 if kind is Kind.DAIRY else 3.2, 0.55), 1.5, 4.75))
    density = float(DENSITY_KG_M3 * (1 + rng.normal(0, DENSITY_SD)))
    return Animal(seed, kind, bull, maturity, condition, density, **shape)
