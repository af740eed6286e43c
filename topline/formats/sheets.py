"""How is a table read as people save it? CSV or Excel, under any title, in either decimal style."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from topline.errors import BadInputError

MAX_BYTES, MAX_UNPACKED_BYTES, MAX_ROWS, MAX_CELLS = 10_000_000, 80_000_000, 100_000, 4_000_000
_TITLE_ROWS, _MOST_COLUMNS = 30, 20_000
_SUMMARIES = {"total", "totals", "sum", "average", "mean", "min", "max", "count"}
_BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError, OSError
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
"""One thousand and something, or one and a bit."""
Recogniser = Callable[[list[str]], int]
"""How many of some headings are known ones; 0 if they cannot be the header."""


class Exact(str):
    """A cell that the workbook held as a number, so its point is a decimal point."""


@dataclass(frozen=True)
class Sheet:
    titles: list[str]
    """The headings as they were written."""
    rows: list[tuple[int, list[str]]]
    """Each with its number in the file. A cell that says nothing is empty."""

    @cached_property
    def headings(self) -> list[str]:
        return [heading(title) for title in self.titles]

    def number(self, text: str, bounds: tuple[float, float] | None = None) -> float:
        plain = re.sub(r"[\s']", "", text).replace("\N{MINUS SIGN}", "-")
        mark = max(".,", key=plain.rfind)
        if _GROUPED.fullmatch(plain) and not isinstance(text, Exact):
            whole = float(plain.replace(mark, ""))
            possible = [n for n in (whole, whole / 1000) if bounds and bounds[0] <= n <= bounds[1]]
            if len(possible) == 1:
                return possible[0]
            if mark == "," and self._decimal_mark is None:
                raise BadInputError(f"{text} could be {whole:g} or {whole / 1000:g}; write it so")
            mark = self._decimal_mark or mark
        plain = plain.replace(",."[mark == ","], "").replace(mark, ".")
        if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", plain, re.ASCII):
            raise BadInputError(f"{text[:40]!r} is not a number")
        return float(plain)

    @cached_property
    def _decimal_mark(self) -> str | None:
        cells = (cell for _, row in self.rows for cell in row if not _GROUPED.fullmatch(cell))
        found = (re.fullmatch(r"-?\d+([.,])\d+", cell) for cell in cells)
        return next((match[1] for match in found if match), None)


def heading(title: str) -> str:
    """`Live Weight (kg)` and `liveWeight-KG` are both `live_weight_kg`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", " ", title)
    return "_".join(re.findall(r"[^\W_]+", spaced.lower()))


def file_bytes(path: Path) -> bytes:
    """At most one byte past the limit."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInputError(f"{error.strerror}; check the path and its permissions") from error


def read_sheet(data: bytes, recognise: Recogniser, needed: str) -> Sheet:
    """`needed` says in words which columns make a header."""
    if len(data) > MAX_BYTES:
        raise BadInputError(f"a table is at most {MAX_BYTES:,} bytes; split it")
    try:
        workbook = data.startswith(_WORKBOOKS)
        found = []
        for rows in _worksheets(data) if workbook else _separations(data):
            numbered = enumerate(rows, start=1)
            for _, titles in islice(numbered, _TITLE_ROWS):
                if len(titles) > _MOST_COLUMNS:
                    raise BadInputError(f"a table is at most {_MOST_COLUMNS:,} columns wide")
                if known := recognise([heading(title) for title in titles]):
                    found.append((known, titles, numbered))
                    break
        if not found:
            raise BadInputError(f"no header row with {needed}; add one, in CSV or Excel")
        if workbook and len(found) > 1:
            raise BadInputError(f"{len(found)} worksheets have {needed}; save each on its own")
        _, titles, numbered = max(found, key=lambda each: each[0])
        return _tidied([title.strip() for title in titles], numbered)
    except BadInputError:
        raise
    except (csv.Error, CalamineError, *_ZIP_ERRORS) as error:
        raise BadInputError(f"not a whole table ({error}); save it again") from error


def _separations(data: bytes) -> Iterator[Iterable[list[str]]]:
    text = str(from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best())
    for separator in ",;\t|":
        yield csv.reader(
            io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True
        )


def _worksheets(data: bytes) -> Iterator[Iterable[list[str]]]:
    if data.startswith(b"PK"):
        _check_unpacked(zipfile.ZipFile(io.BytesIO(data)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    for name in book.sheet_names:
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        yield ([_cell(value) for value in row] for row in rows)


def _check_unpacked(archive: zipfile.ZipFile) -> None:
    """The reader lays out every cell up to the furthest one, however few are filled."""
    too_large = BadInputError("the workbook is too large once unpacked; save the table as CSV")
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise too_large
    for part in archive.namelist():
        if "worksheets/" in part:
            cells = re.findall(rb'c [^>]*?r="([A-Z]+)(\d{1,9})"[^>/]*>', archive.read(part))
            columns = max((int(letters, 36) - 9 for letters, _ in cells), default=0)
            if columns * max((int(row) for _, row in cells), default=0) > 4 * MAX_CELLS:
                raise too_large


def _cell(value: object) -> str:
    return Exact(f"{value:.15g}") if isinstance(value, float) else str(value)


def _tidied(titles: list[str], numbered: Iterable[tuple[int, list[str]]]) -> Sheet:
    rows: list[tuple[int, list[str]]] = []
    for number, row in numbered:
        cells = [cell if isinstance(cell, Exact) else _text(cell) for cell in row]
        first = next((cell for cell in cells if cell), None)
        if first is None or first.startswith("# ") or heading(first) in _SUMMARIES:
            continue
        if any(cells[len(titles) :]):
            raise BadInputError(
                f"row {number} has more cells than the header; quote text that holds a separator"
            )
        if (cells := (cells + [""] * len(titles))[: len(titles)]) != titles:
            rows.append((number, cells))
        if len(rows) > MAX_ROWS or len(rows) * len(titles) > MAX_CELLS:
            raise BadInputError(f"a table is at most {MAX_ROWS:,} rows and {MAX_CELLS:,} cells")
    if not rows:
        raise BadInputError("there are no rows under the header; export it again")
    return Sheet(titles, rows)


def _text(cell: str) -> str:
    """Without padding, or the marks with which a spreadsheet is told to keep digits as text."""
    text = " ".join(cell.replace("\0", "").replace("\N{ZERO WIDTH SPACE}", "").split())
    text = re.sub(r"""^="(.*)"$|^'(?=\d)""", r"\1", text)
    return "" if text.lower() in _BLANKS else text
