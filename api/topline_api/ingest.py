"""Which routes does a capture box call? One each for clips, receipts and heartbeats."""

import logging
import threading
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import Field, TypeAdapter

from topline.clips import clip_file
from topline.clips.heartbeat import MAX_RECEIPTS, Heartbeat, HeartbeatReply, Standing
from topline.clips.receipt import Receipt
from topline_api.context import Device, Platform, body_of_at_most
from topline_db import devices

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1")
Json = Annotated[bytes, Depends(body_of_at_most(64_000))]
_ClipId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
_CLIP_IDS: TypeAdapter[list[str]] = TypeAdapter(
    Annotated[list[_ClipId], Field(max_length=MAX_RECEIPTS)]
)
_DECODING = threading.Semaphore(2)
"""A small clip can unpack to 64 MB, so few are open at once."""


@router.post("/clips", status_code=202)
def push_clip(
    data: Annotated[bytes, Depends(body_of_at_most(clip_file.MAX_BYTES))],
    device: Device,
    platform: Platform,
) -> dict[str, str]:
    """Queues the `.clip` file in the body. Keep it until its receipt comes."""
    with _DECODING:
        clip = clip_file.decode(data)
        clip_id, farm, lane = clip.id, clip.farm, clip.lane
        del clip
    if farm != device.farm:
        raise HTTPException(403, f"this token is for the farm {device.farm!r}, not {farm!r}")
    platform.queue.push(clip_id, data, farm, lane, device.sender)
    log.info("queued", extra={"clip_id": clip_id, "farm": farm, "lane": lane})
    return {"clip_id": clip_id}


@router.post("/receipts")
def receipts(body: Json, device: Device, platform: Platform) -> Standing:
    """Takes a list of clip ids. One that is neither receipted nor waiting must be pushed again."""
    clip_ids = _CLIP_IDS.validate_json(body)
    standings = platform.queue.standing(clip_ids, device.farm)
    return Standing(
        receipts=[each for each in standings if isinstance(each, Receipt)],
        waiting=[
            clip_id for clip_id, each in zip(clip_ids, standings, strict=True) if each is True
        ],
    )


@router.post("/heartbeat")
def heartbeat(body: Json, device: Device, platform: Platform) -> HeartbeatReply:
    """Notes the box's health, and gives it the time."""
    with platform.database.transaction() as db:
        devices.note_heartbeat(db, device, Heartbeat.model_validate_json(body))
    return HeartbeatReply(now=datetime.now(UTC), resend_asked_at=device.resend_asked_at)
