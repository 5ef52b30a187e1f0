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
    "Engine",
    "InvalidArgumentError",
    "NotFoundError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
    "Serving",
    "Tap",
    "UnauthenticatedError",
    "UnavailableError",
    "WsgiMiddleware",
    "attach",
    "attach_experiment",
]

_HOMES = {
    "AsgiMiddleware": "crucible.embed.asgi",
    "Client": "crucible.client",
    "Engine": "crucible.embed.engine",
    "Serving": "crucible.model.notices",
    "Tap": "crucible.embed.tap",
    "WsgiMiddleware": "crucible.embed.wsgi",
    "attach": "crucible.embed.tap",
    "attach_experiment": "crucible.embed.experiments",
}

if TYPE_CHECKING:
    from crucible.client import Client
    from crucible.embed.asgi import AsgiMiddleware
    from crucible.embed.engine import Engine
    from crucible.embed.experiments import attach_experiment
    from crucible.embed.tap import Tap, attach
    from crucible.embed.wsgi import WsgiMiddleware
    from crucible.model.notices import Serving
else:

    def __getattr__(name: str) -> object:
        """Each is loaded when it is asked for, so that a worker never pays for gRPC or pyarrow."""
        if name not in _HOMES:
            raise AttributeError(f"module 'crucible' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
