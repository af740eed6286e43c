"""How is the side view's landmark network made? On simulated flanks, whole and spoilt."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from topline.arrays import Floats
from topline.clouds.dimensions import LANDMARKS
from topline.clouds.silhouette import COLUMNS, ROWS, back_height_m, silhouette
from topline.simulator.shapes import not_cattle
from topline.training import onnx_file
from topline.training.flanks import flank, other_breed, other_scanner
from topline.training.progress import track

_BATCH, _WIDTH = 16, 24


class Landmarks(nn.Module):
    """[B, 2, ROWS, COLUMNS] -> [B, 7, 2]: each landmark's (column, row); then, twice, the
    log-odds that this is a whole animal, upright."""

    def __init__(self) -> None:
        super().__init__()

        def block(channels_in: int, channels: int, stride: int = 1, reach: int = 1) -> nn.Module:
            convolution = nn.Conv2d(channels_in, channels, 3, stride, reach, reach, bias=False)
            return nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU())

        wide = 2 * _WIDTH
        self.near = nn.Sequential(block(2, 12, 2), block(12, _WIDTH))
        self.down = block(_WIDTH, wide, 2)
        self.far = nn.ModuleList(block(wide, wide, reach=each) for each in (1, 2, 4, 8))
        self.up = nn.ConvTranspose2d(wide, _WIDTH, 2, 2)
        self.maps = nn.Sequential(block(_WIDTH, _WIDTH), nn.Conv2d(_WIDTH, len(LANDMARKS), 1))
        self.whole = nn.Linear(wide, 1)

    def forward(self, image: Tensor) -> Tensor:
        near = self.near(image)
        far = self.down(near)
        for block in self.far:
            far = far + block(far)
        maps = self.maps(near + self.up(far))
        chances = maps.flatten(2).softmax(dim=2).view_as(maps)
        places = [
            (chances.sum(axis) * torch.arange(0, cells, 2, device=image.device)).sum(dim=2)
            for axis, cells in ((2, COLUMNS), (3, ROWS))
        ]
        whole = self.whole(far.amax(dim=(2, 3)))[:, None].expand(-1, 1, 2)
        return torch.cat([torch.stack(places, dim=2), whole], dim=1)


def _example(rng: Generator, points: Floats, landmarks: Floats) -> tuple[Floats, Floats]:
    """The image, and the landmarks with a last row of 1 if it is whole."""
    if rng.random() < 0.5:  # clustering often loses the far legs
        far_leg = (points[:, 1] > 0.02) & (points[:, 2] < landmarks[1, 2])
        points = points[~(far_leg & (np.sign(points[:, 0]) != rng.choice([-1, 0, 0, 1])))]
    points, landmarks = other_breed(rng, points, landmarks)
    pin, shoulder = landmarks[-2:, 0]
    along, whole = (points[:, 0] - pin) / (shoulder - pin), rng.random() < 0.8
    if whole:
        points = points[along < rng.uniform(1.08, 2.2)]
    else:
        height_m = back_height_m(points)
        points = [
            points[along > rng.uniform(0.1, 0.6)],
            points[along < rng.uniform(0.4, 0.9)],
            points[points[:, 2] < rng.uniform(0.7, 0.88) * height_m],
            points * (1, 1, -1) + (0, 0, height_m),
            points[:, [0, 2, 1]] + (0, 0, 0.5),
            not_cattle(rng),
        ][rng.choice(6, p=[0.3, 0.25, 0.1, 0.1, 0.05, 0.2])]
    view = silhouette(other_scanner(rng, points))
    return view.image, np.vstack([view.to_cells(landmarks[:, [0, 2]]), [whole, whole]])


def build(animals: int, steps: int, repository: Path) -> None:
    rng, examples = np.random.default_rng(0), []
    for seed in track(range(animals), "Simulating"):
        points, landmarks = flank(seed)
        examples += [_example(rng, points, landmarks) for _ in range(6)]
    images, answers = (
        torch.tensor(np.array(each, np.float32)) for each in zip(*examples, strict=True)
    )
    torch.manual_seed(0)
    device = onnx_file.device()
    network = Landmarks().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=1e-2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.1)
    for _ in track(range(steps), "Training"):
        chosen = torch.randint(len(images), (_BATCH,))
        batch, wanted = images[chosen], answers[chosen].to(device)
        batch[:, 1] *= torch.rand(_BATCH, 1, 1) > 0.1  # so that the outline alone will do
        found = network(batch.to(device).contiguous(memory_format=torch.channels_last))
        whole = wanted[:, -1, 0]
        misses = functional.smooth_l1_loss(
            found[:, :-1], wanted[:, :-1], reduction="none", beta=0.3
        )
        loss = (misses.mean(dim=(1, 2)) * whole).mean()
        loss += functional.binary_cross_entropy_with_logits(found[:, -1, 0], whole)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
    onnx_file.publish(network, (2, ROWS, COLUMNS), repository, "side_landmarks")
