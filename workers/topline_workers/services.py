"""What does a worker talk to? Redis, PostgreSQL, the clip store and the models."""

from dataclasses import dataclass

import cv2

from topline.clips.queue import ClipQueue
from topline.clips.store import ClipStore
from topline.inference.models import Models, open_models
from topline.settings import Settings
from topline_db.database import Database


@dataclass(frozen=True)
class Services:
    queue: ClipQueue
    database: Database
    store: ClipStore
    models: Models


def connect(settings: Settings) -> Services:
    """Call this after the fork: sockets, gRPC channels and ONNX sessions do not survive one."""
    cv2.setNumThreads(1)
    return Services(
        ClipQueue(settings.redis),
        Database(settings.database, wait_s=3, ping=False),
        ClipStore(settings.store_url),
        open_models(settings.triton_address),
    )
