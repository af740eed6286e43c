"""What can go wrong that is not a bug? Each message is one line that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class BadInputError(ValueError):
    """A file, option or clip that cannot be used. Trying again will not help."""


class UnavailableError(RuntimeError):
    """A server or program that is needed is not there now. Trying again may help."""


class MissingExtraError(BadInputError):
    """The job needs an optional part of the package."""

    def __init__(self, job: str, extra: str) -> None:
        super().__init__(
            f'the {extra} extra is needed for {job}: in the source, pip install ".[{extra}]"'
        )


@contextmanager
def needs_extra(job: str, extra: str) -> Iterator[None]:
    """Around the imports that only an optional part of the package can satisfy."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(job, extra) from error


def first_problem(error: ValidationError) -> str:
    """One line from pydantic's many."""
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
