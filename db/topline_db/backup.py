"""What is a backup? A dump of the database, and the clips and pictures that it names."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from topline import durable
from topline.clips.store import ClipStore, Kept
from topline.errors import BadInputError, UnavailableError
from topline_db.database import Database
from topline_db.migrate import SCHEMAS, migrate

VERSION = "1"
_MARKER, _DUMP = "topline-backup-version", "database.dump"


def back_up(
    url: str, store: ClipStore, folder: Path, programs: Path, say: Callable[[str], None]
) -> int:
    """Brings the folder up to date, while the platform runs. Gives the count of missing files."""
    if folder.exists() and not (folder / _MARKER).exists() and any(folder.iterdir()):
        raise BadInputError(f"{folder} holds something else; give an empty folder or a backup")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    durable.write(folder / _MARKER, VERSION.encode())
    # Bytes are stored before their row, so every row of the dump has its files by now.
    fresh = folder / f"{_DUMP}{durable.PARTIAL}"
    schemas = [f"--schema={schema}" for schema in SCHEMAS]
    _run(programs / "pg_dump", url, "--format=custom", f"--file={fresh}", *schemas)
    missing = _copy(url, store, ClipStore(str(folder / "clips")), say)
    fresh.replace(folder / _DUMP)
    return missing


def restore(
    url: str,
    store: ClipStore,
    folder: Path,
    programs: Path,
    replace: bool,
    say: Callable[[str], None],
) -> int:
    """The database changes all at once or not at all. Gives the count of missing files."""
    if not ((folder / _MARKER).is_file() and (folder / _DUMP).is_file()):
        raise BadInputError(f"{folder} is not a finished backup; give a folder from topline backup")
    if (folder / _MARKER).read_text() != VERSION:
        raise BadInputError(f"a newer Topline made {folder}; upgrade Topline")
    with closing(Database(url)) as database:
        with database.transaction() as db:
            if db.run("farms.all").rowcount and not replace:
                raise BadInputError("this platform has farms already; --replace discards its data")
        with tempfile.TemporaryDirectory() as scratch:
            script = Path(scratch, "restore.sql")
            try:
                _run(
                    programs / "pg_restore",
                    None,
                    "--no-owner",
                    f"--file={script}",
                    str(folder / _DUMP),
                )
            except UnavailableError as error:
                raise BadInputError(
                    f"{folder / _DUMP} is damaged ({error}); use another"
                ) from error
            drop = f"--command=DROP SCHEMA {', '.join(SCHEMAS)} CASCADE"
            strict = "--no-psqlrc", "--single-transaction", "--set=ON_ERROR_STOP=1"
            _run(programs / "psql", url, *strict, drop, f"--file={script}")
        migrate(url)
        with database.transaction() as db:
            db.run("devices.ask_to_resend", farm_id=None)
    return _copy(url, ClipStore(str(folder / "clips")), store, say)


def _copy(url: str, source: ClipStore, target: ClipStore, say: Callable[[str], None]) -> int:
    with closing(Database(url)) as database, database.transaction() as db:
        files = [(row["id"], Kept(row["kept"])) for row in db.run("passages.kept")]
    missing = 0
    for number, file in enumerate(files, start=1):
        say(f"Copying file {number} of {len(files)}")
        if target.has(*file):
            continue
        if (data := source.get(*file)) is None:
            missing += 1
        else:
            target.put(*file, data)
    return missing


def _run(program: Path, url: str | None, *arguments: str) -> None:
    """The password goes in the environment, where other users cannot read it."""
    parts = conninfo_to_dict(url or "")
    environment = os.environ | {"PGPASSWORD": str(parts.pop("password", ""))}
    connection = [f"--dbname={make_conninfo('', **parts)}"] if url else []
    command = [str(program), *connection, *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        errors = [line for line in result.stderr.splitlines() if "error" in line.lower()]
        raise UnavailableError((errors or [f"{program.name} failed"])[0])
