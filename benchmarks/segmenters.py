"""Which of LAED's parts matter? Its variants and a U-Net on a few simulated animals."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from tests.support.commands import topline
from topline.camera import Camera
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind
from topline.simulator.herd import Breed, Race

FIRST_ANIMAL = 8_900_000


def run(folder: Path, animals: int = 6) -> Iterator[str]:
    rows = ["path,animal,mask"]
    for number in range(animals):
        body = build(Breed(Kind.DAIRY).animal(FIRST_ANIMAL + number, 0.8))
        passage = Race(number, Camera.KINECT_V2, 3.1).passage(body, 0, frames=4)
        for frame, (depth, mask) in enumerate(
            zip(passage.footage.depth, passage.masks, strict=True)
        ):
            cv2.imwrite(folder / f"{number}-{frame}.png", depth)
            cv2.imwrite(folder / f"{number}-{frame}.mask.png", mask.view(np.uint8))
            rows.append(f"{number}-{frame}.png,{number},{number}-{frame}.mask.png")
    (folder / "labels.csv").write_text("\n".join(rows))
    arguments = folder / "labels.csv", "--camera", "kinect-v2", "--steps", 80
    yield from topline("evaluate", "segmenter", *arguments, timeout=None).stdout.splitlines()
