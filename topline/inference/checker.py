"""Runs the checker, a network that judges whether a fault has changed a measurement.

It learnt from simulated frames that were measured with and without a fault drawn in.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from topline.arrays import Floats
from topline.body.refusal import Reason
from topline.inference.models import Answer, Models

NAME = "checker"
CAUSES = Reason.HIDDEN, Reason.HOLES, Reason.MISSHAPEN, Reason.WRONG_LENS
OUTPUTS = 3 + len(CAUSES)
"""The log-odds of the three `Doubts`, and then of each cause."""


@dataclass(frozen=True)
class Doubts:
    """From 0 to 1: that the floor or the back has made the weight wrong, and that the score is."""

    floor: float
    back: float
    score: float
    cause: Reason
    """The likeliest fault on the back, if there is one."""


def check(sights: Sequence[Floats], models: Models) -> list[Doubts]:
    """Return the doubts about each of these results of `sight.look_around`."""
    if not sights:
        return []
    output = models.run(NAME, np.stack(sights)).output
    doubts = (1 + np.tanh(output[:, :3] / 2)) / 2
    causes = (CAUSES[at] for at in output[:, 3:].argmax(axis=1))
    return [
        Doubts(floor, back, score, cause)
        for (floor, back, score), cause in zip(doubts.tolist(), causes, strict=True)
    ]


class Unchecked:
    """Models whose checker doubts nothing, and keeps what it was shown. For training and tests."""

    def __init__(self, models: Models) -> None:
        self._models = models
        self.sights: list[Floats] = []

    def run(self, name: str, batch: Floats) -> Answer:
        if name != NAME:
            return self._models.run(name, batch)
        self.sights = list(batch)
        return Answer(np.full((len(batch), OUTPUTS), -30, np.float32), f"{NAME}/0")

    def names(self) -> set[str]:
        return self._models.names()
