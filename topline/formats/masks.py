"""How is an outline read? From a LabelMe file's shapes, or from a picture's non-black pixels."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from pydantic import BaseModel, FiniteFloat, ValidationError

from topline.arrays import Mask
from topline.errors import BadInputError, first_problem


class _Shape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]]
    shape_type: str = "polygon"


class _LabelMe(BaseModel):
    shapes: list[_Shape]
    imageHeight: int  # noqa: N815
    imageWidth: int  # noqa: N815


def read_mask(path: Path, shape: tuple[int, ...]) -> Mask:
    """`shape` is the frame's, which the outline must have been drawn on."""
    try:
        if path.suffix.lower() == ".json":
            return _drawn(_LabelMe.model_validate_json(path.read_bytes()), shape)
        with Image.open(path) as image:
            _check(image.size[::-1], shape)
            return np.asarray(np.asarray(image.convert("RGB")).any(axis=2))
    except ValidationError as error:
        raise BadInputError(f"{path}: not a LabelMe file ({first_problem(error)})") from error
    except (OSError, Image.DecompressionBombError, BadInputError) as error:
        raise BadInputError(f"{path}: {error}") from error


def _drawn(outline: _LabelMe, shape: tuple[int, ...]) -> Mask:
    _check((outline.imageHeight, outline.imageWidth), shape)
    labels = sorted({each.label for each in outline.shapes})
    if len({label.lower().rstrip("0123456789_- ") for label in labels}) > 1:
        raise BadInputError(f"it outlines {', '.join(labels)}; keep the cattle alone")
    mask = np.zeros(shape, np.uint8)
    for each in outline.shapes:
        if each.shape_type != "polygon" or len(each.points) < 3:
            raise BadInputError(f"it has a {each.shape_type}; outline cattle with polygons")
        cv2.fillPoly(mask, [np.rint(np.clip(each.points, -9999, 9999)).astype(np.int32)], 1)
    return mask > 0


def _check(found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if tuple(found) != tuple(shape):
        sizes = (f"{each[1]}x{each[0]}" for each in (found, shape))
        raise BadInputError("the mask is {} and its frame {}; draw it at full size".format(*sizes))
