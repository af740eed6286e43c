"""Has a lane changed? Its latest passages against its first, on what growth does not touch."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from topline.body.refusal import Reason
from topline.measuring import Measured, Measurement

WINDOW = 40
"""Passages in the baseline, and in the latest stretch. A median turns after half of them."""
_FEWEST = 15
_HEIGHT_M, _TILT_DEGREES, _COVERAGE, _REFUSALS, _UNFAMILIAR = 0.025, 1.5, 0.05, 0.25, 0.4
_STANDARD_ERRORS = 4


class Drift(StrEnum):
    CAMERA_MOVED = "camera_moved"
    LENS_DIRTY = "lens_dirty"
    REFUSALS_RISING = "refusals_rising"
    UNFAMILIAR_ANIMALS = "unfamiliar_animals"
    SCALE_BIAS = "scale_bias"


@dataclass(frozen=True)
class Reading:
    """What one passage says about its lane."""

    coverage: float
    camera_height_m: float | None
    lean_x_degrees: float | None
    lean_y_degrees: float | None
    refusal: str | None = None
    familiar: bool | None = None
    height_was_given: bool = False


def lane_readings(measurement: Measurement) -> dict[str, float | None]:
    """The part of a `Reading` that measuring gives."""
    outcome = measurement.outcome
    pose: tuple[float | None, ...] = None, None, None
    if isinstance(outcome, Measured) and outcome.floor and outcome.floor.seen_height_m:
        pose = outcome.floor.seen_height_m, *outcome.floor.lean_degrees
    names = "camera_height_m", "lean_x_degrees", "lean_y_degrees"
    return {"coverage": measurement.coverage, **dict(zip(names, pose, strict=True))}


def find_drift(baseline: Sequence[Reading], latest: Sequence[Reading]) -> dict[Drift, str]:
    """What has drifted, with what to do about it. `latest` has none of the baseline's passages."""
    found = {
        Drift.CAMERA_MOVED: _camera_moved(baseline, latest),
        Drift.LENS_DIRTY: _lens_dirty(baseline, latest),
        Drift.REFUSALS_RISING: _refusals_rising(baseline, latest),
        Drift.UNFAMILIAR_ANIMALS: _unfamiliar([*baseline, *latest][-WINDOW:]),
    }
    return {kind: advice for kind, advice in found.items() if advice}


def _shift(baseline: Sequence[Reading], latest: Sequence[Reading], name: str) -> float:
    """How far the median has moved; 0 if the passages are too few or too scattered to tell."""
    medians, variance = [], 0.0
    for readings in (baseline, latest):
        values = np.array(
            [value for each in readings if (value := getattr(each, name)) is not None]
        )
        if len(values) < _FEWEST:
            return 0.0
        medians.append(float(np.median(values)))
        # 1.86 median deviations over the root of the count is a median's standard error.
        variance += (1.86 * np.median(np.abs(values - medians[-1]))) ** 2 / len(values)
    shift = medians[1] - medians[0]
    return shift if abs(shift) > _STANDARD_ERRORS * np.sqrt(variance) else 0.0


def _camera_moved(baseline: Sequence[Reading], latest: Sequence[Reading]) -> str | None:
    rise_m = _shift(baseline, latest, "camera_height_m")
    tilt = math.hypot(*(_shift(baseline, latest, f"lean_{axis}_degrees") for axis in "xy"))
    moves = []
    if abs(rise_m) > _HEIGHT_M:
        moves.append(
            f"is {abs(rise_m) * 100:.0f} cm {'further from' if rise_m > 0 else 'nearer'} the floor"
        )
    if tilt > _TILT_DEGREES:
        moves.append(f"has tilted {tilt:.0f} degrees")
    if not moves:
        return None
    weights = "Weights allow for it."
    if latest[-1].height_was_given and abs(rise_m) > _HEIGHT_M:
        weights = "WEIGHTS ARE WRONG until its measured height is corrected or removed."
    return (
        f"The camera {' and '.join(moves)}. {weights} Tighten the mount and scrape the floor; "
        "if the change is meant, run topline lane accept."
    )


def _lens_dirty(baseline: Sequence[Reading], latest: Sequence[Reading]) -> str | None:
    lost = -_shift(baseline, latest, "coverage")
    if lost < _COVERAGE:
        return None
    return (
        f"Another {lost:.0%} of the view has no depth, so weights may read a few percent low. "
        "Clean the lens, and look for webs and sun."
    )


def _refusals_rising(baseline: Sequence[Reading], latest: Sequence[Reading]) -> str | None:
    if min(len(baseline), len(latest)) < WINDOW / 2:
        return None
    before, now = (np.mean([bool(each.refusal) for each in part]) for part in (baseline, latest))
    both = (before + now) / 2
    error = np.sqrt(both * (1 - both) * (1 / len(baseline) + 1 / len(latest)))
    if now - before < max(_REFUSALS, 3.5 * error):
        return None
    ((commonest, _),) = Counter(each.refusal for each in latest if each.refusal).most_common(1)
    why = Reason(commonest).in_words()
    return f"{now:.0%} of passages are refused, up from {before:.0%}. Mostly: {why}."


def _unfamiliar(readings: Sequence[Reading]) -> str | None:
    strange = [not each.familiar for each in readings if each.familiar is not None]
    if len(strange) < _FEWEST or np.mean(strange) < _UNFAMILIAR:
        return None
    return (
        f"{np.mean(strange):.0%} of animals are unlike those that the weight model was fitted on. "
        "Check the camera's intrinsics, and weigh a few on a scale before acting on these weights."
    )
