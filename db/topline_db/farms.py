"""Farms, with their targets, digests and lanes."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from topline.clips.clip import check_name
from topline.errors import BadInputError, first_problem
from topline.growth.targets import Targets
from topline.network import check_confidential
from topline_db import animals
from topline_db.database import Transaction, as_json


@dataclass(frozen=True)
class Farm:
    id: int
    name: str
    time_zone: str
    targets: Targets

    @classmethod
    def of(cls, row: dict[str, Any]) -> Farm:
        return cls(row["id"], row["name"], row["time_zone"], Targets(**row["targets"]))

    @property
    def today(self) -> date:
        return datetime.now(ZoneInfo(self.time_zone)).date()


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
    return Farm.of(row)


def numbered(db: Transaction, farm_id: int) -> Farm:
    return Farm.of(db.one("farms.numbered", id=farm_id))


def locked(db: Transaction, farm: Farm) -> Farm:
    """Return the farm as it is now. Its targets and trends wait until this transaction ends."""
    db.run("animals.lock", farm_id=farm.id)
    return numbered(db, farm.id)


def set_targets(db: Transaction, farm: Farm, changes: dict[str, Any]) -> None:
    """Change these settings and keep the rest, as `Targets.changed` does."""
    before = locked(db, farm).targets
    try:
        targets = before.changed(changes)
    except ValidationError as error:
        raise BadInputError(first_problem(error).removeprefix("Value error, ")) from error
    if targets.scale != before.scale:
        db.run("farms.clear_scores", id=farm.id)
    if targets != before:
        db.run("farms.set_targets", id=farm.id, targets=as_json(targets.model_dump()))
        animals.review(db, farm.id)


def set_digest(db: Transaction, farm: Farm, emails: list[str], webhook: str | None) -> None:
    """The server calls whatever is named here, so only its owner may name it."""
    for email in emails:
        if not re.fullmatch(r"[\w.+'-]+@[\w.-]+", email, re.ASCII):
            raise BadInputError(f"{email[:80]!r} is not an email address")
    if webhook:
        check_confidential(webhook, "the farm's alerts")
    db.run("farms.set_digest", id=farm.id, emails=emails, webhook=webhook or None)


def everyone(db: Transaction) -> list[Farm]:
    return [Farm.of(row) for row in db.run("farms.all")]


def lane_id(db: Transaction, farm: str, lane: str) -> int:
    """A farm's lanes come into being with their first clips."""
    if row := db.run("farms.find_lane", farm=farm, name=lane).fetchone():
        return int(row["id"])
    owner = named(db, farm)
    db.run("farms.add_lane", farm_id=owner.id, name=lane)
    return lane_id(db, owner.name, lane)
