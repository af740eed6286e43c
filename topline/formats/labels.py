"""What does a table of labels say? Each row's animal and label, and its file or its numbers."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from topline.errors import BadInputError
from topline.estimators.examples import LANE
from topline.estimators.quantities import Quantity
from topline.formats.sheets import file_bytes, read_sheet

_NOT_FEATURES = "animal", "lane", "path", "mask"


@dataclass(frozen=True)
class Row:
    number: int
    cells: dict[str, str]

    @property
    def lane(self) -> dict[str, float]:
        return {f"{LANE}{self.cells['lane']}": 1} if self.cells.get("lane") else {}


class Labels:
    """Rows that have no label are left out, and counted in `unlabelled`."""

    def __init__(self, file: Path, label: str, *also: str) -> None:
        self.file, self.label, needed = file, label, ("animal", label, *also)
        with self._naming():
            self._sheet = read_sheet(
                file_bytes(file),
                lambda headings: len(headings) * set(needed).issubset(headings),
                f"the columns {', '.join(needed)}",
            )
        self.headings = self._sheet.headings
        if twice := [name for name in self.headings if name and self.headings.count(name) > 1]:
            raise BadInputError(f"{file}: two columns are named {twice[0]}; rename one")
        rows = [
            Row(n, dict(zip(self.headings, cells, strict=True))) for n, cells in self._sheet.rows
        ]
        self.rows = [row for row in rows if row.cells[label]]
        self.unlabelled = len(rows) - len(self.rows)
        for row in self.rows:
            if blank := [name for name in needed if not row.cells[name]]:
                raise BadInputError(f"{file}: row {row.number} has no {blank[0]}; fill it in")

    def value(self, row: Row, quantity: Quantity) -> float:
        with self._naming(row):
            low, high = quantity.bounds
            value = self._sheet.number(row.cells[self.label], quantity.bounds)
            if not low <= value <= high:
                raise BadInputError(f"{self.label} must be {low} to {high}, not {value:g}")
        return value

    def path(self, row: Row, column: str = "path") -> Path:
        return self.file.parent / row.cells[column].replace("\\", "/")

    @cached_property
    def features(self) -> tuple[str, ...]:
        """The other columns that are mostly numbers. A nameless one only numbers the rows."""

        def numeric(cell: str) -> bool:
            with suppress(BadInputError):
                return self._sheet.number(cell, (1, 999.9)) is not None
            return False

        others = [name for name in self.headings if name not in (*_NOT_FEATURES, self.label, "")]
        shares = {name: sum(numeric(row.cells[name]) for row in self.rows) for name in others}
        return tuple(sorted(name for name in others if shares[name] > len(self.rows) / 2))

    def numbers(self, row: Row) -> dict[str, float] | None:
        """None if one is blank."""
        with self._naming(row):
            cells = {name: row.cells[name] for name in self.features}
            if not all(cells.values()):
                return None
            return {name: self._sheet.number(cell) for name, cell in cells.items()}

    @contextmanager
    def _naming(self, row: Row | None = None) -> Iterator[None]:
        try:
            yield
        except BadInputError as error:
            where = f" row {row.number}:" if row else ""
            raise BadInputError(f"{self.file}:{where} {error}") from error
