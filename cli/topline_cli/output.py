"""How do commands speak? Results on standard output; progress and complaints on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from topline.clips.receipt import Receipt


def plain(text: object) -> str:
    """Users' text, made unable to move the cursor or break the line."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def complain(message: str) -> None:
    print(f"topline: {plain(message)}", file=sys.stderr)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """None is an empty cell, and a column of empty cells is left out."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    cells = [["" if cell is None else plain(cell) for cell in row] for row in rows]
    if not cells:
        print(empty)
        return
    used = [at for at in range(len(headings)) if any(row[at] for row in cells)]
    columns = (Column(headings[at], overflow="fold") for at in used)
    grid = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in cells:
        grid.add_row(*(row[at] for at in used))
    width = None if sys.stdout.isatty() else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(grid)


@contextmanager
def progress(message: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal, and nothing elsewhere. Gives a function that changes its words."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", Text(message))
    with Live(
        spinner, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ):
        yield lambda words: spinner.update(text=Text(plain(words)))


def weight(kg: float | None, low_kg: float | None, high_kg: float | None) -> str | None:
    return None if kg is None else f"{kg:.0f} kg ({low_kg:.0f}-{high_kg:.0f})"


def span(seconds: float) -> str:
    for unit, length_s in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:.0f} {unit}"
    return f"{seconds:.0f} s"


def receipt(said: Receipt) -> str:
    if said.reason:
        return f"{said.outcome.replace('_', ' ')}: {said.reason}"
    kg = weight(said.weight_kg, said.weight_low_kg, said.weight_high_kg)
    numbers = (kg, said.calibrated), (said.bcs and f"condition {said.bcs:.2f}", said.bcs_calibrated)
    words = [
        f"{number}{'' if calibrated else ', uncalibrated'}"
        for number, calibrated in numbers
        if number
    ]
    return f"measured: {'; '.join(words) or 'dimensions only'}"


UNCALIBRATED = "Uncalibrated: no scale or scorer has checked starred numbers. Brackets: 90%."
