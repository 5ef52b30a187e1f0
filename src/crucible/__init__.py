"""Compare a replacement endpoint with production on live traffic."""

from importlib import import_module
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
    "AsgiMiddleware",
    "Client",
    "CrucibleError",
    "DeadlineExceededError",
    "InvalidArgumentError",
    "NotFoundError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "UnauthenticatedError",
    "UnavailableError",
    "WsgiMiddleware",
]

_HOMES = {
    "AsgiMiddleware": "crucible.embed.asgi",
    "Client": "crucible.client",
    "WsgiMiddleware": "crucible.embed.wsgi",
}

if TYPE_CHECKING:
    from crucible.client import Client
    from crucible.embed.asgi import AsgiMiddleware
    from crucible.embed.wsgi import WsgiMiddleware
else:

    def __getattr__(name: str) -> object:
        """Each is loaded when it is asked for, so that a worker never pays for gRPC or pyarrow."""
        if name not in _HOMES:
            raise AttributeError(f"module 'crucible' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
