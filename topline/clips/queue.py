"""Where does a clip wait? In Redis, from push to receipt. Task messages carry only its id."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import redis
from celery import Celery
from kombu.exceptions import OperationalError

from topline.clips.receipt import Receipt
from topline.errors import UnavailableError

Stage = Literal["measure", "estimate"]
"""Each is the name of a task and of its queue."""
STAGES: tuple[Stage, ...] = ("measure", "estimate")
TASK_LIMIT_S = 45
CALIBRATE, CALIBRATE_LIMIT_S = "calibrate", 1800
MAX_IN_FLIGHT = 32
"""For one sender, so that one lane's backlog cannot keep the others waiting."""
MAX_MEMORY_SHARE = 0.7
"""Admission stops here, which leaves Redis room for the messages and receipts that drain it."""
_RECEIPT_S = 3600
"""A sender that comes back later pushes the clip again, and gets a new receipt."""
_WAITING, _OFFERED, _TALLY = "topline:waiting", "topline:offered", "topline:tally"

# One script, so that two pushes cannot both take a sender's last place. The bytes are put beside it
# in the same transaction, because Lua would copy and hash every one of them.
_ADMIT = """
local clip, waiting, in_flight, receipt, offered = unpack(KEYS)
local id, farm, lane, now, most = unpack(ARGV)
local state = 'new'
if redis.call('SCARD', in_flight) >= tonumber(most) then state = 'busy' end
if redis.call('EXISTS', clip) == 1 then state = 'waiting' end
if state ~= 'new' then
    redis.call('DEL', offered)
    return state
end
redis.call('RENAME', offered, clip)
redis.call('HSET', clip, 'farm', farm, 'lane', lane, 'at', now, 'sender', in_flight)
redis.call('ZADD', waiting, now, id)
redis.call('SADD', in_flight, id)
redis.call('DEL', receipt)
return state
"""
# Deleting comes first: even a full Redis then lets the script go on to write the receipt.
_FINISH = """
local clip, waiting, attempts, receipt = unpack(KEYS)
local id, text, seconds = unpack(ARGV)
local in_flight = redis.call('HGET', clip, 'sender')
redis.call('DEL', clip, attempts)
redis.call('ZREM', waiting, id)
if in_flight then redis.call('SREM', in_flight, id) end
redis.call('SET', receipt, text, 'EX', seconds)
"""


class TryLaterError(UnavailableError):
    """Redis is well, but has no room for this sender now."""


@dataclass(frozen=True)
class Waiting:
    """A pushed clip. Its farm and lane are known even if its bytes turn out to be unreadable."""

    id: str
    data: bytes
    farm: str
    lane: str
    received_at: datetime


def celery_app(redis_url: str) -> Celery:
    app = Celery("topline", broker=redis_url, set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        # A task outlives its worker; `count_attempt` ends the loop that a poison clip would make.
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        task_time_limit=TASK_LIMIT_S,
        # Raised inside a call to a server that hangs, this one makes the hang an outage.
        task_soft_time_limit=TASK_LIMIT_S - 10,
        # The backlog stays in Redis, where it can be seen and any worker can take it.
        worker_prefetch_multiplier=2,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "visibility_timeout": 3 * TASK_LIMIT_S,
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "max_retries": 1,
        },
    )
    return app


