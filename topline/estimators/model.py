"""A fitted model, which gives each animal a value and a 90% interval."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from topline.arrays import Floats, Mask
from topline.estimators.examples import LANE, Inputs, Row
from topline.estimators.predictors import Member, Numbers, Plain, Scaler, blend
from topline.estimators.quantities import Quantity, Scale, quantity_of

Z_90 = 1.645
_FAMILIAR_SD = 4
HERD_EDGE_SD, _OUTSIDE_SD = 3.0, 4.5


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    familiar: bool
    """The model was fitted on animals of this size and shape, in this lane."""


@dataclass(frozen=True)
class Estimates:
    """[N] each. The values are NaN where a trait that the model needs is missing."""

    value: Floats
    low: Floats
    high: Floats
    familiar: Mask

    def __getitem__(self, row: int) -> Estimate | None:
        value, low, high = (float(part[row]) for part in (self.value, self.low, self.high))
        return None if np.isnan(value) else Estimate(value, low, high, bool(self.familiar[row]))


def towards_steps(scores: Floats, step: float) -> Floats:
    """Keeps their order, and moves none by more than a sixth of a step."""
    return np.asarray(scores - step / (2 * np.pi) * np.sin(2 * np.pi * scores / step))


class Familiar(Plain, frozen=True):
    """The animals of the fit, as an ellipsoid. Its scaler whitens them."""

    scaler: Scaler
    far: float = _FAMILIAR_SD

    def __call__(self, inputs: Inputs) -> Mask:
        return np.asarray(self.distance(inputs) < self.far)

    def distance(self, inputs: Inputs) -> Floats:
        return np.asarray(np.linalg.norm(self.scaler(inputs), axis=1))

    def log_density(self, inputs: Inputs) -> Floats:
        """Returns the log of the Gaussian's density, less a constant."""
        whitening = np.asarray(self.scaler.components) / self.scaler.spread[:, None]
        return np.asarray(np.linalg.slogdet(whitening)[1] - self.distance(inputs) ** 2 / 2)


