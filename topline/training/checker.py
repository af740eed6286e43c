"""Trains the checker, which tells whether a fault in a frame has changed its weight or score."""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from topline.arrays import Floats
from topline.body import sight
from topline.inference import checker
from topline.training import onnx_file
from topline.training.checker_examples import NO_CAUSE, examples_of
from topline.training.progress import track

_BATCH = 48
_WRONG = 0.045, 0.045, 0.27
"""The changes that count as wrong: in the logarithm of the weight, twice, and in the score."""


def _convolution(before: int, after: int, stride: int) -> list[nn.Module]:
    return [nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]


def _tower(widths: list[int], strides: list[int], outputs: int) -> nn.Module:
    """Return convolutions, then dense layers that also know where on the animal each thing is."""
    layers = [
        layer
        for sizes in zip(widths, widths[1:], strides, strict=False)
        for layer in _convolution(*sizes)
    ]
    cells = sight.ROWS * sight.COLUMNS // int(np.prod(strides)) ** 2
    dense = nn.Dropout(0.1), nn.Linear(widths[-1] * cells, 64), nn.ReLU(), nn.Linear(64, outputs)
    return nn.Sequential(*layers, nn.Flatten(), *dense)


class Checker(nn.Module):
    """Has one tower for each view. It also predicts the changes, which only helps it to learn."""

    def __init__(self) -> None:
        super().__init__()
        self.back = _tower([5, 16, 24, 24, 32, 32, 32], [2, 2, 1, 2, 1, 2], checker.OUTPUTS + 1)
        self.ground = _tower([3, 12, 16, 24, 24, 24], [2, 2, 2, 1, 2], 2)

    def forward(self, layers: Tensor) -> Tensor:
        """Return the mean of the outputs for a sight and its mirror image."""
        outputs, _ = self.with_changes(torch.cat([layers, layers.flip(2)]))
        return outputs.reshape(2, -1, checker.OUTPUTS).mean(dim=0)

    def with_changes(self, layers: Tensor) -> tuple[Tensor, Tensor]:
        back, back_seen, cap, height_m, ground, ground_seen = layers.chunk(6, dim=1)
        # The relief of the back and of the floor is small, so each also gets a magnified layer.
        relief = torch.tanh(8 * (back - 0.92)) * (back_seen > 0)
        on_back = self.back(torch.cat([back.clamp(0, 2), relief, back_seen, cap, height_m], dim=1))
        bumps = torch.tanh(12 * ground)
        on_ground = self.ground(torch.cat([ground.clamp(-1, 2), bumps, ground_seen], dim=1))
        return (
            torch.cat([on_ground[:, :1], on_back[:, :-2]], dim=1),
            torch.cat([on_ground[:, 1:], on_back[:, -2:]], dim=1),
        )


def _field(count: int, rows: int, columns: int, most: float) -> Tensor:
    """Return smooth noise [count, ROWS, COLUMNS] of this coarseness, each with its own strength."""
    coarse = torch.randn(count, 1, rows, columns) * torch.rand(count, 1, 1, 1) * most
    return functional.interpolate(coarse, (sight.ROWS, sight.COLUMNS), mode="bilinear")[:, 0]


def _augmented(layers: Tensor) -> Tensor:
    """Return the batch mirrored at random, and with the lumps that real backs and yards have."""
    count = len(layers)
    layers = torch.where(torch.rand(count, 1, 1, 1) < 0.5, layers, layers.flip(2))
    ground = layers[:, sight.GROUND :]
    ground[:] = torch.where(torch.rand(count, 1, 1, 1) < 0.5, ground, ground.flip(3))
    # Real hooks and hollows are sharper than simulated ones, and alike on the two sides.
    bones = _field(count, 16, 28, 0.016)
    on_back = bones + bones.flip(1) + _field(count, 9, 16, 0.014) + _field(count, 22, 44, 0.004)
    layers[:, sight.BACK] += on_back * (layers[:, sight.BACK_SEEN] > 0)
    layers[:, sight.GROUND] += _clutter(count) * (layers[:, sight.GROUND_SEEN] > 0)
    return layers


def _clutter(count: int) -> Tensor:
    """Return heights to add to the ground, which leave the level under the animal as it was.

    Beside a real lane the yard has levels of its own, and past the animal's ends there are gates.
    """

    def some(share: float, *shape: int) -> Tensor:
        return torch.rand(count, *shape) < share

    across = (torch.arange(sight.ROWS) - (sight.ROWS - 1) / 2).abs()[:, None]
    along = (torch.arange(sight.COLUMNS) - (sight.COLUMNS - 1) / 2).abs()
    beside = across > 8 + 8 * torch.rand(count, 1, 1)
    yard = _field(count, 3, 4, 0.09) + _field(count, 16, 3, 0.05) + _field(count, 20, 40, 0.04)
    beyond = along > 22 + 20 * torch.rand(count, 1, 1)
    bars = some(0.3, 1, sight.COLUMNS) * _field(count, 2, 64, 0.3).abs()
    ends = bars + _field(count, 2, 6, 0.05)
    lumps = _field(count, 16, 32, 0.006)
    return lumps + yard * beside * some(0.5, 1, 1) + ends * beyond * some(0.35, 1, 1)


def _loss(outputs: Tensor, changes: Tensor, wanted: Tensor) -> Tensor:
    known, causes = ~wanted[:, :3].isnan(), wanted[:, 3].long()
    sizes = wanted[:, :3].nan_to_num(0, 9, -9) / torch.tensor(_WRONG, device=wanted.device)
    wrong = torch.sigmoid(8 * (sizes.abs().clamp(max=4) - 1))
    missed = functional.binary_cross_entropy_with_logits(outputs[:, :3], wrong, reduction="none")
    # To refuse a fault that happened to do no harm costs far less than to refuse a clean frame.
    missed *= torch.where(sizes == 0, 1.5, 0.2 + 0.8 * wrong)
    missed += 0.15 * functional.smooth_l1_loss(changes, sizes.clamp(-3, 3), reduction="none")
    misnamed = functional.cross_entropy(outputs[:, 3:], causes, ignore_index=NO_CAUSE)
    return (missed * known).sum() / len(wanted) + 0.15 * misnamed.nan_to_num()


def fit(layers: Floats, wanted: Floats, steps: int) -> Checker:
    torch.manual_seed(0)
    device, rng = onnx_file.device(), np.random.default_rng(0)
    network = Checker().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, steps, pct_start=0.1)
    for _ in track(range(steps), "Training"):
        chosen = rng.integers(len(layers), size=_BATCH)
        with torch.device(device):
            batch = _augmented(torch.tensor(layers[chosen]).float())
        batch = batch.contiguous(memory_format=torch.channels_last)
        outputs, changes = network.with_changes(batch)
        loss = _loss(outputs, changes, torch.from_numpy(wanted[chosen]).to(device))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    return network.cpu().eval()  # type: ignore[no-any-return]


def build(animals: int, steps: int, repository: Path) -> None:
    with ProcessPoolExecutor(initializer=cv2.setNumThreads, initargs=(1,)) as pool:
        made = pool.map(examples_of, range(animals), chunksize=10)
        examples = [each for _ in track(range(animals), "Simulating") for each in next(made)]
    layers, wanted = zip(*examples, strict=True)
    network = fit(np.array(layers), np.array(wanted, np.float32), steps)
    onnx_file.publish(network, sight.SHAPE, repository, checker.NAME)
