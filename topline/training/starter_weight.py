"""How is the starter weight model made? A power law, fitted to simulated animals alone."""

from dataclasses import asdict

import numpy as np
from rich.progress import track
from scipy.optimize import least_squares

from topline.arrays import Floats
from topline.estimators.weight import WeightModel
from topline.inference.models import LocalModels
from topline.measuring import Measured, measure
from topline.simulator.passage import any_passage

VERSION = "starter/1"
FIRST_ANIMAL = 1_000_000
"""Past those that the segmenter was trained on, so the traits carry its real errors."""
# Three plain sizes: a richer model would learn the simulator's anatomy, not cattle's.
TRAITS = "mean_height_m", "body_length_m", "cap_volume_m3"
SPREAD = 1.22
"""An assumption, not a fit: a 12% SD, the worst published for small farms' unseen animals.

The simulator's own residuals are a third of that, but say nothing of a real breed or camera.
"""

Example = tuple[dict[str, float], float]
"""Traits, and the true weight in kilograms."""


def simulate_examples(animals: int) -> list[Example]:
    models, examples = LocalModels(), []
    for seed in track(range(FIRST_ANIMAL, FIRST_ANIMAL + animals), "Measuring"):
        passage = any_passage(seed, frames=4)
        outcome = measure(passage.footage, models).outcome
        if isinstance(outcome, Measured):
            examples.append((asdict(outcome.traits), passage.body.weight_kg()))
    return examples


def fit(examples: list[Example]) -> WeightModel:
    logs = np.log([[np.e, *(traits[name] for name in TRAITS)] for traits, _ in examples])
    targets = np.log([weight_kg for _, weight_kg in examples])

    def residuals(line: Floats) -> Floats:
        return logs @ line - targets

    start = np.linalg.lstsq(logs, targets)[0]
    scale, *exponents = least_squares(residuals, start, loss="huber", f_scale=0.05).x
    return WeightModel(
        version=VERSION,
        scale_kg=round(float(np.exp(scale)), 2),
        exponents={name: round(float(e), 4) for name, e in zip(TRAITS, exponents, strict=True)},
        spread=SPREAD,
        calibrated=False,
        usual=logs[:, 1:].mean(axis=0).round(4).tolist(),
        whitening=np.linalg.inv(np.linalg.cholesky(np.cov(logs[:, 1:].T))).round(3).tolist(),
    )
