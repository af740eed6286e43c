"""Authentication, roles and forms. Every page and call about a farm gets that farm here."""

import hashlib
import hmac
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import FormData, UploadFile

from topline_api.context import Platform, Servers, check_rate
from topline_db import farms, users
from topline_db.database import Database, Transaction
from topline_db.farms import Farm

SESSION_COOKIE = "topline_session"
FORM_BYTES, UPLOAD_BYTES = 100_000, 32_000_000
FarmId = Annotated[int, Path(ge=0, lt=2**31)]


class NotSignedInError(Exception):
    pass


@dataclass(frozen=True)
class Visitor:
    request: Request
    platform: Servers
    user: users.User
    farms: list[Farm]
    """Those that they may see."""

    @property
    def database(self) -> Database:
        return self.platform.database

    @contextmanager
    def changing_access(self) -> Iterator[Transaction]:
        """Open a transaction throughout which the visitor's session and roles still hold.

        Without it, a request that overlaps a reset or a removal could leave a token or an
        invitation behind.
        """
        with self.database.transaction() as db:
            users.lock(db)
            user = users.holding(db, self.request.cookies[SESSION_COOKIE], session=True)
            if user is None:
                raise NotSignedInError
            if user != self.user:
                raise HTTPException(409, "Your roles have just changed. Reload the page.")
            yield db

    def at(self, farm_id: int, role: str = "viewer") -> Visit:
        """Another's farm is answered as one that does not exist."""
        farm = next((farm for farm in self.farms if farm.id == farm_id), None)
        if farm is None:
            raise HTTPException(404, "There is no such farm.")
        if not self.user.may(farm_id, role):
            raise HTTPException(403, f"This takes the role of {role} on {farm.name}.")
        return Visit(self.request, self.platform, self.user, self.farms, farm)


@dataclass(frozen=True)
class Visit(Visitor):
    farm: Farm


def _visitor(request: Request, platform: Servers, token: str, session: bool) -> Visitor | None:
    with platform.database.transaction() as db:
        if (user := users.holding(db, token, session)) is None:
            return None
        return Visitor(request, platform, user, [f for f in farms.everyone(db) if user.may(f.id)])


def _signed_in(request: Request, platform: Platform) -> Visitor:
    visitor = _visitor(request, platform, request.cookies.get(SESSION_COOKIE, ""), session=True)
    if visitor is None:
        raise NotSignedInError
    return visitor


def _bearing(
    request: Request,
    platform: Platform,
    bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
) -> Visitor:
    if (visitor := _visitor(request, platform, bearer.credentials, session=False)) is None:
        problem = "the token is wrong or revoked; make one on your account's page"
        raise HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
    check_rate(platform, f"user:{visitor.user.id}")
    return visitor


SignedIn = Annotated[Visitor, Depends(_signed_in)]
Caller = Annotated[Visitor, Depends(_bearing)]


def _as(role: str) -> Callable[..., Visit]:
    def visit(farm_id: FarmId, visitor: SignedIn) -> Visit:
        return visitor.at(farm_id, role)

    return visit


Viewer = Annotated[Visit, Depends(_as("viewer"))]
Manager = Annotated[Visit, Depends(_as("manager"))]
Administrator = Annotated[Visit, Depends(_as("administrator"))]


def csrf_token(cookie: str) -> str:
    return hashlib.sha256(f"csrf {cookie}".encode()).hexdigest()


@dataclass(frozen=True)
class Posted:
    fields: FormData
    file: tuple[str, bytes] | None

    def __getitem__(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""


async def read_form(request: Request, cookie: str | None, limit: int = FORM_BYTES) -> Posted:
    """The only way to a form's fields, so that none is read without its CSRF token."""
    if not 0 < int(request.headers.get("Content-Length", 0)) <= limit:
        raise HTTPException(413, f"A form is at most {limit:,} bytes, and must say its length.")
    async with request.form(max_files=1, max_fields=2000, max_part_size=limit) as fields:
        given = str(fields.get("csrf")).encode(errors="replace")
        if not (cookie and hmac.compare_digest(given, csrf_token(cookie).encode())):
            raise HTTPException(403, "That form has expired. Go back, reload it, and try again.")
        file = fields.get("file")
        chosen = isinstance(file, UploadFile) and file.filename
        return Posted(fields, (file.filename, await file.read()) if chosen else None)  # type: ignore[union-attr, arg-type]


async def _form(request: Request, _: SignedIn) -> Posted:
    return await read_form(request, request.cookies[SESSION_COOKIE])


async def _upload(request: Request, _: Manager) -> Posted:
    return await read_form(request, request.cookies[SESSION_COOKIE], UPLOAD_BYTES)


Form = Annotated[Posted, Depends(_form)]
Upload = Annotated[Posted, Depends(_upload)]
