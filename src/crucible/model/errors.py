"""The errors that an operator can act on. Each has a stable reason, and a message of one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class CrucibleError(Exception):
    """Something outside the program stands in the way: a busy port, an unreadable directory."""

    status = "FAILED_PRECONDITION"
    """The name of its gRPC status code."""

    def __init__(self, message: str, reason: str = "", **metadata: str) -> None:
        super().__init__(message)
        self.reason = reason or self.status
        self.metadata = metadata


class InvalidArgumentError(CrucibleError):
    """What was asked for is wrong in itself."""

    status = "INVALID_ARGUMENT"


class NotFoundError(CrucibleError):
    status = "NOT_FOUND"


class AlreadyExistsError(CrucibleError):
    status = "ALREADY_EXISTS"


class UnauthenticatedError(CrucibleError):
    status = "UNAUTHENTICATED"


class PermissionDeniedError(CrucibleError):
    status = "PERMISSION_DENIED"


class AbortedError(CrucibleError):
    """Something else changed first, or is changing now. Read again, and retry."""

    status = "ABORTED"


class ResourceExhaustedError(CrucibleError):
    status = "RESOURCE_EXHAUSTED"


class UnavailableError(CrucibleError):
    """A store or the server is out of reach for now."""

    status = "UNAVAILABLE"


class DeadlineExceededError(CrucibleError):
    status = "DEADLINE_EXCEEDED"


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


@contextmanager
def blaming(what: str) -> Iterator[None]:
    """Says which flag, key or field an error is about."""
    try:
        yield
    except CrucibleError as error:
        error.args = (f"{what}: {error}",)
        raise


def first_leaf(error: BaseException) -> BaseException:
    return first_leaf(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