class BeefBuild(Plain, frozen=True):
    """The correction to the dairy line for an animal that is built like beef cattle.

    Muscle hides the hooks and short ribs, so the dairy line reads a thin beef cow as well fed.
    The build is told from the same traits, by the ratio of two Gaussians' densities. The beef line
    is noisy and has never been checked on real animals, so it gets at most half of the answer.
    """

    dairy_line: Member
    beef_line: Member
    dairy_animals: Familiar
    beef_animals: Familiar
    error: float

    def __call__(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """Returns what to add to the dairy line, and the SD that this adds."""
        beef, dairy = self.beef_animals, self.dairy_animals
        odds = beef.log_density(inputs) - dairy.log_density(inputs)
        # The beef line is steep, so it is never followed past the animals that it was fitted on.
        within = np.clip((beef.far - beef.distance(inputs)) / 1.5, 0, 1)
        chance = (1 + np.tanh(odds / 2)) / 2
        share, gap = chance * within / 2, self.beef_line(inputs) - self.dairy_line(inputs)
        return share * gap, np.hypot(chance * self.error, np.sqrt(share * (1 - share)) * gap)


class Shifted(Plain, frozen=True):
    """The starter model with the farm's offset, which answers where the labels cannot.

    A regression pulls every animal towards the mean of its labels, and on an even herd it is
    nearly a constant. So the answer is (1 - w) * regression + w * line. The share w rises from
    `near_share` to `far_share` as the line's answer goes from 3 to 4.5 SDs from the herd's centre.
    """

    line: Member
    beef: BeefBuild | None = None
    centre: float
    spread: float
    """The median and the robust SD of the line's answers on the labelled animals."""
    near_share: float = 1
    far_share: float = 1
    widest: float | None = None
    """The starter's own half width. Doubt about its slope widens no interval beyond this."""

    def __call__(self, inputs: Inputs) -> Floats:
        return self.line(inputs) + (self.beef(inputs)[0] if self.beef else 0)

    def share(self, answers: Floats) -> Floats:
        distance = np.abs(answers - self.centre) / self.spread
        shares = self.near_share, self.far_share
        return np.asarray(np.interp(distance, (HERD_EDGE_SD, _OUTSIDE_SD), shares))

    def mixed(self, regression: Floats, answers: Floats) -> Floats:
        return regression + self.share(answers) * (answers - regression)

    def half_width(
        self, own: float, regression: Floats, answers: Floats, slope_doubt: float
    ) -> Floats:
        """Returns `own`, widened past the herd's edge by the doubt about the starter's slope, and
        by how far the line and the regression disagree."""
        share, distance = self.share(answers), np.abs(answers - self.centre)
        untested = np.sqrt(np.maximum(distance**2 - (Z_90 * self.spread) ** 2, 0))
        unsure = np.minimum(untested / self.spread / _OUTSIDE_SD, 1) * self.far_share
        doubt = np.hypot(
            self.far_share * slope_doubt * untested, unsure * (1 - share) * (answers - regression)
        )
        return np.asarray(np.minimum(np.hypot(own, Z_90 * doubt), max(own, self.widest or np.inf)))


class Model(Plain, frozen=True):
    format: Literal[1, 2] = 2
    """A fit of format 1 has no `shifted`, and may be flat."""
    name: str
    recipe: str = "auto"
    """What was asked for; `name` says what came of it."""
    scale: Scale | None = None
    """Of its scores; None for a model of weight."""
    calibrated: bool
    anchor: Member
    """A straight line: the one member that can be followed past the animals of the fit."""
    members: list[Member] = []  # noqa: RUF012
    half_width: float
    span: Numbers | None = None
    """The anchor's lowest and highest answers on the animals of the fit."""
    trusts_line: bool = False
    """Past the span the anchor takes over. A table's own columns give no grounds for that."""
    step: float = 0
    """Of the farm's scorers, where drawing scores towards it came closer on held-out animals."""
    shifted: Shifted | None = None
    beef: BeefBuild | None = None
    """Only a starter of condition has one, and it only widens the interval: on real beef cattle
    the correction is unsteady, and has a bias that it takes a farm's own scores to remove."""
    familiar: Familiar | None = None
    fallback: Model | None = None
    """For passages that lack the image features which this one uses."""

    @property
    def quantity(self) -> Quantity:
        return quantity_of(self.scale)

    @property
    def columns(self) -> set[str]:
        return {name for each in (self.anchor, *self.members) for name in each.scaler.columns}

    @property
    def note(self) -> str | None:
        """Explains why one value for all may show a lower error on the labelled animals."""
        if not (self.shifted and self.shifted.near_share > 0.8):
            return None
        unlike = "thin and fat" if self.scale else "lighter and heavier"
        return (
            "The labels tell little but their average, so the starter model was shifted to it. "
            f"That keeps {unlike} animals from reading as average ones."
        )

    def estimate(self, row: Row) -> Estimate | None:
        return self.estimates(Inputs.of([row]))[0]

    def estimates(self, inputs: Inputs) -> Estimates:
        middle, half_width, familiar = self.in_fitted_space(inputs)
        middle = self.quantity.clipped(middle)  # first, or both ends could be clipped to one value
        likeliest = towards_steps(middle, self.step) if self.step else middle
        low, high = np.fmin(middle - half_width, likeliest), np.fmax(middle + half_width, likeliest)
        value, low, high = map(self.quantity.natural, (likeliest, low, high))
        return Estimates(value, low, high, familiar)

    def in_fitted_space(self, inputs: Inputs) -> tuple[Floats, Floats, Mask]:
        quantity, line = self.quantity, self.anchor(inputs)
        beyond = np.zeros(inputs.count)
        if self.span is not None:
            beyond = np.abs(line - np.clip(line, *self.span))
        middle = blend([self.anchor, *self.members], inputs) if self.members else line
        if self.trusts_line:  # trees and kernels go flat where their examples end
            middle = line + (middle - line) * np.exp(-beyond / quantity.usual_error)
        lanes = [name for name in self.anchor.scaler.columns if name.startswith(LANE)]
        new_lane = np.zeros(inputs.count, bool)
        if lanes and inputs.lanes:
            new_lane = inputs.matrix(lanes).sum(axis=1) == 0
        half_width = np.full(inputs.count, self.half_width)
        doubt: Floats = 2 * quantity.slope_doubt * beyond
        if self.beef:
            doubt = np.hypot(*self.beef(inputs))
        if shifted := self.shifted:
            answers = shifted(inputs)
            half_width = shifted.half_width(self.half_width, middle, answers, quantity.slope_doubt)
            middle, doubt = shifted.mixed(middle, answers), doubt * (1 - shifted.far_share)
            outside = np.abs(answers - shifted.centre) - HERD_EDGE_SD * shifted.spread
            beyond = np.maximum(beyond, shifted.far_share * outside)
        half_width = np.hypot(half_width, Z_90 * np.hypot(doubt, quantity.usual_error * new_lane))
        familiar = ~new_lane & (beyond < 3 * quantity.usual_error)
        if self.familiar:
            familiar &= self.familiar(inputs)
        answer = middle, half_width, familiar
        if self.fallback and (lacking := np.isnan(middle)).any():
            for ours, theirs in zip(answer, self.fallback.in_fitted_space(inputs), strict=True):
                ours[lacking] = theirs[lacking]
        return answer
