"""A receipt says that a clip's outcome is durable, so that its sender may let go of the clip."""

from enum import StrEnum

from pydantic import BaseModel


class Outcome(StrEnum):
    MEASURED = "measured"
    REFUSED = "refused"
    HELD = "held"
    """Stored, but out of the herd's figures until someone mends its capture time."""
    SET_ASIDE = "set_aside"


class Receipt(BaseModel, frozen=True):
    clip_id: str
    farm: str
    outcome: Outcome
    reason: str | None = None
    """Why it has no weight. A measured passage has one if its weight is withheld."""
    weight_kg: float | None = None
    weight_low_kg: float | None = None
    weight_high_kg: float | None = None
    calibrated: bool | None = None
    bcs: float | None = None
    bcs_calibrated: bool | None = None
