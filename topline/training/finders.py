"""How do DETR and Segment Anything become one-input models? With their prompts built in."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, DetrForObjectDetection, Sam2Model
from transformers.utils import logging

from topline.photos.finding import DETECTOR, DETECTOR_SIDE, MARGIN, OUTLINER, SAM_SIDE
from topline.training import onnx_file
from topline.training.pretrained import downloading

_DETR, _SAM = "facebook/detr-resnet-50", "facebook/sam2.1-hiera-tiny"
_GRID = 5
_ON_TRUNK = (0.38, 0.38), (0.62, 0.38)
"""Given a box alone, SAM sometimes outlines what surrounds the animal."""


class _Detector(nn.Module):
    """[1, boxes, (chance of cattle, centre x, centre y, width, height)]."""

    def __init__(self) -> None:
        super().__init__()
        self.detr: Any = DetrForObjectDetection.from_pretrained(_DETR)
        self.cow: int = self.detr.config.label2id["cow"]  # type: ignore[index, assignment]

    def forward(self, image: Tensor) -> Tensor:
        found = self.detr(pixel_values=image)
        chance = found.logits.softmax(dim=2)[..., self.cow : self.cow + 1]
        return torch.cat([chance, found.pred_boxes], dim=2)


class _Outliner(nn.Module):
    """[1, masks, side / 4, side / 4] log-odds: of the box in the middle, or at a grid of points."""

    def __init__(self, boxed: bool) -> None:
        super().__init__()
        # A seventh of its usual pixels are ample for a cropped animal.
        config: Any = AutoConfig.from_pretrained(_SAM)
        config.prompt_encoder_config.image_size = SAM_SIDE
        config.vision_config.backbone_feature_sizes = [[SAM_SIDE // by] * 2 for by in (4, 8, 16)]
        self.sam = Sam2Model.from_pretrained(_SAM, config=config)
        places = (torch.arange(_GRID) + 0.5) / _GRID
        points = torch.tensor([[_ON_TRUNK]]) if boxed else torch.cartesian_prod(places, places)
        points = points if boxed else points[None, :, None]
        labels = torch.ones(points.shape[:3], dtype=torch.long)
        self.prompts = {"input_points": SAM_SIDE * points, "input_labels": labels}
        if boxed:
            box = torch.tensor([[[MARGIN, MARGIN, 1 - MARGIN, 1 - MARGIN]]])
            self.prompts["input_boxes"] = SAM_SIDE * box

    def forward(self, image: Tensor) -> Tensor:
        masks: Tensor = self.sam(
            pixel_values=image, multimask_output=False, **self.prompts
        ).pred_masks
        return masks[:, :, 0]


def finder(name: str) -> tuple[nn.Module, tuple[int, ...]]:
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    with downloading(name):
        if name == DETECTOR:
            return _Detector().eval(), (3, DETECTOR_SIDE, DETECTOR_SIDE)
        return _Outliner(boxed=name == OUTLINER).eval(), (3, SAM_SIDE, SAM_SIDE)


def export_finder(name: str, repository: Path) -> None:
    onnx_file.publish(*finder(name), repository, name, batched=False)
