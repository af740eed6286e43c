"""Fits a model to labelled examples: learners compete on held-out animals, and are blended."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from topline.arrays import Floats, Mask
from topline.body.condition import PAPER_FEATURES
from topline.errors import BadInputError, needs_extra
from topline.estimators import intervals
from topline.estimators.examples import Examples
from topline.estimators.learners import FEW_ANIMALS, SETTINGS, STIFF, Design, Task, ridge
from topline.estimators.model import Model, Shifted, towards_steps
from topline.estimators.predictors import Member

FEWEST_ANIMALS = 5
_PAPER_MODELS = "tree", "linear", "network"
_FOR_WEIGHT, _FOR_SCORES = {"svr": 25, "forest": 50}, {"focused": 25, "forest": 50}
"""From how many animals on `auto` lets a learner join the ridge. Every size tells of weight, but
few of the many curves tell of fat, so scores take the learners that pick among their traits."""
_ANIMALS_FOR_EXTRAS = 20
_BASELINES = "mean", "constant", *_PAPER_MODELS
_LEAST_SLOPE, _REFUTED = 0.9, (0.42, 0.55)
_EVEN = 0.6, 0.8
"""Labels whose SD is under this many usual errors refute nothing: even a constant fits them."""
_FLAT, _FLAT_FAR_AWAY = (0.1, 0.25), (0.8, 0.95)
"""The k or R2 between which the starter's line goes from the whole answer to none of it: among the
herd, and outside it, where a pull to the mean costs more."""


@dataclass(frozen=True)
class Trial:
    """A learner's best setting: its answers on held-out animals, and its fit to all of them."""

    held_out: Floats
    """NaN for rows that lack its columns."""
    fit: Callable[[], list[Member]]


