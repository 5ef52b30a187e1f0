"""The types that both kinds of middleware use, and how both spell a request's target."""

from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import quote

Fields = Iterable[tuple[bytes, bytes]]
KeyFunction = Callable[[Any], str | bytes | int | None]
"""Takes the ASGI scope or the WSGI environ."""

PLAIN_IN_PATH = "/:@!$&'()*+,;="


def encoded_path(path: bytes) -> bytes:
    """For a server that does not say how the client spelled it."""
    return quote(path or b"/", PLAIN_IN_PATH).encode()


def with_query(path: bytes, query: bytes) -> bytes:
    return path + b"?" + query if query else path
