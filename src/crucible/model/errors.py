"""The errors that an operator can act on. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class CrucibleError(Exception):
    """Something outside the program stands in the way: a busy port, an unreadable directory."""


class InvalidArgumentError(CrucibleError):
    """What was asked for is wrong in itself."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InvalidArgumentError(message)


@contextmanager
def as_invalid_argument() -> Iterator[None]:
    """Native constructors refuse an operator's input with ValueError, since they know nothing of this package."""
    try:
        yield
    except ValueError as error:
        raise InvalidArgumentError(str(error)) from None
