"""How does a machine beside Redis send clips? It keeps each until its receipt, and sends again."""

import logging
import time

from topline.clips import clip_file
from topline.clips.clip import Clip
from topline.clips.queue import MAX_IN_FLIGHT, ClipQueue, TryLaterError
from topline.clips.receipt import Receipt
from topline.errors import UnavailableError

_POLL_S = 0.03
_OUTAGE_PATIENCE_S = 120
log = logging.getLogger(__name__)


class Sender:
    """With `keep` off it only pushes, and a clip that Redis loses has to be sent again."""

    def __init__(self, queue: ClipQueue, keep: bool = True) -> None:
        self._queue, self._keep = queue, keep
        self._unreceipted: dict[str, tuple[bytes, str, str]] = {}
        self._receipts: dict[str, Receipt] = {}
        self._delayed_since: float | None = None

    def send(self, clip: Clip) -> None:
        self.send_encoded(clip.id, clip_file.encode(clip), clip.farm, clip.lane)

    def send_encoded(self, clip_id: str, data: bytes, farm: str, lane: str) -> None:
        """Returns once Redis has the clip, waiting for room if need be."""
        while not self._pushed(clip_id, data, farm, lane):
            self._collect()
        if self._keep:
            self._unreceipted[clip_id] = data, farm, lane
            self._receipts.pop(clip_id, None)
            if len(self._unreceipted) > 2 * MAX_IN_FLIGHT:
                self._collect()

    def receipt(self, clip_id: str) -> Receipt:
        """Waits for it."""
        while clip_id not in self._receipts:
            self._collect()
        return self._receipts[clip_id]

    def _pushed(self, clip_id: str, data: bytes, farm: str, lane: str) -> bool:
        try:
            self._queue.push(clip_id, data, farm, lane, sender=f"direct:{farm}")
        except TryLaterError:
            return False
        except UnavailableError as outage:
            self._bear(outage)
            return False
        self._delayed_since = None
        return True

    def _collect(self) -> None:
        time.sleep(_POLL_S)
        clip_ids = list(self._unreceipted)
        try:
            standings = self._queue.standing(clip_ids)
        except UnavailableError as outage:
            self._bear(outage)
            return
        for clip_id, standing in zip(clip_ids, standings, strict=True):
            self._delayed_since = None
            if isinstance(standing, Receipt):
                self._receipts[clip_id] = standing
                del self._unreceipted[clip_id]
            elif not standing:
                self._pushed(clip_id, *self._unreceipted[clip_id])

    def _bear(self, outage: UnavailableError) -> None:
        if self._delayed_since is None:
            self._delayed_since = time.monotonic()
            log.warning("Waiting for %s", outage)
        if time.monotonic() - self._delayed_since > _OUTAGE_PATIENCE_S:
            raise outage
        time.sleep(0.5)
