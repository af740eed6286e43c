"""How does a program walk a long list? By a cursor, so that no row is missed or met twice."""

import base64
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import TypeAdapter

from topline.errors import BadInputError
from topline_api.access import Visit

Cursor = Annotated[str | None, Query(description="From the link to the next page.", max_length=500)]
Limit = Annotated[int, Query(ge=1, le=1000)]
_KEYS: TypeAdapter[tuple[str, str]] = TypeAdapter(tuple[str, str])


def fetch(
    visit: Visit, query: str, cursor: str | None, limit: int, since: datetime | None, **more: object
) -> tuple[list[dict[str, Any]], str | None]:
    """The rows, and the address of the next page if there may be one."""
    try:
        first, second = (
            _KEYS.validate_json(base64.urlsafe_b64decode(cursor)) if cursor else (None, "")
        )
    except ValueError as error:
        raise BadInputError("the cursor is not one that a page gave") from error
    farm = {"farm_id": visit.farm.id, "farm": visit.farm.name}
    after = {"first": first, "second": second, "since": since or datetime.min.replace(tzinfo=UTC)}
    with visit.database.transaction() as db:
        rows = db.run(f"rest.{query}", **farm, **after, **more, most=limit).fetchall()
    keys = [(row.pop("first"), row.pop("second")) for row in rows]
    if len(rows) < limit:
        return rows, None
    cursor = base64.urlsafe_b64encode(_KEYS.dump_json(keys[-1])).decode()
    return rows, str(visit.request.url.include_query_params(cursor=cursor))
