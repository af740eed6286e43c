"""Undoes a lane's changes, so that all of its passages read as they did when it was calibrated."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from topline.arrays import Floats
from topline.estimators.model import Z_90
from topline.estimators.quantities import WEIGHT, Quantity, Scale
from topline.growth.skeleton import GIRTH, HEIGHT, HOOKS, LENGTH

WEIGHT_EXPONENTS = np.array([1.07, 0.94, 0, 1.22])
"""Roughly how weight follows each size of a skeleton. It sizes doubts, and weighs nothing."""
_WIDTHS_FOLLOW_HEIGHT = np.array([1, 0, 0.15, 0.27])
"""Widths are measured a share of the height below the spine, so a wrong floor moves them too."""
_NEGLIGIBLE = np.array([0.015, 0.015, 0.02, 0.02])
_WEIGHT_SD_PER_UNCHECKED_M = 0.9
_SCORE_SD_PER_SHIFT = np.array([0.7, 1.5, 0, 1.5])
"""In dairy points. The traits of condition are not corrected, and move about this much."""
MOMENT = 1e-8
"""A millisecond, in days."""
SUSPECTED = (
    "the last known animals on its lane all read a different size, so the floor or the camera may "
    "have changed; weights return when more known animals have passed"
)
BETWEEN = (
    "its lane's floor or camera changed at about this time, and it may be from before or after"
)
_EXPONENTS = {
    "body_length_m": (0, 1, 0, 0),
    "rectangle_length_m": (0, 1, 0, 0),
    "rump_width_m": (0, 0, 1, 0),
    "hip_width_m": (0, 0, 1, 0),
    **{f"{name}_width_m": (0, 0, 0, 1) for name in ("loin", "rib", "girth", "shoulder")},
    "cap_area_m2": (0, 1, 0, 1),
    "cap_volume_m3": (0, 1, 0, 2),
    # The outline's width does not follow the floor, which the first exponent takes out again.
    "body_width_m": (-0.27, 0, 0, 1),
    "rectangle_width_m": (-0.27, 0, 0, 1),
    "area_m2": (-0.27, 1, 0, 1),
    "volume_m3": (0.85, 1, 0, 1),
    "ellipsoid_volume_m3": (0.73, 1, 0, 1),
}
"""How each trait follows the four sizes of a skeleton."""


class Shift(NamedTuple):
    """How much more a lane reads: metres of height, and the logs of the other sizes."""

    height_m: float = 0
    length: float = 0
    hooks: float = 0
    girth: float = 0


NO_SHIFT = Shift()


@dataclass(frozen=True)
class Change:
    """A change in a lane between two days. Both are None if it has always differed from others."""

    after: float | None
    since: float | None
    shift: Shift = NO_SHIFT
    sd: float = 0
    """Of log weight, once the shift is undone."""
    animals: int = 0
    unchecked_m: float = 0
    """How far the floor in view moved away, where no known animals tell what that did."""
    suspected: bool = False
    """It is new, and only two animals show it. Weights are withheld meanwhile."""
    floor_m: float | None = None
    """Where the floor was seen afterwards, if it moved with the animals' heights."""
    follows: float = 0
    """How much taller they read for each metre that the floor is seen further away."""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Change:
        return cls(**{**stored, "shift": Shift(*stored["shift"])})

    @property
    def day(self) -> float:
        return -math.inf if self.since is None else self.since


