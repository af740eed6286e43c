"""Users, with their roles on farms, passwords, sessions and API tokens.

An account that loses its last farm is closed for good. Adding its name again makes a new account.
"""

import secrets
from collections.abc import Sequence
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


def lock(db: Transaction) -> None:
    """Make other changes of roles, passwords and invitations wait until this transaction ends."""
    db.run("users.lock")


def create(db: Transaction, name: str, password: str) -> int | None:
    """Return a new account's id, or None if the name is taken. Give it a role before committing."""
    values = {"name": check_name("user", name), "hash": _hashed(password)}
    lock(db)
    db.run("users.free_name", name=name)
    row = db.run("users.add", **values).fetchone()
    return int(row["id"]) if row else None


def add(
    db: Transaction, name: str, owner: bool = False, roles: Sequence[tuple[Farm, str | None]] = ()
) -> str | None:
    """Give rights to the account of that name, and return its password if the account is new.

    A role of None keeps the one that the account has on that farm, or else makes it a viewer.
    Names are shared by all farms, so this is for the operator's commands only. The pages invite.
    """
    password = _new_password()
    new_id = create(db, name, password)
    user_id = new_id or named(db, name)
    if owner:
        set_owner(db, user_id, True)
    for farm, role in roles:
        grant(db, user_id, farm, role or numbered(db, user_id).roles.get(str(farm.id), ROLES[0]))
    return password if new_id else None


def named(db: Transaction, name: str, closed_too: bool = False) -> int:
    row = db.run("users.find", name=check_name("user", name)).fetchone()
    if row is None:
        raise BadInputError(f"there is no user named {name!r}; see topline user list")
    if not (row["open"] or closed_too):
        raise BadInputError(f"{name!r} has no farm, so the account is closed; see topline user add")
    return int(row["id"])


def numbered(db: Transaction, user_id: int) -> User:
    return User(**db.one("users.numbered", id=user_id))


def member(db: Transaction, farm: Farm, name: str) -> int | None:
    """Return the id of the user of that name, if they have a role on the farm."""
    row = db.run("users.member", farm_id=farm.id, name=name).fetchone()
    return int(row["id"]) if row else None


def is_only_administrator(db: Transaction, user: User, farm: Farm) -> bool:
    people = db.run("users.of_farm", farm_id=farm.id)
    return [row["name"] for row in people if row["role"] == "administrator"] == [user.name]


def grant(db: Transaction, user_id: int, farm: Farm, role: str) -> None:
    lock(db)
    db.run("users.grant", id=user_id, farm_id=farm.id, role=role)
    _end_what_rights_no_longer_allow(db, user_id)


def withdraw(db: Transaction, user_id: int, farm: Farm) -> None:
    lock(db)
    db.run("users.withdraw", id=user_id, farm_id=farm.id)
    db.run("invitations.cancel", farm_id=farm.id, name=numbered(db, user_id).name)
    _end_what_rights_no_longer_allow(db, user_id)


def set_owner(db: Transaction, user_id: int, owner: bool) -> None:
    lock(db)
    db.run("users.set_owner", id=user_id, owner=owner)
    _end_what_rights_no_longer_allow(db, user_id)


def set_password(db: Transaction, user_id: int, password: str | None = None) -> str:
    """Return the new password. The user's sessions, API tokens and unused invitations end."""
    password = _new_password() if password is None else password
    hashed = _hashed(password)
    lock(db)
    db.run("users.set_password", id=user_id, hash=hashed)
    db.run("users.end_tokens", id=user_id)
    db.run("invitations.cancel_all_by", id=user_id)
    db.run("users.forget_all_tries", id=user_id)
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
    """Return the user's id if it matches. An unknown name takes as long as a wrong password."""
    row = db.run("users.password", name=name).fetchone()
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


def has_token(db: Transaction, user_id: int, name: str) -> bool:
    return any(row["name"] == name for row in db.run("users.tokens", id=user_id))


def holding(db: Transaction, token: str, session: bool) -> User | None:
    row = db.run("users.holding", digest=digest(token), session=session).fetchone()
    return User(**row) if row else None


def _end_what_rights_no_longer_allow(db: Transaction, user_id: int) -> None:
    db.run("invitations.cancel_unauthorised_by", id=user_id)
    user = numbered(db, user_id)
    if not (user.owner or user.roles):
        db.run("users.end_tokens", id=user_id)


def _hashed(password: str) -> str:
    if len(password) not in _PASSWORD_LENGTHS:
        raise BadInputError("a password has 12 to 256 characters")
    return _HASHER.hash(password)


def _new_password() -> str:
    """79 bits, in letters that can be typed on a phone."""
    letters = "abcdefghjkmnpqrstuvwxyz23456789"
    return "-".join("".join(secrets.choice(letters) for _ in range(4)) for _ in range(4))


@cache
def _nobody() -> str:
    return _HASHER.hash(_new_password())
