"""How is an image model of any kind fitted and judged? With calibration's folds and intervals."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from topline.arrays import Floats, Mask
from topline.errors import BadInputError, needs_extra
from topline.estimators import intervals
from topline.estimators.contest import Contest
from topline.estimators.evaluation import HeldOut
from topline.estimators.examples import Examples, Inputs, folds
from topline.estimators.folder import Folder
from topline.estimators.learners import Task
from topline.estimators.model import Model
from topline.estimators.predictors import Line, Member, Scaler
from topline.estimators.quantities import WEIGHT
from topline.photos.card import OUTPUT, Card
from topline.photos.modalities import Modality
from topline.training.image_set import Form, ImageSet

ON_FEATURES = {"crop-linear": "ridge", "crop-forest": "forest"}
NETWORKS = [f"{convs}conv{dense}dense" for convs in (3, 2) for dense in (3, 2)]
NETWORKS += ["inception-v3", "mobilenet", "efficientnet-b1", "efficientnet-b3"]
ARCHITECTURES = ["shape", *ON_FEATURES, *NETWORKS]
_KEPT_FEATURES = 128
Say = Callable[[str], None]


@dataclass(frozen=True)
class Plan:
    architecture: str
    modality: Modality = Modality.RGB
    epochs: int | None = None
    from_scratch: bool = False

    @property
    def form(self) -> Form | None:
        if self.architecture in ON_FEATURES:
            return Modality.CROP, (224, 160)
        small = "conv" in self.architecture
        return (
            (self.modality, (96, 72) if small else (192, 144))
            if self.architecture in NETWORKS
            else None
        )


@dataclass(frozen=True)
class Fitted:
    regression: Model
    inputs: Inputs
    """Of every picture of the set."""
    network: Any = None
    losses: list[tuple[float, float]] = field(default_factory=list)


class Trainer:
    def __init__(self, plan: Plan, pictures: ImageSet, say: Say) -> None:
        self.plan, self._pictures, self._say = plan, pictures, say
        self._examples, self.usable = pictures.examples, np.ones(len(pictures.examples), bool)
        self._frozen: tuple[Any, Floats] | None = None
        if plan.architecture == "shape":
            columns = self._examples.inputs.columns
            if not columns or (self._examples.inputs.has(columns)).mean() < 0.5:
                raise BadInputError("the shape model needs a round marker on most of the animals")
            self.usable = self._examples.inputs.has(columns)

    def held_out(
        self, groups: np.ndarray, count: int, most: int | None = None
    ) -> tuple[HeldOut, Fitted]:
        """On `most` of `count` folds. No animal of a held-out group is learnt from, on any farm."""
        answers = []
        for number, rows in enumerate(every := folds(groups, count)[:most], start=1):
            self._say(f"{self.plan.architecture}: fold {number} of {len(every)}")
            unseen = ~np.isin(self._examples.animals, self._examples.animals[rows])
            fitted = self.fit(unseen)
            answers.append((rows, fitted.regression.estimates(fitted.inputs.take(rows))))
        held_out = HeldOut.of(self._examples, answers)
        return held_out.take(np.isfinite(held_out.value)), fitted

    def fit(self, rows: Mask, checkpoint: Path | None = None) -> Fitted:
        examples, name = self._examples.take(rows & self.usable), self.plan.architecture
        if examples.head_count < 5:
            raise BadInputError("a fold leaves under 5 animals to learn from; add more")
        if (form := self.plan.form) is None:
            if name == "median":
                ones = Inputs({"none": np.ones(len(rows))}, len(rows))
                plain = replace(examples, inputs=ones.take(rows))
                return Fitted(Contest(Task(None, ("none",)), plain).model("constant"), ones)
            task = Task(None, tuple(examples.inputs.columns))
            return Fitted(Contest(task, examples).model(), self._examples.inputs)
        with needs_extra("image networks", "train"):
            import torch  # noqa: F401
        if name in ON_FEATURES:
            return self._on_features(self._pictures.images[form], rows, examples)
        return self._network(self._pictures.images[form], rows, examples, checkpoint)

    def save(self, fitted: Fitted, folder: Folder) -> Card:
        digest = hashlib.sha256(f"{fitted.regression.model_dump_json()} {fitted.losses}".encode())
        modality, size = self.plan.form or (None, (0, 0))
        card = Card(
            name=f"image_{digest.hexdigest()[:10]}",
            architecture=self.plan.architecture,
            source=self._pictures.source,
            drawn=self._pictures.drawn,
            modality=modality,
            size=size,
            animals=np.unique(self._examples.animals).tolist(),
            regression=fitted.regression,
        )
        older = [each for each in folder.repository.glob("image_*") if each.name != card.name]
        if form := self.plan.form:
            from topline.training import onnx_file

            shape = self._pictures.images[form].shape[1:]
            onnx_file.publish(fitted.network, shape, folder.repository, card.name)
        folder.save_card(card)
        for each in older:
            shutil.rmtree(each)
        return card

    def _on_features(self, images: Floats, rows: Mask, examples: Examples) -> Fitted:
        """Recursive elimination keeps features with the labels' help, so the intervals come from
        animals that it did not see."""
        from sklearn.feature_selection import RFE
        from sklearn.linear_model import Ridge
        from sklearn.preprocessing import scale

        from topline.inference.backbones import WEIGHTS
        from topline.training import image_loop, pretrained

        if self._frozen is None:
            body = pretrained.imagenet(WEIGHTS["resnet50"])
            self._frozen = body, image_loop.outputs(body, images)
        body, features = self._frozen
        validation = examples.folds(5)[0]
        learning, seen = examples.take(~validation), features[rows][~validation]
        elimination = RFE(Ridge(features.shape[1]), n_features_to_select=_KEPT_FEATURES, step=0.1)
        kept = elimination.fit(scale(seen.astype(float)), np.log(learning.labels)).get_support(True)
        inputs = Inputs({OUTPUT: features[:, kept]}, len(features))
        learning = replace(learning, inputs=inputs.take(rows).take(~validation))
        model = Contest(Task(None, (OUTPUT,)), learning).model(ON_FEATURES[self.plan.architecture])
        model = _with_intervals(
            model, inputs.take(rows).take(validation), examples.take(validation)
        )
        return Fitted(model, inputs, pretrained.Selected(body, kept))

    def _network(
        self, images: Floats, rows: Mask, examples: Examples, checkpoint: Path | None
    ) -> Fitted:
        from topline.training import image_loop
        from topline.training.image_networks import Recipe

        logs, validation = np.log(examples.labels), examples.folds(5)[0]
        centre, spread = float(logs.mean()), float(logs.std()) or 1
        recipe = Recipe(self.plan.architecture, self.plan.epochs, self.plan.from_scratch)
        targets = (logs - centre) / spread
        network, losses = image_loop.fit(
            recipe, images[rows], targets, validation, self._say, checkpoint
        )
        inputs = Inputs({OUTPUT: image_loop.outputs(network, images)}, len(images))
        as_it_is = Scaler(
            columns=[OUTPUT], logged=np.zeros(1, bool), centre=np.zeros(1), spread=np.ones(1)
        )
        line = Member(scaler=as_it_is, predictor=Line(slopes=np.array([spread])), offset=centre)
        span = np.array([logs.min(), logs.max()])
        model = Model(name=recipe.name, calibrated=True, anchor=line, half_width=0, span=span)
        model = _with_intervals(
            model, inputs.take(rows).take(validation), examples.take(validation)
        )
        return Fitted(model, inputs, network, losses)


def _with_intervals(model: Model, inputs: Inputs, validation: Examples) -> Model:
    errors = model.in_fitted_space(inputs)[0] - np.log(validation.labels)
    return model.but(
        half_width=intervals.half_width(errors, validation.weights, 3 * WEIGHT.usual_error)
    )