@dataclass(frozen=True)
class Correction:
    """What is undone in a passage's traits, and the SD that this adds to its log weight."""

    shift: Shift = NO_SHIFT
    sd: float = 0
    unchecked_m: float = 0
    withheld: str | None = None
    """Why no correction can be made."""

    @property
    def stored(self) -> dict[str, Any] | None:
        return None if self == Correction() else vars(self) | {"shift": list(self.shift)}

    @classmethod
    def of(cls, stored: Mapping[str, Any] | None) -> Correction:
        return cls(**{**stored, "shift": Shift(*stored["shift"])}) if stored else cls()

    def traits(self, traits: Mapping[str, Any]) -> dict[str, Any]:
        """Return the traits of a top view with the shift undone."""
        if not (any(self.shift) and traits):
            return dict(traits)
        sizes = np.array([[math.log(traits["mean_height_m"]), 0, 0, 0]])
        by = (undo(sizes, np.array(self.shift)) - sizes)[0]
        lowered = {n: v - self.shift.height_m for n, v in traits.items() if n.endswith("_height_m")}
        scaled = {n: traits[n] * math.exp(by @ e) for n, e in _EXPONENTS.items() if n in traits}
        return {**traits, **{n: round(v, 5) for n, v in (lowered | scaled).items()}}

    def widen(self, estimate: Mapping[str, Any]) -> dict[str, Any]:
        """Return a passage's estimates, named as the database names them, with wider intervals."""
        result = dict(estimate)
        if self.sd and result["weight_kg"]:
            result |= _widened(
                result, ("weight_kg", "weight_low_kg", "weight_high_kg"), WEIGHT, self.sd
            )
        if any(self.shift) and result["bcs"]:
            scale = Scale(result["bcs_scale"])
            sd = float(np.abs(self.shift) @ _SCORE_SD_PER_SHIFT) * scale.per_dairy_point
            result |= _widened(result, ("bcs", "bcs_low", "bcs_high"), scale.quantity, sd)
        return result


def undo(sizes: Floats, shifts: Floats) -> Floats:
    """Return skeletons [N, 4] as a lane without these shifts, [N, 4] or [4], would read them."""
    shifts = np.broadcast_to(shifts, sizes.shape)
    height = np.log(np.maximum(1 - shifts[:, HEIGHT] / np.exp(sizes[:, HEIGHT]), 0.3))
    return np.asarray(sizes + height[:, None] * _WIDTHS_FOLLOW_HEIGHT - shifts * [0, 1, 1, 1])


def periods(
    changes: Sequence[Change],
    fixed_day: float | None = None,
    fixed: Shift = NO_SHIFT,
    weighed_day: float | None = None,
) -> dict[float, Correction]:
    """Return the corrections for a lane with these changes, by the day from which each holds.

    The passage of `fixed_day` keeps the shift `fixed`, and the others are made to agree with it.
    Without one, they agree with the lane as it began, or with the lanes that came before it. The SD
    grows with each change that lies between a period and `weighed_day`, if any, or `fixed_day`.
    """
    days = [change.day for change in changes]
    anchor = 0 if fixed_day is None else bisect_right(days, fixed_day)
    checked = anchor if weighed_day is None else bisect_right(days, weighed_day)
    shifts, doubts = _relative(changes, anchor), _relative(changes, checked)
    corrections = [
        replace(doubt, shift=Shift(*_without_negligible(np.add(each.shift, fixed)).tolist()))
        for each, doubt in zip(shifts, doubts, strict=True)
    ]
    found = {-math.inf: corrections[0]}
    for change, correction in zip(changes, corrections[1:], strict=True):
        if change.after is not None and change.after + 2 * MOMENT < change.day:
            unsure_from = max(change.after + MOMENT, max(found) + MOMENT)
            found[unsure_from] = Correction(withheld=BETWEEN)
        withheld = Correction(withheld=SUSPECTED)
        found[change.day - MOMENT] = withheld if change.suspected else correction
    return dict(sorted(found.items()))


