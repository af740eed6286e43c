"""Which day does a cell mean? Day and month are never guessed: the file or its owner must say."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser

from topline.errors import BadInputError
from topline.records.record import DateOrder, QuestionError

_EITHER_WAY = re.compile(r"(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d{2})\b")
_SPREADSHEET_ZERO = date(1899, 12, 30)


def order_of(cells: Iterable[str], said: DateOrder | None) -> DateOrder:
    pairs = {(int(m[1]), int(m[2])): cell for cell in cells if (m := _EITHER_WAY.match(cell))}
    day_first = next((cell for (a, b), cell in pairs.items() if b <= 12 < a <= 31), None)
    month_first = next((cell for (a, b), cell in pairs.items() if a <= 12 < b <= 31), None)
    if day_first and month_first:
        raise BadInputError(
            f"{day_first} has the day first and {month_first} the month; write all dates one way"
        )
    if day_first or month_first:
        return "dmy" if day_first else "mdy"
    doubtful = next((cell for (first, second), cell in pairs.items() if first != second), None)
    if doubtful and not said:
        question = f"Is the day or the month first in {doubtful}?"
        raise QuestionError("date_order", question, "--date-order dmy|mdy")
    return said or "dmy"


@lru_cache(4096)
def parse_day(text: str, order: DateOrder, time_zone: str = "UTC") -> date:
    """A time with an offset is first put on the farm's clock."""
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text, re.ASCII):
        return _SPREADSHEET_ZERO + timedelta(days=int(text[:5]))
    either_way = _EITHER_WAY.match(text)
    day_first = bool(either_way) and order == "dmy"
    try:
        # The parser fills in whatever is missing, which two different defaults bring to light.
        first, second = (
            parser.parse(
                text[:60],
                default=datetime(year, month, month),  # noqa: DTZ001
                dayfirst=day_first,
                tzinfos=lambda _, offset: offset,  # a zone's name alone is the farm's own clock
            )
            for year, month in ((2000, 1), (2004, 3))
        )
        if first == second and (either_way or not re.fullmatch(r"\d{6}", text)):
            return (first.astimezone(ZoneInfo(time_zone)) if first.tzinfo else first).date()
    except ValueError, ArithmeticError:
        pass
    raise BadInputError(f"{text[:40]!r} is not a date; write it like 2026-03-14")
