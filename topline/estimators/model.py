"""What does a model say of an animal? A value and its 90% interval, wider where it knows less."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from topline.arrays import Floats, Mask
from topline.estimators.examples import LANE, Inputs, Row
from topline.estimators.predictors import Member, Numbers, Plain, Scaler, blend
from topline.estimators.quantities import Quantity, Scale, quantity_of

Z_90 = 1.645
_FAMILIAR_SD = 4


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
        return np.asarray(np.linalg.norm(self.scaler(inputs), axis=1) < self.far)


class Model(Plain, frozen=True):
    format: Literal[1] = 1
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
    familiar: Familiar | None = None
    fallback: "Model | None" = None
    """For passages that lack the image features which this one uses."""

    @property
    def quantity(self) -> Quantity:
        return quantity_of(self.scale)

    @property
    def columns(self) -> set[str]:
        return {name for each in (self.anchor, *self.members) for name in each.scaler.columns}

    def estimate(self, row: Row) -> Estimate | None:
        return self.estimates(Inputs.of([row]))[0]

    def estimates(self, inputs: Inputs) -> Estimates:
        middle, half_width, familiar = self.in_fitted_space(inputs)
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
        doubt = np.hypot(2 * quantity.slope_doubt * beyond, quantity.usual_error * new_lane)
        half_width = np.hypot(self.half_width, Z_90 * doubt)
        familiar = ~new_lane & (beyond < 3 * quantity.usual_error)
        if self.familiar:
            familiar &= self.familiar(inputs)
        answer = middle, half_width, familiar
        if self.fallback and (lacking := np.isnan(middle)).any():
            for ours, theirs in zip(answer, self.fallback.in_fitted_space(inputs), strict=True):
                ours[lacking] = theirs[lacking]
        return answer
