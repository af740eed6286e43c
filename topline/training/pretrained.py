"""Where do pretrained networks come from? The Hugging Face hub, through its usual cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import timm

from topline.errors import UnavailableError
from topline.inference import backbones
from topline.training import onnx_file


@contextmanager
def downloading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UnavailableError(f"the weights of {name} cannot be had: {cause}") from error


def export_backbone(name: str, repository: Path) -> None:
    with downloading(name):
        network = timm.create_model(backbones.WEIGHTS[name], pretrained=True, num_classes=0)
    onnx_file.publish(network, (3, backbones.SIDE, backbones.SIDE), repository, name)
