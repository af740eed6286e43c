"""`topline up`, `down`, `status`, `migrate` and `worker`: running the platform."""

import json
import re
import signal
import time
from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from topline_cli import options, output

app = Typer()
Certificate = Annotated[Path | None, Option(metavar="PEM", resolve_path=True, help="For TLS.")]
Key = Annotated[Path | None, Option(metavar="PEM", resolve_path=True, help="The certificate's.")]


@app.command()
def up(
    detach: Annotated[bool, Option("--detach", help="Return, and leave it running.")] = False,
    triton: Annotated[bool, Option("--triton", help="Run the models in a Triton server.")] = False,
    workers: Annotated[int, Option(min=1, max=64, help="Measure workers; each uses a core.")] = 1,
    host: Annotated[
        str | None, Option(metavar="NAME", help="Serve farms over TLS under this name or address.")
    ] = None,
    port: Annotated[int | None, Option(min=1, max=65_535, help="Of the API.")] = None,
    certificate: Certificate = None,
    key: Key = None,
) -> None:
    """Start the whole platform on this machine, stored under TOPLINE_HOME."""
    from topline import settings
    from topline_cli.stack import platform

    with output.progress("Starting"):
        platform.up(
            platform.Plan(
                workers=workers,
                triton=triton,
                host=host,
                port=port,
                certificate=certificate,
                key=key,
            )
        )
    stop_with = "topline down" if detach else "Ctrl-C"
    print(f"Topline is up in {settings.home()}. Stop it with {stop_with}.", flush=True)
    if detach:
        return
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        while platform.pids():
            time.sleep(1)
    except KeyboardInterrupt:
        down()


@app.command()
def down() -> None:
    """Stop the platform. Its data stays."""
    from topline_cli.stack import platform

    with output.progress("Stopping"):
        platform.down()
    print("Topline is down.")


@app.command()
def status(as_json: options.Json = False) -> None:
    """Show what is running, and where. The JSON holds the passwords."""
    from topline import settings
    from topline_cli.stack import platform

    given, pids = settings.load(), platform.pids()
    addresses = {
        "database_url": given.database if given.database_url else None,
        "redis_url": given.redis if given.redis_url else None,
        "api_url": given.api_url,
        "metrics_url": None,
        "triton_address": given.triton_address,
    }
    if as_json:
        print(json.dumps(addresses | {"pids": pids}))
    elif pids:
        places = {name: f"process {pid}" for name, pid in pids.items()}
        places |= {name: re.sub(r":\w+@", ":***@", url) for name, url in addresses.items() if url}
        output.table(["Part", "Where"], places.items())
    else:
        print(f"Nothing is running in {settings.home()}. Start it with topline up.")


@app.command()
def migrate() -> None:
    """Bring the database at TOPLINE_DATABASE_URL up to date. topline up does this itself."""
    from topline import settings
    from topline_db.migrate import migrate

    migrate(settings.load().database)


@app.command()
def worker(job: Literal["measure", "estimate", "housekeeping"]) -> None:
    """Run one worker in the foreground, against the servers in the settings."""
    from topline import settings
    from topline_workers import housekeeping, tasks

    if job == "housekeeping":
        housekeeping.run(settings.load())
    else:
        tasks.run_worker(settings.load(), job)


@app.command()
def api(
    listen: str = "127.0.0.1", port: int = 8000, certificate: Certificate = None, key: Key = None
) -> None:
    """Run the API in the foreground, against the servers in the settings."""
    from topline import settings
    from topline_api.app import serve

    serve(settings.load(), listen, port, certificate, key)
