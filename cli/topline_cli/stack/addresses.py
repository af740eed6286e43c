"""Which ports and passwords does this home use? The same at every start, while they are free."""

import secrets
import socket
from pathlib import Path

from pydantic import BaseModel

from topline import durable


class Addresses(BaseModel):
    version: int = 1
    ports: dict[str, int] = {}
    passwords: dict[str, str] = {}


class AddressBook:
    def __init__(self, home: Path) -> None:
        self._file = home / "addresses.json"
        known = self._file.read_bytes() if self._file.exists() else b"{}"
        self._known = Addresses.model_validate_json(known)

    def password(self, name: str) -> str:
        self._known.passwords.setdefault(name, secrets.token_hex(24))
        self._save()
        return self._known.passwords[name]

    def port(self, name: str, usual: int) -> int:
        """Last time's port, else the usual one, else any that is free."""
        self._known.ports[name] = _free(self._known.ports.get(name, usual)) or _free(0)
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
