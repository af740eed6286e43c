"""Who keeps the programs running? A supervisord of the platform's own, which also rotates logs."""

import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from configparser import RawConfigParser
from contextlib import suppress
from pathlib import Path

import psutil

from topline.clips.queue import TASK_LIMIT_S
from topline.errors import UnavailableError
from topline_cli.stack.program import Program, note_process, running

SUPERVISOR = "supervisor"
_STOP_S = TASK_LIMIT_S + 5
_START_S = 90


def start(home: Path, servers: Sequence[Program], services: Sequence[Program]) -> None:
    """Services are stopped before the servers that they use."""
    run = home / "run"
    (home / "logs").mkdir(exist_ok=True)
    # Paths are relative to the home, whose name might hold characters that mean something here.
    config = RawConfigParser()
    config["supervisord"] = {
        "logfile": f"logs/{SUPERVISOR}.log",
        "pidfile": "run/supervisor.pid",
        "nodaemon": "true",
        "silent": "true",
        "umask": "077",
    }
    for priority, (group, programs) in enumerate(
        {"servers": servers, "services": services}.items()
    ):
        names = ",".join(program.name for program in programs)
        config[f"group:{group}"] = {"programs": names, "priority": str(priority)}
        for program in programs:
            *python, file = program.launcher(run)
            config[f"program:{program.name}"] = {
                "command": shlex.join([*python, f"run/{Path(file).name}"]).replace("%", "%%"),
                "autorestart": "true",
                "startsecs": "0",
                "stopsignal": program.stop_signal,
                "stopwaitsecs": str(_STOP_S),
                "killasgroup": "true",
                "redirect_stderr": "true",
                "stdout_logfile": f"logs/{program.name}.log",
                "stdout_logfile_maxbytes": "10MB",
                "stdout_logfile_backups": "3",
            }
    with (run / "supervisord.conf").open("w") as text:
        config.write(text)
    with (home / "logs" / f"{SUPERVISOR}.log").open("a") as log:
        supervisor = subprocess.Popen(
            [sys.executable, "-Pm", "supervisor.supervisord", "-c", "run/supervisord.conf"],
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    note_process(run, SUPERVISOR, supervisor.pid)


def wait_for(home: Path, name: str, ready: Callable[[], object]) -> None:
    """Gives up early if the program keeps dying."""
    deadline, pids = time.monotonic() + _START_S, set()
    while not ready():
        alive = running(home / "run")
        pids |= {note.read_text() for note in (home / "run").glob(f"{name}.process")}
        if SUPERVISOR not in alive or len(pids) > 4 or time.monotonic() > deadline:
            log = home / "logs" / f"{name if SUPERVISOR in alive else SUPERVISOR}.log"
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise UnavailableError(f"{name} did not start ({last_words}); see {log}")
        time.sleep(0.1)


def stop(home: Path) -> None:
    """Also stops programs that outlived a killed supervisor."""
    run = home / "run"
    if supervisor := running(run).get(SUPERVISOR):
        _end([supervisor], signal.SIGTERM, 2 * _STOP_S)
    # To PostgreSQL an interrupt means "stop now"; to the others it is the same as a terminate.
    _end(list(running(run).values()), signal.SIGINT, _STOP_S)


def _end(processes: list[psutil.Process], first: signal.Signals, patience_s: float) -> None:
    for stop_signal in (first, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(stop_signal)
        deadline = time.monotonic() + patience_s
        while any(map(_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.05)


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
