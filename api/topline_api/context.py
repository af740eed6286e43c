"""What can a route use? The platform's servers, the calling device, and a body of bounded size."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.requests import ClientDisconnect

from topline.clips.queue import ClipQueue
from topline.clips.store import ClipStore
from topline.inference.models import Models, open_models
from topline.settings import Settings
from topline_db import devices
from topline_db.database import Database

REQUESTS_PER_MINUTE = 600
_SLOWEST_UPLOAD_S = 300


@dataclass(frozen=True)
class Servers:
    queue: ClipQueue
    database: Database
    store: ClipStore
    settings: Settings

    @cached_property
    def models(self) -> Models:
        return open_models(self.settings.triton_address)


async def _servers(request: Request) -> Servers:
    servers: Servers = request.app.state.servers
    return servers


Platform = Annotated[Servers, Depends(_servers)]


def _device(
    platform: Platform, bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> devices.Device:
    with platform.database.transaction() as db:
        device = devices.holding(db, bearer.credentials)
    if device is None:
        problem = "the token is wrong or revoked; topline device add makes a new one"
        raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
    check_rate(platform, device.sender)
    return device


def check_rate(platform: Servers, sender: str) -> None:
    if platform.queue.count_request(sender) > REQUESTS_PER_MINUTE:
        problem = f"more than {REQUESTS_PER_MINUTE} requests in a minute"
        raise HTTPException(429, problem, {"Retry-After": "30"})


Device = Annotated[devices.Device, Depends(_device)]


def body_of_at_most(limit: int) -> Callable[..., Awaitable[bytes]]:
    """Nothing is read until the device is known, and nothing past the limit."""

    async def body(request: Request, _: Device) -> bytes:
        too_large = HTTPException(413, f"the body is over {limit:,} bytes")
        if int(request.headers.get("Content-Length", 0)) > limit:
            raise too_large
        data = bytearray()
        try:
            async with asyncio.timeout(_SLOWEST_UPLOAD_S):
                async for chunk in request.stream():
                    data += chunk
                    if len(data) > limit:
                        raise too_large
        except (TimeoutError, ClientDisconnect) as error:
            raise HTTPException(408, "the body did not arrive") from error
        return bytes(data)

    return body
