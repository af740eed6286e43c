"""How are the starter models made? Lines on a few traits, fitted to simulated animals alone."""

from dataclasses import replace

import numpy as np

from topline.estimators.examples import Examples
from topline.estimators.learners import Design, Task, ridge
from topline.estimators.model import Familiar, Model
from topline.estimators.quantities import Scale
from topline.inference.models import LocalModels
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind, draw_animal
from topline.simulator.passage import Passage, any_passage, scene_for, walk
from topline.simulator.rumps import close_rig, stand
from topline.training.progress import track
from topline.views import View

FIRST_ANIMAL = 1_000_000
"""Past those that the segmenter was trained on, so the traits carry its real errors."""
# A few plain traits: a richer model would learn the simulator's anatomy, not cattle's.
SIZES = "mean_height_m", "body_length_m", "cap_volume_m3"
CURVES = (
    "tailhead_ridge_broad",
    "hook_ridge_broad",
    "spine_ridge_broad",
    "short_rib_hollow_broad",
    "roughness_mm",  # so that a sharp, noisy camera does not read as a bony cow
)
FROM_ABOVE = "sacral_visibility_mm", "sacral_ligament_hollow_broad"
"""From 3 m each curve is noisier, so more of them are averaged."""
SPREAD, POINTS = 1.22, {Scale.DAIRY: 0.8, Scale.US_BEEF: 2.2}
"""Assumptions, not fits. For weight a 12% SD, the worst published for small farms' unseen animals.

The simulator's own residuals are smaller, but say nothing of a real breed or camera.
"""


def scored_passage(seed: int, view: View, kind: Kind = Kind.DAIRY) -> Passage:
    """A grown animal in any condition from 1.75 to 4.75."""
    rng = np.random.default_rng([seed, 6])
    animal = draw_animal(seed, kind, maturity=min(1.0, rng.uniform(0.6, 1.6)))
    body = build(replace(animal, condition=rng.uniform(1.75, 4.75)))
    if view is View.RUMP:
        return stand(rng, body, close_rig(rng, body))
    return walk(rng, body, scene_for(rng, body), frames=4)


def simulate_examples(animals: int, view: View, scale: Scale | None) -> Examples:
    models, rows, labels = LocalModels(), [], []
    kind = Kind.BEEF if scale is Scale.US_BEEF else Kind.DAIRY
    for seed in track(range(FIRST_ANIMAL, FIRST_ANIMAL + animals), "Measuring"):
        passage = scored_passage(seed, view, kind) if scale else any_passage(seed, frames=4)
        outcome = measure(passage.footage, models).outcome
        if isinstance(outcome, Measured) and not (scale and outcome.unscored):
            rows.append(outcome.traits)
            body = passage.body
            labels.append(scale.from_dairy(body.animal.condition) if scale else body.weight_kg())
    return Examples.of(rows, labels, [str(at) for at in range(len(rows))])


def fit(examples: Examples, view: View, scale: Scale | None) -> Model:
    curves = CURVES + FROM_ABOVE * (view is View.TOP)
    design = Design.of(Task(scale, curves if scale else SIZES), examples)
    line = ridge(design, stiffness=1 if scale else 1e-6)
    if scale:  # a plain fit pulls thin and fat cows towards the mean, and they are the ones to find
        centre = design.targets.mean()
        pull = np.polyfit(design.targets, line(examples.inputs), 1)[0]
        line = line.but(gain=1 / pull, offset=centre + (line.offset - centre) / pull)
    whitening = np.linalg.inv(np.linalg.cholesky(np.cov(design.features.T))).T
    return Model(
        name="starter",
        scale=scale,
        calibrated=False,
        anchor=line,
        half_width=POINTS[scale] if scale else float(np.log(SPREAD)),
        familiar=Familiar(scaler=design.scaler.but(components=whitening), far=6 if scale else 4),
    )
