"""What is LAED? The Light Attention Encoder-Decoder that tells cattle from everything else."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from topline.training.attention import ATTENTIONS


@dataclass(frozen=True)
class Size:
    """Channels of the stem (each of the four stages doubles them) and blocks in a stage."""

    channels: int
    blocks: int


PAPER = Size(channels=64, blocks=2)
SMALL = Size(channels=8, blocks=1)


def _norm_and_activate(channels: int) -> nn.Sequential:
    return nn.Sequential(nn.GroupNorm(min(8, channels // 4), channels), nn.SiLU())


def _depthwise(channels: int, dilation: int = 1) -> nn.Conv2d:
    return nn.Conv2d(
        channels, channels, 3, padding=dilation, dilation=dilation, groups=channels, bias=False
    )


def _separable(channels_in: int, channels_out: int, blocks: int = 1) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in [channels_in] + [channels_out] * (blocks - 1):
        pointwise = nn.Conv2d(channels, channels_out, 1, bias=False)
        layers += [_depthwise(channels), pointwise, _norm_and_activate(channels_out)]
    return nn.Sequential(*layers)


class DilatedBottleneck(nn.Module):
    """Refines the deepest features, then sums three views of them at growing reach."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.refine = _separable(channels, channels)
        self.branches = nn.ModuleList(_depthwise(channels, dilation) for dilation in (1, 2, 4))
        self.finish = _norm_and_activate(channels)

    def forward(self, features: Tensor) -> Tensor:
        refined = self.refine(features)
        near, middle, far = (branch(refined) for branch in self.branches)
        finished: Tensor = self.finish(near + middle + far)
        return finished


class LAED(nn.Module):
    """[B, 1, H, W] depth -> ([B, 2, H, W] class logits, [B, 1, H, W] boundary logits).

    H and W are multiples of 16.
    """

    def __init__(
        self, size: Size, attention: str = "gct", boundary: bool = True, dilated: bool = True
    ) -> None:
        super().__init__()
        widths = [size.channels * 2**stage for stage in range(5)]
        self.stem = nn.Sequential(
            nn.Conv2d(1, widths[0], 7, padding=3, bias=False),
            _norm_and_activate(widths[0]),
            _separable(widths[0], widths[0]),
        )
        self.encoder = nn.ModuleList(
            nn.Sequential(
                nn.MaxPool2d(2),
                _separable(widths[stage - 1], widths[stage], size.blocks),
                ATTENTIONS[attention](widths[stage]) if stage >= 3 else nn.Identity(),
            )
            for stage in range(1, 5)
        )
        deepest = widths[-1]
        self.bottleneck = DilatedBottleneck(deepest) if dilated else _separable(deepest, deepest)
        rising = widths[-2::-1]
        self.upsample = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, stride=2) for w in rising)
        self.decoder = nn.ModuleList(_separable(2 * w, w, size.blocks) for w in rising)
        self.segmentation_head = nn.Conv2d(widths[0], 2, 1)
        self.boundary_head = nn.Conv2d(widths[0], 1, 1) if boundary else None
        # Starting at the true odds saves the first few hundred steps from only learning them.
        self.segmentation_head.bias = nn.Parameter(torch.tensor([1.0, -1.0]))
        if self.boundary_head:
            self.boundary_head.bias = nn.Parameter(torch.tensor([-4.0]))

    def forward(self, depth: Tensor) -> tuple[Tensor, Tensor | None]:
        features = self.stem(depth)
        skips = []
        for stage in self.encoder:
            skips.append(features)
            features = stage(features)
        features = self.bottleneck(features)
        for upsample, stage in zip(self.upsample, self.decoder, strict=True):
            features = stage(torch.cat([upsample(features), skips.pop()], dim=1))
        boundary = self.boundary_head(features) if self.boundary_head else None
        return self.segmentation_head(features), boundary


def loss(classes: Tensor, boundary: Tensor | None, cover: Tensor) -> Tensor:
    """Cross-entropy on the classes plus binary cross-entropy on the mask's one-pixel rim.

    `cover` [B, 1, H, W] is the share of each pixel that is animal. Shares, where a full-size
    mask was shrunk, teach the network to place an edge between two of its pixels.
    """
    eroded = -functional.max_pool2d(-cover, 3, stride=1, padding=1)
    region = functional.cross_entropy(classes, torch.cat([1 - cover, cover], dim=1))
    if boundary is None:
        return region
    return region + functional.binary_cross_entropy_with_logits(boundary, cover - eroded)
