"""`topline import`: a farm's weighings, scores and animal records, previewed and undoable."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer, confirm, prompt

from topline.errors import BadInputError
from topline_cli import options, output
from topline_cli.calibrations import show_rejected, wait_for_calibration
from topline_cli.connection import on_farm

if TYPE_CHECKING:
    from topline_db.imports import Preview

app, history = Typer(), Typer(help="List and undo imports.")
Wait = Annotated[bool, Option("--wait", help="Stay until the farm is calibrated.")]
_SHOWN_ROWS = 50


@app.command("import")
def import_file(
    file: Annotated[Path, Argument(help="CSV or Excel.")],
    farm: options.Farm,
    unit: Annotated[Literal["kg", "lb"] | None, Option(help="If the file does not say.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, Option(help="Likewise.")] = None,
    date: Annotated[str | None, Option(metavar="DAY", help="For a file with no dates.")] = None,
    preview: Annotated[bool, Option("--preview", help="Show it, and change nothing.")] = False,
    skip_rejected: Annotated[bool, Option("--skip-rejected", help="Import the rest.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do not ask on a terminal.")] = False,
    wait: Wait = False,
) -> None:
    """Import weighings, condition scores and animal records. Importing again changes nothing."""
    from topline_db import imports, labels

    asking = sys.stdin.isatty() and not yes
    shown = _preview(file, farm, {"unit": unit, "date_order": date_order, "day": date}, asking)
    print(shown.summary)
    if shown.ignored:
        print(f"Columns not read: {output.plain(', '.join(shown.ignored))}.")
    for number, reason in shown.rejected[:_SHOWN_ROWS]:
        output.complain(f"{file}: row {number}: {reason}")
    if shown.rejected and not skip_rejected:
        raise BadInputError(
            f"{file}: {len(shown.rejected)} rows are rejected, so nothing is imported; "
            "mend them, or add --skip-rejected"
        )
    if shown.repeats:
        print(f"Import {shown.repeats} said the same, so nothing changes.")
    elif not preview and (not asking or confirm("Import it?")):
        with on_farm(farm) as (db, owner):
            number, asked = imports.apply(db, owner, file.name, shown)
            rejected = labels.rejected(db, owner.id)
        print(f"Imported as number {number}. Calibration follows by itself.", flush=True)
        if wait:
            wait_for_calibration(farm, asked)
        else:
            show_rejected([batch for batch in rejected if batch["import_id"] == number])


@history.command("list")
def list_imports(farm: options.Farm) -> None:
    """List a farm's imports, the latest first."""
    with on_farm(farm) as (db, owner):
        rows = db.run("imports.all", farm_id=owner.id).fetchall()
    cells = [
        [
            row["id"],
            f"{row['created_at']:%F}",
            row["name"],
            row["summary"],
            row["undone_at"] and "undone",
        ]
        for row in rows
    ]
    output.table(["Number", "Day", "File", "Holds", ""], cells, "No imports yet.")


@history.command()
def undo(number: int, farm: options.Farm, wait: Wait = False) -> None:
    """Take an import back, with any calibration that was learnt from it."""
    from topline_db import imports

    with on_farm(farm) as (db, owner):
        asked = imports.undo(db, owner, number)
    print(f"Import {number} is undone.", flush=True)
    if wait:
        wait_for_calibration(farm, asked)


def _preview(file: Path, farm: str, said: dict[str, str | None], asking: bool) -> Preview:
    from pydantic import ValidationError

    from topline.errors import first_problem
    from topline.formats.sheets import file_bytes
    from topline.records.record import Answers, QuestionError
    from topline_db import farms, imports

    while True:
        with on_farm(farm) as (db, owner):
            try:
                answers = Answers.model_validate(said)
                return imports.preview(db, owner, file_bytes(file), answers, farms.everyone(db))
            except ValidationError as error:
                raise BadInputError(first_problem(error)) from error
            except BadInputError as error:
                if not (asking and isinstance(error, QuestionError)):
                    raise BadInputError(f"{file}: {error}") from error
                question = error
        said[question.field] = prompt(f"{question.question} ({question.option.split()[1]})")