def advice(correction: Correction, height_is_given: bool) -> str | None:
    """Return what to tell the farm while its lane's passes get this correction."""
    if correction.withheld:
        return f"Weights are withheld: {correction.withheld}."
    said = []
    if any(correction.shift):
        causes = ["bedding or muck that has come or gone"] * bool(correction.shift.height_m)
        causes += ["a camera that has moved from its camera_height_m"] * (
            bool(correction.shift.height_m) and height_is_given
        )
        causes += ["a new lens or wrong intrinsics"] * any(correction.shift[LENGTH:])
        said.append(
            f"Known animals now read {in_words(correction.shift)}. Their weights are corrected for "
            f"it, from the first pass that it affected. Look for {', or '.join(causes)}. "
            "The correction ends by itself when the lane is as it was."
        )
    if moved_m := correction.unchecked_m:
        ends = "measure its height again and correct camera_height_m"
        said.append(
            f"The floor is {abs(moved_m) * 100:.0f} cm {'further' if moved_m > 0 else 'nearer'}, "
            "and too few known animals have passed to check the weights. They may be "
            f"{abs(moved_m):.0%} out, and their intervals are wider for it. Weigh a few on a "
            "scale, or put the floor right. If it was the camera that moved, "
            f"{ends if height_is_given else 'run topline lane accept'}."
        )
    return " ".join(said) or None


def in_words(shift: Shift) -> str:
    """Return how animals read, such as "12 cm lower"."""
    words, scale = [], math.expm1((shift[LENGTH] + shift[HOOKS] + shift[GIRTH]) / 3)
    if abs(shift.height_m) >= 0.005:
        words.append(
            f"{abs(shift.height_m) * 100:.0f} cm {'taller' if shift.height_m > 0 else 'lower'}"
        )
    if any(shift[LENGTH:]):
        words.append(
            f"{abs(scale):.0%} {'longer and wider' if scale > 0 else 'shorter and narrower'}"
        )
    return " and ".join(words)


def _relative(changes: Sequence[Change], anchor: int) -> list[Correction]:
    """Return how the lane differs, before the first change and after each, from period `anchor`.

    Where the changes cancel, the lane is as it was, and their errors are not carried further.
    """
    found = {anchor: Correction()}
    for sign, steps in ((1, range(anchor, len(changes))), (-1, range(anchor - 1, -1, -1))):
        shift: Floats = np.zeros(4)
        variance = unchecked_m = 0.0
        for at in steps:
            change, before_m = changes[at], shift[HEIGHT]
            shift, variance = shift + sign * np.array(change.shift), variance + change.sd**2
            unchecked_m += sign * change.unchecked_m
            if change.shift.height_m and change.after != change.since and change.floor_m is None:
                # Unseen, a floor may have settled back between two steps the same way.
                most_m = max(abs(change.shift.height_m), abs(before_m))
                variance += (_WEIGHT_SD_PER_UNCHECKED_M * max(abs(shift[HEIGHT]) - most_m, 0)) ** 2
                shift[HEIGHT] = np.clip(shift[HEIGHT], -most_m, most_m)
            shown = _without_negligible(shift)
            # A floor that is followed keeps its own count, which rounding would spoil.
            shift = shown if change.floor_m is None else shift
            variance *= bool(shown.any())
            unchecked_m *= abs(unchecked_m) > 1.5 * _NEGLIGIBLE[HEIGHT]
            sd = math.hypot(math.sqrt(variance), _WEIGHT_SD_PER_UNCHECKED_M * unchecked_m)
            correction = Correction(Shift(*shown.tolist()), round(sd, 3), round(unchecked_m, 3))
            found[at + (sign > 0)] = correction
    return [found[at] for at in sorted(found)]


def _without_negligible(shift: Floats) -> Floats:
    matters = np.abs(shift) >= _NEGLIGIBLE
    matters[LENGTH:] = matters[LENGTH:].any()
    return np.where(matters, shift.round(3), 0.0)


def _widened(
    estimate: Mapping[str, Any], names: tuple[str, str, str], quantity: Quantity, sd: float
) -> dict[str, float]:
    value, *ends = quantity.fitted(np.array([estimate[name] for name in names]))
    wider = value + np.array([-1, 1]) * np.hypot(np.subtract(ends, value), Z_90 * sd)
    return dict(zip(names[1:], quantity.natural(wider).tolist(), strict=True))
