"""What is a supervised program? A command line with a known process, launched by running this."""

import json
import os
import pwd
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

import psutil

from topline import durable

OPEN_FOLDER = "/proc/self/fd/9"
"""How a program that gives up root reaches its folder, even inside a home that it may not enter."""


@dataclass(frozen=True)
class Program:
    name: str
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)
    stop_signal: str = "TERM"
    user: str | None = None
    folder: str | None = None
    """Opened as `OPEN_FOLDER` before becoming `user`."""

    def launcher(self, run: Path) -> list[str]:
        """A command that becomes this program, and leaves a note of its process in `run`."""
        durable.write(run / f"{self.name}.program", json.dumps(asdict(self)).encode())
        return [sys.executable, "-Pm", __name__, str(run / f"{self.name}.program")]


def note_process(run: Path, name: str, pid: int) -> None:
    durable.write(run / f"{name}.process", json.dumps([pid, _birth(psutil.Process(pid))]).encode())


def running(run: Path) -> dict[str, psutil.Process]:
    """By name. A noted process id that has since gone to another program does not count."""
    processes = {}
    for note in sorted(run.glob("*.process")):
        try:
            pid, birth = json.loads(note.read_text())
            process = psutil.Process(pid)
            if abs(_birth(process) - birth) < 1.5 and process.status() != psutil.STATUS_ZOMBIE:
                processes[note.stem] = process
        except psutil.Error, FileNotFoundError:
            continue
    return processes


def _birth(process: psutil.Process) -> float:
    """Counted from the boot, which holds when the clock is set."""
    return process.create_time() - psutil.boot_time()


def _become(file: Path) -> None:
    program = Program(**json.loads(file.read_text()))
    note_process(file.parent, program.name, os.getpid())
    if program.user and program.folder:
        os.dup2(os.open(program.folder, os.O_RDONLY), int(Path(OPEN_FOLDER).name))
        account = pwd.getpwnam(program.user)
        os.chdir("/")
        os.initgroups(account.pw_name, account.pw_gid)
        os.setgid(account.pw_gid)
        os.setuid(account.pw_uid)
    os.execve(program.command[0], program.command, os.environ | program.environment)


if __name__ == "__main__":
    _become(Path(sys.argv[1]))
