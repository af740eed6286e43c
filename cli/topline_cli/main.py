"""Which commands are there, and what does each kind of failure exit with?"""

import os
import sys

import typer

from topline.errors import BadInputError, UnavailableError
from topline_cli import (
    backups,
    build,
    calibrations,
    capture,
    demo,
    devices,
    evaluate,
    explain,
    farms,
    grafana,
    imports,
    lanes,
    measure,
    models,
    passages,
    people,
    running,
    send,
    services,
    status,
    train,
)
from topline_cli.output import complain

app = typer.Typer(
    help="Weighs and condition-scores cattle as they walk under a depth camera.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (measure, explain, demo, running, status, send, imports, backups, services):
    app.add_typer(commands.app)
app.add_typer(calibrations.reprocessing)
app.add_typer(imports.history, name="imports")
app.add_typer(calibrations.app, name="calibration")
app.add_typer(people.users, name="user")
app.add_typer(people.analysts, name="analyst")
app.add_typer(train.app, name="train")
app.add_typer(evaluate.app, name="evaluate")
app.add_typer(models.app, name="models")
app.add_typer(capture.app, name="capture")
app.add_typer(devices.app, name="device")
app.add_typer(farms.app, name="farm")
app.add_typer(lanes.app, name="lane")
app.add_typer(grafana.app, name="grafana")
app.add_typer(passages.app, name="passage")
app.add_typer(build.app, name="build")


def main() -> None:
    # The arrays are small, and BLAS threads would spin on the cores that other workers need.
    if "build" not in sys.argv[1:2] and not {"segmenter", "image"} & set(sys.argv[2:3]):
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="topline", standalone_mode=False))
    except typer.TyperException as error:
        complain(f"{' '.join(error.format_message().split())} See --help.")
        sys.exit(error.exit_code)
    except typer.Abort:
        sys.exit(1)
    except BadInputError as error:
        complain(str(error))
        sys.exit(2)
    except (UnavailableError, OSError) as error:
        complain(str(error))
        sys.exit(1)
