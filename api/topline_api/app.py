"""How is the API served? With TLS, unless only this machine can reach it."""

from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from topline.clips.queue import ClipQueue, TryLaterError
from topline.errors import BadInputError, UnavailableError, first_problem
from topline.network import is_loopback
from topline.settings import Settings
from topline_api import ingest
from topline_api.context import Platform, Servers
from topline_db.database import Database


def create_app(settings: Settings) -> FastAPI:
    # The stock documentation pages would load their scripts from a CDN.
    app = FastAPI(title="Topline", docs_url=None, redoc_url=None)
    database = Database(settings.database, connections=8, wait_s=3)
    app.state.servers = Servers(ClipQueue(settings.redis), database)
    app.include_router(ingest.router)

    @app.get("/health")
    def health(platform: Platform) -> dict[str, bool]:
        """200 while PostgreSQL and Redis both answer."""
        with platform.database.transaction() as db:
            db.run("farms.find", name="")
        platform.queue.backlog()
        return {"ok": True}

    @app.exception_handler(BadInputError)
    @app.exception_handler(ValidationError)
    async def bad_input(_: Request, error: Exception) -> JSONResponse:
        problem = first_problem(error) if isinstance(error, ValidationError) else str(error)
        return JSONResponse({"detail": problem}, 422)

    @app.exception_handler(UnavailableError)
    async def try_later(_: Request, error: UnavailableError) -> JSONResponse:
        # An outage's own words may name hosts that are no business of the caller's.
        why = str(error) if isinstance(error, TryLaterError) else "a server is down"
        return JSONResponse({"detail": f"try later: {why}"}, 503, {"Retry-After": "5"})

    return app


def serve(
    settings: Settings, listen: str, port: int, certificate: Path | None, key: Path | None
) -> None:
    if certificate is None and not is_loopback(listen):
        raise BadInputError(
            f"plain HTTP is for loopback only; give --certificate to listen on {listen}"
        )
    uvicorn.run(
        create_app(settings),
        host=listen,
        port=port,
        ssl_certfile=certificate,
        ssl_keyfile=key,
        access_log=False,
        server_header=False,
        log_config=None,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=10,
    )
