"""How does a database reach this release's schema? By the numbered files in `migrations/`."""

from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import yoyo
from psycopg.sql import SQL

from topline.errors import UnavailableError

SCHEMAS = "topline", "herd", "topline_migrations"
_MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(url: str, grafana_password: str | None = None) -> None:
    """Safe to repeat, and to run from several machines at once."""
    migrations = yoyo.read_migrations(str(_MIGRATIONS))
    try:
        # yoyo's own lock is a row, which a killed process leaves behind; this one dies with it.
        with psycopg.connect(url, autocommit=True, connect_timeout=10) as lock:
            lock.execute("SELECT pg_advisory_lock(hashtext('topline migrations'))")
            lock.execute("CREATE SCHEMA IF NOT EXISTS topline_migrations")
            with yoyo.get_backend(_for_yoyo(url)) as backend:
                if len(backend.get_applied_migration_hashes()) > len(migrations):
                    raise UnavailableError("a newer Topline wrote this database; upgrade Topline")
                backend.apply_migrations(backend.to_apply(migrations))
            if grafana_password:
                # Hashed here, so that the password is in no server log.
                secret = lock.pgconn.encrypt_password(grafana_password.encode(), b"topline_grafana")
                lock.execute(
                    SQL("ALTER ROLE topline_grafana LOGIN PASSWORD {}").format(secret.decode())
                )
    except psycopg.OperationalError as error:
        raise UnavailableError(f"PostgreSQL: {str(error).splitlines()[0]}") from error


def _for_yoyo(url: str) -> str:
    parts = urlsplit(url)
    query = "&".join(filter(None, [parts.query, "schema=topline_migrations"]))
    return parts._replace(scheme="postgresql+psycopg", query=query).geturl()
