"""Which capture boxes may send? Each has a token of its own, for one farm, stored as a hash."""

import hashlib
import json
import secrets
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from psycopg.types.json import Jsonb

from topline.clips.clip import check_name
from topline.clips.heartbeat import Heartbeat
from topline.errors import BadInputError, UnavailableError
from topline.settings import Settings
from topline_db.database import Transaction
from topline_db.farms import Farm

_SILENT_S = 600
_LANE = """
[[lane]]
name = {name}
source = {source}
# serial = "012345678901"  # needed when the box has several cameras
# [lane.reader]
# port = "/dev/ttyUSB0"    # or "socket://192.168.1.50:4001"
"""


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

    @property
    def cameras_down(self) -> int:
        lanes = list(self.heartbeat.lanes.values()) if self.heartbeat else []
        if self.silent_s > _SILENT_S:
            return len(lanes) or 1
        return sum(not lane.frames_per_s for lane in lanes)


def add(db: Transaction, farm: Farm, name: str) -> str:
    """The token, which cannot be had again."""
    token = f"topline_{secrets.token_urlsafe(32)}"
    values = {"farm_id": farm.id, "name": check_name("device", name), "digest": digest(token)}
    if not db.run("devices.add", **values).rowcount:
        raise BadInputError(
            f"{farm.name} has a device named {name!r}; revoke it or use another name"
        )
    return token


def enrol(
    db: Transaction,
    settings: Settings,
    farm: Farm,
    name: str,
    lanes: list[str],
    source: str = "realsense",
    spool: str = "/var/lib/topline/spool",
) -> str:
    """Adds a device, and gives the text of its config."""
    if settings.api_url is None:
        raise UnavailableError("the API's address is not known; set TOPLINE_API_URL")
    quoted = partial(json.dumps, ensure_ascii=False)
    values = {"url": settings.api_url, "token": add(db, farm, name), "farm": farm.name}
    config = "# Save as /etc/topline/capture.toml on the box, readable by the agent's user alone.\n"
    config += "".join(f"{k} = {quoted(v)}\n" for k, v in (values | {"spool": spool}).items())
    if settings.api_certificate:
        config += f'certificate = """\n{settings.api_certificate.read_text()}"""\n'
    names = (quoted(check_name("lane", each)) for each in lanes)
    return config + "".join(_LANE.format(name=each, source=quoted(source)) for each in names)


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
