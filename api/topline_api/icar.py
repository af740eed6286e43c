"""How do other herd programs fetch weights and scores? As ICAR ADE 1.3 events."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import AwareDatetime

from topline.estimators.quantities import Scale
from topline_api import paging
from topline_api.access import Caller, FarmId

router = APIRouter(tags=["ICAR ADE"])
Event = dict[str, Any]


@router.get("/locations/{scheme}/{farm_id}/{events}")
def collection(
    caller: Caller,
    scheme: Literal["topline.farm"],
    farm_id: FarmId,
    events: Literal["weights", "conformation-scores"],
    since: Annotated[AwareDatetime | None, Query(alias="meta-modified-from")] = None,
    until: Annotated[AwareDatetime | None, Query(alias="meta-modified-to")] = None,
    cursor: paging.Cursor = None,
    limit: paging.Limit = 200,
) -> dict[str, Any]:
    """The camera's estimates of identified animals. Scores are put on ICAR's scale of 1 to 9."""
    scores, until = events != "weights", until or datetime.max.replace(tzinfo=UTC)
    visit = caller.at(farm_id)
    rows, following = paging.fetch(
        visit, "events", cursor, limit, since, until=until, scores=scores
    )
    location = {"location": {"scheme": scheme, "id": str(farm_id)}}
    return {
        "view": {"pageSize": limit} | ({"next": following} if following else {}),
        "member": [(_score if scores else _weight)(row) | location for row in rows],
    }


def _weight(row: Event) -> Event:
    if row["weight_kg"] is None:
        return _event(row, "Weight", True, "")
    words = "90% interval {weight_low_kg:.0f} to {weight_high_kg:.0f} kg.".format(**row)
    weight = {"measurement": row["weight_kg"], "units": "KGM", "method": "Imaged"}
    return _event(row, "Weight", row["calibrated"], words) | {"weight": weight}


def _score(row: Event) -> Event:
    """The schema wants a score even of a deleted event, which then carries the middle one."""
    scale = Scale(row["bcs_scale"] or Scale.DAIRY)
    middle = scale.from_dairy(3)
    score = row["bcs"] or middle
    of_nine = 5 + 2 * (score - middle) / scale.per_dairy_point
    return _event(
        row, "ConformationScore", row["bcs_calibrated"], f"{score:g} on {scale.in_words}."
    ) | {
        "traitGroup": "Linear",
        "traitScored": "BodyConditionScore",
        "method": "Automated",
        "score": round(min(max(of_nine, 1), 9), 2),
    }


def _event(row: Event, kind: str, calibrated: bool, words: str) -> Event:
    name = f"{row['id']}-{kind.lower()}"
    when = {key: f"{row[key].astimezone(UTC):%FT%T.%fZ}" for key in ("captured_at", "updated_at")}
    return {
        "resourceType": f"icar{kind}EventResource",
        "id": name,
        "meta": {
            "source": "topline",
            "sourceId": name,
            "modified": when["updated_at"],
            "isDeleted": row["deleted"],
        },
        "animal": {"scheme": "std.iso.11785", "id": row["eid"]},
        "eventDateTime": when["captured_at"],
        "remark": "SIMULATED. " * row["simulated"] + "UNCALIBRATED. " * (not calibrated) + words,
    }