class ClipQueue:
    def __init__(self, redis_url: str) -> None:
        self._client = redis.Redis.from_url(redis_url, socket_timeout=10, socket_connect_timeout=5)
        self._finish = self._client.register_script(_FINISH)
        self._tasks = celery_app(redis_url)

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        try:
            yield self._client
        except (redis.RedisError, OperationalError) as error:
            raise UnavailableError(f"Redis: {error}") from error

    def push(self, clip_id: str, data: bytes, farm: str, lane: str, sender: str) -> None:
        """Safe to repeat. Keep the clip until its receipt comes: Redis may lose it."""
        in_flight = f"topline:in_flight:{sender}"
        with self._redis() as client:
            used, limit = self.memory()
            if used + len(data) > MAX_MEMORY_SHARE * limit:
                raise TryLaterError("Redis is nearly full")
            state = b"busy"
            if client.scard(in_flight) < MAX_IN_FLIGHT or client.exists(_clip(clip_id)):
                keys = [_clip(clip_id), _WAITING, in_flight, _receipt(clip_id), _OFFERED]
                values = [clip_id, farm, lane, time.time(), MAX_IN_FLIGHT]
                steps = client.pipeline().hset(_OFFERED, "data", data)
                _, state = steps.eval(_ADMIT, len(keys), *keys, *values).execute()
        if state == b"busy":
            raise TryLaterError(f"{MAX_IN_FLIGHT} clips from this sender are already waiting")
        if state == b"new":
            self.enqueue("measure", clip_id)

    def enqueue(self, stage: Stage, clip_id: str) -> None:
        with self._redis():
            self._tasks.send_task(stage, [clip_id], queue=stage, retry=False)

    def wake_calibration(self) -> None:
        """The database says which farms are due, so one waiting message is enough."""
        with self._redis():
            if not self.length(CALIBRATE):
                self._tasks.send_task(CALIBRATE, queue=CALIBRATE, retry=False)

    def length(self, name: str) -> int:
        with self._redis() as client:
            return int(client.llen(name))

    def fetch(self, clip_id: str) -> Waiting | None:
        with self._redis() as client:
            data, farm, lane, at = client.hmget(_clip(clip_id), "data", "farm", "lane", "at")
        if at is None:
            return None
        received_at = datetime.fromtimestamp(float(at), UTC)
        return Waiting(clip_id, data, farm.decode(), lane.decode(), received_at)

    def count_attempt(self, stage: Stage, clip_id: str) -> int:
        with self._redis() as client:
            key = _attempts(clip_id)
            attempts, _ = client.pipeline().hincrby(key, stage).expire(key, _RECEIPT_S).execute()
        return int(attempts)

    def forget_attempts(self, stage: Stage, clip_id: str) -> None:
        with self._redis() as client:
            client.hdel(_attempts(clip_id), stage)

    def note_failure(self, clip_id: str, failure: str) -> None:
        with self._redis() as client:
            client.hset(_attempts(clip_id), "failure", failure)

    def last_failure(self, clip_id: str) -> str | None:
        with self._redis() as client:
            failure = client.hget(_attempts(clip_id), "failure")
        return failure.decode() if failure else None

    def finish(self, receipt: Receipt) -> None:
        """Swaps the clip for its receipt. Call it only once the outcome is durable."""
        clip_id = receipt.clip_id
        keys = [_clip(clip_id), _WAITING, _attempts(clip_id), _receipt(clip_id)]
        with self._redis():
            self._finish(keys, [clip_id, receipt.model_dump_json(), _RECEIPT_S])

    def standing(self, clip_ids: list[str], farm: str | None = None) -> list[Receipt | bool]:
        """For each clip its receipt, else whether it is still waiting. If not, push it again.

        With `farm`, other farms' clips are as good as unknown.
        """
        with self._redis() as client:
            steps = client.pipeline()
            for clip_id in clip_ids:
                steps.get(_receipt(clip_id)).hget(_clip(clip_id), "farm")
            replies = steps.execute()
        standings: list[Receipt | bool] = []
        for text, waiting_for in zip(replies[::2], replies[1::2], strict=True):
            receipt = Receipt.model_validate_json(text) if text else None
            owner = receipt.farm if receipt else waiting_for and waiting_for.decode()
            standings.append(bool(owner) and farm in (None, owner) and (receipt or True))
        return standings

    def count_request(self, sender: str) -> int:
        """How many requests the sender has made in this minute of the clock."""
        key = f"topline:requests:{sender}:{int(time.time() // 60)}"
        with self._redis() as client:
            return int(client.pipeline().incr(key).expire(key, 120).execute()[0])

    def memory(self) -> tuple[int, int]:
        """Bytes used, and the most that may be."""
        with self._redis() as client:
            memory = client.info("memory")
        return memory["used_memory"], memory["maxmemory"] or memory["total_system_memory"]

    def add_to_tally(self, amounts: Mapping[str, float]) -> None:
        with self._redis() as client:
            steps = client.pipeline(transaction=False)
            for name, amount in amounts.items():
                steps.hincrbyfloat(_TALLY, name, amount)
            steps.execute()

    def tally(self) -> dict[str, float]:
        with self._redis() as client:
            return {name.decode(): float(total) for name, total in client.hgetall(_TALLY).items()}

    def backlog(self) -> dict[Stage, int]:
        """Messages that no worker has taken."""
        return {stage: self.length(stage) for stage in STAGES}

    def waiting_since(self, before: float = float("inf")) -> dict[str, float]:
        """When each clip without a receipt was pushed, oldest first."""
        with self._redis() as client:
            rows = client.zrangebyscore(_WAITING, 0, before, withscores=True)
        return {clip_id.decode(): at for clip_id, at in rows}


def _clip(clip_id: str) -> str:
    return f"topline:clip:{clip_id}"


def _receipt(clip_id: str) -> str:
    return f"topline:receipt:{clip_id}"


def _attempts(clip_id: str) -> str:
    return f"topline:attempts:{clip_id}"
