"""Wrong tags, changes of floor or lens, and new lanes, on rendered and measured simulated passages.

The thresholds were chosen on other animals, whose seeds start at 7,000,000.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from benchmarks.growth import START
from topline.camera import Camera
from topline.estimators.estimating import NOTHING
from topline.estimators.model import Z_90
from topline.estimators.quantities import WEIGHT
from topline.estimators.starters import starter
from topline.growth import skeleton
from topline.growth.alerts import Kind as Alert
from topline.growth.alerts import Standing
from topline.growth.corrections import Correction, periods
from topline.growth.history import History, Reading, trends
from topline.growth.lane_changes import find_changes
from topline.growth.pairs import LanePassages
from topline.growth.skeleton import Skeletons, Support
from topline.growth.targets import Targets
from topline.inference.models import Models
from topline.measuring import Measured, measure
from topline.simulator.anatomy import build
from topline.simulator.animal import Kind
from topline.simulator.herd import Breed, Race, grown, shrunk

HERDS = {
    "dairy cows": (Kind.DAIRY, (0.9, 1.2), 0.1, Race(81, Camera.D435, 3.1)),
    "finishing steers": (Kind.BEEF, (0.6, 0.85), 1.4, Race(82, Camera.KINECT_V2, 3.2)),
    "dairy calves": (Kind.DAIRY, (0.1, 0.45), 0.8, Race(83, Camera.D435, 2.7)),
    "mixed beef": (Kind.BEEF, (0.3, 1.1), 1.0, Race(84, Camera.D455, 2.9)),
}
"""The kind, range of maturity, gain in kg a day, and lane of each."""
BEFORE, AFTER = (0, 1, 2, 4, 7, 10), (11, 12, 14, 17)
CHANGES = {
    "nothing changes": lambda race: race,
    "12 cm of bedding that hooves sink through": lambda race: replace(race, bedding_m=0.12),
    "the floor rises 12 cm under a measured camera height": lambda race: replace(
        race, height_m=race.height_m - 0.12, measured_height_m=race.height_m
    ),
    "the focal length is 6% out": lambda race: replace(race, focal_error=0.06),
    "a new lane, its focal length 3% out": lambda race: Race(
        race.seed + 10, Camera.D435, 3.0, focal_error=0.03
    ),
}


@dataclass(frozen=True)
class Pass:
    animal: int
    day: float
    lane: int
    traits: dict[str, float]
    kg: float
    """The true weight, without the day's gut fill."""
    floor_m: float = np.nan


class Herd:
    def __init__(self, name: str, animals: int, models: Models) -> None:
        kind, maturities, gain, self.race = HERDS[name]
        self._models, self._animals = models, []
        for number in range(animals):
            rng = np.random.default_rng(seed := 8_000_000 + 1000 * self.race.seed + number)
            body = build(Breed(kind).animal(seed, min(rng.uniform(*maturities), 1)))
            self._animals.append((body, gain * rng.uniform(0.6, 1.4), rng.normal(0, 0.004)))

    def passes(self, days: Sequence[int], race: Race | None = None, lost: float = 0) -> list[Pass]:
        """Return the measured ones. `lost` is the share of its barrel that each animal has lost."""
        race, found = race or self.race, []
        for day in days:
            for number, (first, gain, condition) in enumerate(self._animals):
                body = grown(first, gain * day, condition * day)
                body = shrunk(body, lost, -5 * lost) if lost else body
                outcome = measure(race.passage(body, day, frames=3).footage, self._models).outcome
                if isinstance(outcome, Measured):
                    kg = body.volume_m3 * body.animal.density_kg_m3
                    seen_m = outcome.floor.seen_height_m or np.nan
                    at, floor_m = day + number / 1000, seen_m - (race.measured_height_m or 0)
                    found.append(Pass(number, at, race.seed, outcome.traits, kg, floor_m))
        return found


def skeletons(passes: Sequence[Pass]) -> Skeletons:
    sizes = skeleton.sizes_of([[each.traits[name] for name in skeleton.TRAITS] for each in passes])
    days, lanes = np.array([each.day for each in passes]), np.array([each.lane for each in passes])
    return Skeletons(days, sizes, lanes, np.ones(len(passes)))


def trusted(passes: Sequence[Pass]) -> np.ndarray:
    return skeleton.trusted(skeletons(passes), np.full(len(passes), Support.USUAL))


def by_animal(passes: Sequence[Pass]) -> list[list[Pass]]:
    found = defaultdict(list)
    for each in passes:
        found[each.animal].append(each)
    return list(found.values())


def wrong_tags(passes: Sequence[Pass]) -> tuple[list[bool], list[bool]]:
    """Return whether each wrong pass is caught, and whether each right one is doubted.

    In turn, every pass is swapped for that day's pass of each animal that differs by 15% or more.
    It is judged on arrival, with only the passes before it.
    """
    caught, doubted = [], []
    for own in by_animal(passes):
        for at, right in enumerate(own[1:], start=1):
            doubted.append(not trusted(own[: at + 1])[-1])
            others = (each for each in passes if int(each.day) == int(right.day))
            unlike = (each for each in others if abs(np.log(each.kg / right.kg)) > np.log(1.15))
            caught += [not trusted([*own[:at], wrong])[-1] for wrong in unlike]
    return caught, doubted


