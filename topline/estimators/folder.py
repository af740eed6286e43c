"""What does `topline train` write, and `--model` read? Plain numbers, and a model repository."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from topline import durable
from topline.body import traits
from topline.errors import BadInputError, first_problem
from topline.estimators.model import Model
from topline.estimators.predictors import Plain
from topline.photos.card import Card
from topline.views import View

Stored = TypeVar("Stored", bound=Plain)


class Trained(Plain, frozen=True):
    format: Literal[1] = 1
    view: View | None
    segmenter_version: str | None
    """Both are None for a model of a table's own columns."""
    traits_version: int = traits.VERSION
    model: Model

    def check_fits(self, view: View, segmenter_version: str) -> None:
        fitted = self.view, self.segmenter_version, self.traits_version
        if self.view and fitted != (now := (view, segmenter_version, traits.VERSION)):
            words = ("the {} view, {} and traits {}".format(*each) for each in (fitted, now))
            raise BadInputError("the model is for {}, not {}; train it again".format(*words))


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def repository(self) -> Path:
        return self.path / "models"

    def save(self, trained: Trained) -> None:
        file = self.path / f"{trained.model.quantity.name}.json"
        durable.write(file, trained.model_dump_json().encode())

    def save_card(self, card: Card) -> None:
        durable.write(self.path / "image.json", card.model_dump_json().encode())

    def load(self) -> list[Trained]:
        found = [each for name in ("weight_kg", "bcs") if (each := self._read(name, Trained))]
        if not (found or self.card() or self.repository.is_dir()):
            raise BadInputError(f"{self.path} holds no model; give the --out of a topline train")
        return found

    def card(self) -> Card | None:
        return self._read("image", Card)

    def _read(self, name: str, kind: type[Stored]) -> Stored | None:
        file = self.path / f"{name}.json"
        try:
            return kind.model_validate_json(file.read_bytes()) if file.exists() else None
        except ValidationError as error:
            raise BadInputError(f"{file} is damaged or too new ({first_problem(error)})") from error
