import itertools
import json
import os
import signal
import time
from contextlib import closing, contextmanager

import psycopg
import redis
from psycopg.rows import dict_row

from tests.support.commands import TOPLINE, topline
from topline.clips.queue import ClipQueue
from topline.clips.sender import Sender
from topline.settings import Settings
from topline_workers.services import connect

_SERVERS = "postgres", "redis", "api", "triton", "triton-metrics", "metrics", "prometheus"
_PORTS = itertools.count(4000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))


def eventually(condition, patience_s=90):
    """The patience only ends a test that would hang."""
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


class Platform:
    """Real servers and workers, started as a user would start them."""

    def __init__(self, home, program=TOPLINE, **settings):
        self.home, self.program = home, program
        self.env = {"TOPLINE_HOME": str(home)}
        self.env |= {f"TOPLINE_{name.upper()}": str(value) for name, value in settings.items()}

    def run(self, *arguments, **options):
        return topline(*arguments, env=self.env, program=self.program, **options)

    def up(self, *options):
        if not (book := self.home / "addresses.json").exists():
            # Two platforms that start at the same moment would both find the usual ports free.
            self.home.mkdir(exist_ok=True)
            book.write_text(json.dumps({"ports": {name: next(_PORTS) for name in _SERVERS}}))
        self.run("up", "--detach", *options)
        self.addresses = self.status()

    @contextmanager
    def running(self, *options):
        try:
            self.up(*options)
            self.run("farm", "add", "Hill", "--time-zone", "Pacific/Auckland")
            yield self
        finally:
            self.run("down")

    def status(self):
        return json.loads(self.run("status", "--json").stdout)

    def sql(self, query, *values):
        with psycopg.connect(self.addresses["database_url"], row_factory=dict_row) as connection:
            cursor = connection.execute(query, values or None)
            return cursor.fetchall() if cursor.description is not None else None

    def settle(self):
        """Until the passages that were sent have their trends, and calibration has caught up."""
        busy = """SELECT FROM topline.stale UNION ALL
            SELECT FROM topline.farms WHERE calibrations_asked > calibrations_done UNION ALL
            SELECT FROM topline.passages WHERE refusal IS NULL AND estimated_at IS NULL"""
        eventually(lambda: not self.queue().waiting_since() and not self.sql(busy), patience_s=240)

    def redis(self):
        return redis.Redis.from_url(self.addresses["redis_url"])

    def queue(self):
        return ClipQueue(self.addresses["redis_url"])

    def deliver(self, *clips):
        sender = Sender(self.queue())
        for clip in clips:
            sender.send(clip)
        return [sender.receipt(clip.id) for clip in clips]

    @contextmanager
    def services(self):
        urls = {name: self.addresses[name] for name in ("database_url", "redis_url")}
        services = connect(Settings(**urls, store_url=str(self.home / "clips")))
        with closing(services.database):
            yield services

    def pid(self, name):
        return json.loads((self.home / "run" / f"{name}.process").read_text())[0]

    def kill(self, name):
        os.kill(self.pid(name), signal.SIGKILL)

    @contextmanager
    def paused(self, *names):
        groups = [self.pid(name) for name in names]
        for group in groups:
            os.killpg(group, signal.SIGSTOP)
        try:
            yield
        finally:
            for group in groups:
                os.killpg(group, signal.SIGCONT)
