"""How good are the trends? On real calves and a real sheep, and on simulated series of passes."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from topline.growth.alerts import Kind, Standing
from topline.growth.history import History, Reading, trends
from topline.growth.targets import Targets

START = date(2026, 1, 1)
OWN_ERROR, NOISE = 0.028, 0.021
"""The camera's error on one animal, and a day's gut fill with the error of one pass."""


def calves(real: Path) -> dict[str, float]:
    """The mean error in kilograms of each next weighing, from the third on."""
    herd = defaultdict(History)
    with (real / "tables/calf-growth.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            day = START + timedelta(int(row["day"]))
            herd[row["animal"]].weights.append(Reading(day, float(row["weight"])))
    errors = defaultdict(list)
    for history, trend in zip(herd.values(), trends(list(herd.values()), None), strict=True):
        series = history.weights
        for before, last, then in zip(series, series[1:], series[2:], strict=False):
            ahead, known = (then.day - last.day).days, trend[last.day]
            slope = (last.value - before.value) / (last.day - before.day).days
            errors["trend"].append(known.value + ahead * (known.change or 0) - then.value)
            errors["last weight"].append(last.value - then.value)
            errors["line through two"].append(last.value + ahead * slope - then.value)
    return {name: float(np.abs(each).mean()) for name, each in errors.items()}


def sheep(real: Path) -> dict[str, float]:
    """How far wild weighings move the trend, and a daily mean, after the first week, in kg."""
    with (real / "tables/walk-over-sheep.csv").open() as file:
        rows = [(date.fromisoformat(r["Date"]), float(r["Poids"])) for r in csv.DictReader(file)]
    rows = [row for row in rows if row[1] > 0]
    days, kg = np.array([(day.toordinal(), weight) for day, weight in rows]).T
    # The sheep's own weight is the commonest one of each fortnight.
    alike = (np.abs(days - days[:, None]) <= 7) & (np.abs(kg / kg[:, None] - 1) < 0.05)
    near = np.abs(days - days[:, None]) <= 7
    tame = np.abs(kg / kg[(near * alike.sum(axis=1)).argmax(axis=1)] - 1) < 0.1
    readings = [Reading(day, weight, 1.05 * weight, "top") for day, weight in rows]
    kept = [reading for reading, good in zip(readings, tame, strict=True) if good]
    raw, clean = trends([History(readings), History(kept)], None)
    later = [day for day in clean if (day - min(clean)).days > 7]
    moved = np.abs([raw[day].value - clean[day].value for day in later])
    means = np.abs([kg[days == day.toordinal()].mean() - clean[day].value for day in later])
    return {
        "wild": 1 - tame.mean(),
        "mean": moved.mean(),
        "most": moved.max(),
        "daily mean": means.mean(),
    }


def simulated_herd(
    animals: int, days: int, seed: int, sick_from: int | None = None
) -> tuple[list[History], np.ndarray, np.ndarray]:
    """With true weights and gains [animals, days]. One pass in 50 is of another animal."""
    rng = np.random.default_rng(seed)
    wander = rng.normal(0, 0.1 / np.sqrt(30), (animals, days)).cumsum(axis=1)
    gain = np.maximum(rng.uniform(0.8, 1.4, (animals, 1)) + wander, 0.7)
    gain[::3] = wander[::3] / 2  # grown cows
    first_kg = rng.uniform(250, 600, (animals, 1))
    if sick_from:
        gain[:, sick_from:] = -0.0075 * first_kg
    kg = first_kg + gain.cumsum(axis=1)
    seen = kg * np.exp(rng.normal(0, OWN_ERROR, (animals, 1)) + rng.normal(0, NOISE, kg.shape))
    seen = np.where(rng.random(kg.shape) < 0.02, rng.uniform(250, 700, kg.shape), seen)
    spread = np.exp(1.645 * np.hypot(OWN_ERROR, NOISE))
    herd = [
        History([Reading(START + timedelta(d), w, w * spread, "top") for d, w in enumerate(row)])
        for row in seen.tolist()
    ]
    return herd, kg, gain


def first_alerts(herd: list[History], since: int, kinds: set[Kind]) -> np.ndarray:
    """Days until each animal's first alert of these kinds; infinite without one."""
    waits = []
    for number, trend in enumerate(trends(herd, None)):
        born_on = None if number % 3 == 0 else START - timedelta(300)
        alerted = (
            at + 1
            for at, day in enumerate(list(trend)[since:])
            if kinds
            & Standing({day: trend[day]}, {}, Targets(), day, None, born_on)
            .alerts(set(), day)
            .keys()
        )
        waits.append(next(alerted, np.inf))
    return np.array(waits)


def simulated(animals: int, seed: int = 0) -> dict[str, float]:
    herd, kg, gain = simulated_herd(animals, 60, seed)
    last = [each[max(each)] for each in trends(herd, None)]
    gains = [(t, true) for t, true in zip(last, gain[:, -1], strict=True) if t.margin]
    sick = first_alerts(simulated_herd(animals, 55, seed + 1, 40)[0], 40, {Kind.LOSING})
    return {
        "weight covered": np.mean(
            [t.low <= w <= t.high for t, w in zip(last, kg[:, -1], strict=True)]
        ),
        "gain covered": np.mean([abs(t.change - true) <= t.margin for t, true in gains]),
        "loss flagged in 10 days": np.mean(sick <= 10),
        "healthy alerted in a month": np.isfinite(first_alerts(herd, 30, set(Kind))).mean(),
    }


def run(real: Path | None) -> Iterator[str]:
    yield "simulated, 2000 animals: " + ", ".join(
        f"{k} {v:.1%}" for k, v in simulated(2000).items()
    )
    if real:
        yield "real calves, kg off: " + ", ".join(f"{k} {v:.2f}" for k, v in calves(real).items())
        yield "real sheep: " + ", ".join(f"{k} {v:.2f}" for k, v in sheep(real).items())
