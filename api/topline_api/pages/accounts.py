"""Signing in and out, accepting an invitation, and a user's own password and API tokens."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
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
from topline_db import invitations, users
from topline_db.database import Transaction
from topline_db.devices import digest

router = APIRouter()
_GUEST_COOKIE = "topline_door"
"""Holds the CSRF secret of someone who has no session yet."""
_HASHING = threading.Semaphore(2)
"""Each password takes 64 MB to check."""
_NO_MATCH = "That name and password do not match."


async def _guest_form(request: Request) -> Posted:
    return await read_form(request, request.cookies.get(_GUEST_COOKIE))


GuestForm = Annotated[Posted, Depends(_guest_form)]


@router.get("/sign-in")
def sign_in_form(request: Request, platform: Platform) -> Response:
    with platform.database.transaction() as db:
        return _guest_page(request, "sign_in", empty=not db.run("users.any").rowcount)


@router.post("/sign-in")
def sign_in(request: Request, platform: Platform, form: GuestForm) -> Response:
    name = form["name"].strip()[:100]
    with _password_try(request, platform, name) as db:
        if user_id := users.check_password(db, name, form["password"], _address(request)):
            return _with_cookie(request, go("/"), SESSION_COOKIE, users.issue(db, user_id))
    return _guest_page(request, "sign_in", 401, problem=_NO_MATCH)


@router.get("/invitations/{token}")
def invitation_form(request: Request, platform: Platform, token: str) -> Response:
    """Opening the link does not use it up, since messaging apps open links to preview them."""
    with platform.database.transaction() as db:
        return _guest_page(request, "invitation", invitation=invitations.find(db, token))


@router.post("/invitations/{token}")
def accept_invitation(
    request: Request, platform: Platform, token: str, form: GuestForm
) -> Response:
    name = form["name"].strip()[:100]
    with platform.database.transaction() as db:
        invitation = invitations.find(db, token)
    with _password_try(request, platform, name) as db:
        users.lock(db)
        if form["new"]:
            user_id = users.create(db, name, form["password"])
            status, problem = 409, "That name is taken. Choose another, or sign in if it is yours."
        else:
            user_id = users.check_password(db, name, form["password"], _address(request))
            status, problem = 401, _NO_MATCH
        if user_id:
            invitations.accept(db, token, user_id)
            farm_page = go(f"/farms/{invitation.farm_id}")
            return _with_cookie(request, farm_page, SESSION_COOKIE, users.issue(db, user_id))
    return _guest_page(request, "invitation", status, invitation=invitation, problem=problem)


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
    request, name = visitor.request, visitor.user.name
    with _password_try(request, visitor.platform, name) as db:
        if not users.check_password(db, name, form["old"], _address(request)):
            raise HTTPException(403, "That is not your present password.")
    with _HASHING, visitor.changing_access() as db:
        users.set_password(db, visitor.user.id, form["new"])
    return go("/sign-in")


@router.post("/account/tokens")
def change_token(visitor: SignedIn, form: Form) -> Response:
    with visitor.changing_access() as db:
        name, token, problem = form["name"].strip() or "default", None, ""
        if form["revoke"]:
            db.run("users.revoke_token", id=visitor.user.id, name=name)
        elif users.has_token(db, visitor.user.id, name):
            problem = f"You have a token named {name} already. Revoke it, or choose another name."
        else:
            token = users.issue(db, visitor.user.id, name)
    return _account(visitor, token, problem)


def _account(visitor: Visitor, token: str | None = None, problem: str = "") -> Response:
    with visitor.database.transaction() as db:
        tokens = db.run("users.tokens", id=visitor.user.id).fetchall()
    status = 409 if problem else 200
    return page(visitor, "account", status, tokens=tokens, token=token, problem=problem)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


@contextmanager
def _password_try(request: Request, platform: Servers, name: str) -> Iterator[Transaction]:
    """Count a try against the limits, then open the transaction in which to hash the password."""
    with platform.database.transaction() as db:
        allowed = users.count_try(db, name, _address(request))
    if not allowed:
        raise HTTPException(
            429, "Too many tries. Wait a quarter of an hour.", {"Retry-After": "900"}
        )
    with _HASHING, platform.database.transaction() as db:
        yield db


def _guest_page(request: Request, template: str, status: int = 200, **values: object) -> Response:
    cookie = request.cookies.get(_GUEST_COOKIE) or secrets.token_hex(16)
    response = render(request, template, status, csrf=csrf_token(cookie), **values)
    return _with_cookie(request, response, _GUEST_COOKIE, cookie)


def _with_cookie(request: Request, response: Response, name: str, value: str) -> Response:
    lasts_s, secure = int(users.SESSION.total_seconds()), request.url.scheme == "https"
    response.set_cookie(name, value, lasts_s, secure=secure, httponly=True, samesite="lax")
    return response
