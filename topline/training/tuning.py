"""How does LAED do on a farm's own outlines? Fine-tuning it, and comparing its variants."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from topline.arrays import Floats
from topline.errors import BadInputError
from topline.estimators.evaluation import bootstrap, max_t
from topline.estimators.examples import folds
from topline.formats.labels import Labels
from topline.formats.masks import read_mask
from topline.formats.passage import CameraOptions, read_passage
from topline.inference import repository
from topline.inference.models import LocalModels
from topline.inference.segmenter import MODELS, TUNED
from topline.training import onnx_file, segmenter
from topline.training.attention import ATTENTIONS
from topline.training.laed import LAED, Size
from topline.training.unet import UNet
from topline.views import View

_REHEARSED_ANIMALS, _TUNING_RATE = 60, 1e-3
VARIANTS: dict[str, Callable[[Size], nn.Module]] = {
    **{name: partial(LAED, attention=name) for name in ATTENTIONS},
    "no-boundary": lambda size: LAED(size, boundary=False),
    "no-dilation": lambda size: LAED(size, dilated=False),
    "unet": lambda size: UNet(size.channels),
}
_FAMILIES = ("cbam", "eca", "dual", "none"), ("no-boundary", "no-dilation"), ("unet", "shipped")
"""Each is compared with GCT, and its p-values are adjusted together."""


@dataclass(frozen=True)
class Outlines:
    examples: Floats
    animals: NDArray[np.str_]
    view: View

    @classmethod
    def read(cls, file: Path, options: CameraOptions) -> Outlines:
        labels, models, examples = Labels(file, "mask", "path"), LocalModels(), []
        for row in labels.rows:
            try:
                footage = read_passage(labels.path(row), options, models).footage
            except BadInputError as error:
                raise BadInputError(f"{labels.path(row)}: {error}") from error
            if len(footage) > 1 or footage.view not in MODELS:
                raise BadInputError(f"{labels.path(row)}: a mask is of one frame, from top or rump")
            mask = read_mask(labels.path(row, "mask"), footage.depth.shape[1:])
            examples.append(segmenter.example(footage.depth[0], footage.depth_scale_m, mask))
        animals = np.array([row.cells["animal"].lower() for row in labels.rows])
        if len(set(animals)) < 2:
            raise BadInputError(
                f"{file}: outline at least two animals, so that one can be held out"
            )
        return cls(np.array(examples), animals, footage.view)

    def shipped(self) -> nn.Module:
        return segmenter.load(repository.SHIPPED / MODELS[self.view] / "1/model.onnx")


def fine_tune(outlines: Outlines, steps: int, out: Path) -> tuple[float, float]:
    """Dice on a held-out fifth of the animals, before and after. That fifth is never learnt."""
    held_out = folds(outlines.animals, 5)[0]
    # Simulated frames are rehearsed too, or it would forget the lanes and people it is not shown.
    rump = outlines.view is View.RUMP
    simulate = segmenter.simulate_rump_examples if rump else segmenter.simulate_examples
    rehearsed = simulate(range(min(_REHEARSED_ANIMALS, steps)))
    own = outlines.examples[~held_out]
    mixed = np.concatenate([np.repeat(own, max(len(rehearsed) // len(own), 1), axis=0), rehearsed])
    tuned = segmenter.fit(mixed, steps, outlines.shipped(), _TUNING_RATE)
    onnx_file.publish(segmenter.Served(tuned), segmenter.SHAPE, out, MODELS[outlines.view] + TUNED)
    before, after = (
        float(_dice(each, outlines.examples[held_out]).mean())
        for each in (outlines.shipped(), tuned)
    )
    return before, after


def compare(
    outlines: Outlines,
    names: Sequence[str],
    size: Size,
    steps: int,
    fold_count: int,
    say: Callable[[str], None],
) -> list[dict[str, Any]]:
    """Each variant is trained afresh in each fold. Scores are averaged by animal."""
    animals, numbers = np.unique(outlines.animals, return_inverse=True)
    dices = {"shipped": _dice(outlines.shipped(), outlines.examples)}
    for name in names:
        dices[name] = np.zeros(len(numbers))
        for number, rows in enumerate(every := folds(outlines.animals, fold_count), start=1):
            say(f"{name}, fold {number} of {len(every)}")
            torch.manual_seed(number)
            network = segmenter.fit(outlines.examples[~rows], steps, VARIANTS[name](size), batch=4)
            dices[name][rows] = _dice(network, outlines.examples[rows])
    lines: dict[str, dict[str, Any]] = {name: {"model": name} for name in dices}
    ious = {name: dice / (2 - dice) for name, dice in dices.items()}
    for metric, by_frame in (("dice", dices), ("iou", ious)):
        scores = {n: np.bincount(numbers, s) / np.bincount(numbers) for n, s in by_frame.items()}
        for name, each in scores.items():
            low, high = bootstrap(each, animals, 20_000)
            lines[name] |= {metric: each.mean(), f"{metric}_low": low, f"{metric}_high": high}
        for family in _FAMILIES if "gct" in scores else ():
            if others := [name for name in family if name in scores]:
                differences = np.array([scores["gct"] - scores[name] for name in others])
                for name, p in zip(others, max_t(differences).tolist(), strict=True):
                    lines[name][f"{metric}_p"] = p
    return list(lines.values())


def _dice(network: nn.Module, examples: Floats) -> Floats:
    with torch.no_grad():
        served = segmenter.Served(network).eval()
        found = np.array(
            [served(torch.tensor(each[None, :1]).float())[0, 0] > 0 for each in examples]
        )
    true = examples[:, 1] > 0.5
    overlap, both = (found & true).sum(axis=(1, 2)), found.sum(axis=(1, 2)) + true.sum(axis=(1, 2))
    return np.asarray(np.where(both > 0, 2 * overlap / np.maximum(both, 1), 1.0))
