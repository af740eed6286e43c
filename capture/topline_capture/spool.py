"""Where do clips stay on the box? In files that move between folders, safe at any power cut."""

import fcntl
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from topline import durable
from topline.clips import clip_file
from topline.errors import BadInputError
from topline_capture.clock import Stamp

VERSION = "1"
_KEEP_FREE_BYTES = 100_000_000
log = logging.getLogger(__name__)


class State(StrEnum):
    MATCHING = "matching"
    """Safe on disk, while its lane decides whose it is."""
    WAITING = "waiting"
    DELIVERED = "delivered"
    """It has its receipt, and stays while there is room in case a backup needs refilling."""
    REJECTED = "rejected"


@dataclass(frozen=True)
class Entry:
    """A clip's file, named `wall_boot_uptime_lane_id.clip` so that names sort by time."""

    path: Path

    @property
    def clip_id(self) -> str:
        return self.path.stem.rpartition("_")[2]

    @property
    def stamp(self) -> Stamp:
        wall, boot, uptime, *_ = self.path.stem.split("_")
        return Stamp(float(wall), boot, float(uptime))


class Spool:
    """Shared by the lanes' processes and the uploader."""

    def __init__(self, folder: Path, max_bytes: float) -> None:
        self.folder, self.max_bytes = folder, int(max_bytes)
        for state in State:
            (folder / state).mkdir(parents=True, exist_ok=True)
        version = folder / "version"
        if not version.exists():
            durable.write(folder / "lost", b"0".rjust(12))
            durable.write(version, VERSION.encode())
        if version.read_text() != VERSION:
            raise BadInputError(f"a newer Topline made the spool in {folder}; upgrade Topline")

    def add(self, clip_id: str, data: bytes, stamp: Stamp, lane: int) -> Entry | None:
        """None, loudly, if there is no room. Clips that are already here are never given up."""
        name = f"{stamp.wall_s:014.3f}_{stamp.boot}_{stamp.uptime_s:.3f}_{lane}_{clip_id}.clip"
        entry = Entry(self.folder / State.MATCHING / name)
        try:
            with self._locked():
                self._make_room(len(data))
                durable.write(entry.path, data)
        except OSError as error:
            self.count_loss(f"the spool cannot take it: {error}")
            return None
        return entry

    def release(self, entry: Entry, eid: str | None) -> None:
        if eid:
            try:
                with self._locked():
                    durable.write(entry.path, clip_file.relabel(entry.path.read_bytes(), eid=eid))
            except (OSError, BadInputError) as error:
                log.error("%s goes without its tag: %s", entry.clip_id, error)
        self.move(entry, State.WAITING)

    def recover(self, lane: int | None = None) -> None:
        """After a lane's process, or the whole agent, has ended: its clips go unidentified."""
        with self._locked():
            for partial in self.folder.rglob(f"*{durable.PARTIAL}"):
                partial.unlink(missing_ok=True)
        for entry in self.entries(State.MATCHING):
            if lane is None or entry.path.stem.split("_")[3] == str(lane):
                self.move(entry, State.WAITING)

    def move(self, entry: Entry, state: State) -> None:
        """A move that a power cut undoes is only made again."""
        with suppress(FileNotFoundError):  # a delivered clip may just have made room
            entry.path.replace(self.folder / state / entry.path.name)

    def entries(self, state: State) -> list[Entry]:
        """Oldest first."""
        return [Entry(path) for path in sorted((self.folder / state).glob("[0-9]*_*_*_*_*.clip"))]

    def size(self, *states: State) -> int:
        total = 0
        for state in states:
            for file in os.scandir(self.folder / state):
                with suppress(FileNotFoundError):
                    total += file.stat().st_size
        return total

    def forget_delivered(self, older_than_days: float) -> None:
        for entry in self.entries(State.DELIVERED):
            with suppress(FileNotFoundError):
                # A file's change time is when it was moved here.
                if entry.path.stat().st_ctime <= time.time() - older_than_days * 86_400:
                    entry.path.unlink()

    @property
    def lost(self) -> int:
        return int((self.folder / "lost").read_bytes())

    def count_loss(self, why: str) -> None:
        # Written over in place, which works on a full disk.
        with suppress(OSError), self._locked(), (self.folder / "lost").open("r+b", 0) as file:
            os.pwrite(file.fileno(), str(int(file.read()) + 1).encode().rjust(12), 0)
            os.fsync(file.fileno())
        log.critical("PASSAGE LOST (%d so far): %s", self.lost, why)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with (self.folder / "version").open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _make_room(self, needed: int) -> None:
        on_disk = shutil.disk_usage(self.folder).free - _KEEP_FREE_BYTES
        room = min(self.max_bytes - self.size(*State), on_disk)
        for entry in self.entries(State.DELIVERED) if room < needed else []:
            if room >= needed:
                break
            with suppress(FileNotFoundError):
                room += entry.path.stat().st_size
                entry.path.unlink()
        if room < needed:
            raise OSError("it is full of clips that have no receipt; mend the link to the platform")
