"""What do `up`, `down` and `status` do? Start, stop and describe the platform of one home."""

import fcntl
import hashlib
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import resources
from pathlib import Path

import psutil
from pydantic import BaseModel

from topline import durable, settings
from topline.errors import BadInputError
from topline_cli.stack import postgres, prometheus, redis_server, supervision
from topline_cli.stack.addresses import AddressBook
from topline_cli.stack.exposure import expose
from topline_cli.stack.program import Program, running
from topline_db.migrate import migrate

_STORE = "store_url", "store_max_gb", "store_max_days"
_ASKED = *_STORE, "triton_address", "redis_max_mb", "smtp_url", "mail_from", "models"
_PACKAGES = [
    "topline",
    "topline_api",
    "topline_cli",
    "topline_db",
    "topline_monitoring",
    "topline_workers",
]
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "67108864", "MALLOC_MMAP_THRESHOLD_": "33554432"}
"""Each clip needs the same large arrays, so glibc is told to keep their memory between clips."""


class Plan(BaseModel):
    """What `up` was asked for."""

    workers: int = 1
    triton: bool = False
    host: str | None = None
    port: int | None = None
    certificate: Path | None = None
    key: Path | None = None


def up(plan: Plan) -> None:
    """Start the platform. One that runs already is restarted if its plan or its code differs."""
    home = settings.home()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    asked = [os.environ.get(f"TOPLINE_{name.upper()}") for name in _ASKED]
    wanted = json.dumps([plan.model_dump(mode="json"), asked, _code_stamp()]).encode()
    record = home / "run" / "plan.json"
    with _exclusive(home), ExitStack() as on_failure:
        if supervision.SUPERVISOR in pids() and record.exists() and record.read_bytes() == wanted:
            return
        _stop(home)
        on_failure.callback(_stop, home)
        (home / "run").mkdir(mode=0o700)
        _start(home, plan)
        durable.write(record, wanted)
        on_failure.pop_all()


def down() -> None:
    home = settings.home()
    if home.exists():
        with _exclusive(home):
            _stop(home)


def pids() -> dict[str, int]:
    return {name: process.pid for name, process in running(settings.home() / "run").items()}


def _code_stamp() -> str:
    """Return a digest of the installed source, which changes with any update."""
    digest = hashlib.sha256(sys.version.encode())
    for package in _PACKAGES:
        for file in sorted(Path(str(resources.files(package))).rglob("*.*")):
            if file.suffix != ".pyc" and file.is_file():
                digest.update(file.read_bytes())
    return digest.hexdigest()


@contextmanager
def _exclusive(home: Path) -> Iterator[None]:
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _stop(home: Path) -> None:
    supervision.stop(home)
    shutil.rmtree(home / "run", ignore_errors=True)


def _start(home: Path, plan: Plan) -> None:
    given, book = settings.load(), AddressBook(home)
    database = book.port("postgres", 5432), book.password("postgres")
    redis = book.port("redis", 6379), book.password("redis")
    urls = {"database_url": postgres.url(*database), "redis_url": redis_server.url(*redis)}
    # Farms have the port in their configs, so one that they use is never swapped for a free one.
    port = book.port("api", 8000, plan.port, fixed=plan.host is not None)
    api = expose(home, port, plan.host, plan.certificate, plan.key)
    urls["api_url"] = api.url
    servers = [
        postgres.prepare(home, *database),
        redis_server.prepare(home, *redis, given.redis_max_mb),
    ]
    checks: dict[str, Callable[[], object]] = {
        "postgres": partial(postgres.answers, urls["database_url"]),
        "redis": partial(redis_server.answers, urls["redis_url"]),
    }
    if plan.triton:
        from topline_cli.stack import triton_server

        port, triton_metrics = book.port("triton", 8001), book.port("triton-metrics", 8002)
        urls["triton_address"] = f"127.0.0.1:{port}"
        servers.append(triton_server.prepare(home, port, triton_metrics))
        checks["triton"] = partial(triton_server.answers, urls["triton_address"])
    metrics_port = book.port("metrics", 9400)
    urls["metrics_url"] = f"http://127.0.0.1:{metrics_port}/metrics"
    urls["grafana_database_password"] = book.password("grafana")
    if shutil.which("prometheus"):
        jobs = {"topline": metrics_port} | ({"triton": triton_metrics} if plan.triton else {})
        port = book.port("prometheus", 9090)
        urls["prometheus_url"] = f"http://127.0.0.1:{port}"
        servers.append(prometheus.prepare(home, port, jobs))
    for name, url in urls.items():
        if os.environ.get(variable := f"TOPLINE_{name.upper()}") not in (None, "", url):
            raise BadInputError(f"{variable} names another server than the one to start; unset it")
    store = book.store(given.model_dump(include=set(_STORE), exclude_unset=True))
    shared = given.model_dump(include={"triton_address"}) | store | urls
    shared["api_certificate"] = api.pinned and str(api.pinned)
    durable.write(settings.running_settings_file(), json.dumps(shared).encode())

    workers = ["measure", *(f"measure-{n}" for n in range(2, plan.workers + 1)), "estimate"]
    services = [_topline(name, "worker", name.partition("-")[0]) for name in workers]
    services.append(_topline("calibrate", "worker", "calibrate"))
    services.append(_topline("housekeeping", "worker", "housekeeping"))
    services.append(_topline("api", "api", *api.arguments))
    services.append(_topline("monitor", "monitor", f"--port={metrics_port}"))
    supervision.start(home, servers, services)
    for name, answers in checks.items():
        supervision.wait_for(home, name, answers)
    migrate(urls["database_url"], urls["grafana_database_password"])
    for name in workers:
        supervision.wait_for(home, name, partial(_has_forked, home, name))
    for name in ("api", "monitor"):
        supervision.wait_for(home, name, partial(_listens, home, name))


def _topline(name: str, *arguments: str) -> Program:
    environment = {"TOPLINE_HOME": str(settings.home()), "OMP_NUM_THREADS": "1"}
    environment |= KEEP_MEMORY
    return Program(name, [sys.executable, "-Pm", "topline_cli", *arguments], environment)


def _has_forked(home: Path, name: str) -> bool:
    process = running(home / "run").get(name)
    try:
        return bool(process and process.children())
    except psutil.NoSuchProcess:
        return False


def _listens(home: Path, name: str) -> bool:
    process = running(home / "run").get(name)
    try:
        return bool(
            process and any(c.status == psutil.CONN_LISTEN for c in process.net_connections())
        )
    except psutil.NoSuchProcess:
        return False
