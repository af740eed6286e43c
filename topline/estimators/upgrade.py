"""Repairs a trained folder of format 1 whose fit to an even herd came out flat."""

import numpy as np

from topline.estimators.examples import LANE
from topline.estimators.learners import Task
from topline.estimators.model import Z_90, Model, Shifted
from topline.estimators.predictors import Line


def with_starter_slope(model: Model, task: Task | None) -> Model:
    """Returns the starter's line through the fit's mean animal, if the fit tells no animals apart.

    A folder does not hold its labels, so it cannot be fitted again. Any other model is unchanged.
    """
    anchor, error = model.anchor, model.quantity.usual_error
    flat = model.format == 1 and model.span is not None and np.ptp(model.span) < 2 * error
    if not (flat and task and task.starter and isinstance(anchor.predictor, Line)):
        return model
    if not (model.trusts_line and task.prior.keys() <= set(anchor.scaler.columns)):
        return model
    terms = zip(anchor.scaler.columns, anchor.predictor.slopes, anchor.scaler.spread, strict=True)
    slopes = [
        own if name.startswith(LANE) else task.prior.get(name, 0) * spread
        for name, own, spread in terms
    ]
    shifted = Shifted(
        line=anchor.but(predictor=Line(slopes=np.array(slopes))),
        centre=anchor.offset,
        spread=error,
        widest=task.starter.half_width,
    )
    return model.but(
        format=2,
        shifted=shifted,
        half_width=float(np.hypot(model.half_width, Z_90 * error)),
        fallback=model.fallback and with_starter_slope(model.fallback, task),
    )
