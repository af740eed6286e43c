"""`topline device`: the capture boxes that may send, and how they are."""

from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from topline_cli import output
from topline_cli.connection import on_farm, transaction

if TYPE_CHECKING:
    from topline_db.devices import Report

app = Typer(help="Add, list and revoke capture boxes.")
Farm = Annotated[str, Option(metavar="NAME")]


@app.command()
def add(
    name: str,
    farm: Farm,
    lane: Annotated[list[str] | None, Option(metavar="NAME", help="Repeat for several.")] = None,
    source: Annotated[str, Option(help="realsense, simulator or a recording.")] = "realsense",
    spool: Annotated[str, Option(metavar="DIR", help="On the box.")] = "/var/lib/topline/spool",
) -> None:
    """Add a capture box, and print its config. The token in it is not shown again."""
    from topline import settings
    from topline_db import devices

    with on_farm(farm) as (db, owner):
        config = devices.enrol(db, settings.load(), owner, name, lane or [name], source, spool)
    print(config, end="")


@app.command()
def revoke(name: str, farm: Farm) -> None:
    """Make a box's token useless at once. Its clips wait in its spool for a new one."""
    from topline_db import devices, farms

    with transaction() as db:
        devices.revoke(db, farms.named(db, farm), name)
    print(f"{output.plain(name)} is revoked.")


@app.command()
def resend(farm: Annotated[str | None, Option(metavar="NAME", help="Else all.")] = None) -> None:
    """Ask boxes to send every clip that they still keep again. Stored passages do not change."""
    from topline_db import farms

    with transaction() as db:
        farm_id = None if farm is None else farms.named(db, farm).id
        asked = db.run("devices.ask_to_resend", farm_id=farm_id).rowcount
    print(f"{asked} devices will send again after their next heartbeat.")


@app.command("list")
def list_devices() -> None:
    """List the boxes with their last heartbeats."""
    from topline_db import devices

    with transaction() as db:
        reports = devices.reports(db)
    if not reports:
        print("No devices yet; add one with topline device add NAME --farm NAME.")
        return
    headings = ["Farm", "Device", "Heard", "Spooled", "Lost", "Clock off by", "Lane", "Camera"]
    output.table(headings, [row for report in reports for row in _rows(report)])


def _rows(report: Report) -> list[list[object]]:
    beat = report.heartbeat
    if beat is None:
        return [[report.farm, report.name, "never", *[None] * 5]]
    offset = None if beat.clock_offset_s is None else f"{beat.clock_offset_s:.0f} s"
    box = [report.farm, report.name, f"{output.span(report.silent_s)} ago"]
    box += [str(beat.spooled_clips), str(beat.passages_lost)]
    return [[*box, offset, name, lane.in_words()] for name, lane in beat.lanes.items()]
