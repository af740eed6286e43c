"""Fits a farm's labels, and compares the fit with the model in use on animals that neither saw."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from topline.estimators.contest import FEWEST_ANIMALS, Contest
from topline.estimators.evaluation import HeldOut
from topline.estimators.examples import Examples
from topline.estimators.learners import FEW_ANIMALS, Task
from topline.estimators.model import Model
from topline.estimators.quantities import FURTHEST_FROM_CAMERA, Quantity

MOST_ROWS = 700
"""More would take over a minute, and add little: an animal's error is its own."""
_WORST_MAPE = 15


@dataclass(frozen=True)
class Champion:
    """The model in use. `taught` names the labels that it was fitted on, and their animals."""

    model: Model
    taught: Collection[str] = ()
    animals: Collection[str] = ()


@dataclass(frozen=True)
class Challenge:
    model: Model
    won: bool
    verdict: str
    report: dict[str, Any]


def challenge(
    task: Task,
    examples: Examples,
    labels: Sequence[str],
    champion: Champion | None,
    starter: Model | None,
    name: str = "auto",
) -> Challenge:
    """`labels` names each example's label. There must be `FEWEST_ANIMALS`."""
    contest = Contest(task, examples)
    folds = examples.folds(FEW_ANIMALS if examples.head_count <= 40 else 5)
    ours = HeldOut.of(
        examples,
        (
            (
                rows,
                Contest(task, examples.take(~rows))
                .model(name)
                .estimates(examples.inputs.take(rows)),
            )
            for rows in folds
        ),
    )
    fair = ~contest.mistyped & np.isfinite(ours.value)
    figures = ours.take(fair).figures(task.scale)
    report: dict[str, Any] = {
        "figures": figures,
        "constant": _constant(ours.take(fair)),
        "mistyped": sorted({labels[at] for at in np.flatnonzero(contest.mistyped).tolist()}),
        "points": np.c_[ours.actual, ours.value][fair].tolist(),
    }
    model = contest.model(name)
    report["note"] = model.note
    if doubt := _doubt(task, examples, figures, starter):
        return Challenge(model, False, doubt, report)
    if champion is None:
        return Challenge(model, True, "There was no model before it.", report)
    theirs = _defence(task, examples, labels, champion, folds)
    fair &= np.isfinite(theirs.value)
    if not fair.any():
        return Challenge(model, True, "The model in use cannot estimate these animals.", report)
    weights = examples.take(fair).weights
    (error, loss), (their_error, their_loss) = (
        _losses(each.take(fair), weights, task.quantity) for each in (ours, theirs)
    )
    # An honest interval is half of a model's worth, and the starter's is only an assumption.
    won = loss < their_loss and (error < their_error or not champion.model.calibrated)
    errors = [f"{each:.2f}" if task.scale else f"{each:.1%}" for each in (error, their_error)]
    other = "The model before it" if champion.model.calibrated else "The starter model"
    verdict = f"Average error: {errors[0]}{' points' if task.scale else ''}. {other}: {errors[1]}."
    if won != (error < their_error):
        verdict += f" The new fit's intervals are {'better' if won else 'worse'}."
    return Challenge(model, won, verdict, report)


def _constant(held_out: HeldOut) -> dict[str, float]:
    errors = np.abs(held_out.actual - np.median(held_out.actual))
    return {"mae": float(errors.mean()), "mape": float(100 * (errors / held_out.actual).mean())}


def _doubt(
    task: Task, examples: Examples, figures: dict[str, float], starter: Model | None
) -> str | None:
    if task.scale:
        return None
    if figures["mape"] > _WORST_MAPE:
        return f"It is off by {figures['mape']:.0f}%. Check that the tags and dates are right."
    ratio = (
        np.nanmedian(examples.labels / starter.estimates(examples.inputs).value) if starter else 1
    )
    if not 1 / FURTHEST_FROM_CAMERA < ratio < FURTHEST_FROM_CAMERA:
        return f"The weights are {ratio:.1f} times what the camera sees. Check kg against lb."
    return None


def _defence(
    task: Task, examples: Examples, labels: Sequence[str], champion: Champion, folds: Sequence[Any]
) -> HeldOut:
    """The champion's own answers on new animals. For those that it knows, it is fitted again to
    the labels that it had, less their fold."""
    known = np.isin(examples.animals, list(champion.animals))
    taught = np.isin(labels, list(champion.taught))
    answers = [(~known, champion.model.estimates(examples.inputs.take(~known)))] * int(
        (~known).any()
    )
    for rows in folds:
        older, asked = examples.take(taught & ~rows), rows & known
        if asked.any() and older.head_count >= FEWEST_ANIMALS - 1:
            refitted = Contest(task, older).model(champion.model.recipe)
            answers.append((asked, refitted.estimates(examples.inputs.take(asked))))
    return HeldOut.of(examples, answers)


def _losses(held_out: HeldOut, weights: Any, quantity: Quantity) -> tuple[float, float]:
    """The mean error, and the quantile loss of the value and its interval's ends together."""
    misses = quantity.fitted(held_out.actual) - quantity.fitted(
        np.array([held_out.low, held_out.value, held_out.high])
    )
    levels = np.array([[0.05], [0.5], [0.95]])
    loss = np.maximum(levels * misses, (levels - 1) * misses).sum(axis=0)
    return float(np.average(np.abs(misses[1]), weights=weights)), float(loss @ weights)
