"""Which animals does a page or export ask for? A list, narrowed and sorted by its query."""

from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, BeforeValidator, Field

from topline_api.rendering import Local

ListName = Literal["all", "ready", "breeding", "thin", "losing"]
TITLES: dict[ListName, str] = {
    "ready": "Ready to sell",
    "breeding": "At breeding weight",
    "thin": "Thin",
    "losing": "Losing weight",
    "all": "All animals",
}
PAGE_ROWS = 50
PageNumber = Annotated[int, Field(ge=1, le=100_000)]
_BLANK_IS_NONE = BeforeValidator(lambda given: given or None)


def paged(number: int) -> dict[str, int]:
    return {"most": PAGE_ROWS, "skip": (number - 1) * PAGE_ROWS}


class _Selection(BaseModel, allow_inf_nan=False):
    search: Annotated[str, Field(max_length=80)] = ""
    group: Annotated[str | None, _BLANK_IS_NONE] = None
    at: Annotated[float | None, _BLANK_IS_NONE] = None
    """The list's threshold, in the farm's unit or scale."""
    sort: Literal["tag", "group", "weight", "gain", "condition", "seen", "target"] = "tag"
    down: bool = False
    page: PageNumber = 1

    def threshold(self, name: ListName, local: Local) -> float | None:
        """In kilograms or points."""
        targets = local.farm.targets
        if name == "thin":
            return self.at or targets.scores[0]
        usual = targets.sale_weight_kg if name == "ready" else targets.breeding_kg
        return (
            self.at / local.per_kg if self.at else targets.of_group(self.group).weight_kg or usual
        )

    def values(self, name: ListName, local: Local) -> dict[str, Any]:
        which = {"farm_id": local.farm.id, "list": name, "at": self.threshold(name, local)}
        return self.model_dump() | {"search": self.search.strip()} | which | paged(self.page)


Selection = Annotated[_Selection, Query()]
