"""Who may run SQL? A PostgreSQL role for each analyst, which row security holds to its farms."""

import re
import secrets
from urllib.parse import urlsplit

from psycopg.sql import SQL, Identifier

from topline.errors import BadInputError
from topline_db.database import Transaction
from topline_db.farms import Farm


def add(db: Transaction, database_url: str, name: str, farms: list[Farm]) -> str:
    """The URL to connect with. Adding again sets the farms anew, with a new password."""
    role, password = Identifier(name), secrets.token_hex(24)
    if not _exists(db, name):
        db.administer(SQL("CREATE ROLE {} IN ROLE topline_analyst CONNECTION LIMIT 5").format(role))
        for setting in (
            "statement_timeout = '5min'",
            "search_path = herd",
            "temp_file_limit = '2GB'",
        ):
            db.administer(SQL("ALTER ROLE {} SET {}").format(role, SQL(setting)))
    db.administer(SQL("ALTER ROLE {} LOGIN PASSWORD {}").format(role, db.scrambled(name, password)))
    db.run("analysts.clear", role=name)
    db.run("analysts.allow", role=name, farm_ids=[farm.id for farm in farms])
    parts = urlsplit(database_url)
    return parts._replace(netloc=f"{name}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()


def remove(db: Transaction, name: str) -> None:
    if not _exists(db, name):
        raise BadInputError(f"there is no analyst named {name}; see topline analyst list")
    db.run("analysts.clear", role=name)
    db.administer(SQL("DROP OWNED BY {0}; DROP ROLE {0}").format(Identifier(name)))


def _exists(db: Transaction, name: str) -> bool:
    if not re.fullmatch(r"(?!pg_|(public|none)$)[a-z][a-z0-9_]{0,39}", name):
        raise BadInputError(
            f"{name[:40]!r} cannot name an analyst; use small letters, digits and _"
        )
    row = db.run("analysts.role", role=name).fetchone()
    if row and not row["ours"]:
        raise BadInputError(f"PostgreSQL has another role named {name}; use another name")
    return row is not None
