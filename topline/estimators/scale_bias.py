"""Does the camera still agree with the scale? From weighings that the live model never saw."""

import numpy as np

from topline.arrays import Floats

WINDOW = 50
_RECENT, _FEWEST = 20, 8
_BIAS, _STANDARD_ERRORS = 0.025, 3.5


def scale_bias(camera_over_scale: Floats) -> str | None:
    """Advice, if they differ. The latest weighing is first; a few good ones end the alarm."""
    errors = np.log(camera_over_scale)
    if len(errors) < _FEWEST or abs(np.median(errors[:_RECENT])) < _BIAS / 2:
        return None
    for latest in (errors[:_RECENT], errors[:WINDOW]):
        tame = np.clip(latest, *(np.median(latest) + np.array([-0.08, 0.08])))
        bias, error = tame.mean(), max(tame.std(ddof=1), 0.02) / np.sqrt(len(tame))
        if abs(bias) > max(_BIAS, _STANDARD_ERRORS * error):
            return (
                f"The camera read {abs(np.expm1(bias)):.0%} {'above' if bias > 0 else 'below'} the "
                f"scale over the last {len(tame)} weighings. Check both. "
                "Calibration follows the scale, so undo the import if the scale was wrong."
            )
    return None
