"""What is LAED compared with? A plain U-Net of the same widths."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _double(channels_in: int, channels_out: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (channels_in, channels_out):
        convolution = nn.Conv2d(channels, channels_out, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(channels_out), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Answers as LAED does, with no boundary."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = [channels * 2**stage for stage in range(5)]
        self.encoder = nn.ModuleList(map(_double, [1, *widths[:-1]], widths, strict=False))
        rising = widths[-2::-1]
        self.upsample = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, stride=2) for w in rising)
        self.decoder = nn.ModuleList(_double(2 * w, w) for w in rising)
        self.segmentation_head = nn.Conv2d(channels, 2, 1)
        self.segmentation_head.bias = nn.Parameter(torch.tensor([1.0, -1.0]))

    def forward(self, depth: Tensor) -> tuple[Tensor, None]:
        skips: list[Tensor] = []
        for stage in self.encoder:
            skips.append(stage(functional.max_pool2d(skips[-1], 2) if skips else depth))
        features = skips.pop()
        for upsample, stage in zip(self.upsample, self.decoder, strict=True):
            features = stage(torch.cat([upsample(features), skips.pop()], dim=1))
        return self.segmentation_head(features), None
