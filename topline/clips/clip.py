"""What is a clip? One passage's footage, with where and when it was taken and whose it is."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property

import numpy as np

from topline.clips.footage import Footage
from topline.errors import BadInputError
from topline.tags import parse_eid

MAX_NAME = 80
_EARLIEST = datetime(2014, 1, 1, tzinfo=UTC)
"""No supported camera is older, and a box that lost its clock starts in 1970 or 2000."""
_CLOCK_SLACK = timedelta(minutes=10)


def check_name(what: str, name: str) -> str:
    if not (0 < len(name) <= MAX_NAME and name.isprintable() and name == name.strip()):
        raise BadInputError(
            f"{name[:MAX_NAME]!r} cannot name a {what}; use 1 to {MAX_NAME} printable characters "
            "with no space at either end"
        )
    return name


def could_be_capture_time(captured_at: datetime, received_at: datetime) -> bool:
    return _EARLIEST <= captured_at <= received_at + _CLOCK_SLACK


@dataclass(frozen=True, eq=False)
class Clip:
    footage: Footage
    farm: str
    lane: str
    captured_at: datetime
    eid: str | None = None
    simulated: bool = False
    time_in_doubt: bool = False
    """The clock that gave `captured_at` is known to be unreliable."""

    def __post_init__(self) -> None:
        check_name("farm", self.farm)
        check_name("lane", self.lane)
        if self.captured_at.tzinfo is None or not 1900 < self.captured_at.year < 9000:
            raise BadInputError(f"{self.captured_at} is not a capture time with a time zone")
        if self.eid is not None and parse_eid(self.eid) != self.eid:
            raise BadInputError(f"a clip's EID is written as 15 digits, not {self.eid!r}")

    @cached_property
    def id(self) -> str:
        """The same for the same frames on the same lane, whatever file they came from."""
        depth = np.ascontiguousarray(self.footage.as_recorded, "<u2")
        digest = hashlib.sha256(json.dumps([self.farm, self.lane, depth.shape]).encode())
        digest.update(depth.data)
        return digest.hexdigest()[:32]
