"""`topline demo`: three simulated farms on a platform of its own, with their pages open."""

import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from topline_cli import output
from topline_cli.connection import transaction

app = Typer()


@app.command()
def demo(
    animals: Annotated[int, Option(min=6, max=500, help="On each farm.")] = 14,
    days: Annotated[int, Option(min=2, max=120, help="Of history.")] = 35,
    triton: Annotated[bool, Option("--triton", help="Run the models in a Triton server.")] = False,
    agent: Annotated[bool, Option("--agent", help="Also run a capture agent on a lane.")] = False,
) -> None:
    """Open the pages on three simulated farms. Nothing is kept after Ctrl-C."""
    import webbrowser

    from topline import settings
    from topline_cli.demo_farms import DemoFarms
    from topline_db import users

    with suppress(KeyboardInterrupt), _temporary_platform(triton) as home:
        with output.progress("Walking the first animals under the cameras"):
            farms = DemoFarms(animals, days, home)
        with transaction() as db:
            password, url = users.add(db, "demo", owner=True), settings.load().api_url
        print(f"Pages:     {url}\nName:      demo\nPassword:  {password}")
        print(f"To try a calibration, upload {farms.scale_file} to {farms.stories[-1].name}.")
        print(f"In another terminal: TOPLINE_HOME={home} topline status", flush=True)
        if sys.stdout.isatty() and (sys.platform == "darwin" or "DISPLAY" in os.environ):
            webbrowser.open(str(url))
        with output.progress("History is filling") as say:
            farms.fill_history(say)
        print("History is complete, and live passes are arriving. Ctrl-C stops.", flush=True)
        farms.stay_live(agent)


@contextmanager
def _temporary_platform(triton: bool) -> Iterator[Path]:
    from topline_cli.stack import platform

    # Settings for a real platform must not lead simulated animals into it.
    for name in [name for name in os.environ if name.startswith("TOPLINE_")]:
        del os.environ[name]
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="topline-demo-") as home:
        os.environ["TOPLINE_HOME"] = home
        try:
            with output.progress("Starting PostgreSQL, Redis and the workers"):
                platform.up(platform.Plan(triton=triton))
            yield Path(home)
        finally:
            with output.progress("Stopping"):
                platform.down()
