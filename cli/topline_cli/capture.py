"""`topline capture`: run the agent on a box by the lane, or check its cameras' mounting."""

import logging
import signal
import threading
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option, Typer

from topline.errors import BadInputError, UnavailableError
from topline_cli import output

app = Typer()
ConfigFile = Annotated[Path, Option("--config", metavar="FILE")]
_USUAL = Path("/etc/topline/capture.toml")


@app.callback(invoke_without_command=True)
def capture(context: Context, file: ConfigFile = _USUAL) -> None:
    """Watch lanes and deliver their passages, until stopped."""
    context.obj = file
    if context.invoked_subcommand:
        return
    from topline_capture import agent, config

    logging.basicConfig(format="%(message)s")
    logging.getLogger("topline_capture").setLevel("INFO")
    stop = threading.Event()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: stop.set())
    raise Exit(agent.run(config.load(file), stop))


@app.command()
def check(
    context: Context,
    file: Annotated[Path | None, Option("--config", metavar="FILE")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="For the pictures.")] = Path(),
) -> None:
    """Show each camera's mounting, any obstacle or uneven floor, and what to change.

    Stop the agent first: a camera serves one program at a time.
    """
    from topline.inference.models import LocalModels
    from topline_capture import config
    from topline_capture.check import check
    from topline_cli.drawings import Drawings

    models, drawings, status = LocalModels(), Drawings(), 0
    for number, lane in enumerate(config.load(file or context.obj).lane, start=1):
        try:
            findings, picture = check(lane, models), out / f"lane-{number}.png"
        except (BadInputError, UnavailableError) as error:
            output.complain(f"lane {lane.name} ({lane.source}): {error}")
            status = max(status, 2 if isinstance(error, BadInputError) else 1)
            continue
        drawings.save(picture, findings.picture)
        changes = [f"Change: {change}" for change in findings.changes] or ["Nothing to change."]
        print(
            f"Lane {output.plain(lane.name)}",
            *findings.facts,
            *changes,
            f"Picture: {picture}",
            sep="\n  ",
        )
    raise Exit(status)
