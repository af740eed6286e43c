"""How do spooled clips reach the platform? Pushed over HTTPS until each has its receipt."""

import json
import logging
import ssl
import time
from collections.abc import Callable
from typing import TypeVar

import httpx
from pydantic import BaseModel

from topline import durable
from topline.clips import clip_file
from topline.clips.heartbeat import MAX_RECEIPTS, Heartbeat, HeartbeatReply, LaneHealth, Standing
from topline.errors import BadInputError, UnavailableError
from topline_capture.clock import Clocks
from topline_capture.config import Config
from topline_capture.spool import Entry, Spool, State

HEARTBEAT_S = 15
_IN_FLIGHT = 16
_RECEIPT_PATIENCE_S = 600
log = logging.getLogger(__name__)
Answer = TypeVar("Answer", bound=BaseModel)


class Uplink:
    def __init__(
        self, config: Config, spool: Spool, lanes: Callable[[], dict[str, LaneHealth]]
    ) -> None:
        self._config, self._spool, self._lanes = config, spool, lanes
        try:
            trust = ssl.create_default_context(cadata=config.certificate)
        except ssl.SSLError as error:
            raise BadInputError("the certificate is damaged; copy the config again") from error
        self._client = httpx.Client(
            base_url=config.url,
            headers={"Authorization": f"Bearer {config.token}"},
            verify=trust,
            timeout=httpx.Timeout(60, connect=10),
            trust_env=config.url.startswith("https"),  # a proxy must not see plain HTTP
        )
        self._clocks = Clocks(spool.folder / "clocks.json")
        self._sent_s: dict[Entry, float] = {}
        self._next_heartbeat_s = 0.0
        self.steps = 0
        """Uploads and receipts so far, which tell a busy platform from one that is gone."""

    def exchange(self) -> None:
        """One round of heartbeat, receipts and uploads."""
        self._beat_if_due()
        self._collect_receipts()
        unsent = [
            entry for entry in self._spool.entries(State.WAITING) if entry not in self._sent_s
        ]
        for entry in unsent[: _IN_FLIGHT - len(self._sent_s)]:
            self._upload(entry)
            self.steps += 1
            self._beat_if_due()

    def close(self) -> None:
        self._client.close()

    def beat(self) -> None:
        spool, unreceipted = self._spool, (State.MATCHING, State.WAITING)
        heartbeat = Heartbeat(
            lanes=self._lanes(),
            spooled_clips=sum(len(spool.entries(state)) for state in unreceipted),
            spooled_bytes=spool.size(*unreceipted),
            spool_limit_bytes=spool.max_bytes,
            passages_lost=spool.lost,
            clock_offset_s=self._clocks.offset_s,
        )
        reply = self._ask("heartbeat", heartbeat.model_dump_json(), HeartbeatReply)
        self._clocks.agree(reply.now)
        self._next_heartbeat_s = time.monotonic() + HEARTBEAT_S
        answered = spool.folder / "resent"
        asked = str(reply.resend_asked_at)
        if reply.resend_asked_at and not (answered.exists() and answered.read_text() == asked):
            log.warning("the platform asks for every kept clip again")
            for entry in spool.entries(State.DELIVERED):
                spool.move(entry, State.WAITING)
            durable.write(answered, asked.encode())
        spool.forget_delivered(self._config.keep_days)

    def _beat_if_due(self) -> None:
        if time.monotonic() >= self._next_heartbeat_s:
            self.beat()

    def _collect_receipts(self) -> None:
        if not self._sent_s:
            return
        ids = [entry.clip_id for entry in self._sent_s][:MAX_RECEIPTS]
        standing = self._ask("receipts", json.dumps(ids), Standing)
        receipts = {receipt.clip_id: receipt for receipt in standing.receipts}
        for entry, sent_s in list(self._sent_s.items()):
            overdue = time.monotonic() > sent_s + _RECEIPT_PATIENCE_S
            if receipt := receipts.get(entry.clip_id):
                self._spool.move(entry, State.DELIVERED)
                said = receipt.reason or f"{receipt.weight_kg} kg"
                log.info("passage %s is %s: %s", entry.clip_id, receipt.outcome, said)
            if receipt or overdue or entry.clip_id not in standing.waiting:
                del self._sent_s[entry]
        self.steps += len(receipts)

    def _upload(self, entry: Entry) -> None:
        captured_at, in_doubt = self._clocks.corrected(entry.stamp)
        try:
            data = entry.path.read_bytes()
            data = clip_file.relabel(data, captured_at=captured_at, time_in_doubt=in_doubt)
            self._post("clips", data)
        except (BadInputError, OSError) as error:
            # One unreadable file must not hold up the clips behind it.
            self._spool.move(entry, State.REJECTED)
            self._spool.count_loss(f"{entry.path.name} is kept in rejected/: {error}")
        else:
            self._sent_s[entry] = time.monotonic()

    def _ask(self, route: str, body: str, answer: type[Answer]) -> Answer:
        try:
            return answer.model_validate_json(self._post(route, body.encode()))
        except ValueError as error:  # a captive portal answers anything with a page
            raise UnavailableError(f"{self._config.url} does not answer as Topline does") from error

    def _post(self, route: str, body: bytes) -> bytes:
        try:
            response = self._client.post(f"/v1/{route}", content=body)
        except httpx.HTTPError as error:
            self._next_heartbeat_s = 0
            raise UnavailableError(f"{self._config.url}: {error}") from error
        problem = f"{response.status_code} {response.text[:200]}"
        # A clip that is too new for the platform waits in the spool until that is upgraded.
        too_new = clip_file.TOO_NEW in problem
        if response.status_code == httpx.codes.UNPROCESSABLE_ENTITY and not too_new:
            raise BadInputError(problem)
        if not response.is_success:
            raise UnavailableError(f"{self._config.url}: {problem}")
        return response.content
