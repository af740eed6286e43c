"""Which ports, passwords and clip store does this home use? The same at every start."""

import secrets
import socket
from pathlib import Path

from pydantic import BaseModel

from topline import durable
from topline.errors import UnavailableError


class Addresses(BaseModel):
    version: int = 1
    ports: dict[str, int] = {}
    passwords: dict[str, str] = {}
    store: dict[str, str | float] = {}


class AddressBook:
    def __init__(self, home: Path) -> None:
        self._file = home / "addresses.json"
        known = self._file.read_bytes() if self._file.exists() else b"{}"
        self._known = Addresses.model_validate_json(known)

    def password(self, name: str) -> str:
        self._known.passwords.setdefault(name, secrets.token_hex(24))
        self._save()
        return self._known.passwords[name]

    def store(self, given: dict[str, str | float]) -> dict[str, str | float]:
        """The clip store's settings, kept so that a start without them cannot cost any clips."""
        self._known.store |= given
        self._save()
        return self._known.store

    def port(self, name: str, usual: int, asked: int | None = None, fixed: bool = False) -> int:
        """The port asked for, else last time's, else the usual one, else any that is free."""
        known = self._known.ports.get(name)
        wanted = asked or known or usual
        if not _free(wanted) and (asked or (fixed and known)):
            raise UnavailableError(f"port {wanted} is busy; free it, or give another with --port")
        self._known.ports[name] = _free(wanted) or _free(0)
        self._save()
        return self._known.ports[name]

    def _save(self) -> None:
        durable.write(self._file, self._known.model_dump_json(indent=2).encode())


def _free(port: int) -> int:
    """The port that was had, or 0."""
    try:
        with socket.create_server(("127.0.0.1", port)) as server:
            return int(server.getsockname()[1])
    except OSError:
        return 0
