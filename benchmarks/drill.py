"""Does the platform survive? Ten farms send to it while its parts are killed at random."""

import itertools
import logging
import os
import random
import shutil
import signal
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import redis

from benchmarks.passage import simulated_passage
from tests.support.platform import Platform, eventually
from topline.clips import clip_file
from topline.clips.clip import Clip
from topline.clips.sender import Sender
from topline_capture import agent, clock
from topline_capture.config import Config, Lane
from topline_capture.spool import Entry, Spool, State
from topline_capture.uplink import Uplink
from topline_db import devices, farms

FARMS = [f"farm {number}" for number in range(10)]
FLOODING = FARMS[0]
VICTIMS = "measure", "estimate", "redis", "postgres", "triton", "api", "redis and its data"
_REDIS_MB = 32


@dataclass
class Outcome:
    good: set[str] = field(default_factory=set)
    poison: set[str] = field(default_factory=set)
    stored: list[str] = field(default_factory=list)
    set_aside: set[str] = field(default_factory=set)
    resumed_s: list[tuple[str, float]] = field(default_factory=list)
    """From each kill to the next new row."""
    quiet_waits_s: list[float] = field(default_factory=list)
    flood_waits_s: list[float] = field(default_factory=list)
    overtook_the_flood: int = 0
    """Other farms' passages that were spooled after the whole flood and stored before its end."""


class _Farms:
    """Each has the real spool and uplink of an agent. Clips are small, to stress the platform."""

    def __init__(self, platform: Platform, folder: Path, outcome: Outcome) -> None:
        self._footage, self._outcome = simulated_passage(0, frames=2, size=(424, 240)), outcome
        self.spools = {farm: Spool(folder / farm, 1e10) for farm in FARMS}
        self.spooled_at: dict[str, float] = {}
        self.more_coming, self.stop, self.threads = True, threading.Event(), []
        with platform.services() as services, services.database.transaction() as db:
            for farm, spool in self.spools.items():
                farms.add(db, farm, "UTC")
                token, url = (
                    devices.add(db, farms.named(db, farm), "box"),
                    platform.addresses["api_url"],
                )
                config = Config(url=url, token=token, farm=farm, lane=[Lane(name="race")])
                self.threads.append(threading.Thread(target=self._deliver, args=(config, spool)))

    def _deliver(self, config: Config, spool: Spool) -> None:
        with closing(Uplink(config, spool, dict)) as uplink:
            agent.deliver(uplink, spool, self.stop, lambda: self.more_coming)

    def spool(self, farm: str) -> None:
        """One passage in ten is spooled twice."""
        depth = self._footage.depth.copy()
        depth[0, 0, 0] = number = len(self.spooled_at) + 1
        clip = Clip(replace(self._footage, depth=depth), farm, "race", datetime.now(UTC))
        self._outcome.good.add(clip.id)
        self.spooled_at[clip.id], spool = time.time(), self.spools[farm]
        for lane in range(1 + (number % 10 == 0)):
            entry = spool.add(clip.id, clip_file.encode(clip), clock.stamp(clock.uptime_s()), lane)
            assert isinstance(entry, Entry)
            spool.move(entry, State.WAITING)


def _count(platform: Platform) -> int | None:
    with suppress(psycopg.OperationalError):
        return int(
            platform.sql("SELECT count(*) FROM topline.estimates WHERE scale IS NULL")[0]["count"]
        )
    return None


def _weigh_down(platform: Platform) -> bool:
    """Fills Redis to within 3 MB of where admission stops."""
    with suppress(redis.RedisError), platform.redis() as client:
        client.delete("ballast")
        for chunk in itertools.count():
            if client.info("memory")["used_memory"] > (0.7 * _REDIS_MB - 3) * 2**20:
                break
            client.rpush("ballast", chunk.to_bytes(100_000))
        return True
    return False


