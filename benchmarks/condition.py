"""How good are condition scores? On real rumps and a real Holstein, and on a simulated herd."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.accuracy import real_footage
from topline.body.condition import PAPER_FEATURES
from topline.camera import Camera
from topline.estimators.contest import Contest
from topline.estimators.evaluation import HeldOut, correlation, cross_validate
from topline.estimators.examples import Examples
from topline.estimators.model import Model
from topline.estimators.quantities import Scale
from topline.estimators.starters import starter
from topline.estimators.tasks import task_for
from topline.formats.passage import CameraOptions
from topline.inference.models import Models
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind
from topline.simulator.herd import Breed, Race, grown
from topline.simulator.rumps import close_rig, stand
from topline.training.labelled import Labelled, read_labelled
from topline.views import View

FIRST_ANIMAL, DAIRY = 8_500_000, Scale.DAIRY
RACE = Race(2, Camera.D435, 2.9)


def rumps(real: Path, models: Models) -> Labelled:
    options = CameraOptions(Camera.KINECT_V2, view=View.RUMP)
    return read_labelled(real / "rumps/labels.csv", DAIRY, options, models)


def holstein_scores(real: Path, models: Models) -> list[float]:
    names = [f"holstein-lane/{file.name}" for file in (real / "overhead/holstein-lane").iterdir()]
    outcomes = [measure(real_footage(real, name, models), models).outcome for name in names]
    return [starter(View.TOP, DAIRY).estimate(each.traits).value for each in outcomes]


def scored_herd(animals: int, models: Models, frames: int = 4) -> Examples:
    """Scored 2 to 4.5 by someone who is off by 0.1, and rounds to quarters."""
    rows = []
    for number in range(animals):
        true = 2 + 2.5 * number / (animals - 1)
        body = build(Breed(Kind.DAIRY).animal(FIRST_ANIMAL + number, 1.0, true))
        outcome = measure(RACE.passage(body, 0, frames).footage, models).outcome
        if isinstance(outcome, Measured) and not outcome.unscored:
            score = round(4 * np.random.default_rng(number).normal(true, 0.1)) / 4
            rows.append((outcome.traits, score, str(number)))
    return Examples.of(*zip(*rows, strict=True))


def cows(
    scores: Iterable[float], view: View, first: int, models: Models, kind: Kind = Kind.DAIRY
) -> Examples:
    """Grown animals, labelled with their true condition."""
    rows = []
    for seed, true in enumerate(scores, first):
        body, rng = build(Breed(kind).animal(seed, 1.0, true)), np.random.default_rng(seed)
        if view is View.RUMP:
            passage = stand(rng, body, close_rig(rng, body, camera=Camera.KINECT_V2))
        else:
            passage = RACE.passage(body, 0)
        outcome = measure(passage.footage, models).outcome
        if isinstance(outcome, Measured) and not outcome.unscored:
            rows.append((outcome.traits, true, str(seed)))
    return Examples.of(*zip(*rows, strict=True))


@dataclass(frozen=True)
class EvenHerd:
    """Cows of condition 3 with an SD of 0.15, and some at 2.0 and at 4.5 that nobody scores."""

    view: View
    even: Examples
    thin: Examples
    fat: Examples

    @classmethod
    def of(cls, view: View, models: Models, even: int = 120, extreme: int = 40) -> EvenHerd:
        groups = np.random.default_rng(0).normal(3, 0.15, even), [2.0] * extreme, [4.5] * extreme
        return cls(
            view, *(cows(each, view, 8_600_000 + 1000 * n, models) for n, each in enumerate(groups))
        )

    def scored(self, draw: int, count: int = 60) -> Examples:
        """By someone who is off by 0.2, and rounds to quarters."""
        rng = np.random.default_rng(draw)
        some = self.even.take(rng.permutation(len(self.even))[:count])
        return replace(some, labels=np.round(4 * rng.normal(some.labels, 0.2)) / 4)

    def fits(self, draws: int, name: str = "auto") -> list[Model]:
        task = task_for(self.view, DAIRY)
        return [Contest(task, self.scored(draw)).model(name) for draw in range(draws)]


def extremes_found(fits: list[Model], animals: Examples) -> dict[str, float]:
    """A cow is listed when its value is outside 2.5 to 4, and alerted when its interval is."""
    results, true = [], animals.labels
    for seen in (each.estimates(animals.inputs) for each in fits):
        covered = (seen.low <= true) & (true <= seen.high)
        listed, alerted = (seen.value < 2.5) | (seen.value > 4), (seen.high < 2.5) | (seen.low > 4)
        results.append([np.abs(seen.value - true), covered, listed, alerted])
    names = "mae", "coverage", "listed", "alerted"
    return dict(zip(names, np.mean(results, axis=(0, 2)), strict=True))


def by_starter(examples: Examples, view: View) -> HeldOut:
    found = starter(view, DAIRY).estimates(examples.inputs)
    return HeldOut.of(examples, [(np.ones(len(examples), bool), found)])


def seen_loss(number: int, models: Models, frames: int = 4) -> float:
    """What the starter makes of half a point lost in three weeks, from a pass every other day."""
    body, days = build(Breed(Kind.DAIRY).animal(FIRST_ANIMAL + number, 1.0, 3.5)), range(0, 22, 2)
    passes = (RACE.passage(grown(body, 0, -0.5 * day / 21), day, frames) for day in days)
    outcomes = [measure(each.footage, models).outcome for each in passes]
    scores = [starter(View.TOP, DAIRY).estimate(getattr(each, "traits", {})) for each in outcomes]
    seen = [(day, score.value) for day, score in zip(days, scores, strict=True) if score]
    return -21 * np.polyfit(*zip(*seen, strict=True), 1)[0]


def run(models: Models, real: Path | None) -> Iterator[str]:
    def listed(runs: list[HeldOut]) -> str:
        figures = [each.figures(DAIRY) for each in runs]
        keys = "mae", "correlation", "within_quarter", "within_half", "kappa", "bias", "coverage"
        return ", ".join(f"{key} {np.mean([each[key] for each in figures]):.3f}" for key in keys)

    herd = scored_herd(150, models)
    results = cross_validate(task_for(View.TOP, DAIRY), herd, ["auto", "constant"], 10)
    for name, held_out in (results | {"starter": by_starter(herd, View.TOP)}).items():
        bands = " ".join(f"{each['band']:g}:{each['bias']:+.2f}" for each in held_out.bands(0.5))
        yield f"simulated, {len(herd)} of 150, {name}: {listed([held_out])}; bias by band {bands}"
    losses = [seen_loss(number, models) for number in range(10)]
    yield f"simulated loss of 0.5: seen as {np.mean(losses):.2f}, at least {min(losses):.2f}"
    for view in (View.TOP, View.RUMP):
        farm = EvenHerd.of(view, models)
        groups = {"2.0": farm.thin, "4.5": farm.fat, "about 3": farm.even}
        groups["1.75"] = cows([1.75] * 20, view, 8_605_000, models)
        for name, fits in {"calibrated": farm.fits(30), "starter": [starter(view, DAIRY)]}.items():
            for score, group in groups.items():
                found = ", ".join(f"{k} {v:.2f}" for k, v in extremes_found(fits, group).items())
                yield f"simulated even herd, {view}, {name}, cows at {score}: {found}"
        beef = cows(np.linspace(2, 4.5, 40), view, 8_603_000, models, Kind.BEEF)
        yield f"simulated beef cows, {view}, starter: {listed([by_starter(beef, view)])}"
    if real is None:
        return
    yield f"real Holstein, frames singly: SD {np.std(holstein_scores(real, models), ddof=1):.3f}"
    labelled = rumps(real, models)
    examples, names = labelled.examples, ["auto", "tree", "linear", "network", "constant"]
    yield f"real rumps, {len(labelled.left_out)} refused"
    yield f"real rumps, starter: {listed([by_starter(examples, View.RUMP)])}"
    runs = [cross_validate(labelled.task, examples, names, 20, each) for each in range(5)]
    for name in names:
        yield f"real rumps, {name}: {listed([each[name] for each in runs])}"
    for count in (10, 25, 60):
        orders = (np.random.default_rng(draw).permutation(len(examples)) for draw in range(12))
        errors = [
            extremes_found(
                [Contest(labelled.task, examples.take(order[:count])).model()],
                examples.take(order[count:]),
            )["mae"]
            for order in orders
        ]
        yield f"real rumps, {count} scored: mae {np.mean(errors):.3f}"
    yield "real rumps, auto by band: " + str(runs[0]["auto"].bands(0.25))
    for name in PAPER_FEATURES:
        r = correlation(examples.inputs.columns[name], examples.labels)
        yield f"real rumps, {name}: r {r:.2f}"
