"""How much do scale weights help? On real tables, and on a simulated farm unlike the starter's."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np

from topline.camera import Camera
from topline.estimators.calibration import Champion, challenge
from topline.estimators.contest import Contest
from topline.estimators.evaluation import cross_validate
from topline.estimators.examples import Examples, Inputs
from topline.estimators.quantities import KG_PER_LB
from topline.estimators.scale_bias import scale_bias
from topline.estimators.starters import starter
from topline.estimators.tasks import task_for
from topline.formats.passage import CameraOptions
from topline.inference.models import LocalModels
from topline.measuring import Measured, measure
from topline.records.rejections import Label, Pass, rejections
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind
from topline.simulator.herd import Breed, Race, grown
from topline.training.labelled import read_labelled
from topline.views import View

FIRST_ANIMAL = 8_000_000
BREED = Breed(Kind.BEEF, depth=1.08, hips=0.95, length=1.04, density_kg_m3=1.02)
TABLES = "hereford-from-above.csv", "beef-overhead.csv"


@dataclass(frozen=True)
class Farm:
    now: Examples
    later: Examples
    """The same animals, 100 kg heavier."""


def simulated_farm(animals: int, race: Race, first: int = FIRST_ANIMAL, frames: int = 4) -> Farm:
    """One pass each, and a scale weight from another day."""
    models, rows = LocalModels(), []
    for seed in range(first, first + animals):
        young = build(BREED.animal(seed, np.random.default_rng(seed).uniform(0.5, 0.75)))
        bodies = young, grown(young, 100)
        seen = [
            measure(race.passage(b, n, frames).footage, models).outcome
            for n, b in enumerate(bodies)
        ]
        if all(isinstance(each, Measured) for each in seen):
            rows.append([(seen[n].traits, b.weight_kg(n), str(seed)) for n, b in enumerate(bodies)])
    return Farm(*(Examples.of(*zip(*each, strict=True)) for each in zip(*rows, strict=True)))


def judged(model, examples: Examples) -> tuple[float, float]:
    """MAPE in percent, and the intervals' coverage."""
    found, true = model.estimates(examples.inputs), examples.labels
    return 100 * np.abs(found.value / true - 1).mean(), np.mean(
        (found.low <= true) & (true <= found.high)
    )


def with_weighed(farm: Farm, weighed: int, draws: int) -> dict[str, float]:
    results = []
    for draw in range(draws):
        order = np.random.default_rng(draw).permutation(len(farm.now))
        model = Contest(task_for(View.TOP, None), farm.now.take(order[:weighed])).model()
        now, later = (each.take(order[weighed:]) for each in (farm.now, farm.later))
        ratios = model.estimates(now.inputs).value / now.labels
        alarms = [
            any(scale_bias(by * ratios[:n][::-1], weighed) for n in range(1, 51))
            for by in (1.05, 1.1, 1)
        ]
        results.append([*judged(model, now), *judged(model, later), *alarms])
    names = "mape", "coverage", "mape grown", "coverage grown"
    alarm_names = "5% bias found", "10% bias found", "false alarm"
    return dict(zip(names + alarm_names, np.mean(results, axis=0), strict=True))


def with_even_weights(farm: Farm, weighed: int = 30) -> dict[str, float]:
    """Calibrated on the animals nearest to the median weight, and judged on all the others."""
    order = np.argsort(np.abs(farm.now.labels - np.median(farm.now.labels)))
    even, others = order[:weighed], order[weighed:]
    model = Contest(task_for(View.TOP, None), farm.now.take(even)).model()
    now, later = (model.estimates(each.take(even).inputs).value for each in (farm.now, farm.later))
    mape, coverage = judged(model, farm.now.take(others))
    return {"mape": mape, "coverage": coverage, "gain of 100 kg": np.mean(later - now)}


