"""What do `train` and `evaluate` say of a table? A line for each model, beside a constant guess."""

import json
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from topline.body.condition import PAPER_FEATURES
from topline.estimators.evaluation import correlation, cross_validate
from topline.estimators.learners import Task
from topline.estimators.quantities import Scale
from topline.formats.passage import CameraOptions
from topline.inference import repository
from topline.inference.models import LocalModels
from topline.reports import accuracy
from topline.training.labelled import Labelled, read_labelled
from topline_cli import options, output

Line = dict[str, Any]


def read(file: Path, scale: Scale | None, given: CameraOptions) -> Labelled:
    with output.progress("Reading") as say:
        labelled = read_labelled(file, scale, given, LocalModels(repository.added()), say)
    for reason in labelled.left_out:
        output.complain(f"left out {reason}")
    return labelled


def evaluate(
    labelled: Labelled, asked: list[str] | None, folds: int, shuffles: range, report: Path | None
) -> list[Line]:
    task, examples = labelled.task, labelled.examples
    guess, unit = ("constant", "points") if task.scale else ("mean", "kg")
    names = list(dict.fromkeys([*options.among(asked, [*_models(task), guess]), guess]))
    with output.progress("Cross-validating") as say:
        runs = [cross_validate(task, examples, names, folds, each, say) for each in shuffles]
    left_out = len(labelled.left_out) / (len(labelled.left_out) + len(examples))
    lines = []
    for name in names:
        figures = [run[name].figures(task.scale) for run in runs]
        line: Line = {key: np.mean([each[key] for each in figures]) for key in figures[0]}
        line = {"model": name} | line | {"animals": examples.head_count, "left_out": left_out}
        if task.scale:
            line["bands"] = runs[0][name].bands(task.scale.step)
        if name == "linear":
            columns, scores = examples.inputs.columns, examples.labels
            line["features"] = {each: correlation(columns[each], scores) for each in PAPER_FEATURES}
        lines.append(line)
    if report:
        method = (
            f"{len(examples)} rows of {examples.head_count} animals, in {folds} folds by animal. "
            f"Figures are pooled over the folds, and averaged over {len(runs)} shuffles of them."
        )
        plots = {
            name: accuracy.plots(each.actual, each.value, unit) for name, each in runs[0].items()
        }
        report.write_text(accuracy.page("Held-out accuracy", method, lines, plots), "utf-8")
    return lines


def show(lines: Sequence[Line], as_json: bool) -> None:
    if as_json:
        print(*map(json.dumps, lines), sep="\n")
        return
    output.table(*accuracy.table(lines))
    if bands := lines[0].get("bands"):
        rows = [[b["band"], b["count"], f"{b['bias']:+.2f}", f"{b['mae']:.2f}"] for b in bands]
        output.table([f"Score ({lines[0]['model']})", "Count", "Bias", "MAE"], rows)
    for features in (line["features"] for line in lines if "features" in line):
        output.table(["Feature", "r"], [[name, f"{r:+.2f}"] for name, r in features.items()])


def _models(task: Task) -> list[str]:
    learners = ["ridge", "svr", "forest"]
    if task.scale is None:
        learners += ["fcnn"] if find_spec("torch") else []
    names = ["auto", *learners, *(f"{extra}+{each}" for extra in task.extras for each in learners)]
    if task.scale:
        names.append("focused")
        names += ["tree", "linear", "network"] if set(PAPER_FEATURES) <= set(task.columns) else []
    return names
