"""What the ASGI and WSGI middleware share: which requests to follow, and each one's way to the tap.

A request that the tap wants ends in exactly one offer or skip. Nothing here waits, or raises into the application.
"""

import logging
from collections.abc import Callable
from functools import cache
from time import perf_counter_ns
from typing import Any
from weakref import WeakSet

from crucible._native.engine.tap import TapCore
from crucible.embed.http_messages import Fields, Message, NotComparableError, Reply, Request

LARGE_BYTES = 256 << 10
MAX_LARGE_EXCHANGES = 16
"""How many may hold a body of over LARGE_BYTES at once. Any other that grows so large is skipped."""

OPENINGS = {method: f"{method} ".encode() for method in ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")}

Key = str | bytes | int | None
KeyFunction = Callable[[Any], Key]
"""Takes the ASGI scope or the WSGI environ."""


@cache
def warn_once(culprit: str, error_name: str) -> None:
    """The error's own text could quote a request."""
    logging.getLogger("crucible").warning("%s raised %s; the application is not affected", culprit, error_name)


class Sampler:
    def __init__(self, tap: TapCore, key: KeyFunction | None) -> None:
        if not hasattr(tap, "wants"):
            raise TypeError(f"tap must come from Engine.compare or crucible.attach, not be a {type(tap).__name__}")
        if key is not None and not callable(key):
            raise TypeError(f"key must be a function, not a {type(key).__name__}")
        self._tap = tap
        self._key_of = key
        self._large: WeakSet[Exchange] = WeakSet()

    def sample(self, method: str, request: object) -> "Exchange | None":
        """With None, the request has been counted."""
        key = None if self._key_of is None else _key(self._key_of, request)
        try:
            opening = OPENINGS.get(method) or f"{method} ".encode(errors="replace")
            if self._tap.wants(key, opening):
                return Exchange(self._tap, opening, key, self._large)
        except Exception as error:
            warn_once("the tap", type(error).__name__)
        return None


def _key(key_of: KeyFunction, request: object) -> Key:
    """Without a key, a request is sampled by itself."""
    try:
        key = key_of(request)
        if not isinstance(key, Key):
            raise TypeError
    except Exception as error:
        warn_once("the key function", type(error).__name__)
        return None
    return key


class Exchange:
    """One request and its reply. Once it `is_over`, it holds neither, and every call does nothing."""

    __slots__ = (
        "__weakref__",
        "_began_ns",
        "_key",
        "_large",
        "_latency_ns",
        "_opening",
        "_reply",
        "_request",
        "_tap",
        "is_over",
    )

    def __init__(self, tap: TapCore, opening: bytes, key: Key, large: "WeakSet[Exchange]") -> None:
        self._tap = tap
        self._opening = opening
        self._key = key
        self._large = large
        self._request: Request | None = None
        self._reply: Reply | None = None
        self._began_ns = self._latency_ns = 0
        self.is_over = False

    @property
    def awaits_body(self) -> bool:
        return self._request is not None and not self._request.is_whole

    @property
    def is_answered(self) -> bool:
        return self._reply is not None and self._reply.is_whole

    def begin(self, read: Callable[[bytes, Any], Request], request: object) -> None:
        """Before the application is called, since it may change the scope or the environ."""
        try:
            self._request = read(self._opening, request)
            self._make_room(self._request, 0)
        except Exception as error:
            self._give_up(error)
        self._began_ns = perf_counter_ns()

    def add_to_request(self, piece: bytes, is_last: bool) -> None:
        if (request := self._request) is not None and (piece or not request.is_whole):
            try:
                self._make_room(request, len(piece))
                request.add(piece, is_last, if_short="client_gone")
            except Exception as error:
                self._give_up(error)

    def begin_reply(self, status: object, fields: Fields) -> None:
        """`status` is a number, or a WSGI status line. A second reply takes the place of the first."""
        if not self.is_over:
            try:
                self._reply = Reply(self._opening, int(str(status)[:3]), fields)
                self._make_room(self._reply, 0)
            except Exception as error:
                self._give_up(error)

    def add_to_reply(self, piece: bytes, is_last: bool) -> None:
        if (reply := self._reply) is not None and not reply.is_whole:
            self._latency_ns = perf_counter_ns() - self._began_ns
            try:
                piece = piece if reply.has_body else b""
                self._make_room(reply, len(piece))
                reply.add(piece, is_last, if_short="serving_failed")
            except Exception as error:
                self._give_up(error)

    def waited_for_client(self, since_ns: int) -> None:
        """That time is no part of the latency."""
        self._began_ns += perf_counter_ns() - since_ns

    def end(self, if_unanswered: str) -> None:
        request, reply = self._request, self._reply
        if request is None or reply is None or not reply.is_whole:
            self.skip(if_unanswered)
        elif not request.is_whole:
            self.skip("unsent_body")
        else:
            try:
                latency_us = max(self._latency_ns, 0) // 1000
                # As text, or the tap would store any 16 bytes that a client sent.
                trace_id = request.noted.get(b"traceparent", b"").decode("latin-1") or None
                self._tap.offer(request.as_bytes(), reply.as_bytes(), latency_us, key=self._key, trace_id=trace_id)
                self._let_go()
            except Exception as error:
                self._give_up(error)

    def skip(self, reason: str) -> None:
        if not self.is_over:
            self._let_go()
            try:
                self._tap.skip(reason, self._opening)
            except Exception as error:
                warn_once("the tap", type(error).__name__)

    def server_raised(self, error: BaseException) -> None:
        """Both specifications have a server report a lost client as an OSError. Cancellation usually means one too."""
        if isinstance(error, Exception) and not isinstance(error, OSError):
            self.skip("serving_failed")
        else:
            self.end("client_gone")

    def _make_room(self, message: Message, more_bytes: int) -> None:
        size = len(message.body) + more_bytes
        if (message.expected_bytes or size) > self._tap.capture_limit_bytes:
            raise NotComparableError("too_large")
        if size > LARGE_BYTES and self not in self._large:
            if len(self._large) >= MAX_LARGE_EXCHANGES:
                raise NotComparableError("too_large")
            self._large.add(self)

    def _give_up(self, error: Exception) -> None:
        if isinstance(error, NotComparableError):
            self.skip(error.args[0])
        else:
            warn_once("capturing a request", type(error).__name__)
            self.skip("not_understood")

    def _let_go(self) -> None:
        self.is_over = True
        self._request = self._reply = None
        if self._large:
            self._large.discard(self)
