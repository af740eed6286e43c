"""What can a table of labels teach? Its own numbers, or the traits of the passages it names."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from topline.errors import BadInputError
from topline.estimators.contest import FEWEST_ANIMALS
from topline.estimators.examples import Examples, Row
from topline.estimators.learners import Task
from topline.estimators.quantities import Scale, quantity_of
from topline.estimators.tasks import task_for
from topline.formats.labels import Labels
from topline.formats.passage import CameraOptions, read_passage
from topline.inference import backbones
from topline.inference.models import Models
from topline.measuring import Refused, measure
from topline.views import View


@dataclass
class Labelled:
    task: Task
    examples: Examples
    view: View | None = None
    segmenter_version: str | None = None
    """Both are None for a table of numbers."""
    left_out: list[str] = field(default_factory=list)
    """Each with its reason."""


def read_labelled(
    file: Path,
    scale: Scale | None,
    options: CameraOptions,
    models: Models,
    say: Callable[[str], None] = lambda _: None,
) -> Labelled:
    labels = Labels(file, quantity_of(scale).name)
    if "path" in labels.headings:
        labelled = _measured(labels, scale, options, models, say)
    elif labels.features:
        labelled = _tabulated(labels, scale, options.view or View.TOP)
    else:
        raise BadInputError(f"{file}: it has neither a path column nor other columns of numbers")
    if (animals := labelled.examples.head_count) < FEWEST_ANIMALS:
        cause = f" ({labelled.left_out[0]})" if labelled.left_out else ""
        raise BadInputError(
            f"{file}: {animals} animals can be used{cause}; {FEWEST_ANIMALS} are needed"
        )
    return labelled


def _tabulated(labels: Labels, scale: Scale | None, view: View) -> Labelled:
    found = [(row, labels.numbers(row)) for row in labels.rows]
    whole = [(row, numbers | row.lane) for row, numbers in found if numbers]
    examples = Examples.of(
        [numbers for _, numbers in whole],
        [labels.value(row, quantity_of(scale)) for row, _ in whole],
        [row.cells["animal"].lower() for row, _ in whole],
    )
    left_out = [f"row {row.number}: a number is blank" for row, numbers in found if not numbers]
    task = task_for(view, scale)
    if task and task.prior.keys() <= set(labels.features):  # the starter can read this table
        task = replace(task, columns=labels.features)
    else:
        task = Task(scale, labels.features)
    return Labelled(task, examples, left_out=left_out)


def _measured(
    labels: Labels,
    scale: Scale | None,
    options: CameraOptions,
    models: Models,
    say: Callable[[str], None],
) -> Labelled:
    """Several rows for one path are several scorers, whose median counts."""
    values, firsts = defaultdict(list), {}
    for row in labels.rows:
        values[labels.path(row)].append(labels.value(row, quantity_of(scale)))
        firsts[labels.path(row)] = row
    rows: dict[Path, Row] = {}
    left_out, bases = [], set()
    for number, (path, row) in enumerate(firsts.items(), start=1):
        say(f"Measuring {number} of {len(firsts)}")
        try:
            footage = read_passage(path, options, models).footage
        except BadInputError as error:
            raise BadInputError(f"{path}: {error}") from error
        measurement = measure(footage, models)
        bases.add((footage.view, measurement.segmenter_version))
        if isinstance(outcome := measurement.outcome, Refused):
            left_out.append(f"{path}: {outcome.message}")
        elif scale and outcome.unscored:
            left_out.append(f"{path}: {outcome.unscored}")
        else:
            features = backbones.features(outcome.back, models) if outcome.back else {}
            rows[path] = {**outcome.traits, **features, **row.lane}
    if len(bases) != 1:
        raise BadInputError(f"{labels.file}: it must name passages, all of one view")
    ((view, segmenter),) = bases
    examples = Examples.of(
        list(rows.values()),
        [median(values[path]) for path in rows],
        [firsts[path].cells["animal"].lower() for path in rows],
    )
    extras = tuple(name for name in backbones.WEIGHTS if name in examples.inputs.columns)
    if (task := task_for(view, scale, extras)) is None:
        raise BadInputError(f"a {view} view gives no {labels.label}; use the top view")
    return Labelled(task, examples, view, segmenter, left_out)
