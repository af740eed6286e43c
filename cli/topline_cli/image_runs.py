"""What do `train image` and `evaluate image` do? Read the pictures once, and try each model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from topline.estimators.folder import Folder
from topline.formats.labels import Labels
from topline.formats.passage import CameraOptions
from topline.formats.photo import is_photo, read_photo
from topline.inference import repository
from topline.inference.models import LocalModels
from topline.photos import finding
from topline.photos.modalities import Modality
from topline.reports import accuracy
from topline.reports.charts import Chart
from topline.training.image_models import ARCHITECTURES, Plan, Trainer
from topline.training.image_set import ImageSet, read_images
from topline_cli import options, output
from topline_cli.models import export

Line = dict[str, Any]
_FALLBACK = "crop-linear"


def read(file: Path, plans: Sequence[Plan], given: CameraOptions) -> tuple[ImageSet, list[Plan]]:
    """`auto` is the shape model where the animals wear markers, and else features of a crop."""
    labels = Labels(file, "weight_kg", "path")
    first = [labels.path(row) for row in labels.rows[:1]]
    if any(is_photo(path) and not finding.is_drawing(read_photo(path)) for path in first):
        export([finding.DETECTOR, finding.OUTLINER])
    forms = {
        replace(p, architecture=_FALLBACK).form if p.architecture == "auto" else p.form
        for p in plans
    }
    if any(form and "segmented" in form[0] for form in forms):
        export([finding.SEGMENTER])
    models, given = LocalModels(repository.added()), replace(given, colour=True)
    with output.progress("Reading") as say:
        pictures = read_images(labels, {form for form in forms if form}, given, models, say)
    for reason in pictures.left_out:
        output.complain(f"left out {reason}")
    inputs = pictures.examples.inputs
    best = "shape" if inputs.columns and inputs.has(inputs.columns).mean() >= 0.8 else _FALLBACK
    return pictures, [
        replace(p, architecture=best) if p.architecture == "auto" else p for p in plans
    ]


def evaluate(
    pictures: ImageSet, plans: Sequence[Plan], folds: int, most: int | None, report: Path | None
) -> list[Line]:
    splits = {"animal": pictures.examples.animals}
    if most is None and len(set(pictures.farms)) > 1:
        splits["farm"] = pictures.farms
    lines, sections = [], {}
    with output.progress("Training") as say:
        for plan in {
            (each.architecture, each.form): each for each in [*plans, Plan("median")]
        }.values():
            trainer, modality = (
                Trainer(plan, pictures, say),
                plan.form[0].value if plan.form else None,
            )
            for split, groups in splits.items():
                held_out, last = trainer.held_out(groups, folds, most)
                name = plan.architecture
                line: Line = {"model": name, "modality": modality or "", "split": split}
                lines.append(line | held_out.figures(None) | {"losses": last.losses})
                charts = accuracy.plots(held_out.actual, held_out.value, "kg")
                sections[f"{name} {modality or ''}, by {split}"] = [*charts, _curves(last.losses)]
    if report:
        method = (
            f"{len(pictures.examples)} pictures; {most or 'all'} of {folds} folds held out in turn."
        )
        report.write_text(accuracy.page("Weight from images", method, lines, sections), "utf-8")
    return lines


def train(pictures: ImageSet, plan: Plan, out: Path) -> str:
    """An interrupted run goes on from its last epoch."""
    with output.progress("Training") as say:
        trainer = Trainer(plan, pictures, say)
        fitted = trainer.fit(np.ones(len(pictures.examples), bool), out / "checkpoint.pt")
        card = trainer.save(fitted, Folder(out))
    if fitted.losses:
        page = accuracy.page(
            card.name,
            "Training and validation loss.",
            [],
            {plan.architecture: [_curves(fitted.losses)]},
        )
        (out / "image.html").write_text(page, "utf-8")
    margin = np.expm1(card.regression.half_width)
    return f"{plan.architecture}, whose 90% interval is about {margin:.0%} either way"


def plans_of(
    names: list[str], modalities: list[str], epochs: int | None, from_scratch: bool
) -> list[Plan]:
    return [
        Plan(name, Modality(modality), epochs, from_scratch)
        for name in options.among(names, ["auto", *ARCHITECTURES])
        for modality in options.among(modalities, list(Modality))
    ]


def _curves(losses: list[tuple[float, float]]) -> Chart:
    epochs, chart = (
        range(1, len(losses) + 1),
        Chart("Loss: training in green, validation in blue", "Epoch"),
    )
    return chart.line(epochs, [each[0] for each in losses]).line(
        epochs, [each[1] for each in losses], "second"
    )