def _kill(platform: Platform, victim: str) -> None:
    name = victim.partition(" ")[0]
    pid = platform.pid(name)
    if victim == "redis and its data":
        os.kill(pid, signal.SIGSTOP)
        shutil.rmtree(platform.home / "redis" / "appendonlydir")
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: platform.pid(name) != pid)
    if victim == "redis and its data":
        eventually(lambda: _weigh_down(platform))


def drill(folder: Path, passages: int, kills: int, seed: int = 0) -> Outcome:
    """Half the passages are one farm's backlog; the other farms' come in between the kills."""
    rng, outcome = random.Random(seed), Outcome()
    victims = [*VICTIMS, *rng.choices(VICTIMS[:-1], k=kills - len(VICTIMS))]
    rng.shuffle(victims)
    platform = Platform(folder / "home", redis_max_mb=_REDIS_MB)
    with platform.running("--triton", "--workers", "2"):
        herd, poisoner = _Farms(platform, folder, outcome), Sender(platform.queue())
        eventually(lambda: _weigh_down(platform))
        for _ in range(passages // 2):
            herd.spool(FLOODING)
        flood = set(outcome.good)
        try:
            for thread in herd.threads:
                thread.start()
            for number, victim in enumerate(victims):
                outcome.poison.add(junk_id := rng.randbytes(16).hex())
                poisoner.send_encoded(junk_id, rng.randbytes(5000), rng.choice(FARMS), "race")
                due = (passages - len(outcome.good)) // (len(victims) - number)
                for _ in range(due // 2):
                    herd.spool(rng.choice(FARMS[1:]))
                time.sleep(rng.uniform(0, 1))
                killed_s = time.monotonic()
                _kill(platform, victim)
                before = eventually(lambda: (count := _count(platform)) is not None and [count])[0]
                for _ in range(due - due // 2):
                    herd.spool(rng.choice(FARMS[1:]))
                eventually(lambda before=before: (_count(platform) or 0) > before)
                outcome.resumed_s.append((victim, time.monotonic() - killed_s))
            herd.more_coming = False
            for clip_id in outcome.poison:
                poisoner.receipt(clip_id)
            eventually(
                lambda: not any(thread.is_alive() for thread in herd.threads),
                patience_s=60 + passages / 4,
            )
        finally:
            herd.stop.set()
        rows = platform.sql("SELECT passage_id, estimated_at FROM herd.measurements")
        outcome.set_aside = {row["id"] for row in platform.sql("SELECT id FROM topline.set_aside")}
    outcome.stored = [row["passage_id"] for row in rows]
    stored_at = {row["passage_id"]: row["estimated_at"].timestamp() for row in rows}
    for clip_id, at in stored_at.items():
        waits = outcome.flood_waits_s if clip_id in flood else outcome.quiet_waits_s
        waits.append(at - herd.spooled_at[clip_id])
    flood_ended = max(stored_at[clip_id] for clip_id in flood & stored_at.keys())
    outcome.overtook_the_flood = sum(
        at < flood_ended for each, at in stored_at.items() if each not in flood
    )
    return outcome


def run(folder: Path) -> Iterator[str]:
    logging.getLogger("topline_capture").setLevel(logging.ERROR)
    outcome = drill(folder, passages=2000, kills=20)
    once = sorted(outcome.stored) == sorted(outcome.good)
    yield f"{len(outcome.good)} good passages, each stored exactly once: {once}"
    only_poison = outcome.set_aside == outcome.poison
    yield f"{len(outcome.poison)} poison clips, and nothing else, set aside: {only_poison}"
    for victim in VICTIMS:
        times = [taken for killed, taken in outcome.resumed_s if killed == victim]
        yield f"{victim}: killed {len(times)} times; a new row after at most {max(times):.1f} s"
    for who, waits in (
        ("flooding farm", outcome.flood_waits_s),
        ("other farms", outcome.quiet_waits_s),
    ):
        median_s = statistics.median(waits)
        yield f"{who}, spool to row: median {median_s:.0f} s, longest {max(waits):.0f} s"
