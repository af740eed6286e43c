"""How is PostgreSQL reached? Through a pool, by the names of the queries in `queries/`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import psycopg
from psycopg.errors import ReadOnlySqlTransaction, UndefinedTable
from psycopg.rows import DictRow, dict_row
from psycopg.sql import Composed
from psycopg.types.json import Jsonb
from psycopg_pool import ConnectionPool
from pydantic_core import to_json

from topline.errors import BadInputError, UnavailableError

_QUERIES = Path(__file__).with_name("queries")
# Tables are missing until a migration or a restore ends, and a standby takes no writes.
_OUTAGES = psycopg.OperationalError, UndefinedTable, ReadOnlySqlTransaction


@cache
def _queries() -> dict[str, bytes]:
    queries = {}
    for file in _QUERIES.glob("*.sql"):
        _, *parts = re.split(r"^-- name: (\w+)\n", file.read_text(), flags=re.MULTILINE)
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            queries[f"{file.stem}.{name}"] = text.encode()
    return queries


def as_json(value: object) -> Jsonb:
    return Jsonb(value, to_json)


class Transaction:
    def __init__(self, connection: psycopg.Connection[DictRow]) -> None:
        self._connection = connection

    def run(self, query: str, /, **values: Any) -> psycopg.Cursor[DictRow]:
        """Runs the query named `file.name`."""
        return self._connection.execute(_queries()[query], values)

    def one(self, query: str, /, **values: Any) -> DictRow:
        """Of a query that always gives a row."""
        row = self.run(query, **values).fetchone()
        assert row is not None
        return row

    def stream(self, query: str, /, **values: Any) -> Iterator[DictRow]:
        """Through a cursor on the server, so that any number of rows takes the same memory."""
        with self._connection.cursor(name="stream") as cursor:
            cursor.itersize = 2000
            yield from cursor.execute(_queries()[query], values)

    def administer(self, statement: Composed) -> None:
        """For statements about roles, which cannot take parameters."""
        self._connection.execute(statement)

    def scrambled(self, role: str, password: str) -> str:
        """Hashed here, so that the password is in no server log."""
        return self._connection.pgconn.encrypt_password(password.encode(), role.encode()).decode()


class Database:
    """Connects when first used, and again after an outage. Make it after any fork."""

    def __init__(
        self, url: str, connections: int = 1, wait_s: float = 10, ping: bool = True
    ) -> None:
        """A caller that retries anyway can do without the `ping` before each transaction."""
        self._pool = ConnectionPool(
            url,
            connection_class=psycopg.Connection[DictRow],
            kwargs={
                "row_factory": dict_row,
                "connect_timeout": 5,
                "tcp_user_timeout": 20_000,
                "options": "-c jit=off",  # compiling takes longer than any of these queries
            },
            min_size=0,
            max_size=connections,
            timeout=wait_s,
            # The pool's pauses double; giving up early keeps them short when the server is back.
            reconnect_timeout=3,
            check=ConnectionPool.check_connection if ping else None,
            open=True,
        )

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        try:
            with self._pool.connection() as connection:
                yield Transaction(connection)
        except psycopg.DataError as error:  # such as text with a NUL in it
            raise BadInputError(str(error).splitlines()[0]) from error
        except _OUTAGES as error:
            raise UnavailableError(f"PostgreSQL: {str(error).splitlines()[0]}") from error

    def close(self) -> None:
        self._pool.close()
