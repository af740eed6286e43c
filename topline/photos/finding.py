"""Where is the animal in a photo? DETR boxes it, and Segment Anything outlines it."""

from pathlib import Path

import cv2
import numpy as np

from topline.arrays import Floats, Image, Mask
from topline.body.refusal import Reason, RefusalError
from topline.errors import BadInputError
from topline.inference import repository
from topline.inference.models import Models
from topline.photos.marker import find_marker
from topline.photos.subject import Subject

DETECTOR, OUTLINER, SEGMENTER = "detr", "sam_box", "sam_everything"
FINDERS = DETECTOR, OUTLINER, SEGMENTER
DETECTOR_SIDE, SAM_SIDE, MARGIN = 480, 384, 0.1
"""The box is cropped with this margin, so that it always lies in the same place for SAM."""
_AS_ONE_NUMBER = 1, 2**8, 2**16
_SURE, _SMALLEST_SHARE, _RIVAL = 0.7, 0.03, 0.35
_MEAN, _SD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]


def find_subject(colour: Image, models: Models) -> Subject:
    """A picture in two or three flat colours is taken as a mask: ground, animal, marker."""
    subject = _from_drawing(colour) if is_drawing(colour) else _from_photograph(colour, models)
    rows, _ = subject.box
    if subject.mask.mean() < _SMALLEST_SHARE:
        raise RefusalError(Reason.NO_SUBJECT)
    edges = subject.mask[0], subject.mask[:, 0], subject.mask[:, -1]
    if any(edge.sum() > 0.35 * (rows.stop - rows.start) for edge in edges):
        raise RefusalError(Reason.SUBJECT_CUT_OFF)
    return subject


def standardised(colour: Image, size: tuple[int, int]) -> Floats:
    """[1, 3, H, W] as networks trained on ImageNet take it."""
    resized = cv2.resize(colour, size, interpolation=cv2.INTER_AREA)
    return np.asarray((resized[..., ::-1].transpose(2, 0, 1) / np.float32(255) - _MEAN) / _SD)[None]


def everything(colour: Image, models: Models) -> Image:
    """The picture with each thing in it filled with its own mean colour."""
    _need(models, SEGMENTER)
    small = cv2.resize(colour, (SAM_SIDE // 4,) * 2, interpolation=cv2.INTER_AREA)
    masks = models.run(SEGMENTER, standardised(colour, (SAM_SIDE,) * 2)).output[0] > 0
    painted = np.zeros_like(small)
    for mask in sorted(masks[masks.any(axis=(1, 2))], key=lambda each: -each.sum()):
        painted[mask] = small[mask].mean(axis=0)
    return np.asarray(cv2.resize(painted, colour.shape[1::-1], interpolation=0), np.uint8)


def outdated_finders(folder: Path) -> list[str]:
    """Return the finders in a model repository that an earlier release exported in 8 bits."""
    outdated = []
    for name in FINDERS:
        if file := repository.newest(name, folder):
            with file.open("rb") as model:  # an ONNX file starts with the name of its producer
                outdated += [name] * (b"onnx.quantize" in model.read(64))
    return outdated


def _need(models: Models, *names: str) -> None:
    if missing := [name for name in names if name not in models.names()]:
        raise BadInputError(
            f"photos need more models; run topline models export {' '.join(missing)}"
        )


def is_drawing(colour: Image) -> bool:
    counts = np.unique(colour[::7, ::7].astype(np.int32) @ _AS_ONE_NUMBER, return_counts=True)[1]
    return bool(np.sort(counts)[-3:].sum() > 0.99 * counts.sum())


def _from_drawing(colour: Image) -> Subject:
    codes = colour.astype(np.int32) @ _AS_ONE_NUMBER
    kinds, counts = np.unique(codes, return_counts=True)
    border = np.r_[codes[0], codes[-1], codes[:, 0], codes[:, -1]]
    ground = max(kinds, key=lambda kind: (border == kind).sum())
    others = [kind for kind in kinds[np.argsort(-counts)] if kind != ground]
    if not others:
        raise RefusalError(Reason.NO_SUBJECT)
    animal, *rivals = _pieces(np.isin(codes, others[:2]))
    if rivals and rivals[0].sum() > _RIVAL * animal.sum():
        raise RefusalError(Reason.TWO_ANIMALS)
    marker = _pieces(codes == others[1])[0] if len(others) > 1 else None
    return Subject(colour, animal, marker).as_drawing()


def _from_photograph(colour: Image, models: Models) -> Subject:
    _need(models, DETECTOR, OUTLINER)
    left, top, right, bottom = _box(colour, models) * np.tile(colour.shape[1::-1], 2)
    scale = SAM_SIDE * (1 - 2 * MARGIN) / np.array([right - left, bottom - top])
    warp = np.c_[np.diag(scale), SAM_SIDE * MARGIN - scale * (left, top)]
    crop = np.asarray(cv2.warpAffine(colour, warp, (SAM_SIDE,) * 2, borderMode=1), np.uint8)
    odds = models.run(OUTLINER, standardised(crop, (SAM_SIDE,) * 2)).output[0, 0]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    inside = (
        cv2.warpAffine(cv2.resize(odds, (SAM_SIDE,) * 2), warp, colour.shape[1::-1], flags=flags)
        > 0
    )
    outlines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    small = [each for each in outlines if cv2.contourArea(each) < 0.03 * inside.sum()]
    mask = inside.astype(np.uint8)
    for hole in (each for each in small if cv2.contourArea(each, True) > 0):
        # SAM leaves the sticker out. Gaps between the legs are lower down, and must stay.
        if hole[:, 0, 1].max() < top + 0.6 * (bottom - top):
            cv2.fillPoly(mask, [hole], 1)
    animal = (_pieces(mask > 0) or [inside])[0]
    width, height = cv2.boundingRect(animal.view(np.uint8))[2:]
    if not (0.85 < width / (right - left) < 1.15 and 0.8 < height / (bottom - top) < 1.2):
        raise RefusalError(Reason.NO_SUBJECT, "its outline is not clear")
    return Subject(colour, animal, find_marker(colour, animal))


def _box(colour: Image, models: Models) -> Floats:
    """Left, top, right and bottom, as shares of the picture."""
    size = np.array(colour.shape[1::-1])
    right, bottom = size.max() - size
    square = np.pad(colour, ((0, bottom), (0, right), (0, 0)), constant_values=115)
    found = models.run(DETECTOR, standardised(square, (DETECTOR_SIDE,) * 2)).output[0]
    boxes = found[found[:, 0] > _SURE, 1:] * np.tile(size.max() / size, 2)
    areas = boxes[:, 2] * boxes[:, 3]
    if not len(boxes) or areas.max() < _SMALLEST_SHARE:
        raise RefusalError(Reason.NO_SUBJECT)
    largest = boxes[areas.argmax()]
    apart = (np.abs(boxes - largest) > 0.15 * np.tile(largest[2:], 2)).any(axis=1)
    if (areas[apart] > _RIVAL * areas.max()).any():
        raise RefusalError(Reason.TWO_ANIMALS)
    return np.asarray(np.r_[largest[:2] - largest[2:] / 2, largest[:2] + largest[2:] / 2])


def _pieces(mask: Mask) -> list[Mask]:
    """The two largest, the larger first."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return [labels == label + 1 for label in np.argsort(-boxes[1:, cv2.CC_STAT_AREA])[:2]]
