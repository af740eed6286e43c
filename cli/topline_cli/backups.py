"""`topline backup` and `topline restore`: the database, the clips and the pinned certificate."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from topline.errors import UnavailableError
from topline_cli import output

app = Typer()
Folder = Annotated[Path, Argument(metavar="DIR", resolve_path=True)]


@app.command()
def backup(folder: Folder) -> None:
    """Copy the platform's data into DIR, while it runs. A second run copies only new clips."""
    from topline import settings
    from topline.clips.store import ClipStore
    from topline_db.backup import back_up

    given = settings.load()
    with output.progress("Dumping the database") as say:
        missing = back_up(given.database, ClipStore(given.store_url), folder, _programs(), say)
    _copy_certificates(settings.home(), folder)
    _report(f"Backed up into {folder}.", missing)


@app.command()
def restore(
    folder: Folder,
    replace: Annotated[bool, Option("--replace", help="Discard the platform's own data.")] = False,
) -> None:
    """Load a backup into the running platform, and ask devices for the clips that came after it."""
    from topline import settings
    from topline.clips.store import ClipStore
    from topline_db import backup

    given = settings.load()
    store = ClipStore(given.store_url)
    with output.progress("Loading the database") as say:
        missing = backup.restore(given.database, store, folder, _programs(), replace, say)
    if _copy_certificates(folder, settings.home()):
        print("Restart the platform, so that the API shows the certificate that devices pin.")
    _report(f"Restored from {folder}.", missing)


def _programs() -> Path:
    from topline import settings
    from topline_cli.stack import postgres

    if (data := settings.home() / "postgres").exists():
        return postgres.programs(data)
    if on_path := shutil.which("pg_dump"):
        return Path(on_path).parent
    raise UnavailableError("pg_dump is not installed; install PostgreSQL's client programs")


def _copy_certificates(source: Path, target: Path) -> bool:
    return (source / "tls").is_dir() and bool(
        shutil.copytree(source / "tls", target / "tls", dirs_exist_ok=True)
    )


def _report(done: str, missing: int) -> None:
    print(done)
    if missing:
        raise UnavailableError(
            f"{missing} clips and pictures that the database names were not found"
        )
