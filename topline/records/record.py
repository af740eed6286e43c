"""What can one row of a farm's file say? Which animal, and whatever is known of it on a day."""

from datetime import date
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel

from topline.errors import BadInputError
from topline.estimators.quantities import Scale

Unit = Literal["kg", "lb"]
DateOrder = Literal["dmy", "mdy"]


class Event(StrEnum):
    CALVED = "calved"
    DRY = "dry"
    SOLD = "sold"
    DIED = "died"
    MOVED = "moved"
    ARRIVED = "arrived"


class Record(BaseModel, frozen=True, extra="forbid"):
    """Stored as it is, so a field may be added but never changed."""

    row: int = 0
    eid: str | None = None
    old_eid: str | None = None
    vid: str | None = None
    day: date | None = None
    weight_kg: float | None = None
    bcs: float | None = None
    bcs_scale: Scale | None = None
    scorer: str | None = None
    born_on: date | None = None
    sex: Literal["female", "male", "castrated"] | None = None
    breed: str | None = None
    calved_on: date | None = None
    group: str | None = None
    event: Event | None = None
    other_farm: str | None = None
    """Where it moved to, or arrived from."""


class Answers(BaseModel, frozen=True):
    """What the user says of a file. The file's own word comes first."""

    unit: Unit | None = None
    date_order: DateOrder | None = None
    day: date | None = None


class QuestionError(BadInputError):
    """The file can be read in two ways, and `field` of the answers would settle it."""

    def __init__(self, field: str, question: str, option: str) -> None:
        super().__init__(f"{question} Say with {option}")
        self.field, self.question, self.option = field, question, option
