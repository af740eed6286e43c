"""What happens on the demo's farms? Herds that grow, one animal that sickens, and their records."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from topline.camera import Camera
from topline.clips.clip import Clip
from topline.simulator.anatomy import Body, build
from topline.simulator.animal import Kind
from topline.simulator.herd import Breed, Race, grown

_FIRST_ANIMAL = 5_000_000
"""No shipped model was fitted on these."""
SICK_DAYS, SICK_ANIMAL = 13, 2


@dataclass(frozen=True)
class Group:
    name: str
    maturity: float
    gain_kg_per_day: float
    sex: str


@dataclass(frozen=True)
class Story:
    """Days are counted back from today, and animals from 0."""

    name: str
    time_zone: str
    breed: Breed
    race: Race
    groups: tuple[Group, ...]
    targets: Mapping[str, object]
    animals: int
    has_scale: bool = True
    has_sick_animal: bool = False
    _bodies: dict[int, Body] = field(default_factory=dict)

    @cached_property
    def today(self) -> date:
        return datetime.now(ZoneInfo(self.time_zone)).date()

    def eid(self, animal: int) -> str:
        """ISO 11784 keeps the country code 999 for tests."""
        return f"999{self.race.seed:06d}{animal + 1:06d}"

    def body(self, animal: int, days_ago: int) -> Body:
        group, seed = self._group(animal), _FIRST_ANIMAL + 1000 * self.race.seed + animal
        rng = np.random.default_rng(seed)
        maturity, condition, vigour = rng.normal([group.maturity, 3.2, 1], [0.03, 0.3, 0.1])
        if animal not in self._bodies:
            self._bodies[animal] = build(self.breed.animal(seed, min(maturity, 1), condition))
        sick_days = max(SICK_DAYS - days_ago, 0) * (self.has_sick_animal and animal == SICK_ANIMAL)
        gain_kg = -days_ago * vigour * group.gain_kg_per_day - 4.5 * sick_days
        return grown(self._bodies[animal], gain_kg, -0.02 * sick_days)

    def clip(self, animal: int, days_ago: int, number: int = 0, tagged: bool = True) -> Clip:
        """Each `number` is another walk. Today's are taken now."""
        zone, day = ZoneInfo(self.time_zone), self.today - timedelta(days_ago)
        morning = datetime.combine(day, time(6, 30), zone) + timedelta(seconds=47 * animal)
        passage = self.race.passage(self.body(animal, days_ago), days_ago + 1000 * number, frames=1)
        at, eid = morning if days_ago else datetime.now(zone), self.eid(animal) if tagged else None
        return Clip(passage.footage, self.name, "race", at, eid, simulated=True)

    def register(self) -> bytes:
        """As a herd program would export it."""
        rows = ["EID,VID,Group,Sex,Birth date,Calving date"]
        for animal in range(self.animals):
            group = self._group(animal)
            cow = group.maturity >= 1
            born_on = self.today - timedelta(1500 if cow else round(700 * group.maturity) + animal)
            calved_on = self.today - timedelta(70 + 11 * animal) if cow else ""
            tags = f"{self.eid(animal)},{100 * self.race.seed + animal + 1}"
            rows.append(f"{tags},{group.name},{group.sex},{born_on},{calved_on}")
        return "\n".join(rows).encode()

    def weigh_day(self, days_ago: int, per_dairy_point: float = 1) -> bytes:
        """As a scale head would save it, with a scorer's scores."""
        rows, middle = ["EID,Date,Weight (kg),BCS"], 3 if per_dairy_point == 1 else 5
        for animal in range(self.animals):
            body, day = self.body(animal, days_ago), self.today - timedelta(days_ago)
            score = middle + per_dairy_point * round(4 * (body.animal.condition - 3)) / 4
            rows.append(f"{self.eid(animal)},{day},{body.weight_kg(days_ago):.0f},{score}")
        return "\n".join(rows).encode()

    def _group(self, animal: int) -> Group:
        return self.groups[animal % len(self.groups)]


def stories(animals: int) -> list[Story]:
    return [
        Story(
            "Sandhills Beef",
            "America/Chicago",
            Breed(Kind.BEEF, depth=1.05),
            Race(1, Camera.KINECT_V2, 3.1),
            (Group("Finishers", 0.78, 1.4, "steer"), Group("Growers", 0.58, 1.0, "steer")),
            {"unit": "lb", "scale": "us_beef", "sale_weight_kg": 453.59237},
            animals,
            has_sick_animal=True,
        ),
        Story(
            "Totara Dairy",
            "Pacific/Auckland",
            Breed(Kind.DAIRY, depth=0.97),
            Race(2, Camera.KINECT_V2, 3.3),
            (Group("Milkers", 1.06, 0.1, "female"), Group("Heifers", 0.68, 0.85, "female")),
            {"breeding_weight_kg": 420},
            animals,
        ),
        Story(
            "Glen Rearing",
            "Europe/London",
            Breed(Kind.DAIRY, length=1.04),
            Race(3, Camera.D435, 2.7),
            (Group("Spring born", 0.6, 0.9, "female"),),
            {"breeding_weight_kg": 360},
            animals,
            has_scale=False,
        ),
    ]
