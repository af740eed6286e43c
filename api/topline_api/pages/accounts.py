"""How does someone sign in and out, and look after their password and API tokens?"""

import secrets
import threading
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from topline_api.access import (
    SESSION_COOKIE,
    Form,
    Posted,
    SignedIn,
    Visitor,
    csrf_token,
    read_form,
)
from topline_api.context import Platform, Servers
from topline_api.rendering import go, page, render
from topline_db import users
from topline_db.devices import digest

router = APIRouter()
_DOOR_COOKIE = "topline_door"
_HASHING = threading.Semaphore(2)
"""Each password takes 64 MB to check."""


async def _door_form(request: Request) -> Posted:
    return await read_form(request, request.cookies.get(_DOOR_COOKIE))


@router.get("/sign-in")
def door(request: Request, platform: Platform) -> Response:
    return _door(request, platform)


@router.post("/sign-in")
def sign_in(
    request: Request, platform: Platform, form: Annotated[Posted, Depends(_door_form)]
) -> Response:
    user_id = _checked(request, platform, form["name"].strip()[:100], form["password"])
    if user_id is None:
        return _door(request, platform, "That name and password do not match.")
    with platform.database.transaction() as db:
        return _with_cookie(request, go("/"), SESSION_COOKIE, users.issue(db, user_id))


@router.post("/sign-out")
def sign_out(visitor: SignedIn, _: Form) -> Response:
    with visitor.database.transaction() as db:
        db.run("users.sign_out", digest=digest(visitor.request.cookies[SESSION_COOKIE]))
    return go("/sign-in")


@router.get("/account")
def account(visitor: SignedIn) -> Response:
    return _account(visitor)


@router.post("/account/password")
def change_password(visitor: SignedIn, form: Form) -> Response:
    if not _checked(visitor.request, visitor.platform, visitor.user.name, form["old"]):
        raise HTTPException(403, "That is not your present password.")
    with visitor.database.transaction() as db:
        users.set_password(db, visitor.user.id, form["new"])
    return go("/sign-in")


@router.post("/account/tokens")
def change_token(visitor: SignedIn, form: Form) -> Response:
    with visitor.database.transaction() as db:
        db.run("users.revoke_token", id=visitor.user.id, name=form["name"])
        name = form["name"].strip() or "default"
        token = None if form["revoke"] else users.issue(db, visitor.user.id, name)
    return _account(visitor, token)


def _account(visitor: Visitor, token: str | None = None) -> Response:
    with visitor.database.transaction() as db:
        tokens = db.run("users.tokens", id=visitor.user.id).fetchall()
    return page(visitor, "account", tokens=tokens, token=token)


def _checked(request: Request, platform: Servers, name: str, password: str) -> int | None:
    address = request.client.host if request.client else ""
    with platform.database.transaction() as db:
        allowed = users.count_try(db, name, address)
    if not allowed:
        raise HTTPException(
            429, "Too many tries. Wait a quarter of an hour.", {"Retry-After": "900"}
        )
    with _HASHING, platform.database.transaction() as db:
        return users.check_password(db, name, password, address)


def _door(request: Request, platform: Servers, problem: str | None = None) -> Response:
    cookie = request.cookies.get(_DOOR_COOKIE) or secrets.token_hex(16)
    with platform.database.transaction() as db:
        empty = not db.run("users.any").rowcount
    values = {"csrf": csrf_token(cookie), "empty": empty, "problem": problem}
    response = render(request, "sign_in", 401 if problem else 200, **values)
    return _with_cookie(request, response, _DOOR_COOKIE, cookie)


def _with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    lasts_s, secure = int(users.SESSION.total_seconds()), request.url.scheme == "https"
    response.set_cookie(name, value, lasts_s, secure=secure, httponly=True, samesite="lax")
    return response
