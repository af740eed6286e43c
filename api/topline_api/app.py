"""How is the API served? With TLS, unless only this machine can reach it."""

from pathlib import Path

import uvicorn
from fastapi import FastAPI, Response

from topline.clips.queue import ClipQueue
from topline.clips.store import ClipStore
from topline.errors import BadInputError
from topline.network import is_loopback
from topline.settings import Settings
from topline_api import icar, ingest, rest
from topline_api.context import Platform, Servers
from topline_api.failures import answer_failures
from topline_api.pages import accounts, animals, calibration, farms, images, lists, passages
from topline_api.pages import settings as settings_pages
from topline_api.rendering import STYLE
from topline_db.database import Database

PAGES = (accounts, farms, animals, passages, images, lists, calibration, settings_pages)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def create_app(settings: Settings) -> FastAPI:
    # The stock documentation pages would load their scripts from a CDN.
    app = FastAPI(title="Topline", docs_url=None, redoc_url=None)
    database = Database(settings.database, connections=8, wait_s=3)
    store = ClipStore(settings.store_url)
    app.state.servers = Servers(ClipQueue(settings.redis), database, store, settings)
    for calls in (ingest, rest, icar):
        app.include_router(calls.router)
    for pages in PAGES:
        app.include_router(pages.router, include_in_schema=False)
    answer_failures(app)

    @app.get("/health")
    def health(platform: Platform) -> dict[str, bool]:
        """200 while PostgreSQL and Redis both answer."""
        with platform.database.transaction() as db:
            db.run("farms.find", name="")
        platform.queue.backlog()
        return {"ok": True}

    @app.get("/style.css", include_in_schema=False)
    async def style() -> Response:
        return Response(STYLE, media_type="text/css")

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
        headers=list(_HEADERS.items()),
        access_log=False,
        server_header=False,
        log_config=None,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=10,
    )
