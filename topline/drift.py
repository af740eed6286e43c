"""Finds what is wrong with a lane, from its latest passages and how they differ from its first."""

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
_HIDDEN, _FEWEST_HIDDEN, _ONE_REASON, _FEWEST_REFUSED = 0.3, 5, 0.5, 8
_MENDED_AFTER = 10
"""A lane is no longer reported for a reason that this many passages in a row have not had."""


class Drift(StrEnum):
    CAMERA_MOVED = "camera_moved"
    LENS_DIRTY = "lens_dirty"
    REFUSALS_RISING = "refusals_rising"
    UNFAMILIAR_ANIMALS = "unfamiliar_animals"
    OBSTACLE = "obstacle"
    MOSTLY_REFUSED = "mostly_refused"
    FLOOR_OR_LENS_CHANGED = "floor_or_lens_changed"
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
    refusal_message: str | None = None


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
    recent = [*baseline, *latest][-WINDOW:]
    # Each of these says more than those after it, so only the first is reported.
    refusals = {
        Drift.OBSTACLE: _obstacle(recent),
        Drift.REFUSALS_RISING: _refusals_rising(baseline, latest),
        Drift.MOSTLY_REFUSED: _mostly_refused(recent),
    }
    found = {
        Drift.CAMERA_MOVED: _camera_moved(baseline, latest),
        Drift.LENS_DIRTY: _lens_dirty(baseline, latest),
        **dict([each for each in refusals.items() if each[1]][:1]),
        Drift.UNFAMILIAR_ANIMALS: _unfamiliar(recent),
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
    mend = "Weights allow for a tilt. Tighten the mount"
    if abs(rise_m) > _HEIGHT_M:
        mend = "Tighten the mount or scrape the floor"
        if latest[-1].height_was_given:
            mend = "Scrape the floor, or measure the height again and correct camera_height_m"
    return (
        f"The camera {' and '.join(moves)}. {mend}; "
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
    why = _usual_message(latest, commonest)
    return f"{now:.0%} of passages are refused, up from {before:.0%}. Mostly: {why}."


def _obstacle(readings: Sequence[Reading]) -> str | None:
    count = _lasting_refusals(readings)[Reason.HIDDEN]
    if count < max(_FEWEST_HIDDEN, _HIDDEN * len(readings)):
        return None
    return (
        f"Something fixed is in the way in {count} of the last {len(readings)} passes: "
        f"{_usual_message(readings, Reason.HIDDEN)}."
    )


def _mostly_refused(readings: Sequence[Reading]) -> str | None:
    for reason, count in _lasting_refusals(readings).most_common(1):
        if count >= max(_FEWEST_REFUSED, _ONE_REASON * len(readings)):
            why = _usual_message(readings, reason)
            return f"{count} of the last {len(readings)} passes were refused: {why}."
    return None


def _lasting_refusals(readings: Sequence[Reading]) -> Counter[str]:
    """Count the refusals by reason, leaving out the reasons that have stopped."""
    lasting = {each.refusal for each in readings[-_MENDED_AFTER:]}
    return Counter(each.refusal for each in readings if each.refusal and each.refusal in lasting)


def _usual_message(readings: Sequence[Reading], reason: str) -> str:
    """Return the commonest message with this reason, or the latest of those equally common."""
    said = Counter(each.refusal_message for each in reversed(readings) if each.refusal == reason)
    return said.most_common(1)[0][0] or Reason(reason).in_words()


def _unfamiliar(readings: Sequence[Reading]) -> str | None:
    strange = [not each.familiar for each in readings if each.familiar is not None]
    if len(strange) < _FEWEST or np.mean(strange) < _UNFAMILIAR:
        return None
    return (
        f"{np.mean(strange):.0%} of animals are unlike those that the weight model was fitted on. "
        "Check the camera's intrinsics, and weigh a few on a scale before acting on these weights."
    )
