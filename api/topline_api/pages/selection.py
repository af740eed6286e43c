"""The animals that a page or export asks for: a list, narrowed and sorted by its query."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel, BeforeValidator, Field

from topline.errors import BadInputError
from topline.estimators.quantities import Scale
from topline.growth.targets import COW_DAYS, ROUNDING_KG, Targets
from topline.records.record import Unit
from topline_api.rendering import KG_PER, Local
from topline_db.database import as_json

ListName = Literal["all", "ready", "breeding", "thin", "losing"]
TITLES: dict[ListName, str] = {
    "ready": "Ready to sell",
    "breeding": "At breeding weight",
    "thin": "Thin",
    "losing": "Losing weight",
    "all": "All animals",
}
PAGE_ROWS = 50
RECENT_DAYS = 30
"""An older weight is shown with its date."""
PageNumber = Annotated[int, Field(ge=1, le=100_000)]
_BLANK_IS_NONE = BeforeValidator(lambda given: given or None)


def paged(number: int) -> dict[str, int]:
    return {"most": PAGE_ROWS, "skip": (number - 1) * PAGE_ROWS}


class _Selection(BaseModel, allow_inf_nan=False):
    search: Annotated[str, Field(max_length=80)] = ""
    group: Annotated[str | None, _BLANK_IS_NONE] = None
    at: Annotated[Annotated[float, Field(ge=0)] | None, _BLANK_IS_NONE] = None
    """A typed threshold, which takes the place of every animal's own."""
    unit: Unit | None = None
    scale: Scale | None = None
    """What `at` was typed in. They are the farm's if not given."""
    sort: Literal["tag", "group", "weight", "gain", "condition", "seen", "target"] = "tag"
    down: bool = False
    page: PageNumber = 1

    def typed_kg(self, targets: Targets) -> float | None:
        return None if self.at is None else self.at * KG_PER[self.unit or targets.unit]

    def weights_kg(self, name: ListName, targets: Targets, heifer: bool) -> dict[str, float | None]:
        """Return the weight that puts an animal on the list, by group. "" stands for the rest."""
        if name not in ("ready", "breeding"):
            return {}
        if self.at is not None:
            return {"": self.typed_kg(targets)}
        groups = ["", *targets.groups]
        if name == "breeding":
            return {group: targets.breeding_kg_of(group) for group in groups}
        return {group: targets.sale_kg_of(group, heifer) for group in groups}

    def thin_score(self, targets: Targets) -> float:
        if self.at is None:
            return targets.scores[0]
        if self.scale not in (None, targets.scale) or not 1 <= self.at <= targets.scale.top:
            raise BadInputError(f"the farm scores on {targets.scale.in_words}; use that scale")
        return self.at

    def values(self, name: ListName, local: Local) -> dict[str, Any]:
        """Return the parameters of the query `lists.animals`."""
        targets = local.farm.targets
        which = {
            "farm_id": local.farm.id,
            "list": name,
            "search": self.search.strip(),
            "heifer_kg": as_json(self.weights_kg(name, targets, heifer=True)),
            "other_kg": as_json(self.weights_kg(name, targets, heifer=False)),
            "breeding_groups": targets.breeding_groups,
            "cows_born_by": local.farm.today - timedelta(COW_DAYS),
            "recent_from": local.farm.today - timedelta(RECENT_DAYS),
            "rounding_kg": ROUNDING_KG,
            "score": self.thin_score(targets) if name == "thin" else None,
            "typed": self.at is not None,
        }
        return self.model_dump() | which | paged(self.page)


Selection = Annotated[_Selection, Query()]
