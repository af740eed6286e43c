"""How is a segmenter trained? From frames with masks, afresh or from a model that is served."""

import logging
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import onnx
import torch
from numpy.random import Generator
from torch import Tensor, nn

from topline.arrays import Depth, Floats, Mask
from topline.inference import thumbnail
from topline.simulator.rumps import any_rump
from topline.simulator.snapshots import snapshots
from topline.training import onnx_file
from topline.training.laed import LAED, SMALL, loss
from topline.training.progress import track

SHAPE = 1, thumbnail.HEIGHT, thumbnail.WIDTH
_FRAMES_PER_ANIMAL = 3
log = logging.getLogger(__name__)


def example(depth: Depth, depth_scale_m: float, mask: Mask, close_up: bool = False) -> Floats:
    """[(heights, cover), HEIGHT, WIDTH] as the segmenter would be shown this frame."""
    shown = whole = thumbnail.shrink(depth, depth_scale_m)
    if close_up and (window := thumbnail.close_up(mask, mask.shape)):
        shown, mask = thumbnail.shrink(depth[window], depth_scale_m), mask[window]
    heights = thumbnail.heights(shown, whole)
    cover = cv2.resize(mask.astype(np.float32), heights.shape[::-1], interpolation=cv2.INTER_AREA)
    layers = (
        thumbnail.padded(heights, thumbnail.NO_DATA),
        thumbnail.padded(cover.astype(np.float32), 0),
    )
    return np.array(layers, np.float16)


def simulate_examples(animals: range) -> Floats:
    """Frames of these animals from above, each in its own lane."""
    frames = (
        frame
        for seed in track(animals, "Simulating")
        for frame in snapshots(seed, _FRAMES_PER_ANIMAL, shrink=2)
    )
    return _stacked(
        example(depth_mm, 0.001, mask, close_up=number % 2 == 1)
        for number, (depth_mm, mask) in enumerate(frames)
    )


def simulate_rump_examples(animals: range) -> Floats:
    rumps = (any_rump(seed, shrink=2) for seed in track(animals, "Simulating"))
    return _stacked(example(rump.footage.depth[0], 0.001, rump.masks[0]) for rump in rumps)


def _stacked(examples: Iterable[Floats]) -> Floats:
    return np.fromiter(examples, np.dtype((np.float16, (2, *SHAPE[1:]))))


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


def fit(
    examples: Floats, steps: int, start: nn.Module | None = None, rate: float = 8e-3, batch: int = 8
) -> nn.Module:
    """Trains with the paper's loss and optimiser, on a GPU where there is one."""
    torch.manual_seed(0)
    rng, device = np.random.default_rng(0), onnx_file.device()
    network = (start or LAED(SMALL)).train()
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=1e-4)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, steps, pct_start=0.1 + 1 / steps
    )
    losses = []
    for step in track(range(1, steps + 1), "Training"):
        chosen = examples[rng.integers(len(examples), size=batch)]
        layers = torch.from_numpy(np.stack([_augmented(example, rng) for example in chosen]))
        heights, cover = layers.to(device).chunk(2, dim=1)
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
    return network.cpu().eval()


class Served(nn.Module):
    """Keeps what serving needs of the two heads: the log-odds that a pixel is cattle."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, heights: Tensor) -> Tensor:
        classes: Tensor = self.network(heights)[0]
        return classes[:, 1:] - classes[:, :1]


def export(network: nn.Module, path: Path) -> None:
    onnx_file.export(Served(network), SHAPE, path)


def load(path: Path) -> LAED:
    """The small LAED in a file that `export` wrote. Its boundary head starts afresh."""
    stored = {
        each.name.removeprefix("network."): torch.tensor(onnx.numpy_helper.to_array(each))
        for each in onnx.load(path).graph.initializer
    }
    network = LAED(SMALL)
    # The exporter folds each norm's scale and shift into unnamed constants, in the order of use.
    unnamed = [value for name, value in stored.items() if "." not in name and value.ndim == 3]
    for name, module in network.named_modules():
        if isinstance(module, nn.GroupNorm):
            stored |= {f"{name}.{part}": unnamed.pop(0).flatten() for part in ("weight", "bias")}
    network.load_state_dict(stored, strict=False)
    return network.eval()
