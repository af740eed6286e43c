"""What does a capture box say about itself, and what does the platform answer?"""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field

from topline.clips.clip import MAX_NAME
from topline.clips.receipt import Receipt

MAX_LANES = 16
MAX_RECEIPTS = 100
"""That one request may ask for."""


class LaneHealth(BaseModel, allow_inf_nan=False):
    frames_per_s: float = 0
    coverage: float | None = None
    """The share of the empty lane's view that has depth."""
    camera_height_m: float | None = None
    camera_tilt_degrees: float | None = None
    reader_connected: bool | None = None
    """None on a lane without a tag reader."""
    restarts: int = 0

    def in_words(self) -> str:
        words = [f"{self.frames_per_s:.0f} frames/s" if self.frames_per_s else "NO FRAMES"]
        if self.coverage is not None:
            words.append(f"{self.coverage:.0%} coverage")
        if self.camera_height_m is not None:
            words.append(
                f"{self.camera_height_m:.2f} m up, tilted {self.camera_tilt_degrees} degrees"
            )
        if self.reader_connected is False:
            words.append("NO TAG READER")
        if self.restarts:
            words.append(f"{self.restarts} restarts")
        return ", ".join(words)


class Heartbeat(BaseModel, allow_inf_nan=False):
    lanes: dict[
        Annotated[str, Field(max_length=MAX_NAME, pattern=r"^[^\x00-\x1f]+$")], LaneHealth
    ] = Field(max_length=MAX_LANES)
    spooled_clips: int
    """Without a receipt."""
    spooled_bytes: int
    spool_limit_bytes: int
    passages_lost: int
    """To a full or failing disk, since the spool was made."""
    clock_offset_s: float | None
    """The platform's clock less the box's."""

    @property
    def spool_share(self) -> float:
        return self.spooled_bytes / max(self.spool_limit_bytes, 1)


class HeartbeatReply(BaseModel):
    now: AwareDatetime
    resend_asked_at: AwareDatetime | None
    """When this changes, the box sends every clip that it still has again."""


class Standing(BaseModel):
    """A clip that was asked about and is in neither list has to be sent again."""

    receipts: list[Receipt]
    waiting: list[str]
