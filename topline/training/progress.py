"""How does long training show its progress? As a bar on standard error, if that is a terminal."""

from collections.abc import Iterable
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")


def track[Item](items: Iterable[Item], words: str) -> Iterable[Item]:
    console = Console(stderr=True)
    return progress.track(
        items, words, console=console, transient=True, disable=not console.is_terminal
    )
