"""Which pixels are cattle? LAED's answer for some frames, and the separate animals in it."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from topline.arrays import Floats, Mask
from topline.camera import Intrinsics
from topline.clips.footage import Footage
from topline.inference import thumbnail
from topline.inference.models import Models
from topline.views import View

MODELS = {View.TOP: "laed", View.RUMP: "laed_rump"}
TUNED = "_tuned"
"""Ends the name of a fine-tuned segmenter, which is used in place of the shipped one."""
_CLOSE_UP_WEIGHT = 2
_SMALLEST_M2 = 0.08
"""Half of a newborn calf, seen from above."""


@dataclass(frozen=True)
class Blob:
    """One animal, or the part of one that is in view, in a shrunken frame."""

    pixels: Mask
    area_m2: float
    distance_m: float
    coverage: float
    """The share of it that has depth."""
    off_centre: float
    """Along the frame's long side, from 0 in the middle to 0.5 at either end."""
    whole: bool
    """It does not reach the frame's edge."""


@dataclass(frozen=True)
class Segmentation:
    depth_m: Floats
    """[N, h, w] the shrunken frames."""
    lens: Intrinsics
    """Of the shrunken frames."""
    log_odds: Floats
    """[N, h, w] that a pixel is cattle."""
    animals: list[list[Blob]]
    """In each frame, the largest first."""
    full_size: tuple[int, int]
    version: str
    close_ups: dict[int, tuple[thumbnail.Window, Floats]] = field(default_factory=dict)
    """By frame: a second, sharper opinion on a part of it, at full size."""

    def mask(self, frame: int, animals: list[Blob]) -> Mask:
        """[H, W] of these animals. Enlarging the odds puts edges between the small pixels."""
        chosen = np.zeros(self.log_odds[frame].shape, bool)
        for animal in animals:
            chosen |= animal.pixels
        odds = np.where(chosen, self.log_odds[frame], -np.abs(self.log_odds[frame]))
        belief = _enlarged(odds, self.full_size)
        if frame in self.close_ups and chosen.any():
            window, closer = self.close_ups[frame]
            nearby = cv2.dilate(chosen.view(np.uint8), np.ones((5, 5), np.uint8))
            nearby = cv2.resize(nearby, self.full_size, interpolation=cv2.INTER_NEAREST_EXACT)
            belief[window] += _CLOSE_UP_WEIGHT * closer * nearby[window]
        return belief > 0


def segment(footage: Footage, models: Models) -> Segmentation:
    small = np.stack([thumbnail.shrink(frame, footage.depth_scale_m) for frame in footage.depth])
    log_odds, version = _ask(
        [thumbnail.heights(frame, frame) for frame in small], models, footage.view
    )
    return outlined(footage, small, np.stack(log_odds), version)


def outlined(footage: Footage, small: Floats, log_odds: Floats, version: str) -> Segmentation:
    """`small` is the footage shrunk, in metres, and `log_odds` is of the same size."""
    _, height, width = footage.depth.shape
    lens = footage.intrinsics.resized(small.shape[2] / width, small.shape[1] / height)
    animals = [_animals(*frame, lens) for frame in zip(log_odds, small, strict=True)]
    return Segmentation(small, lens, log_odds, animals, (width, height), version)


def look_closer(found: Segmentation, footage: Footage, models: Models) -> Segmentation:
    """Asks again, at twice the resolution, wherever the animal is small in the frame."""
    if footage.view is View.RUMP:
        return found
    windows, images = {}, []
    for frame, depth in enumerate(footage.depth):
        animals = found.animals[frame]
        if animals and (window := thumbnail.close_up(animals[0].pixels, depth.shape)):
            windows[frame] = window
            shown = thumbnail.shrink(depth[window], footage.depth_scale_m)
            images.append(thumbnail.heights(shown, found.depth_m[frame]))
    close_ups = {
        frame: (window, _enlarged(odds, footage.depth[frame][window].shape[::-1]))
        for (frame, window), odds in zip(
            windows.items(), _ask(images, models, footage.view)[0] if images else [], strict=True
        )
    }
    return replace(found, close_ups=close_ups)


def _animals(log_odds: Floats, depth_m: Floats, lens: Intrinsics) -> list[Blob]:
    cattle = (log_odds > 0).view(np.uint8)
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(cattle, connectivity=4)
    lengthwise, blobs = int(cattle.shape[0] > cattle.shape[1]), []
    for label in range(1, count):
        left, top, width, height, size = boxes[label].tolist()
        pixels = labels == label
        seen = depth_m[pixels & (depth_m > 0)]
        distance_m = float(np.median(seen[::5])) if len(seen) else 0.0
        area_m2 = size * distance_m**2 / (lens.fx * lens.fy)
        if area_m2 > _SMALLEST_M2:
            off_centre = abs((float(centres[label, lengthwise]) + 0.5) / max(cattle.shape) - 0.5)
            whole = 0 < top < cattle.shape[0] - height and 0 < left < cattle.shape[1] - width
            blobs.append(Blob(pixels, area_m2, distance_m, len(seen) / size, off_centre, whole))
    return sorted(blobs, key=lambda blob: -blob.area_m2)


def _ask(images: list[Floats], models: Models, view: View) -> tuple[list[Floats], str]:
    name = MODELS[view] + TUNED * (MODELS[view] + TUNED in models.names())
    flips = [_facing(image) for image in images]
    images = [image[flip] for image, flip in zip(images, flips, strict=True)]
    batch = np.stack([thumbnail.padded(image, thumbnail.NO_DATA) for image in images])
    output, version = models.run(name, batch[:, None])
    answers = zip(output[:, 0], images, flips, strict=True)
    return [thumbnail.unpadded(odds, image.shape)[flip] for odds, image, flip in answers], version


def _facing(image: Floats) -> tuple[slice, ...]:
    """The flips that put its higher half first, so that a mirrored view gets the same outline."""
    profiles = image.sum(axis=1), image.sum(axis=0)
    leaning = (profile @ np.linspace(-1, 1, len(profile)) for profile in profiles)
    return tuple(slice(None, None, -1 if lean > 0 else 1) for lean in leaning)


def _enlarged(log_odds: Floats, size: tuple[int, ...]) -> Floats:
    """From -1, surely not cattle, to 1."""
    return np.asarray(cv2.resize(np.tanh(log_odds / 2), size), np.float32)
