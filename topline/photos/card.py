"""What is a trained image model? A network or the silhouette's measures, and a regression on it."""

from typing import Literal

import cv2
import numpy as np

from topline.arrays import Floats, Image, Mask
from topline.estimators import lime
from topline.estimators.examples import Inputs, Row
from topline.estimators.model import Model
from topline.estimators.predictors import Plain
from topline.inference.models import Models
from topline.photos.modalities import Modality, framed, layers
from topline.photos.shape import shape_traits
from topline.photos.subject import Subject

OUTPUT = "network"
"""The column that holds a network's output."""
Source = Literal["photos", "clips"]
_REGIONS, _SAMPLES = 24, 160


class Card(Plain, frozen=True):
    format: Literal[1] = 1
    name: str
    """Its network's too, in the model repository. It changes with every training."""
    architecture: str
    source: Source
    drawn: bool
    """It learnt from masks, so a photograph is turned into one first."""
    modality: Modality | None
    """None for the shape model, which has no network."""
    size: tuple[int, int]
    animals: list[str]
    """That it learnt from, and so cannot be judged on."""
    regression: Model

    def inputs(self, subject: Subject, models: Models) -> Row:
        if self.modality is None:
            return shape_traits(subject)
        return {OUTPUT: models.run(self.name, self._layers(subject, models)[None]).output[0]}

    def regions(self, subject: Subject, models: Models) -> tuple[Floats, Image]:
        """[H, W] the kilograms that each region adds, and the picture that the network saw."""
        image = self._layers(subject, models)
        labels, blank = _superpixels(image), image.mean(axis=(1, 2), keepdims=True)

        def answer(shown: Mask) -> Floats:
            batches = np.array_split(shown, len(shown) // 8)
            hidden = (np.where(each[:, labels][:, None], image, blank) for each in batches)
            outputs = np.concatenate([models.run(self.name, each).output for each in hidden])
            return self.regression.estimates(Inputs({OUTPUT: outputs}, len(shown))).value

        seen = (
            subject.colour[subject.box]
            if self.modality is Modality.CROP
            else framed(subject.colour, (4 * self.size[0], 4 * self.size[1]))
        )
        return lime.effects(answer, _REGIONS, _SAMPLES)[labels], seen

    def _layers(self, subject: Subject, models: Models) -> Floats:
        assert self.modality is not None
        return layers(
            subject.as_drawing() if self.drawn else subject, self.modality, self.size, models
        )


def tinted(effects_kg: Floats, picture: Image) -> Image:
    """Red where a region raised the estimate, and blue where it lowered it."""
    scaled = effects_kg / max(float(np.abs(effects_kg).max()), 1e-6)
    shares = cv2.resize(scaled.astype(np.float32), picture.shape[1::-1], interpolation=0)[..., None]
    tint, strength = np.where(shares > 0, (40, 40, 255), (255, 120, 30)), 0.65 * np.abs(shares)
    return np.asarray(picture * (1 - strength) + tint * strength, np.uint8)


def _superpixels(image: Floats) -> np.ndarray:
    """K-means on place and colour, from a grid."""
    places = np.indices(image.shape[1:]) / max(image.shape[1:])
    points = np.concatenate([30 * places, image]).reshape(len(image) + 2, -1).T.astype(np.float32)
    rows, columns = np.indices(image.shape[1:])
    start = (
        rows * 4 // image.shape[1] * (_REGIONS // 4) + columns * (_REGIONS // 4) // image.shape[2]
    )
    stop = cv2.TERM_CRITERIA_MAX_ITER, 5, 0
    found = cv2.kmeans(
        points,
        _REGIONS,
        start.reshape(-1, 1).astype(np.int32),
        stop,
        1,
        cv2.KMEANS_USE_INITIAL_LABELS,
    )
    return np.asarray(found[1]).reshape(image.shape[1:])
