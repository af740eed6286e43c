"""What moved an estimate? LIME: parts are hidden at random, and a line is fitted to the effect."""

from collections.abc import Callable

import numpy as np

from topline.arrays import Floats, Mask
from topline.estimators.examples import LANE, Inputs, Row
from topline.estimators.model import Model


def effects(answer: Callable[[Mask], Floats], parts: int, samples: int) -> Floats:
    """What showing each part adds. `answer` takes [samples, parts] of which are shown."""
    shown = np.random.default_rng(0).random((samples, parts)) < 0.6
    shown[0] = True
    nearness = np.exp(-(((1 - shown.mean(axis=1)) / 0.5) ** 2))
    terms: Floats = np.c_[shown, np.ones(samples)]
    normal = (terms.T * nearness) @ terms + np.diag([0.1] * parts + [0])
    return np.linalg.solve(normal, terms.T @ (nearness * answer(shown)))[:parts]


def trait_effects(model: Model, row: Row) -> dict[str, float]:
    """In kilograms or points, against the usual animal of the fit; the largest first."""
    scaler = model.anchor.scaler
    centres = np.where(scaler.logged, np.exp(np.minimum(scaler.centre, 30)), scaler.centre)
    usual = {
        name: centre
        for name, centre in zip(scaler.columns, centres, strict=True)
        if name in row and not name.startswith(LANE)
    }

    def answer(shown: Mask) -> Floats:
        columns = dict(Inputs.of([row]).take(np.zeros(len(shown), int)).columns)
        for at, (name, centre) in enumerate(usual.items()):
            columns[name] = np.where(shown[:, at], columns[name], centre)
        return model.estimates(Inputs(columns, len(shown))).value

    found = zip(usual, effects(answer, len(usual), 60 + 4 * len(usual)).tolist(), strict=True)
    return dict(sorted(found, key=lambda each: -abs(each[1])))
