"""What does `topline train` write, and `--model` read? Plain numbers, and a model repository."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from topline import durable
from topline.body import traits
from topline.errors import BadInputError, first_problem
from topline.estimators.model import Model
from topline.estimators.predictors import Plain
from topline.views import View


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

    def load(self) -> list[Trained]:
        files = [
            file for name in ("weight_kg", "bcs") if (file := self.path / f"{name}.json").exists()
        ]
        if not (files or self.repository.is_dir()):
            raise BadInputError(f"{self.path} holds no model; give the --out of a topline train")
        try:
            return [Trained.model_validate_json(file.read_bytes()) for file in files]
        except ValidationError as error:
            problem = first_problem(error)
            raise BadInputError(f"{self.path} is damaged or too new ({problem})") from error
