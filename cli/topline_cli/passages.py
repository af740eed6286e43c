"""`topline passage`: what became of the clips that were sent, and mending it."""

from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from topline.errors import BadInputError
from topline_cli import options, output
from topline_cli.connection import transaction

if TYPE_CHECKING:
    from topline_db.database import Transaction
    from topline_db.passages import StoredPassage

app = Typer(help="List passages, fetch their clips and pictures, and mend them.")
Id = Annotated[str, Argument(metavar="ID", help="As topline passage list shows it.")]


@app.command("list")
def list_passages(
    farm: str | None = None,
    outcome: Literal["measured", "refused", "held", "set_aside"] | None = None,
    limit: Annotated[int, Option(min=1, max=100_000)] = 20,
    doubted: Annotated[bool, Option("--doubted", help="Only those that await review.")] = False,
) -> None:
    """List the latest passages with their outcomes."""
    from topline_db import farms

    with transaction() as db:
        name = farms.named(db, farm).name if farm else None
        which = {"farm": name, "outcome": outcome, "doubted": doubted, "limit": limit}
        rows = db.run("passages.recent", **which).fetchall()
    for row in rows:
        row["captured_at"] = row["captured_at"] and f"{row['captured_at']:%Y-%m-%d %H:%M %Z}"
    columns = ["id", "farm", "lane", "eid", "captured_at", "outcome", "weight_kg", "reason"]
    if rows:
        output.table(columns, ([row[column] for column in columns] for row in rows))
    else:
        print("No such passages.")


@app.command()
def fetch(passage_id: Id, out: Annotated[Path, Option(metavar="DIR")] = Path()) -> None:
    """Copy a passage's clip and picture out of the store."""
    from topline import durable, settings
    from topline.clips.store import ClipStore, Kept

    store = ClipStore(settings.load().store_url)
    found = {kept: store.get(passage_id, kept) for kept in Kept if passage_id.isalnum()}
    if not any(found.values()):
        raise BadInputError(f"the store has nothing for {passage_id}; it may have passed retention")
    for kept, data in found.items():
        if data:
            durable.write(file := out / f"{passage_id}.{kept}", data)
            print(file)


@app.command()
def retry(ids: Annotated[list[str] | None, Argument(metavar="[ID]...")] = None) -> None:
    """Try clips that were set aside again: these, or all of them."""
    from topline import settings
    from topline.clips.queue import ClipQueue
    from topline.clips.sender import Sender
    from topline.clips.store import ClipStore, Kept

    with transaction() as db:
        rows = {row["id"]: row for row in db.run("set_aside.all")}
    if unknown := set(ids or []) - rows.keys():
        raise BadInputError(f"{min(unknown)} is not set aside; see topline passage list")
    given, sent = settings.load(), []
    store, sender = ClipStore(given.store_url), Sender(ClipQueue(given.redis))
    for clip_id in ids or rows:
        if (data := store.get(clip_id, Kept.SET_ASIDE)) is None:
            output.complain(f"{clip_id}: the store has lost its bytes; send it again")
            continue
        sender.send_encoded(clip_id, data, rows[clip_id]["farm"], rows[clip_id]["lane"])
        sent.append(clip_id)
    for clip_id in sent:
        print(output.plain(f"{clip_id}: {output.receipt(sender.receipt(clip_id))}"))
    if not rows:
        print("No clips are set aside.")


@app.command()
def discard(passage_id: Id) -> None:
    """Give up a set-aside clip that no retry can mend, and delete its bytes."""
    from topline import settings
    from topline.clips.store import ClipStore, Kept

    with transaction() as db:
        if not db.run("set_aside.remove", id=passage_id).rowcount:
            raise BadInputError(f"{passage_id} is not set aside; see topline passage list")
        ClipStore(settings.load().store_url).remove(passage_id, Kept.SET_ASIDE)
    print(f"{passage_id} is discarded.")


@app.command()
def retime(passage_id: Id, at: Annotated[str, Option(metavar="TIME")]) -> None:
    """Correct a passage's capture time, which releases it if it was held."""
    from topline.clips.clip import could_be_capture_time

    with transaction() as db:
        captured_at = options.moment(at, _passage(db, passage_id).time_zone)
        if not could_be_capture_time(captured_at, datetime.now(UTC)):
            raise BadInputError(f"a passage cannot have been captured at {at}; check the date")
        db.run("passages.retime", id=passage_id, captured_at=captured_at)
    print(f"{passage_id} was captured at {captured_at.isoformat()}.")


@app.command()
def correct(
    passage_id: Id,
    animal: Annotated[str, Option(metavar="TAG", help="An EID or visual tag; empty if unknown.")],
) -> None:
    """Say which animal a passage really was."""
    from topline_db import farms, passages

    with transaction() as db:
        passages.correct(db, farms.named(db, _passage(db, passage_id).farm), passage_id, animal)
    print(f"{passage_id} is corrected.")


@app.command()
def confirm(passage_id: Id, undo: Annotated[bool, Option("--undo")] = False) -> None:
    """Say that a passage is of its tag's animal, though its skeleton does not match."""
    from topline_db import farms, passages

    with transaction() as db:
        passages.confirm(db, farms.named(db, _passage(db, passage_id).farm), passage_id, not undo)
    print(f"{passage_id} is {'no longer ' if undo else ''}confirmed.")


@app.command()
def exclude(passage_id: Id, undo: Annotated[bool, Option("--undo")] = False) -> None:
    """Leave a passage out of every figure and calibration."""
    from topline_db import farms, passages

    with transaction() as db:
        passages.exclude(db, farms.named(db, _passage(db, passage_id).farm), passage_id, not undo)
    print(f"{passage_id} is {'no longer ' if undo else ''}excluded.")


@app.command()
def label(passage_id: Id, undo: Annotated[bool, Option("--undo")] = False) -> None:
    """Mark a passage as one with a known weight or outline, so that its clip is kept for good."""
    with transaction() as db:
        _passage(db, passage_id)
        if not db.run("passages.label", id=passage_id, labelled=not undo).rowcount:
            raise BadInputError(f"the clip of {passage_id} has already passed retention")
    print(f"{passage_id} is {'no longer ' if undo else ''}spared by retention.")


def _passage(db: Transaction, passage_id: str) -> StoredPassage:
    from topline_db import passages

    passage = passages.find(db, passage_id)
    if passage is None:
        raise BadInputError(f"there is no passage {passage_id}; see topline passage list")
    return passage
