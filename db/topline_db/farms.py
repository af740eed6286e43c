"""Which farms and lanes are there?"""

from dataclasses import dataclass

from topline.clips.clip import check_name
from topline.errors import BadInputError
from topline_db.database import Transaction


@dataclass(frozen=True)
class Farm:
    id: int
    name: str
    time_zone: str


def add(db: Transaction, name: str, time_zone: str) -> bool:
    """False if a farm of that name, in any case, was there already."""
    check_name("farm", name)
    if not db.run("farms.knows_time_zone", time_zone=time_zone).rowcount:
        raise BadInputError(f"{time_zone!r} is not a time zone; use a name like Pacific/Auckland")
    return db.run("farms.add", name=name, time_zone=time_zone).rowcount == 1


def named(db: Transaction, name: str) -> Farm:
    row = db.run("farms.find", name=check_name("farm", name)).fetchone()
    if row is None:
        raise BadInputError(f"there is no farm named {name!r}; add it with topline farm add")
    return Farm(**row)


def everyone(db: Transaction) -> list[Farm]:
    return [Farm(**row) for row in db.run("farms.all")]


def lane_id(db: Transaction, farm: str, lane: str) -> int:
    """A farm's lanes come into being with their first clips."""
    if row := db.run("farms.find_lane", farm=farm, name=lane).fetchone():
        return int(row["id"])
    owner = named(db, farm)
    db.run("farms.add_lane", farm_id=owner.id, name=lane)
    return lane_id(db, owner.name, lane)
