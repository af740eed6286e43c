"""What can each view be calibrated to? The traits that it offers, and what is assumed of them."""

from dataclasses import fields

from topline.body import condition
from topline.body.traits import Traits
from topline.estimators.learners import Task
from topline.estimators.predictors import Line
from topline.estimators.quantities import Scale
from topline.estimators.starters import starter
from topline.views import View

_PLACES = "centroid_x_m", "centroid_y_m", "heading_degrees"
_SIZES = tuple(each.name for each in fields(Traits) if each.name not in _PLACES)
_FROM_THE_SIDE = {
    "withers_height_m": 0.2,
    "back_height_m": 0.2,
    "waist_height_m": 0.2,
    "chest_depth_m": 1.5,
    "body_length_m": 0.9,
}
"""Exponents that sum to 3, as for any solid. Width is not seen, and depth stands in for it."""


def task_for(view: View, scale: Scale | None, extras: tuple[str, ...] = ()) -> Task | None:
    if view is View.SIDE:
        return None if scale else Task(None, tuple(_FROM_THE_SIDE), _FROM_THE_SIDE, extras)
    if (model := starter(view, scale)) is None:
        return None
    anchor = model.anchor
    assert isinstance(anchor.predictor, Line)
    slopes = anchor.gain * anchor.predictor.slopes / anchor.scaler.spread
    prior = dict(zip(anchor.scaler.columns, slopes.tolist(), strict=True))
    return Task(scale, condition.FEATURES if scale else _SIZES, prior, extras, model)
