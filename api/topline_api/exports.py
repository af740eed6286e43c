"""How do rows leave as a file? Through the disk, so that neither size nor a slow phone matters."""

import csv
import io
import tempfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import IO, Any
from zoneinfo import ZoneInfo

from fastapi.responses import StreamingResponse
from xlsxwriter import Workbook

from topline_api.rendering import Local

_TYPES = {
    "csv": "text/csv",
    "txt": "text/plain",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
Rows = Iterable[dict[str, Any]]


def download(
    local: Local, name: str, kind: str, columns: list[str], rows: Rows
) -> StreamingResponse:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    if kind == "txt":
        file.writelines(f"{row['eid']}\r\n".encode() for row in rows if row["eid"])
    else:
        (_csv if kind == "csv" else _workbook)(file, columns, _table(local, columns, rows))

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            yield from iter(lambda: file.read(2**18), b"")

    headers = {"Content-Disposition": f'attachment; filename="{name}-{local.farm.today}.{kind}"'}
    return StreamingResponse(chunks(), headers=headers, media_type=_TYPES[kind])


def _table(local: Local, columns: list[str], rows: Rows) -> Iterator[list[Any]]:
    """Camera weights are so named, and an import will not take them for a scale's."""
    zone, per_kg = ZoneInfo(local.farm.time_zone), local.per_kg

    def cell(column: str, value: object) -> object:
        if isinstance(value, datetime):
            return value.astimezone(zone).isoformat(" ", "seconds")
        if isinstance(value, float) and "_kg" in column:
            return round(value * per_kg, 2 if "gain" in column else 1)
        return str(value) if isinstance(value, date) else value

    named = (f"camera_{each}" if each in ("weight_kg", "bcs") else each for each in columns)
    yield [each.replace("_kg", f"_{local.unit}") for each in named]
    for row in rows:
        yield [cell(column, row[column]) for column in columns]


def _csv(file: IO[bytes], columns: list[str], table: Iterator[list[Any]]) -> None:
    """A spreadsheet would run a cell that starts like a formula, and round an unbroken EID."""
    text, at = io.TextIOWrapper(file, "utf-8-sig", newline=""), columns.index("eid")
    writer = csv.writer(text)
    writer.writerow(next(table))
    for row in table:
        row[at] = row[at] and f"{row[at][:3]} {row[at][3:]}"
        writer.writerow(
            [f"'{c}" if type(c) is str and c.startswith((*"=+-@",)) else c for c in row]
        )
    text.detach()


def _workbook(file: IO[bytes], columns: list[str], table: Iterator[list[Any]]) -> None:
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.set_column(0, len(columns), 18)
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(table):
            for at, value in enumerate(row):  # plain `write` would still take {=...} for a formula
                (sheet.write_string if isinstance(value, str) else sheet.write)(number, at, value)
