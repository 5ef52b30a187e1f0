"""Middleware for ASGI 3, on any event loop. Every message is passed on as it comes, and none is asked for."""

from collections.abc import Awaitable, Callable, MutableMapping
from time import perf_counter_ns
from typing import Any

from crucible._native.engine.tap import TapCore
from crucible._native.middleware.exchange import Exchange, Sampler
from crucible.embed.web import Fields, KeyFunction, encoded_path, with_query

Scope = MutableMapping[str, Any]
Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
Application = Callable[..., Awaitable[None]]

SENT_BY_THE_SERVER = ("http.response.pathsend", "http.response.zerocopysend")


class AsgiMiddleware:
    """Hands a sample of an application's requests, with its replies, to `tap`.

    `key` takes the scope, and returns what to sample by: requests with one key are all copied, or none is.
    """

    def __init__(self, app: Application, tap: TapCore, *, key: KeyFunction | None = None) -> None:
        self.app = app
        self._sample = Sampler(tap, key).sample

    # Returning the application's own coroutine would save a frame, but some servers would then take this for WSGI.
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] == "websocket" and (tunnel := self._sample("GET", scope)):
                tunnel.skip("tunnel")
            return await self.app(scope, receive, send)
        exchange = self._sample(scope["method"], scope)
        if exchange is None:
            return await self.app(scope, receive, send)
        exchange.begin(_request_of, scope)
        channel = _Channel(exchange, receive, send)
        try:
            await self.app(scope, channel.receive, channel.send)
        except BaseException as error:
            exchange.skip("serving_failed" if isinstance(error, Exception) else "client_gone")
            raise
        return exchange.skip("serving_failed")


class _Channel:
    __slots__ = ("_exchange", "_receive", "_send")

    def __init__(self, exchange: Exchange, receive: Receive, send: Send) -> None:
        self._exchange = exchange
        self._receive = receive
        self._send = send

    async def receive(self) -> Event:
        exchange, since_ns = self._exchange, perf_counter_ns()
        event = await self._receive()
        kind = event.get("type")
        if kind == "http.request":
            if exchange.awaits_body:
                exchange.waited_for_client(since_ns)
            exchange.add_to_request(event.get("body", b""), not event.get("more_body"))
        elif kind == "http.disconnect":
            # An application that knows may cut its reply short.
            exchange.end("client_gone")
        return event

    async def send(self, event: Event) -> None:
        exchange, kind = self._exchange, event.get("type")
        if kind == "http.response.body":
            exchange.add_to_reply(event.get("body", b""), not event.get("more_body"))
        elif kind == "http.response.start":
            if not isinstance(fields := event.get("headers", []), list):
                # It may be an iterator, which can be read only once.
                event = {**event, "headers": (fields := list(fields))}
            exchange.begin_reply(event.get("status"), fields)
        elif kind in SENT_BY_THE_SERVER:
            exchange.skip("stream")
        since_ns = perf_counter_ns()
        try:
            await self._send(event)
        except BaseException as error:
            exchange.server_raised(error)
            raise
        if exchange.is_answered:
            exchange.end("serving_failed")
        else:
            exchange.waited_for_client(since_ns)


def _request_of(scope: Scope) -> tuple[bytes, Fields, bool]:
    if not isinstance(fields := scope["headers"], list):
        fields = scope["headers"] = list(fields)
    is_multiplexed = not scope.get("http_version", "1.1").startswith("1")
    target = with_query(_path_of(scope), scope.get("query_string", b""))
    return target, _as_in_http1(fields) if is_multiplexed else fields, is_multiplexed


def _path_of(scope: Scope) -> bytes:
    raw: bytes | None = scope.get("raw_path")
    if raw:
        return raw.partition(b"?")[0]  # some servers leave the query on it
    path, root = scope["path"], scope.get("root_path", "").rstrip("/")
    # Servers differ on whether `path` includes the root.
    return encoded_path((path if f"{path}/".startswith(f"{root}/") else root + path).encode())


def _as_in_http1(fields: Fields) -> Fields:
    """RFC 9113, sections 8.2.3 and 8.3.1."""
    plain = [(name, value) for name, value in fields if not name.startswith(b":") and name != b"cookie"]
    if all(name != b"host" for name, _ in plain):
        plain[:0] = [(b"host", value) for name, value in fields if name == b":authority"]
    crumbs = [value for name, value in fields if name == b"cookie"]
    return [*plain, (b"cookie", b"; ".join(crumbs))] if crumbs else plain
