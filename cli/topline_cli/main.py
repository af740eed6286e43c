"""Which commands are there, and what does each kind of failure exit with?"""

import os
import sys

import typer

from topline.errors import BadInputError, UnavailableError
from topline_cli import (
    backups,
    build,
    capture,
    demo,
    devices,
    farms,
    grafana,
    lanes,
    measure,
    passages,
    running,
    send,
    services,
    status,
)
from topline_cli.output import complain

app = typer.Typer(
    help="Weighs cattle as they walk under a depth camera.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (measure, demo, running, status, send, backups, services):
    app.add_typer(commands.app)
app.add_typer(capture.app, name="capture")
app.add_typer(devices.app, name="device")
app.add_typer(farms.app, name="farm")
app.add_typer(lanes.app, name="lane")
app.add_typer(grafana.app, name="grafana")
app.add_typer(passages.app, name="passage")
app.add_typer(build.app, name="build")


def main() -> None:
    # The arrays are small, and BLAS threads would spin on the cores that other workers need.
    if sys.argv[1:2] != ["build"]:
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="topline", standalone_mode=False))
    except typer.TyperException as error:
        complain(f"{' '.join(error.format_message().split())} See --help.")
        sys.exit(error.exit_code)
    except BadInputError as error:
        complain(str(error))
        sys.exit(2)
    except (UnavailableError, OSError) as error:
        complain(str(error))
        sys.exit(1)
