"""Compare a replacement endpoint with production on live traffic."""

from typing import TYPE_CHECKING

from crucible.model.errors import (
    AbortedError,
    AlreadyExistsError,
    CrucibleError,
    DeadlineExceededError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
)

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "Client",
    "CrucibleError",
    "DeadlineExceededError",
    "InvalidArgumentError",
    "NotFoundError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "UnauthenticatedError",
    "UnavailableError",
]

if TYPE_CHECKING:
    from crucible.client import Client
else:

    def __getattr__(name: str) -> object:
        """The client loads gRPC, so it waits until it is asked for."""
        if name != "Client":
            raise AttributeError(f"module 'crucible' has no attribute {name!r}")
        from crucible.client import Client

        return Client
