"""`topline up` and `topline down`: the whole platform on this machine."""

import signal
import time
from typing import Annotated

from typer import Option, Typer

from topline_cli import output
from topline_cli.options import Certificate, Key

app = Typer()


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
    print(f"Topline is up in {settings.home()}. Stop it with {stop_with}.")
    print(f"Its pages are at {settings.load().api_url}", flush=True)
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
