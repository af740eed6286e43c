"""Which pictures are there to learn from? Those of a table of labels in which one animal shows."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from topline.arrays import Floats
from topline.body.refusal import RefusalError
from topline.errors import BadInputError
from topline.estimators.examples import Examples, Row
from topline.estimators.quantities import WEIGHT
from topline.formats.labels import Labels
from topline.formats.passage import CameraOptions
from topline.inference.models import Models
from topline.photos.card import Source
from topline.photos.modalities import Modality, layers
from topline.photos.reading import read_subject
from topline.photos.shape import shape_traits
from topline.photos.subject import Subject
from topline.tags import parse_eid

FEWEST_ANIMALS = 15
Form = tuple[Modality, tuple[int, int]]


@dataclass
class ImageSet:
    """Only the forms that were asked for are kept: a thousand photos would fill the memory."""

    examples: Examples
    """Their inputs are the silhouettes' traits, missing where there is no marker."""
    farms: np.ndarray
    images: dict[Form, Floats]
    source: Source
    drawn: bool
    left_out: list[str] = field(default_factory=list)


def read_images(
    labels: Labels,
    forms: set[Form],
    options: CameraOptions,
    models: Models,
    say: Callable[[str], None],
) -> ImageSet:
    kept, left_out, kinds = [], [], set()
    traits: list[Row] = []
    images: dict[Form, list[Floats]] = {form: [] for form in forms}
    for number, row in enumerate(labels.rows, start=1):
        say(f"Reading picture {number} of {len(labels.rows)}")
        path = labels.path(row)
        try:
            subject = read_subject(path, options, models)
            for form in forms:
                images[form].append(layers(subject, *form, models).astype(np.float16))
        except RefusalError as refusal:
            left_out.append(f"{path}: {refusal}")
            continue
        except BadInputError as error:
            raise BadInputError(f"{path}: {error}") from error
        traits.append(next(_shape(subject), {}))
        kinds.add((subject.depth_m is not None, subject.drawn))
        kept.append(row)
    animals = [_name(row.cells["animal"]) for row in kept]
    if len(set(animals)) < FEWEST_ANIMALS or len(kinds) > 1:
        raise BadInputError(
            f"{labels.file}: it takes {FEWEST_ANIMALS} animals, all in photos, all in masks or all "
            f"in clips; {len(set(animals))} can be used"
        )
    ((clips, drawn),) = kinds
    examples = Examples.of(traits, [labels.value(row, WEIGHT) for row in kept], animals)
    farms = np.array([row.cells.get("farm", "") for row in kept])
    stacked = {form: np.array(each) for form, each in images.items()}
    return ImageSet(examples, farms, stacked, "clips" if clips else "photos", drawn, left_out)


def _shape(subject: Subject) -> Iterator[Row]:
    with suppress(RefusalError):
        yield shape_traits(subject)


def _name(animal: str) -> str:
    with suppress(BadInputError):
        return parse_eid(animal)
    return animal.lower()
