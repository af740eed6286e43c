"""How does the platform get a Redis of its own? Append-only, and never evicting a clip."""

import json
import shutil
from pathlib import Path

import redis

from topline import durable
from topline.errors import UnavailableError
from topline_cli.stack.program import Program


def url(port: int, password: str) -> str:
    return f"redis://:{password}@127.0.0.1:{port}/0"


def prepare(home: Path, port: int, password: str, max_mb: int) -> Program:
    server = shutil.which("redis-server") or shutil.which("valkey-server")
    if server is None:
        raise UnavailableError("Redis is not installed; install it with apt, Homebrew or conda")
    (home / "redis").mkdir(exist_ok=True)
    options = {
        "bind": "127.0.0.1",
        "port": port,
        "requirepass": password,
        "dir": json.dumps(str(home / "redis"), ensure_ascii=False),
        "appendonly": "yes",
        # Clips are packed already and soon gone, so rewriting the log often would only cost time.
        "auto-aof-rewrite-min-size": "512mb",
        "rdbcompression": "no",
        "save": '""',
        "maxmemory": f"{max_mb}mb",
        "maxmemory-policy": "noeviction",
    }
    config = home / "run" / "redis.conf"
    durable.write(config, "".join(f"{name} {value}\n" for name, value in options.items()).encode())
    return Program("redis", [server, str(config)])


def answers(redis_url: str) -> bool:
    try:
        with redis.Redis.from_url(redis_url, socket_timeout=2) as client:
            return bool(client.ping())
    except redis.RedisError:
        return False
