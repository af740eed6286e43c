"""How wide must an interval be? From the errors on animals that were held out of the fit."""

import numpy as np
from scipy.special import stdtrit

from topline.arrays import Floats

RATE = 0.9
_ENOUGH_ANIMALS = 30
_ASSUMED_ANIMALS = 3


def half_width(errors: Floats, weights: Floats, usual_error: float) -> float:
    """The conformal quantile, counting animals and not rows. `weights` sum to the head count.

    A quantile of a few errors is often far too small, so with few animals it is at least
    Student's interval, with three imagined animals of the usual error among them.
    """
    animals = round(float(weights.sum()))
    level = min(RATE * (animals + 1) / animals, 1.0)
    conformal = float(np.quantile(np.abs(errors), level, weights=weights, method="inverted_cdf"))
    if animals >= _ENOUGH_ANIMALS:
        return conformal
    freedom = animals + _ASSUMED_ANIMALS
    variance = (weights @ errors**2 + _ASSUMED_ANIMALS * usual_error**2) / freedom
    return max(conformal, float(stdtrit(freedom - 1, (1 + RATE) / 2) * np.sqrt(variance)))
