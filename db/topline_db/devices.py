"""Which capture boxes may send? Each has a token of its own, for one farm, stored as a hash."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime

from psycopg.types.json import Jsonb

from topline.clips.clip import check_name
from topline.clips.heartbeat import Heartbeat
from topline.errors import BadInputError
from topline_db.database import Transaction
from topline_db.farms import Farm


@dataclass(frozen=True)
class Device:
    id: int
    farm: str
    resend_asked_at: datetime | None

    @property
    def sender(self) -> str:
        return f"device:{self.id}"


@dataclass(frozen=True)
class Report:
    """What was last heard from a device."""

    farm: str
    name: str
    silent_s: float
    heartbeat: Heartbeat | None


def add(db: Transaction, farm: Farm, name: str) -> str:
    """The token, which cannot be had again."""
    token = f"topline_{secrets.token_urlsafe(32)}"
    values = {"farm_id": farm.id, "name": check_name("device", name), "digest": digest(token)}
    if not db.run("devices.add", **values).rowcount:
        raise BadInputError(
            f"{farm.name} has a device named {name!r}; revoke it or use another name"
        )
    return token


def holding(db: Transaction, token: str) -> Device | None:
    row = db.run("devices.holding", digest=digest(token)).fetchone()
    return Device(**row) if row else None


def revoke(db: Transaction, farm: Farm, name: str) -> None:
    if not db.run("devices.revoke", farm_id=farm.id, name=check_name("device", name)).rowcount:
        raise BadInputError(f"{farm.name} has no device named {name!r}; see topline device list")


def note_heartbeat(db: Transaction, device: Device, heartbeat: Heartbeat) -> None:
    db.run("devices.note_heartbeat", id=device.id, heartbeat=Jsonb(heartbeat.model_dump()))


def reports(db: Transaction, farm_id: int | None = None) -> list[Report]:
    return [
        Report(
            row["farm"],
            row["name"],
            row["silent_s"],
            Heartbeat.model_validate(row["heartbeat"]) if row["heartbeat"] else None,
        )
        for row in db.run("devices.all", farm_id=farm_id)
    ]


def digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
