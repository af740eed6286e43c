"""What does a farm's file say? A record for each row, and the reason for each that is rejected."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from topline.clips.clip import check_name
from topline.errors import BadInputError
from topline.estimators.quantities import KG_PER_LB, WEIGHT, Scale
from topline.formats.sheets import Sheet, read_sheet
from topline.records import columns, dates
from topline.records.record import Answers, Event, QuestionError, Record
from topline.tags import parse_eid

_DATES = "day", "born_on", "calved_on", "sold_on", "died_on"
_EARLIEST = date(1990, 1, 1)
_SEXES = {
    "female": "f female cow heifer h",
    "male": "m male bull b",
    "castrated": "s steer castrated bullock",
}
_EVENTS = {
    Event.CALVED: "calved calving fresh",
    Event.DRY: "dry dried",
    Event.SOLD: "sold sale culled cull",
    Event.DIED: "died dead death",
    Event.ARRIVED: "arrived bought purchased",
}


@dataclass(frozen=True)
class Reading:
    records: list[Record]
    rejected: list[tuple[int, str]]
    """Row numbers in the file, with the cause."""
    ignored: list[str]
    """Headings that mean nothing to Topline."""


def read_records(data: bytes, answers: Answers, scale: Scale, today: date, zone: str) -> Reading:
    sheet = read_sheet(data, columns.recognise, columns.NEEDED)
    reader = _RowReader(sheet, answers, scale, today, zone)
    records, rejected = [], []
    for number, row in sheet.rows:
        try:
            records.append(reader.record(number, row))
        except QuestionError:
            raise
        except BadInputError as error:
            rejected.append((number, str(error)))
    unknown = zip(sheet.titles, map(columns.field_of, sheet.headings), strict=True)
    return Reading(records, rejected, [title for title, field in unknown if title and not field])


class _RowReader:
    def __init__(
        self, sheet: Sheet, answers: Answers, scale: Scale, today: date, zone: str
    ) -> None:
        self._sheet, self._answers, self._scale = sheet, answers, scale
        self._today, self._zone = today, zone
        self._places = columns.places(sheet)
        dated = [at for field, at in self._places.items() if field in _DATES]
        cells = (row[at] for _, row in sheet.rows for at in dated)
        self._order = dates.order_of(cells, answers.date_order)

    def record(self, number: int, row: list[str]) -> Record:
        cells = {field: row[at] for field, at in self._places.items() if row[at]}
        said: dict[str, Any] = _tags(cells)
        said |= {field: self._day(cells[field]) for field in _DATES if field in cells}
        for field in cells.keys() & {"breed", "group", "scorer", "other_farm"}:
            said[field] = check_name(field.removeprefix("other_"), cells[field])
        if "sex" in cells and not said.setdefault("sex", _word(cells["sex"], _SEXES)):
            raise BadInputError(f"{cells['sex'][:40]!r} is not a sex; write female, male or steer")
        said["event"] = Event.MOVED if "other_farm" in said else _word(cells.get("event"), _EVENTS)
        if "weight" in cells:
            said["weight_kg"] = self._weight_kg(cells)
        if "bcs" in cells:
            said |= {"bcs": self._score(cells["bcs"]), "bcs_scale": self._scale}
        measured = said.get("weight_kg") or said.get("bcs")
        for field, event in (("sold_on", Event.SOLD), ("died_on", Event.DIED)):
            if left_on := said.pop(field, None):
                if measured and said.get("day") != left_on:
                    raise BadInputError("it holds two dates; put the leaving in a row of its own")
                said |= {"day": left_on, "event": event}
        said.setdefault("day", None if "day" in self._places else self._answers.day)
        if measured and said["day"] is None:
            if "day" in self._places:
                raise BadInputError("it has no date")
            raise QuestionError("day", "On which day were they weighed or scored?", "--date DAY")
        return Record(row=number, **said)

    def _day(self, text: str) -> date:
        day = dates.parse_day(text, self._order, self._zone)
        if not _EARLIEST <= day <= self._today:
            raise BadInputError(f"{text} reads as {day}, which is not between 1990 and today")
        return day

    def _weight_kg(self, cells: dict[str, str]) -> float | None:
        """A scale head writes 0 for an animal that it did not weigh."""
        text = cells["weight"]
        sources = text, cells.get("unit", ""), self._sheet.headings[self._places["weight"]]
        named = next((match for each in sources if (match := columns.UNIT.search(each))), None)
        unit = (named[1] or named[2]).lower() if named else self._answers.unit
        if unit is None:
            raise QuestionError("unit", "Are the weights in kg or lb?", "--unit kg|lb")
        kg = KG_PER_LB if unit == "lb" else 1
        lightest, heaviest = WEIGHT.bounds
        digits = columns.UNIT.sub("", text) if text[-1].isalpha() else text
        weight_kg = kg * self._sheet.number(digits, (lightest / kg, heaviest / kg))
        if weight_kg and not lightest <= weight_kg <= heaviest:
            raise BadInputError(f"no cattle weigh {digits.strip()} {unit}")
        return round(weight_kg, 2) or None

    def _score(self, text: str) -> float:
        score = self._sheet.number(text, (1, self._scale.top))
        if not 1 <= score <= self._scale.top:
            raise BadInputError(f"{text} is not on this farm's scale, {self._scale.in_words}")
        return score


def _tags(cells: dict[str, str]) -> dict[str, str]:
    """A column named only `ID` or `Tag` may hold either kind."""
    if tag := cells.get("tag"):
        electronic = re.search(r"\d{12}|\d[.,]\d+E\+?\d\d", tag.upper().replace(" ", ""))
        cells = {"eid" if electronic else "vid": tag} | cells
    tags = {field: parse_eid(cells[field]) for field in cells.keys() & {"eid", "old_eid"}}
    if "vid" in cells:  # a spreadsheet drops leading zeros, so they cannot tell animals apart
        tags["vid"] = re.sub(r"^0+(?=\d+$)", "", check_name("tag", cells["vid"]).upper())
    if not tags.keys() & {"eid", "vid"}:
        raise BadInputError("it names no animal")
    return tags


def _word(text: str | None, meanings: dict[Any, str]) -> Any:
    return next(
        (key for key, words in meanings.items() if str(text).lower() in words.split()), None
    )
