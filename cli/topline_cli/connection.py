"""How does a command reach the platform's database? For one transaction."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topline_db.database import Transaction
    from topline_db.farms import Farm


@contextmanager
def transaction() -> Iterator[Transaction]:
    import logging

    from topline import settings
    from topline_db.database import Database

    logging.getLogger("psycopg.pool").setLevel(logging.CRITICAL)  # the error is raised as well
    with closing(Database(settings.load().database, wait_s=20)) as pool, pool.transaction() as db:
        yield db


@contextmanager
def on_farm(name: str) -> Iterator[tuple[Transaction, Farm]]:
    from topline_db import farms

    with transaction() as db:
        yield db, farms.named(db, name)
