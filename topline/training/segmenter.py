"""How is the shipped segmenter made? The small LAED, trained on simulated frames alone."""

import logging
import warnings
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from numpy.random import Generator
from rich.progress import track
from torch import Tensor, nn

from topline.arrays import Floats
from topline.inference import thumbnail
from topline.simulator.snapshots import snapshots
from topline.training.laed import LAED, SMALL, loss

BATCH = 8
_FRAMES_PER_ANIMAL = 3
log = logging.getLogger(__name__)


def simulate_examples(animals: range) -> Floats:
    """[N, (heights, cover), HEIGHT, WIDTH]: frames of these animals, each in its own lane."""
    shape = len(animals) * _FRAMES_PER_ANIMAL, 2, thumbnail.HEIGHT, thumbnail.WIDTH
    examples = np.empty(shape, np.float16)
    frames = (
        frame
        for seed in track(animals, "Simulating")
        for frame in snapshots(seed, _FRAMES_PER_ANIMAL, shrink=2)
    )
    for number, (example, (depth_mm, mask)) in enumerate(zip(examples, frames, strict=True)):
        shown = whole = thumbnail.shrink(depth_mm, 0.001)
        if number % 2 and (window := thumbnail.close_up(mask, mask.shape)):
            shown, mask = thumbnail.shrink(depth_mm[window], 0.001), mask[window]
        heights = thumbnail.heights(shown, whole)
        size = heights.shape[::-1]
        cover = np.asarray(
            cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA), np.float32
        )
        example[:] = thumbnail.padded(heights, thumbnail.NO_DATA), thumbnail.padded(cover, 0)
    return examples


def _augmented(example: Floats, rng: Generator) -> Floats:
    """Mirrored, stretched and made taller or shorter, to widen the range of shapes."""
    heights, cover = example.astype(np.float32)
    seen = heights != thumbnail.NO_DATA
    heights = (heights * rng.uniform(0.88, 1.12) + rng.normal(0, 0.06)) * seen
    flips = np.where(rng.random(2) < 0.5, -1, 1)
    stretch = np.diag(flips * rng.uniform(0.92, 1.18, 2)) + rng.normal(0, 0.02, (2, 2))
    centre = np.array([thumbnail.WIDTH, thumbnail.HEIGHT]) / 2
    warp = np.column_stack([stretch, centre - stretch @ centre + rng.normal(0, 4, 2)])
    stacked = np.dstack([heights, cover, seen]).astype(np.float32)
    heights, cover, share = cv2.warpAffine(stacked, warp, heights.shape[::-1]).transpose(2, 0, 1)
    heights = np.where(share > 0.4, heights / np.maximum(share, 0.4), thumbnail.NO_DATA)
    return np.stack([heights, cover])


def fit(examples: Floats, steps: int, seed: int = 0) -> LAED:
    """Trains with the paper's loss and optimiser, on a GPU where there is one."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = LAED(SMALL).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    # Starting at the true odds saves the first few hundred steps from only learning them.
    network.segmentation_head.bias.data = torch.tensor([1.0, -1.0], device=device)
    network.boundary_head.bias.data = torch.tensor([-4.0], device=device)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=1e-4)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, steps, pct_start=0.1)
    losses = []
    for step in track(range(1, steps + 1), "Training"):
        chosen = examples[rng.integers(len(examples), size=BATCH)]
        batch = torch.from_numpy(np.stack([_augmented(example, rng) for example in chosen]))
        heights, cover = batch.to(device).chunk(2, dim=1)
        classes, boundary = network(heights.contiguous(memory_format=torch.channels_last))
        value = loss(classes, boundary, cover)
        optimiser.zero_grad()
        torch.autograd.backward(value)
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        losses.append(value.item())
        if step % 250 == 0:
            log.info("step %d: loss %.4f", step, np.mean(losses[-250:]))
    trained: LAED = network.cpu().eval()
    return trained


class _Served(nn.Module):
    """Keeps what serving needs of the two heads: the log-odds that a pixel is cattle."""

    def __init__(self, network: LAED) -> None:
        super().__init__()
        self.network = network

    def forward(self, heights: Tensor) -> Tensor:
        classes: Tensor = self.network(heights)[0]
        return classes[:, 1:] - classes[:, :1]


def export(network: LAED, path: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            _Served(network).eval(),
            (torch.zeros(2, 1, thumbnail.HEIGHT, thumbnail.WIDTH),),
            input_names=["input"],
            output_names=["output"],
            dynamic_shapes=({0: "batch"},),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # the exporter notes stack traces, with the trainer's paths
        del node.metadata_props[:]
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path)
