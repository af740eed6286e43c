"""What can a program read with a user's token? The `herd` views of that user's farms, in pages."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, BaseModel, Field

from topline.growth.targets import Targets
from topline_api import paging
from topline_api.access import Caller, FarmId

router = APIRouter(prefix="/v1/farms", tags=["herd"])
Name = Literal[
    "animals", "measurements", "withdrawn", "weighings", "scores", "daily-trends", "calibrations"
]


class Farm(BaseModel):
    id: int
    name: str
    time_zone: str
    targets: Targets


class Page(BaseModel):
    items: list[dict[str, Any]] = Field(description="With the columns of the SQL view herd.VIEW.")
    next: str | None = Field(description="The next page. Follow it until it is null.")


@router.get("")
def farms(caller: Caller) -> list[Farm]:
    """The farms that the token may read."""
    return [Farm.model_validate(farm, from_attributes=True) for farm in caller.farms]


@router.get("/{farm_id}/{view}")
def rows(
    caller: Caller,
    farm_id: FarmId,
    view: Name,
    updated_since: Annotated[AwareDatetime | None, Query(description="With an offset.")] = None,
    cursor: paging.Cursor = None,
    limit: paging.Limit = 200,
) -> Page:
    """One page of a view. Weights are in kilograms."""
    query = view.replace("-", "_")
    items, following = paging.fetch(caller.at(farm_id), query, cursor, limit, updated_since)
    return Page(items=items, next=following)
