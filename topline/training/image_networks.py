"""Which networks can weigh a picture? The four small CNNs, and ImageNet's with a new head."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from topline.training.pretrained import imagenet

SMALL = {f"{convs}conv{dense}dense": (convs, dense) for convs in (3, 2) for dense in (3, 2)}
PRETRAINED = {
    "inception-v3": "inception_v3.tv_in1k",
    "mobilenet": "mobilenetv2_100.ra_in1k",
    "efficientnet-b1": "efficientnet_b1.ft_in1k",
    "efficientnet-b3": "efficientnet_b3.ra2_in1k",
}
_FROZEN_LAYERS, _DROPOUT = 15, 0.03


@dataclass(frozen=True)
class Recipe:
    name: str
    epochs: int | None = None
    from_scratch: bool = False

    @property
    def small(self) -> bool:
        return self.name in SMALL

    @property
    def passes(self) -> int:
        return self.epochs or (25 if self.small else 8)

    def network(self, channels: int, *size: int) -> nn.Module:
        if self.small:
            return _small(channels, size, *SMALL[self.name])
        body = imagenet(PRETRAINED[self.name], channels, not self.from_scratch)
        layers = [each for each in body.modules() if next(each.parameters(False), None) is not None]
        # With other channels than colour's, the first layers have to learn too.
        for layer in layers[: _FROZEN_LAYERS * (channels == 3 and not self.from_scratch)]:
            layer.requires_grad_(False)
        with torch.no_grad():
            width = body.eval()(torch.zeros(1, channels, *size)).shape[1]
        return nn.Sequential(body, *_dense([width, 128, 64]))

    def loss(self, found: Tensor, wanted: Tensor) -> Tensor:
        return (nn.functional.mse_loss if self.small else nn.functional.l1_loss)(found, wanted)

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        if self.name == "inception-v3":
            return torch.optim.RMSprop(network.parameters(), 1e-4, alpha=0.9)
        return torch.optim.Adam(
            network.parameters(), 5e-4 if self.small else 2e-4, weight_decay=1e-4
        )


def _small(channels: int, size: tuple[int, ...], convs: int, dense: int) -> nn.Module:
    widths, layers = [channels, 16, 32, 64][: convs + 1], list[nn.Module]()
    for before, after in itertools.pairwise(widths):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    flat = widths[-1] * (size[0] >> convs) * (size[1] >> convs)
    return nn.Sequential(*layers, nn.Flatten(), *_dense([flat, 128, 64][:dense]))


def _dense(widths: list[int]) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for before, after in itertools.pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(_DROPOUT)]
    return [*layers, nn.Linear(widths[-1], 1)]
