"""Compares a lane's calibrated camera with the scale, on weighings that its model never saw."""

import numpy as np

from topline.estimators.scale_bias import WINDOW, scale_bias
from topline_db.database import Transaction


def bias_advice(db: Transaction, lane_id: int) -> str | None:
    """Returns what to do if the lane's camera and the scale disagree, and otherwise None."""
    checks = db.run("scale_checks.of_lane", id=lane_id, window=WINDOW).fetchall()
    ratios, fitted_on = (np.array([row[key] for row in checks]) for key in ("ratio", "fitted_on"))
    return scale_bias(ratios, fitted_on, [row["animal"] for row in checks])
