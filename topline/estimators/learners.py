"""Which regressions can be fitted? Each learner lists its settings, and fits one of them."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier

from topline.arrays import Floats
from topline.estimators.examples import Examples
from topline.estimators.model import Model
from topline.estimators.predictors import Kernel, Layer, Line, Member, Network, Scaler, Trees
from topline.estimators.quantities import Quantity, Scale, quantity_of

FEW_ANIMALS = 10
"""With no more than these, the starter model is only shifted and tilted."""
STIFF = 1e6


@dataclass(frozen=True)
class Task:
    """What is to be estimated, and from which columns."""

    scale: Scale | None
    columns: tuple[str, ...]
    prior: Mapping[str, float] = field(default_factory=dict)
    """The starter model's slope for each column, which a ridge shrinks towards."""
    extras: tuple[str, ...] = ()
    """Columns from image models, which only some passages may have."""
    starter: Model | None = None

    @property
    def quantity(self) -> Quantity:
        return quantity_of(self.scale)


@dataclass(frozen=True)
class Design:
    """Training rows, scaled once for all of a learner's settings."""

    task: Task
    scaler: Scaler
    features: Floats
    targets: Floats
    weights: Floats
    lanes: int
    """The last so many features say which lane."""

    @classmethod
    def of(cls, task: Task, examples: Examples, components: int | None = None) -> Design:
        lanes = [] if components else examples.inputs.lanes
        columns = [*task.columns, *lanes]
        values = examples.inputs.matrix(columns)
        widths = [examples.inputs.matrix([name]).shape[1] for name in columns]
        sizes = np.repeat(np.equal(widths, 1), widths) & (values > 0).all(axis=0)
        logged, traits = sizes & task.quantity.logged, values.shape[1] - len(lanes)
        logged[traits:] = False
        values[:, logged] = np.log(values[:, logged])
        spread = np.where(np.ptp(values, axis=0) > 1e-9, values.std(axis=0), 1.0)
        spread[traits:] = 1
        scaler = Scaler(columns=columns, logged=logged, centre=values.mean(axis=0), spread=spread)
        features = (values - scaler.centre) / spread
        if components:
            axes = np.linalg.svd(features, full_matrices=False)[2][:components].T
            axes = axes / max((features @ axes).std(), 1e-9)
            scaler, features = scaler.but(components=axes), features @ axes
        targets = task.quantity.fitted(examples.labels)
        return cls(task, scaler, features, targets, examples.weights, len(lanes))

    @property
    def standard_targets(self) -> Floats:
        return np.asarray((self.targets - self.targets.mean()) / self._gain)

    @property
    def _gain(self) -> float:
        return float(self.targets.std()) or 1.0

    def member(self, predictor: Kernel | Trees | Network, intercept: float = 0) -> Member:
        """Of a predictor that learnt the standard targets."""
        offset = float(self.targets.mean() + intercept * self._gain)
        return Member(scaler=self.scaler, predictor=predictor, offset=offset, gain=self._gain)


Fit = Callable[[Design], Member]


def ridge(design: Design, stiffness: float, focus: float = 0, tilt: bool = True) -> Member:
    """Huber's robust line. Its overall slope and the lanes are freer than any single trait.

    With a `focus`, it starts from nothing, and frees the traits that best follow the label.
    Without `tilt`, the overall slope stays the starter's.
    """
    quantity, features = design.task.quantity, design.features
    traits = features.shape[1] - design.lanes
    prior, overall, freedom = np.zeros((3, features.shape[1]))
    if design.task.prior and not focus:
        for at, name in enumerate(design.task.columns):
            prior[at] = design.task.prior.get(name, 0) * design.scaler.spread[at]
        overall = prior * quantity.slope_doubt * tilt
    else:  # every size grows with weight
        overall[:traits] = design.scaler.logged[:traits] * design.targets.std() / traits
    error = quantity.usual_error / 2
    freedom[:traits], freedom[traits:] = (stiffness * traits) ** -0.5, 2
    if focus:
        following = np.abs(design.standard_targets @ features[:, :traits]) ** focus + 1e-12
        freedom[:traits] *= following / np.sqrt(np.mean(following**2))
    terms = np.column_stack(
        [features * freedom, features @ overall / error, np.full(len(features), 1e3)]
    )
    departures = design.targets - features @ prior
    level = np.median(departures)
    residuals = departures - level
    wide = terms.shape[1] > len(terms)
    gram = terms @ terms.T if wide else terms
    for _ in range(5):
        limit = max(2.2 * np.median(np.abs(residuals)), error)
        trust = design.weights * limit / np.maximum(np.abs(residuals), limit)
        if wide:
            solution = terms.T @ np.linalg.solve(gram + np.diag(1 / trust), departures - level)
        else:
            normal = (terms.T * trust) @ terms + np.eye(terms.shape[1])
            solution = np.linalg.solve(normal, terms.T @ (trust * (departures - level)))
        residuals = departures - level - terms @ solution
    slopes = prior + solution[:-2] * freedom + solution[-2] * overall / error
    offset = float(level + 1e3 * solution[-1])
    return Member(scaler=design.scaler, predictor=Line(slopes=slopes), offset=offset)


