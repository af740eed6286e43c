"""`topline calibration` and `topline reprocess`: a farm's own models, and what they rest on."""

import time
from contextlib import closing
from typing import Annotated, Any, Literal

from typer import Option, Typer

from topline.errors import UnavailableError
from topline_cli import options, output
from topline_cli.connection import on_farm, transaction

app, reprocessing = Typer(help="List, fit, activate and roll back calibrations."), Typer()
_PATIENCE_S = 600


@app.command("list")
def list_calibrations(farm: options.Farm) -> None:
    """List a farm's calibrations with their held-out accuracy, the live ones first."""
    from topline_db import labels
    from topline_db.calibrations import accuracy, verdict

    with on_farm(farm) as (db, owner):
        rows = db.run("calibrations.all", farm_id=owner.id).fetchall()
        rejected = labels.rejected(db, owner.id)
    cells = [
        [
            f"{row['id']}{' live' if row['live'] else ''}",
            f"{'condition' if row['scale'] else 'weight'}, {row['view']}",
            row["model_name"],
            row["animals"],
            accuracy(row),
            verdict(row),
            "; ".join(row["report"]["mistyped"][:5]),
        ]
        for row in rows
    ]
    headings = ["Number", "Of", "Model", "Animals", "Held out", "Verdict", "Left out as mistyped"]
    output.table(headings, cells, "None yet: it takes 5 animals with a label and a passage.")
    show_rejected(rejected)


def show_rejected(batches: list[dict[str, Any]]) -> None:
    for batch in batches:
        count, first = batch["count"], batch["labels"][:3]
        what = f"{count} {'score' if batch['scale'] else 'weight'}{'s' * (count > 1)}"
        which = "; ".join(f"{each['key']} on {each['day']}" for each in first)
        which += "; ..." * (count > len(first))
        source = f"of import {batch['import_id']} ({output.plain(which)})"
        print(f"Rejected, and left out of trends and lists: {what} {source}. {batch['reason']}")


@app.command()
def fit(
    farm: options.Farm, model: Literal["auto", "ridge", "svr", "forest", "fcnn"] = "auto"
) -> None:
    """Fit a chosen model now, in this process. It still has to win to go live."""
    from topline import settings
    from topline_db.calibrating import calibrate
    from topline_db.database import Database

    with on_farm(farm) as (_, owner):
        pass
    with closing(Database(settings.load().database)) as database, output.progress("Fitting"):
        calibrate(database, owner.id, model)
    list_calibrations(farm)


@app.command()
def activate(number: int, farm: options.Farm) -> None:
    """Make a calibration live whatever its verdict, and estimate history again with it."""
    from topline_db import calibrations

    with on_farm(farm) as (db, owner):
        calibrations.activate(db, owner, number)
    print(f"Calibration {number} is live.")


@app.command()
def rollback(number: int, farm: options.Farm) -> None:
    """Go back from a live calibration to the model that it replaced."""
    from topline_db import calibrations

    with on_farm(farm) as (db, owner):
        words = calibrations.roll_back(db, owner, number)
    print(words)


@reprocessing.command()
def reprocess(
    farm: Annotated[str | None, Option(metavar="NAME", help="Else all.")] = None,
    everything: Annotated[
        bool, Option("--all", help="Also check the clips whose models are current.")
    ] = False,
) -> None:
    """Measure stored clips again with today's segmenter, traits and backbones, and recalibrate."""
    from topline import settings
    from topline_db import farms
    from topline_workers.reprocessing import reprocess
    from topline_workers.services import connect

    with transaction() as db:
        chosen = [farms.named(db, farm)] if farm else farms.everyone(db)
    services = connect(settings.load())
    with closing(services.database):
        for each in chosen:
            with output.progress("Reprocessing") as say:
                counts = reprocess(services, each, say, everything)
            words = ", ".join(f"{count} {what}" for what, count in counts.items())
            print(f"{output.plain(each.name)}: {words or 'no stored clips'}.")


def wait_for_calibration(farm: str, asked: int) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    with on_farm(farm) as (db, owner), output.progress("Calibrating"):
        while any(
            row["id"] == owner.id and row["calibrations_done"] < asked
            for row in db.run("calibrations.due")
        ):
            if time.monotonic() > deadline:
                raise UnavailableError("no worker has calibrated it; see topline status")
            time.sleep(0.3)
    list_calibrations(farm)
