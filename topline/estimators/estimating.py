"""Which numbers does a passage get? One for each model that can read its traits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from topline.estimators import starters
from topline.estimators.examples import Inputs, Row
from topline.estimators.model import Model
from topline.estimators.quantities import Scale
from topline.views import View

_WEIGHT = "weight_kg", "weight_low_kg", "weight_high_kg", "calibrated", "weight_model_version"
_SCORE = "bcs", "bcs_low", "bcs_high", "bcs_calibrated", "bcs_model_version"
NOTHING: dict[str, Any] = dict.fromkeys([*_WEIGHT, "familiar", *_SCORE, "bcs_scale"])


@dataclass(frozen=True)
class Versioned:
    model: Model
    version: str


def uncalibrated(view: View, scale: Scale | None) -> Versioned | None:
    model = starters.starter(view, scale)
    version = starters.VERSION if scale else starters.WEIGHT_VERSION
    return Versioned(model, version) if model else None


def estimate(rows: Sequence[Row], *models: Versioned | None) -> list[dict[str, Any]]:
    """By the names that the database and the JSON use; None where there is no number."""
    inputs, results = Inputs.of(rows), [NOTHING.copy() for _ in rows]
    for each in filter(None, models):
        scale, estimates = each.model.scale, each.model.estimates(inputs)
        for at, result in enumerate(results):
            if one := estimates[at]:
                values = one.value, one.low, one.high, each.model.calibrated, each.version
                result |= zip(_SCORE if scale else _WEIGHT, values, strict=True)
                result |= {"bcs_scale": scale.value} if scale else {"familiar": one.familiar}
    return results
