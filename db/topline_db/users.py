"""Who may see which farm? Users with roles, their passwords, sessions and API tokens."""

import secrets
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from topline.clips.clip import check_name
from topline.errors import BadInputError
from topline_db.database import Transaction
from topline_db.devices import digest
from topline_db.farms import Farm

ROLES = "viewer", "manager", "administrator"
SESSION = timedelta(days=14)
TRIES_FROM_ONE_PLACE, TRIES_IN_ALL = 10, 50
"""Wrong passwords in a quarter of an hour: for one name from one address, and for either."""
_PASSWORD_LENGTHS = range(12, 257)
_HASHER = PasswordHasher()


@dataclass(frozen=True)
class User:
    id: int
    name: str
    owner: bool
    roles: dict[str, str]
    """By farm id."""

    def may(self, farm_id: int, role: str = "viewer") -> bool:
        return self.owner or self.roles.get(str(farm_id)) in ROLES[ROLES.index(role) :]


def add(db: Transaction, name: str, owner: bool = False) -> str | None:
    """A new user's password, which cannot be had again; None if the user was there already."""
    password = _new_password()
    values = {"name": check_name("user", name), "hash": _HASHER.hash(password), "owner": owner}
    return password if db.one("users.add", **values)["new"] else None


def named(db: Transaction, name: str) -> int:
    row = db.run("users.find", name=check_name("user", name)).fetchone()
    if row is None:
        raise BadInputError(f"there is no user named {name!r}; see topline user list")
    return int(row["id"])


def grant(db: Transaction, name: str, farm: Farm, role: str | None) -> None:
    query = "users.grant" if role else "users.withdraw"
    db.run(query, id=named(db, name), farm_id=farm.id, role=role)


def set_password(db: Transaction, user_id: int, password: str | None = None) -> str:
    """Ends the user's sessions."""
    password = _new_password() if password is None else password
    if len(password) not in _PASSWORD_LENGTHS:
        raise BadInputError("a password has 12 to 256 characters")
    db.run("users.set_password", id=user_id, hash=_HASHER.hash(password))
    return password


def count_try(db: Transaction, name: str, address: str) -> bool:
    """Whether a password may be tried. Commit this first, so that a failure stays counted."""
    db.run("users.lock_tries")
    tries = db.one("users.tries", name=name, address=address)
    allowed = tries["both"] < TRIES_FROM_ONE_PLACE and tries["either"] < TRIES_IN_ALL
    if allowed:
        db.run("users.note_try", name=name, address=address)
    return bool(allowed)


def check_password(db: Transaction, name: str, password: str, address: str) -> int | None:
    """An unknown name takes as long as a wrong password."""
    row = db.run("users.find", name=name).fetchone()
    try:
        _HASHER.verify(row["password_hash"] if row else _nobody(), password)
    except VerificationError:
        return None
    db.run("users.forget_tries", name=name, address=address)
    return int(row["id"]) if row else None


def issue(db: Transaction, user_id: int, name: str | None = None) -> str:
    """A session, or with a `name` an API token, in place of any of that name."""
    token, name = f"topline_{secrets.token_urlsafe(32)}", name and check_name("token", name)
    lasts = None if name else SESSION
    db.run("users.issue", digest=digest(token), id=user_id, name=name, lasts=lasts)
    return token


def holding(db: Transaction, token: str, session: bool) -> User | None:
    row = db.run("users.holding", digest=digest(token), session=session).fetchone()
    return User(**row) if row else None


def _new_password() -> str:
    """79 bits, in letters that can be typed on a phone."""
    letters = "abcdefghjkmnpqrstuvwxyz23456789"
    return "-".join("".join(secrets.choice(letters) for _ in range(4)) for _ in range(4))


@cache
def _nobody() -> str:
    return _HASHER.hash(_new_password())