class Contest:
    """Every choice in here is made from the given examples alone."""

    def __init__(self, task: Task, examples: Examples) -> None:
        self.task = task
        self.mistyped = _mistyped(task, examples)
        self._examples = examples.take(~self.mistyped)
        self._targets = task.quantity.fitted(self._examples.labels)
        self._trials: dict[str, Trial] = {}

    def model(self, name: str = "auto") -> Model:
        """`name` is `auto`, a learner, or `BACKBONE+LEARNER` for that backbone's features alone."""
        if name != "auto":
            trial = self._trial(name)
            return self._finished(name, trial.fit(), trial.held_out, anchor_share=0).but(
                recipe=name
            )
        joining = _FOR_SCORES if self.task.scale else _FOR_WEIGHT
        names = ["ridge", *(name for name in joining if self._examples.head_count >= joining[name])]
        plain, held_out = self._blended(names, np.ones(len(self._examples), bool))
        extras = [name for name in self.task.extras if self._animals_with(name)]
        if not extras:
            return plain
        rows = self._examples.inputs.has(extras)
        if self._examples.take(rows).head_count < _ANIMALS_FOR_EXTRAS:
            return plain
        rich, with_extras = self._blended([*names, *(f"{each}+ridge" for each in extras)], rows)
        better = self._loss(with_extras, rows) < self._loss(held_out, rows)
        return rich.but(fallback=plain) if better else plain

    def _animals_with(self, column: str) -> bool:
        rows = self._examples.inputs.has([column])
        return self._examples.take(rows).head_count >= _ANIMALS_FOR_EXTRAS

    def _blended(self, names: list[str], rows: Mask) -> tuple[Model, Floats]:
        """Shares follow held-out error, and more sharply the more animals stand behind it."""
        answers = np.array([self._trial(name).held_out for name in names])
        losses = np.array([self._loss(each, rows) for each in answers]) + 1e-12
        shares = np.exp(-np.sqrt(self._examples.head_count) * (losses / losses.min() - 1))
        shares[shares < 0.1] = 0
        shares[0] = 0.1 if "focused" in names and shares[1:].any() else max(shares[0], 0.1)
        shares /= shares.sum()
        members = [
            member.but(share=share)
            for name, share in zip(names[1:], shares[1:], strict=True)
            if share
            for member in self._trial(name).fit()
        ]
        held_out = np.where(rows, shares[shares > 0] @ answers[shares > 0], np.nan)
        used = [name for name, share in zip(names, shares, strict=True) if share]
        return self._finished(", ".join(used), members, held_out, shares[0]), held_out

    def _finished(
        self, name: str, members: list[Member], held_out: Floats, anchor_share: float
    ) -> Model:
        judged, shifted = np.isfinite(held_out), None
        if self.task.prior and name not in _BASELINES:
            shifted = self._shifted(held_out)
            held_out = shifted.mixed(held_out, self._line_held_out)
        errors, weights = (held_out - self._targets)[judged], self._examples.take(judged).weights
        answers, step = self._anchor(self._examples.inputs), 0.0
        if (scale := self.task.scale) and name not in ("constant", *_PAPER_MODELS):
            drawn = np.abs(towards_steps(held_out, scale.step) - self._targets)[judged]
            step = scale.step if weights @ drawn < 0.98 * weights @ np.abs(errors) else 0.0
        return Model(
            name=f"starter, {name}" if shifted and shifted.near_share > 0.1 else name,
            scale=self.task.scale,
            calibrated=True,
            anchor=self._anchor.but(share=float(anchor_share)),
            members=members,
            step=step,
            shifted=shifted,
            trusts_line=bool(self.task.prior and anchor_share),
            half_width=intervals.half_width(errors, weights, self.task.quantity.usual_error),
            span=np.array([answers.min(), answers.max()]),
        )

    def _shifted(self, held_out: Floats) -> Shifted:
        """Returns the starter's line, with shares that undo the regression's pull to the mean.

        With k the slope of the regression's held-out answers on their labels, the share w among
        the herd solves (1 - w) * k + w = 0.9. It fades to 0 where the labels refute the starter,
        whose error is then over twice the regression's, unless the regression is flat:
        its k or its held-out R2 is near 0.
        """
        judged = np.isfinite(held_out)
        pairs = np.cov(self._targets[judged], held_out[judged])
        slope = min(pairs[0, 1] / max(pairs[0, 0], 1e-6), 0.99)
        unexplained = np.mean((held_out - self._targets)[judged] ** 2) / max(pairs[0, 0], 1e-6)
        skill = min(slope, 1 - unexplained)  # the slope alone is mostly noise when labels are even
        errors = self._loss(held_out, judged) / max(self._loss(self._line_held_out, judged), 1e-6)
        even = np.interp(np.sqrt(pairs[0, 0]) / self.task.quantity.usual_error, _EVEN, (1, 0))
        unrefuted = max(even, np.interp(errors, _REFUTED, (0, 1)))
        needed = unrefuted * (_LEAST_SLOPE - slope) / (1 - slope)
        return _shifted_starter(self.task, self._examples).but(
            near_share=float(max(needed, np.interp(skill, _FLAT, (1, 0)))),
            far_share=float(np.interp(skill, _FLAT_FAR_AWAY, (1, 0))),
        )

    @cached_property
    def _line_held_out(self) -> Floats:
        examples, answers = self._examples, np.empty(len(self._examples))
        for fold in examples.folds(10):
            line = _shifted_starter(self.task, examples.take(~fold))
            answers[fold] = line(examples.inputs.take(fold))
        return answers

    @cached_property
    def _anchor(self) -> Member:
        return self._trial("ridge").fit()[0]

    def _loss(self, held_out: Floats, rows: Mask) -> float:
        errors = np.abs(held_out - self._targets)[rows]
        return float(np.average(errors, weights=self._examples.weights[rows]))

    def _trial(self, name: str) -> Trial:
        if name not in self._trials:
            self._trials[name] = self._try(name)
        return self._trials[name]

    def _try(self, name: str) -> Trial:
        extra, _, learner = name.rpartition("+")
        task = self.task
        if extra or learner in _PAPER_MODELS:
            task = Task(task.scale, (extra,) if extra else PAPER_FEATURES)
        rows = self._examples.inputs.has(task.columns)
        examples, held_out = self._examples.take(rows), np.full(len(rows), np.nan)
        if examples.head_count < 3:
            raise BadInputError(f"{name} needs {', '.join(task.columns)}, which these animals lack")
        if learner == "fcnn":
            with needs_extra("the fcnn model", "train"):
                from topline.training.fcnn import fit_ensemble
            members, held_out[rows] = fit_ensemble(task, examples)
            return Trial(held_out, lambda: members)
        settings = SETTINGS[learner]
        if learner == "ridge" and task.prior and examples.head_count <= FEW_ANIMALS:
            settings = settings[:1]
        answers = np.empty((len(settings), len(examples)))
        for fold in examples.folds(10 if learner == "ridge" else 5):
            design, inputs = Design.of(task, examples.take(~fold)), examples.inputs.take(fold)
            answers[:, fold] = [fit(design)(inputs) for fit in settings]
        best = int((np.abs(answers - self._targets[rows]) @ examples.weights).argmin())
        held_out[rows] = answers[best]
        return Trial(held_out, lambda: [settings[best](Design.of(task, examples))])


def _shifted_starter(task: Task, examples: Examples) -> Shifted:
    """Returns the starter with only its offsets fitted, one for each lane."""
    design, beef = Design.of(task, examples), task.starter.beef if task.starter else None
    correction = beef(examples.inputs)[0] if beef else 0
    line = ridge(replace(design, targets=design.targets - correction), STIFF, tilt=False)
    answers = line(examples.inputs) + correction
    centre = float(np.median(answers))
    spread = float(np.quantile(np.abs(answers - centre), 0.8)) / 1.28
    return Shifted(
        line=line,
        beef=beef,
        centre=centre,
        spread=max(spread, task.quantity.usual_error / 2),
        widest=task.starter.half_width if task.starter else None,
    )


def _mistyped(task: Task, examples: Examples) -> Mask:
    """Labels far off a stiff, robust line. No learner sees them.

    On an even herd that line is flat, so a label that the starter's slope explains is kept.
    """
    stiffness = STIFF if task.prior and examples.head_count <= FEW_ANIMALS else 10
    design = Design.of(task, examples)
    off: Floats = np.abs(ridge(design, stiffness)(examples.inputs) - design.targets)
    limit = max(4.5 * 1.48 * float(np.median(off)), task.quantity.smallest_slip)
    if task.prior:
        shifted = _shifted_starter(task, examples)
        off = np.asarray(np.minimum(off, np.abs(shifted(examples.inputs) - design.targets)), float)
    return np.asarray(off > limit)
