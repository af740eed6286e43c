"""How is a fitted regression kept and run? As plain numbers, with numpy alone."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, Field, PlainSerializer, PlainValidator

from topline.arrays import Floats, Indices, Mask
from topline.estimators.examples import Inputs

_AS_LISTS = PlainSerializer(np.ndarray.tolist)
Numbers = Annotated[Floats, PlainValidator(lambda given: np.asarray(given, float)), _AS_LISTS]
Places = Annotated[Indices, PlainValidator(lambda given: np.asarray(given, np.int32)), _AS_LISTS]
Flags = Annotated[Mask, PlainValidator(lambda given: np.asarray(given, bool)), _AS_LISTS]


class Plain(BaseModel, frozen=True, extra="forbid"):
    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Scaler(Plain, frozen=True):
    """Takes logs of sizes, standardises, and perhaps projects onto principal components."""

    columns: list[str]
    logged: Flags
    centre: Numbers
    spread: Numbers
    components: Numbers | None = None

    def __call__(self, inputs: Inputs) -> Floats:
        values = inputs.matrix(self.columns)
        if values.shape[1] != len(self.centre):  # a backbone that did not run has no width
            values = np.full((inputs.count, len(self.centre)), np.nan)
        values[:, self.logged] = np.log(np.maximum(values[:, self.logged], 1e-6))
        standard = (values - self.centre) / self.spread
        return standard if self.components is None else standard @ self.components


class Line(Plain, frozen=True):
    kind: Literal["line"] = "line"
    slopes: Numbers

    def __call__(self, features: Floats) -> Floats:
        return np.asarray(features @ self.slopes)


class Kernel(Plain, frozen=True):
    """A sum of Gaussian bumps on the support vectors."""

    kind: Literal["kernel"] = "kernel"
    support: Numbers
    heights: Numbers
    gamma: float

    def __call__(self, features: Floats) -> Floats:
        support = self.support.reshape(-1, features.shape[1])
        squares = (features**2).sum(axis=1)[:, None] + (support**2).sum(axis=1)
        return np.asarray(np.exp(-self.gamma * (squares - 2 * features @ support.T)) @ self.heights)


class Trees(Plain, frozen=True):
    """The mean of decision trees, whose nodes share these arrays. A leaf is its own child."""

    kind: Literal["trees"] = "trees"
    roots: Places
    feature: Places
    threshold: Numbers
    children: Places
    """[nodes, (at most, above)]"""
    value: Numbers
    depth: int

    def __call__(self, features: Floats) -> Floats:
        nodes = np.tile(self.roots, (len(features), 1))
        rounded = features.astype(np.float32)  # as the trees saw them when they grew
        for _ in range(self.depth):
            above = np.take_along_axis(rounded, self.feature[nodes], 1) > self.threshold[nodes]
            nodes = self.children[nodes, above.view(np.int8)]
        return np.asarray(self.value[nodes].mean(axis=1))


class Layer(Plain, frozen=True):
    weights: Numbers
    bias: Numbers
    norm: Numbers | None = None
    """[(gain, shift), units] of a layer normalisation that follows the activation."""


class Network(Plain, frozen=True):
    kind: Literal["network"] = "network"
    activation: Literal["relu", "tanh"]
    layers: list[Layer]

    def __call__(self, features: Floats) -> Floats:
        *hidden, last = self.layers
        for layer in hidden:
            features = features @ layer.weights + layer.bias
            features = np.tanh(features) if self.activation == "tanh" else np.maximum(features, 0)
            if layer.norm is not None:
                features = features - features.mean(axis=1, keepdims=True)
                features /= np.sqrt(features.var(axis=1, keepdims=True) + 1e-5)
                features = features * layer.norm[0] + layer.norm[1]
        return np.asarray((features @ last.weights + last.bias)[:, 0])


class Member(Plain, frozen=True):
    """One regression from inputs to the fitted space, and its share in a blend."""

    scaler: Scaler
    predictor: Annotated[Line | Kernel | Trees | Network, Field(discriminator="kind")]
    offset: float
    gain: float = 1.0
    share: float = 1.0

    def __call__(self, inputs: Inputs) -> Floats:
        """NaN for a row that lacks a column."""
        features = self.scaler(inputs)
        whole = np.asarray(np.isfinite(features).all(axis=1))
        answers = self.predictor(np.where(whole[:, None], features, 0))
        return np.where(whole, self.offset + self.gain * answers, np.nan)


def blend(members: list[Member], inputs: Inputs) -> Floats:
    answers = [member(inputs) for member in members]
    return np.asarray(np.average(answers, axis=0, weights=[each.share for each in members]))