def corrections(passes: Sequence[Pass]) -> list[Correction]:
    """Return the correction of each pass, of which those on the last one's lane are judged."""
    own = np.array([each.lane == passes[-1].lane for each in passes])
    animals = np.array([each.animal for each in passes])
    floor_m = np.where(own, [each.floor_m for each in passes], np.nan)
    lane = LanePassages(skeletons(passes), animals, own, floor_m, passes[own.argmax()].day)
    found = periods(find_changes(lane))
    return [
        found[max(since for since in found if since <= each.day)] if is_own else Correction()
        for each, is_own in zip(passes, own, strict=True)
    ]


def through(before: Sequence[Pass], after: Sequence[Pass], judged: bool) -> dict[str, list[float]]:
    """Return the trends' errors, margins, coverage and loss alerts on each day of `after`.

    The starter is calibrated by its mean error before. On a new lane its interval is wider, as a
    calibration's is. Unless `judged`, every pass counts as it was measured, as if on one lane.
    """
    errors = np.log([starter().estimate(each.traits).value / each.kg for each in before])
    histories, truth = defaultdict(History), {}
    passes = [*before, *after]
    made = corrections(passes) if judged else [Correction()] * len(passes)
    passes = [replace(p, traits=c.traits(p.traits)) for p, c in zip(passes, made, strict=True)]
    kept = {
        (each.animal, each.day)
        for own in by_animal(passes)
        for each, good in zip(own, trusted(own), strict=True)
        if good or not judged
    }
    for each, correction in zip(passes, made, strict=True):
        if correction.withheld or (each.animal, each.day) not in kept:
            continue
        new_lane = judged and each.lane != passes[0].lane
        sd = np.linalg.norm([errors.std(), 0.015, new_lane * WEIGHT.usual_error])
        kg = starter().estimate(each.traits).value / np.exp(errors.mean())
        ends = {"weight_low_kg": kg / np.exp(Z_90 * sd), "weight_high_kg": kg * np.exp(Z_90 * sd)}
        wide = correction.widen(NOTHING | ends | {"weight_kg": kg})
        day, source = START + timedelta(int(each.day)), (judged and each.lane, correction)
        high, low = wide["weight_high_kg"], wide["weight_low_kg"]
        histories[each.animal].weights.append(Reading(day, kg, high, "top", True, low, *source))
        truth[each.animal, day] = each.kg
    results = defaultdict(list, withheld=[(p.animal, p.day) not in kept for p in after])
    for animal, trend in zip(histories, trends(list(histories.values()), None), strict=True):
        days = [day for day in trend if (day - START).days >= int(after[0].day)]
        results["error"] += [trend[day].value / truth[animal, day] - 1 for day in days]
        results["margin"] += [trend[day].high / trend[day].value - 1 for day in days]
        results["covered"] += [trend[d].low <= truth[animal, d] <= trend[d].high for d in days]
        standings = (Standing({day: trend[day]}, {}, Targets(), day) for day in days)
        results["loss alert"].append(any(Alert.LOSING in s.alerts(set(), None) for s in standings))
    return results


def run(models: Models, animals: int = 16) -> Iterator[str]:
    tags, changes = defaultdict(list), defaultdict(list)
    for name in HERDS:
        herd = Herd(name, animals, models)
        before = herd.passes(BEFORE)
        afters = {what: herd.passes(AFTER, alter(herd.race)) for what, alter in CHANGES.items()}
        afters["every animal wastes"] = [
            each for day in AFTER for each in herd.passes([day], lost=0.012 * (day - BEFORE[-1]))
        ]
        for what, after in afters.items():
            changes[what].append([through(before, after, judged) for judged in (True, False)])
        history = [*before, *afters["nothing changes"]]
        later = herd.passes([21, 28, 60])
        for what, passes in {
            "1 to 3 days apart": history,
            f"1 to 3 days apart, {name}": history,
            "a week apart": [each for each in history + later if int(each.day) % 7 == 0],
            "a month apart": [each for each in history + later if int(each.day) in (0, 28, 60)],
            "through calving": [*before[-animals:], *herd.passes([11], lost=0.12)],
        }.items():
            tags[what].append(wrong_tags(passes))
    for what, herds in sorted(tags.items()):
        caught, doubted = (np.concatenate(part) for part in zip(*herds, strict=True))
        yield (
            f"passes {what}: {caught.mean():.1%} of {len(caught)} wrong tags caught, "
            f"{doubted.mean():.1%} of {len(doubted)} right ones doubted"
        )
    for what, herds in changes.items():
        for way, results in zip(("judged", "as measured"), zip(*herds, strict=True), strict=True):
            means = {key: np.concatenate([r[key] for r in results]).mean() for key in results[0]}
            yield f"{what}, {way}: " + ", ".join(f"{k} {v:.1%}" for k, v in means.items())