def least_squares(design: Design) -> Member:
    centre = float(design.targets.mean())
    slopes = np.linalg.lstsq(design.features, design.targets - centre)[0]
    return Member(scaler=design.scaler, predictor=Line(slopes=slopes), offset=centre)


def constant(design: Design, average: Callable[[Floats], Any]) -> Member:
    guess = design.task.quantity.fitted(average(design.task.quantity.natural(design.targets)))
    flat = Line(slopes=np.zeros(design.features.shape[1]))
    return Member(scaler=design.scaler, predictor=flat, offset=float(guess))


def svr(design: Design, cost: float, reach: float, slack: float) -> Member:
    gamma = reach / design.features.shape[1]
    fitted = SVR(C=cost, gamma=gamma, epsilon=slack, tol=0.01)
    fitted.fit(design.features, design.standard_targets, design.weights)
    kernel = Kernel(support=fitted.support_vectors_, heights=fitted.dual_coef_[0], gamma=gamma)
    return design.member(kernel, fitted.intercept_[0])


def forest(design: Design) -> Member:
    fitted = RandomForestRegressor(60, min_samples_leaf=3, max_features=0.34, random_state=0)
    fitted.fit(design.features, design.standard_targets, design.weights)
    grown = [each.tree_ for each in fitted.estimators_]
    return design.member(_trees(grown, [each.value[:, 0, 0] for each in grown]))


def tree(design: Design, leaf: int) -> Member:
    """Classifies into the scorer's steps."""
    step = (design.task.scale or Scale.DAIRY).step
    fitted = DecisionTreeClassifier(min_samples_leaf=leaf, random_state=0)
    fitted.fit(design.features, np.rint(design.targets / step).astype(int))
    scores = step * fitted.classes_[fitted.tree_.value[:, 0].argmax(axis=1)]
    return Member(scaler=design.scaler, predictor=_trees([fitted.tree_], [scores]), offset=0)


def network(design: Design, decay: float) -> Member:
    """Two hidden layers of five tanh units, for 100 iterations."""
    fitted = MLPRegressor(hidden_layer_sizes=(5, 5), activation="tanh", solver="lbfgs")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted.set_params(alpha=decay, max_iter=100, random_state=0)
        fitted.fit(design.features, design.standard_targets)
    parts = zip(fitted.coefs_, fitted.intercepts_, strict=True)
    layers = [Layer(weights=weights, bias=bias) for weights, bias in parts]
    return design.member(Network(activation="tanh", layers=layers))


def _trees(grown: Sequence[Any], values: Sequence[Floats]) -> Trees:
    roots = np.cumsum([0, *(each.node_count for each in grown[:-1])])
    children = []
    for root, each in zip(roots, grown, strict=True):
        pairs = np.column_stack([each.children_left, each.children_right])
        children.append(root + np.where(pairs < 0, np.arange(each.node_count)[:, None], pairs))
    return Trees(
        roots=roots,
        feature=np.maximum(np.concatenate([each.feature for each in grown]), 0),
        threshold=np.concatenate([each.threshold for each in grown]),
        children=np.concatenate(children),
        value=np.concatenate(values),
        depth=max(each.max_depth for each in grown),
    )


def _grid(fit: Callable[..., Member], **values: Sequence[float]) -> list[Fit]:
    settings = product(*values.values())
    return [partial(fit, **dict(zip(values, each, strict=True))) for each in settings]


SETTINGS: dict[str, list[Fit]] = {
    "mean": [partial(constant, average=np.mean)],
    "constant": [partial(constant, average=np.median)],
    "ridge": _grid(ridge, stiffness=[STIFF, 100, 30, 10, 3, 1, 0.3, 0.1, 0.03]),
    "focused": _grid(ridge, stiffness=[30, 10, 3], focus=[2, 4, 8]),
    "svr": _grid(svr, cost=[1, 4, 16], reach=[0.03, 0.12, 0.5], slack=[0.1, 0.3]),
    "forest": [forest],
    "tree": _grid(tree, leaf=[20, 10, 5, 2]),
    "linear": [least_squares],
    "network": _grid(network, decay=[10, 3, 1]),
}
