"""Invitations: one-time links by which a person joins a farm, with an account of their choice."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

from topline.clips.clip import check_name
from topline_db import farms, users
from topline_db.database import Transaction
from topline_db.devices import digest
from topline_db.farms import Farm

LIFETIME = timedelta(days=7)


class NoInvitationError(Exception):
    """The link is unknown, used, cancelled or expired."""


@dataclass(frozen=True)
class Invitation:
    farm_id: int
    farm_name: str
    name: str
    role: str
    inviter: str


def add(db: Transaction, farm: Farm, name: str, role: str, inviter: users.User) -> str:
    """Return the link's token, which is stored only as a hash. It replaces any for that name."""
    token = secrets.token_urlsafe(32)
    whom = {"name": check_name("user", name), "role": role, "invited_by": inviter.id}
    db.run("invitations.add", digest=digest(token), farm_id=farm.id, lasts=LIFETIME, **whom)
    return token


def find(db: Transaction, token: str) -> Invitation:
    row = db.run("invitations.find", digest=digest(token)).fetchone()
    if row is None:
        raise NoInvitationError
    return Invitation(**row)


def accept(db: Transaction, token: str, user_id: int) -> None:
    """Use up the link and give its role to the user, who keeps any higher role on that farm."""
    users.lock(db)
    invitation = find(db, token)
    db.run("invitations.use", digest=digest(token))
    if not users.numbered(db, user_id).may(invitation.farm_id, invitation.role):
        users.grant(db, user_id, farms.numbered(db, invitation.farm_id), invitation.role)