def rejected_shares(farm: Farm, weighed: int, draws: int) -> dict[str, float]:
    """Before any calibration: of true weights, of files in pounds, and of single mistakes."""
    seen, results = starter().estimates(farm.now.inputs), []

    def rejected(rows, times) -> list[bool]:
        passes = [[Pass(0, seen.value[n], seen.low[n], seen.high[n], False)] for n in rows]
        parts = zip(farm.now.animals[rows], farm.now.labels[rows] * times, passes, strict=True)
        labels = [Label(animal, date.min, kg, each) for animal, kg, each in parts]
        return [bool(each) for each in rejections(labels)]

    for draw in range(draws):
        rows = np.random.default_rng(draw).permutation(len(farm.now))[:weighed]
        slips = [rejected(rows, np.r_[by, np.ones(weighed - 1)])[0] for by in (1.3, 1.5)]
        results.append([np.mean(rejected(rows, 1)), np.mean(rejected(rows, 1 / KG_PER_LB)), *slips])
    names = "true", "pounds", "one 30% over", "one 50% over"
    return dict(zip(names, np.mean(results, axis=0), strict=True))


def on_table(file: Path, shuffles: int, scrambled: bool = False) -> dict[str, dict[str, float]]:
    labelled = read_labelled(file, None, CameraOptions(), LocalModels())
    examples, names = labelled.examples, ["auto", "svr", "ridge", "forest", "mean", "constant"]
    runs = []
    for shuffle in range(shuffles):
        labels = np.random.default_rng(shuffle).permutation(examples.labels)
        tried = replace(examples, labels=labels) if scrambled else examples
        runs.append(cross_validate(labelled.task, tried, names, 20, shuffle))
    figures = {name: [run[name].figures(None) for run in runs] for name in names}
    return {
        name: {key: np.mean([each[key] for each in found]) for key in ("mape", "coverage")}
        for name, found in figures.items()
    }


def five_hundred_s(farm: Farm) -> float:
    """A second calibration, which also refits the first: the slowest kind."""
    rng = np.random.default_rng(0)
    rows = farm.now.take(rng.integers(len(farm.now), size=700))
    columns = {name: at * rng.normal(1, 0.02, 700) for name, at in rows.inputs.columns.items()}
    animals = (np.arange(700) % 500).astype(str)
    examples = replace(rows, inputs=Inputs(columns, 700), animals=animals)
    task, known = task_for(View.TOP, None), examples.take(np.arange(450))
    champion = Champion(Contest(task, known).model(), set(known.animals), set(known.animals))
    started_s = time.perf_counter()
    challenge(task, examples, animals.tolist(), champion, starter())
    return time.perf_counter() - started_s


def run(real: Path | None) -> Iterator[str]:
    def listed(figures: dict[str, float]) -> str:
        return ", ".join(f"{name} {value:.3g}" for name, value in figures.items())

    farm = simulated_farm(260, Race(1, Camera.D455, 2.9, focal_error=0.015))
    guess = 100 * np.abs(np.median(farm.now.labels) / farm.now.labels - 1).mean()
    first, _ = judged(starter(), farm.now)
    yield f"simulated, {len(farm.now)} animals: median {guess:.1f}, starter {first:.1f}"
    for weighed in (5, 10, 20, 60, 120):
        draws = 400 if weighed <= 20 else 30  # enough to tell a false alarm rate under 5%
        yield f"simulated, {weighed} weighed: {listed(with_weighed(farm, weighed, draws))}"
    yield f"simulated, 30 of even weight: {listed(with_even_weights(farm))}"
    for weighed in (1, 3, 10, 60):
        yield f"simulated, rejected of {weighed}: {listed(rejected_shares(farm, weighed, 200))}"
    yield f"calibrating 500 animals: {five_hundred_s(farm):.0f} s"
    for name in TABLES if real else ():
        for model, figures in on_table(real / "tables" / name, 5).items():
            yield f"real, {name}, {model}: {listed(figures)}"
        scrambled = on_table(real / "tables" / name, 5, scrambled=True)
        for model in ("auto", "mean", "constant"):
            yield f"real, {name}, weights shuffled, {model}: {listed(scrambled[model])}"
