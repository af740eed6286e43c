"""`topline lane`: which lanes are quiet or have drifted, and accepting a change."""

from typing import Annotated

from typer import Option, Typer

from topline_cli import output
from topline_cli.connection import transaction

app = Typer(help="List lanes with their drift, and accept a change.")


@app.command("list")
def list_lanes() -> None:
    """List the lanes, with what has drifted and what to do."""
    from topline.growth.corrections import in_words
    from topline_db import lanes

    with transaction() as db:
        reports = lanes.reports(db)
    rows = [
        [
            lane.farm,
            lane.name,
            "never" if lane.quiet_s is None else f"{output.span(lane.quiet_s)} ago",
            in_words(lane.correction.shift) or "nothing",
            " ".join(lane.drift.values()) or "none",
        ]
        for lane in reports
    ]
    if rows:
        output.table(["Farm", "Lane", "Last passage", "Corrected for", "Drift"], rows)
    else:
        print("No lanes yet; each appears with its first clip.")


@app.command()
def accept(
    name: str,
    farm: Annotated[str, Option(metavar="NAME")],
    was_wrong: Annotated[
        bool, Option("--was-wrong", help="It reads true now: correct its earlier passages instead.")
    ] = False,
) -> None:
    """Take the lane as it is now for its baseline, after changing it on purpose."""
    from topline.growth.corrections import in_words
    from topline_db import farms, lanes

    with transaction() as db:
        correction = lanes.accept(db, farms.named(db, farm), name, was_wrong)
    print(f"The next passages on {output.plain(name)} are its baseline.")
    if was_wrong and not any(correction.shift):
        print("It counts as right now, and passages from before a change are corrected to match.")
    if shift := in_words(correction.shift):
        why = ", to agree with the passages that have scale weights" * was_wrong
        print(f"Weights are still corrected for animals that read {shift}{why}.")
    if correction.withheld or correction.unchecked_m:
        print("Its weights are still in doubt; see topline lane list.")
