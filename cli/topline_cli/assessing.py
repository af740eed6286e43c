"""Which models does a command use on a file? Those in `--model` folders, else the starters."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from topline.errors import BadInputError
from topline.estimators.estimating import Versioned, uncalibrated
from topline.estimators.examples import LANE, Row
from topline.estimators.folder import Folder
from topline.estimators.quantities import Scale
from topline.formats.passage import CameraOptions
from topline.inference import backbones, repository
from topline.inference.models import LocalModels
from topline.measuring import Measured
from topline.photos.card import Card, Source
from topline.views import View


class Assessor:
    def __init__(
        self,
        options: CameraOptions,
        scale: Scale,
        folders: list[Path],
        landmarks: Literal["network", "fpfh"] = "network",
    ) -> None:
        self.landmarks = landmarks
        self._scale, self.folders = scale, [Folder(each) for each in folders]
        self._trained = {
            bool(each.model.scale): (each, folder.path.resolve().name)
            for folder in self.folders
            for each in folder.load()
        }
        self.card = next(filter(None, (each.card() for each in self.folders)), None)
        views = [each.view for each, _ in self._trained.values()]
        self.options = replace(
            options, view=options.view or next(iter(views), None), colour=bool(self.card)
        )
        self.models = LocalModels(*(each.repository for each in self.folders), repository.added())

    def card_for(self, source: Source) -> Card:
        if self.card is None:
            raise BadInputError(
                "a colour, false-colour or 8-bit picture holds no depth, and no photo model ships; "
                "run topline train image LABELS.csv --out DIR, and add --model DIR"
            )
        if self.card.source != source:
            raise BadInputError(f"the model learnt from {self.card.source}; train one on {source}")
        return self.card

    def estimators(
        self, outcome: Measured, view: View, segmenter_version: str
    ) -> tuple[Row, list[Versioned | None]]:
        """What there is to estimate from, and the models of weight and of condition."""
        row: Row = outcome.traits
        models = [uncalibrated(view, None), uncalibrated(view, self._scale)]
        for scored, (trained, name) in self._trained.items():
            # These load scikit-learn, which would double the time of a run without `--model`.
            from topline.estimators.tasks import task_for
            from topline.estimators.upgrade import with_starter_slope

            trained.check_fits(view, segmenter_version)
            model = with_starter_slope(trained.model, task_for(view, trained.model.scale))
            models[scored] = Versioned(model, name)
            if outcome.back and trained.model.columns & backbones.WEIGHTS.keys():
                row = {**row, **backbones.features(outcome.back, self.models)}
            needed = (trained.model.fallback or trained.model).columns - row.keys()
            lacking = sorted(each for each in needed if not each.startswith(LANE))
            if lacking and not (scored and outcome.unscored):
                raise BadInputError(f"the model needs {lacking[0]}, which is not measured here")
        return row, models
