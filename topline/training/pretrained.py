"""Where do pretrained networks come from? The Hugging Face hub, through its usual cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub.constants
import timm
import torch
from torch import Tensor, nn

from topline.arrays import Indices
from topline.errors import UnavailableError
from topline.inference import backbones
from topline.training import onnx_file

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UnavailableError(f"the weights of {name} cannot be had: {cause}") from error


def imagenet(name: str, channels: int = 3, pretrained: bool = True) -> nn.Module:
    """Without its classifier: it gives pooled features."""
    with downloading(name):
        network: nn.Module = timm.create_model(name, pretrained, num_classes=0, in_chans=channels)
    return network


class Selected(nn.Module):
    """Some of a network's features."""

    def __init__(self, body: nn.Module, kept: Indices) -> None:
        super().__init__()
        self.body, self.kept = body, nn.Buffer(torch.tensor(kept))

    def forward(self, images: Tensor) -> Tensor:
        return torch.index_select(self.body(images), 1, self.kept)


def export_backbone(name: str, repository: Path) -> None:
    shape = 3, backbones.SIDE, backbones.SIDE
    onnx_file.publish(imagenet(backbones.WEIGHTS[name]), shape, repository, name)
