"""Tests whether a calibrated camera agrees with the scale, on weighings that it never saw."""

from collections.abc import Sequence

import numpy as np

from topline.arrays import Floats

WINDOW = 50
_RECENT, _FEWEST = 20, 8
_SMALLEST_BIAS = 0.025
_WEIGHING_ERRORS, _FIT_ERRORS = 3.8, 3.7
"""Both are high because the test is repeated at every weighing, and a small fit has long tails."""


def scale_bias(
    camera_over_scale: Floats, fitted_on: Floats | float = np.inf, animals: Sequence[str] = ()
) -> str | None:
    """Returns advice if they differ. The latest weighing is first; a few good ones end the alarm.

    `fitted_on` counts the animals behind the calibration that each weighing checked, and `animals`
    names who was weighed, if some may repeat. With s the SD of the log ratios, a mean of n animals
    is off by s / sqrt(n), and a fit to m animals by s / sqrt(m). The bias must exceed
    s * sqrt(3.8^2 / n + 3.7^2 / m).
    """
    errors = np.log(camera_over_scale)
    if len(errors) < _FEWEST or abs(np.median(errors[:_RECENT])) < _SMALLEST_BIAS / 2:
        return None
    fit_variances = 1 / np.broadcast_to(fitted_on, errors.shape)
    for count in (_RECENT, WINDOW):
        latest = errors[:count]
        tame = np.clip(latest, *(np.median(latest) + np.array([-0.08, 0.08])))
        weighed = len(set(animals[:count])) or len(tame)
        variance = _WEIGHING_ERRORS**2 / weighed + _FIT_ERRORS**2 * fit_variances[:count].mean()
        bias, limit = tame.mean(), max(tame.std(ddof=1), 0.02) * np.sqrt(variance)
        if abs(bias) > max(_SMALLEST_BIAS, limit):
            return (
                f"The camera read {abs(np.expm1(bias)):.0%} {'above' if bias > 0 else 'below'} the "
                f"scale over the last {len(tame)} weighings. Check both. "
                "Calibration follows the scale, so undo the import if the scale was wrong."
            )
    return None
