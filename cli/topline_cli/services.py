"""The commands that `topline up` and containers run: one service each, in the foreground."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option, Typer

from topline_cli.options import Certificate, Key

if TYPE_CHECKING:
    from topline.settings import Settings

app = Typer()


@app.command()
def migrate(
    host: Annotated[
        str | None, Option(metavar="NAME", help="Also make its certificate in TOPLINE_HOME/tls.")
    ] = None,
) -> None:
    """Bring the database and the clip store up to date. topline up does this itself."""
    from topline import settings
    from topline.clips.store import ClipStore
    from topline_cli.stack.exposure import self_signed
    from topline_db.migrate import migrate

    given = settings.load()
    migrate(given.database, given.grafana_password)
    ClipStore(given.store_url).create()
    if host:
        self_signed(settings.home() / "tls", host)


@app.command()
def worker(
    job: Literal["measure", "estimate", "calibrate", "housekeeping"],
    alive_file: Annotated[Path | None, Option(help="Touched while the worker is well.")] = None,
) -> None:
    """Run one worker."""
    if job == "housekeeping":
        from topline_workers import housekeeping

        housekeeping.run(_as_a_service(), alive_file)
        return
    from topline_workers import tasks

    if job == "calibrate":
        tasks.run_calibrator(_as_a_service(), alive_file)
    else:
        tasks.run_worker(_as_a_service(), job, alive_file)


@app.command()
def api(
    listen: str = "127.0.0.1", port: int = 8000, certificate: Certificate = None, key: Key = None
) -> None:
    """Run the API."""
    from topline_api.app import serve

    serve(_as_a_service(), listen, port, certificate, key)


@app.command()
def monitor(listen: str = "127.0.0.1", port: int = 9400) -> None:
    """Serve the metrics. They name every farm and need no password, so keep the port private."""
    from topline_monitoring.exporter import serve

    serve(_as_a_service(), listen, port)


def _as_a_service() -> Settings:
    from topline import logs, settings

    logs.as_json()
    # A container's first process ignores a signal that it has no handler for.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    return settings.load()
