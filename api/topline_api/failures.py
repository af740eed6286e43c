"""Answers to failures: JSON for a program, and a page for a person."""

from collections.abc import Mapping

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from topline.clips.queue import TryLaterError
from topline.errors import BadInputError, UnavailableError, first_problem
from topline_api.access import NotSignedInError
from topline_api.rendering import go, render
from topline_db.invitations import NoInvitationError

_FOR_PROGRAMS = "/v1/", "/locations/", "/health"


def answer_failures(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return _answer(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(BadInputError)
    async def bad_input(request: Request, error: BadInputError) -> Response:
        return _answer(request, 422, str(error))

    @app.exception_handler(ValidationError)
    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: ValidationError) -> Response:
        return _answer(request, 422, first_problem(error))

    @app.exception_handler(UnavailableError)
    async def try_later(request: Request, error: UnavailableError) -> Response:
        # An outage's own words may name hosts that are no business of the caller's.
        why = str(error) if isinstance(error, TryLaterError) else "a server is down"
        return _answer(request, 503, f"try later: {why}", {"Retry-After": "5"})

    @app.exception_handler(NoInvitationError)
    async def no_invitation(request: Request, _: NoInvitationError) -> Response:
        problem = (
            "This invitation has been used, was cancelled or has expired. If you have just "
            "accepted it, sign in. Otherwise ask the farm's administrator for a new link."
        )
        return _answer(request, 404, problem)

    @app.exception_handler(NotSignedInError)
    async def sign_in(*_: object) -> Response:
        return go("/sign-in")


def _answer(
    request: Request, status: int, problem: str, headers: Mapping[str, str] | None = None
) -> Response:
    if request.url.path.startswith(_FOR_PROGRAMS):
        return JSONResponse({"detail": problem}, status, headers)
    response = render(request, "problem", status, problem=problem)
    response.headers.update(headers or {})
    return response
