"""Which attention can LAED use? GCT, and the three that its paper compares with it."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn


class GaussianContext(nn.Module):
    """GCT: damps each channel by how far its global average lies from the other channels'."""

    deviation = 2.0

    def forward(self, features: Tensor) -> Tensor:
        context = features.mean(dim=(2, 3), keepdim=True)
        squared = (context - context.mean(dim=1, keepdim=True)).square()
        standardised = squared / (squared.mean(dim=1, keepdim=True) + 1e-5)
        return features * torch.exp(-standardised / (2 * self.deviation**2))


class ConvolutionalBlock(nn.Module):
    """CBAM: gates the channels, then the places, each from their means and maxima."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 4)
        self.channels = nn.Sequential(
            nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1)
        )
        self.places = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, features: Tensor) -> Tensor:
        mean, most = features.mean((2, 3), keepdim=True), features.amax((2, 3), keepdim=True)
        features = features * torch.sigmoid(self.channels(mean) + self.channels(most))
        maps = torch.cat([features.mean(1, keepdim=True), features.amax(1, keepdim=True)], dim=1)
        return features * torch.sigmoid(self.places(maps))


class EfficientChannel(nn.Module):
    """ECA: gates each channel from the averages of its few neighbours."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        reach = int(math.log2(channels) + 1) // 4
        self.mix = nn.Conv1d(1, 1, 2 * reach + 1, padding=reach, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        gates = torch.sigmoid(self.mix(features.mean((2, 3))[:, None]))
        return features * gates[:, 0, :, None, None]


class Dual(nn.Module):
    """Adds to the features what all places, and all channels, say to each other."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.query, self.key = (nn.Conv1d(channels, channels // 8, 1) for _ in range(2))
        self.value = nn.Conv1d(channels, channels, 1)
        self.gains = nn.Parameter(torch.zeros(2))

    def forward(self, features: Tensor) -> Tensor:
        flat = features.flatten(2)
        places = self.value(flat) @ torch.softmax(self.key(flat).mT @ self.query(flat), dim=1)
        channels = torch.softmax(flat @ flat.mT / flat.shape[2], dim=2) @ flat
        said: Tensor = self.gains[0] * places + self.gains[1] * channels
        return features + said.view_as(features)


ATTENTIONS: dict[str, Callable[[int], nn.Module]] = {
    "gct": lambda _: GaussianContext(),
    "cbam": ConvolutionalBlock,
    "eca": EfficientChannel,
    "dual": Dual,
    "none": nn.Identity,
}
