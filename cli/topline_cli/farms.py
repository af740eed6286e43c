"""`topline farm`: the farms that clips can be sent for."""

from typing import Annotated

from typer import Option, Typer

from topline_cli import output
from topline_cli.connection import transaction

app = Typer(help="Add and list farms.")


@app.command()
def add(
    name: str,
    time_zone: Annotated[str | None, Option(help="This machine's if not given.")] = None,
) -> None:
    """Add a farm. Its lanes appear with their first clips."""
    from tzlocal import get_localzone_name

    from topline_db import farms

    with transaction() as db:
        new = farms.add(db, name, time_zone or get_localzone_name() or "UTC")
        farm = farms.named(db, name)
    print(f"{farm.name} {'added' if new else 'was there already'}, on {farm.time_zone} time.")


@app.command("list")
def list_farms() -> None:
    """List the farms."""
    from topline_db import farms

    with transaction() as db:
        rows = [(farm.name, farm.time_zone) for farm in farms.everyone(db)]
    if rows:
        output.table(["Farm", "Time zone"], rows)
    else:
        print("No farms yet; add one with topline farm add NAME.")
