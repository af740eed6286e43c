"""How does the platform get a PostgreSQL of its own? From the machine's programs, in its home."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from topline.errors import UnavailableError
from topline_cli.stack.program import OPEN_FOLDER, Program

_OLDEST = 15
_OFF_PATH = "usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin"


def url(port: int, password: str) -> str:
    return f"postgresql://topline:{password}@127.0.0.1:{port}/postgres"


def prepare(home: Path, port: int, password: str) -> Program:
    data = home / "postgres"
    if not data.exists():
        _create(home, data, password)
    options = {"listen_addresses": "127.0.0.1", "port": port, "unix_socket_directories": ""}
    server = programs(data) / "postgres"
    return _program("postgres", server, data, [f"--{k}={v}" for k, v in options.items()])


def answers(database_url: str) -> bool:
    try:
        psycopg.connect(database_url, connect_timeout=2).close()
    except psycopg.OperationalError:
        return False
    return True


def programs(data: Path) -> Path:
    """The folder of the version that wrote `data`, or of the newest if nothing has yet."""
    folders = [folder for pattern in _OFF_PATH for folder in Path("/").glob(pattern)]
    if on_path := shutil.which("postgres"):
        folders.append(Path(on_path).resolve().parent)
    versions = {_version(folder): folder for folder in folders if (folder / "initdb").exists()}
    marker = data / "PG_VERSION"
    wanted = int(marker.read_text()) if marker.exists() else max([_OLDEST, *versions])
    if wanted not in versions:
        raise UnavailableError(
            f"PostgreSQL {wanted}{'' if marker.exists() else ' or later'} is not installed; "
            "install postgresql with apt, Homebrew or conda"
        )
    return versions[wanted]


def _version(folder: Path) -> int:
    words = subprocess.check_output([folder / "postgres", "--version"], text=True).split()
    return int(re.split(r"\D", words[2])[0])


def _account() -> str | None:
    """PostgreSQL will not run as root."""
    if os.geteuid() != 0:
        return None
    return "postgres" if any(user.pw_name == "postgres" for user in pwd.getpwall()) else "nobody"


def _program(name: str, executable: Path, data: Path, arguments: list[str]) -> Program:
    user = _account()
    command = [str(executable), "-D", f"{OPEN_FOLDER}/." if user else str(data), *arguments]
    return Program(name, command, stop_signal="INT", user=user, folder=str(data))


def _create(home: Path, data: Path, password: str) -> None:
    unfinished = data.with_suffix(".new")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(mode=0o700)
    with tempfile.NamedTemporaryFile("w", dir="/tmp") as secret:
        print(password, file=secret, flush=True)
        if user := _account():
            shutil.chown(unfinished, user)
            shutil.chown(secret.name, user)
        arguments = ["--username=topline", "--auth=scram-sha-256", f"--pwfile={secret.name}"]
        arguments += ["--encoding=UTF8", "--locale=C", "--data-checksums"]
        initdb = _program("initdb", programs(data) / "initdb", unfinished, arguments)
        result = subprocess.run(initdb.launcher(home / "run"), capture_output=True, text=True)
    if result.returncode:
        raise UnavailableError(f"initdb failed: {result.stderr.strip().splitlines()[-1]}")
    unfinished.rename(data)
