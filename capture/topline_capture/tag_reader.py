"""Which tags were heard, and when? A reader on a serial port or TCP, reconnected for ever."""

import logging
import re
import socket
import threading
import time
from collections import deque
from contextlib import suppress

from topline.errors import BadInputError, MissingExtraError
from topline.tags import parse_eid
from topline_capture.clock import uptime_s
from topline_capture.config import Reader
from topline_capture.identity import Read

_LONGEST_LINE = 80
_RETRY_S = 2
log = logging.getLogger(__name__)


class TagLines:
    """Cuts a reader's bytes into EIDs, however they are split. Other lines are passed over."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[str]:
        *lines, rest = re.split(rb"[\r\n\x02\x03]", self._rest + data)
        # What is kept of an endless line must not turn into a valid one.
        self._rest = rest if len(rest) <= _LONGEST_LINE else b"?"
        eids = []
        for line in lines:
            with suppress(BadInputError):
                eids.append(parse_eid(line.decode("ascii", "replace")))
        return eids


class TagReader:
    def __init__(self, config: Reader) -> None:
        try:
            import serial
        except ImportError as error:
            raise MissingExtraError("a tag reader", "camera") from error
        self._config, self._open = config, serial.serial_for_url
        self._reads: deque[Read] = deque(maxlen=10_000)
        self.connected = False
        self._closed = threading.Event()
        threading.Thread(target=self._keep_listening, daemon=True).start()

    def take(self) -> list[Read]:
        return [self._reads.popleft() for _ in range(len(self._reads))]

    def close(self) -> None:
        self._closed.set()

    def _keep_listening(self) -> None:
        complained = False
        while not self._closed.is_set():
            try:
                self._listen()
            except OSError as error:
                if self.connected or not complained:
                    log.error("tag reader %s: %s", self._config.port, error)
                self.connected, complained = False, True
                time.sleep(_RETRY_S)

    def _listen(self) -> None:
        with self._open(self._config.port, self._config.baud, timeout=0.5) as port:
            if self._config.port.startswith("socket"):
                _notice_a_dead_peer(port.fileno())
            self.connected, lines = True, TagLines()
            while not self._closed.is_set():
                data = port.read(port.in_waiting or 1)
                self._reads.extend(Read(uptime_s(), eid) for eid in lines.feed(data))


def _notice_a_dead_peer(descriptor: int) -> None:
    """A reader that loses power sends no goodbye, and silence is normal between animals."""
    with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT):
            connection.setsockopt(socket.IPPROTO_TCP, option, 5)
