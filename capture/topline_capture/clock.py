"""When was it, on a box whose clock may be wrong? Time since boot, tied to the platform's clock."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from topline import durable

_CLOSE_ENOUGH_S = 120


@cache
def boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip().replace("-", "")


def uptime_s() -> float:
    """The one clock of frames and tag reads. Nothing can set it."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)


@dataclass(frozen=True)
class Stamp:
    wall_s: float
    boot: str = ""
    """Empty for a time that a recording gave, which is not this box's to correct."""
    uptime_s: float = 0


def stamp(at_uptime_s: float) -> Stamp:
    return Stamp(time.time() - uptime_s() + at_uptime_s, boot_id(), at_uptime_s)


class Clocks:
    """The platform's time at each boot of this box that got through to it, kept in a file."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._boots: dict[str, float] = json.loads(file.read_text()) if file.exists() else {}
        self._booted_by_own_clock_s = time.time() - uptime_s()
        self.offset_s: float | None = None

    def agree(self, platform_now: datetime) -> None:
        self.offset_s = platform_now.timestamp() - time.time()
        booted_s = platform_now.timestamp() - uptime_s()
        changed = abs(self._boots.get(boot_id(), 0) - booted_s) > 5
        self._boots[boot_id()] = booted_s
        if changed:
            with suppress(OSError):  # a full disk must not stop the uploads that would empty it
                durable.write(self._file, json.dumps(self._boots).encode())

    def corrected(self, stamp: Stamp) -> tuple[datetime, bool]:
        """The time, and whether it is in doubt. Call `agree` first."""
        if stamp.boot in self._boots:
            return datetime.fromtimestamp(self._boots[stamp.boot] + stamp.uptime_s, UTC), False
        # That boot never met the platform. Its clock is believed if this one woke up right.
        woke_wrong = abs(self._boots[boot_id()] - self._booted_by_own_clock_s) > _CLOSE_ENOUGH_S
        return datetime.fromtimestamp(stamp.wall_s, UTC), bool(stamp.boot) and woke_wrong
