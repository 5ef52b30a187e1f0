"""Middleware for WSGI (PEP 3333). Every block is passed on as it comes, and none is read ahead."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from time import perf_counter_ns
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from crucible._native.engine.tap import TapCore
from crucible._native.middleware.exchange import Exchange, Sampler
from crucible.embed.web import Fields, KeyFunction, encoded_path, with_query

UNPREFIXED_FIELDS = {"CONTENT_TYPE": b"content-type", "CONTENT_LENGTH": b"content-length"}
REPEATED_BY_SOME_SERVERS = frozenset(f"HTTP_{name}" for name in UNPREFIXED_FIELDS)
LEAVE_INPUT_IN_PLACE = frozenset({"close", "fileno", "peek", "readable", "seekable", "tell", "writable"})


class WsgiMiddleware:
    """Hands a sample of an application's requests, with its replies, to `tap`.

    `key` takes the environ, and returns what to sample by: requests with one key are all copied, or none is.
    """

    def __init__(self, app: WSGIApplication, tap: TapCore, *, key: KeyFunction | None = None) -> None:
        self.app = app
        self._sample = Sampler(tap, key).sample

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        exchange = self._sample(environ["REQUEST_METHOD"], environ)
        if exchange is None:
            return self.app(environ, start_response)
        if "HTTP_TRANSFER_ENCODING" in environ and not environ.get("wsgi.input_terminated"):
            exchange.skip("not_understood")  # the server has not undone the chunking
        exchange.begin(_request_of, environ)
        if exchange.awaits_body:
            environ["wsgi.input"] = _Input(exchange, environ["wsgi.input"])
        file_wrapper: Any = environ.get("wsgi.file_wrapper")
        if callable(file_wrapper) and not isinstance(file_wrapper, type):
            environ["wsgi.file_wrapper"] = partial(_after_skip, exchange, "stream", file_wrapper)
        try:
            blocks = self.app(environ, partial(_start_response, exchange, start_response))
        except BaseException:
            exchange.end("serving_failed")
            raise
        # The server must get its own file wrapper back, or it would not use sendfile.
        if isinstance(file_wrapper, type) and isinstance(blocks, file_wrapper):
            exchange.skip("stream")
        if exchange.is_over:
            return blocks
        return _SizedOutput(exchange, blocks) if hasattr(blocks, "__len__") else _Output(exchange, blocks)


def _request_of(environ: WSGIEnvironment) -> tuple[bytes, Fields, bool]:
    fields = [
        (name[5:].encode("latin-1").replace(b"_", b"-").lower(), value.encode("latin-1"))
        for name, value in environ.items()
        if name[:5] == "HTTP_" and name not in REPEATED_BY_SOME_SERVERS
    ]
    fields += [
        (field, environ[name].encode("latin-1")) for name, field in UNPREFIXED_FIELDS.items() if environ.get(name)
    ]
    return (_target_of(environ), fields, not environ.get("SERVER_PROTOCOL", "HTTP/1").startswith("HTTP/1"))


def _target_of(environ: WSGIEnvironment) -> bytes:
    raw: str | None = environ.get("RAW_URI") or environ.get("REQUEST_URI")
    if raw:
        return raw.encode("latin-1")
    path = environ.get("SCRIPT_NAME", "") + environ.get("PATH_INFO", "")
    return with_query(encoded_path(path.encode("latin-1")), environ.get("QUERY_STRING", "").encode("latin-1"))


def _after_skip(exchange: Exchange, reason: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    exchange.skip(reason)
    return function(*args, **kwargs)


def _call_server(exchange: Exchange, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    since_ns = perf_counter_ns()
    try:
        return function(*args, **kwargs)
    except BaseException as error:
        exchange.server_raised(error)
        raise
    finally:
        exchange.waited_for_client(since_ns)


def _start_response(
    exchange: Exchange,
    start_response: StartResponse,
    status: str,
    headers: list[tuple[str, str]],
    *rest: Any,
    **named: Any,
) -> Callable[[bytes], object]:
    try:
        write = start_response(status, headers, *rest, **named)
    except BaseException:
        exchange.skip("serving_failed")
        raise
    exchange.begin_reply(status, ((name.encode("latin-1"), value.encode("latin-1")) for name, value in headers))
    return partial(_write, exchange, write)


def _write(exchange: Exchange, write: Callable[[bytes], object], block: bytes) -> object:
    exchange.add_to_reply(block, False)
    return _call_server(exchange, write, block)


class _Input:
    """`wsgi.input`, with the methods that the server's own has and no others."""

    def __init__(self, exchange: Exchange, stream: Any) -> None:
        self._exchange = exchange
        self._stream = stream

    def read(self, *args: Any, **kwargs: Any) -> bytes:
        piece: bytes = _call_server(self._exchange, self._stream.read, *args, **kwargs)
        size = _size_asked(*args, **kwargs)
        self._exchange.add_to_request(piece, size < 0 or (size > 0 and not piece))
        return piece

    def readline(self, *args: Any, **kwargs: Any) -> bytes:
        line: bytes = _call_server(self._exchange, self._stream.readline, *args, **kwargs)
        self._exchange.add_to_request(line, not line and _size_asked(*args, **kwargs) != 0)
        return line

    def readlines(self, *args: Any, **kwargs: Any) -> list[bytes]:
        lines: list[bytes] = _call_server(self._exchange, self._stream.readlines, *args, **kwargs)
        self._exchange.add_to_request(b"".join(lines), not lines or _size_asked(*args, **kwargs) <= 0)
        return lines

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        if line := self.readline():
            return line
        raise StopIteration

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._stream, name)
        if name == "readinto":
            return self._read_into
        if callable(found) and name not in LEAVE_INPUT_IN_PLACE:
            # After a seek, say, the pieces would no longer add up to the body.
            return partial(_after_skip, self._exchange, "not_understood", found)
        return found

    def _read_into(self, buffer: Any) -> int | None:
        size: int | None = _call_server(self._exchange, self._stream.readinto, buffer)
        if size is not None:
            self._exchange.add_to_request(bytes(memoryview(buffer).cast("B")[:size]), size == 0 < len(buffer))
        return size


def _size_asked(*args: int | None, **kwargs: int | None) -> int:
    """Negative for all that there is."""
    size = next(iter((*args, *kwargs.values())), None)
    return -1 if size is None else size


class _Output:
    """Not a generator, whose `close` would do nothing before the first block."""

    __slots__ = ("_blocks", "_exchange", "_left_at_ns", "_rest")

    def __init__(self, exchange: Exchange, blocks: Any) -> None:
        self._exchange = exchange
        self._blocks = blocks
        self._rest: Iterator[bytes] | None = None
        self._left_at_ns = perf_counter_ns()

    def __iter__(self) -> Iterator[bytes]:
        return self

    def __next__(self) -> bytes:
        exchange = self._exchange
        exchange.waited_for_client(self._left_at_ns)
        try:
            if self._rest is None:
                self._rest = iter(self._blocks)
            block = next(self._rest)
        except BaseException as error:
            if isinstance(error, StopIteration):
                exchange.add_to_reply(b"", True)
            exchange.end("serving_failed")
            raise
        if block:  # until there is one, the application may still replace its reply
            exchange.add_to_reply(block, False)
        self._left_at_ns = perf_counter_ns()
        return block

    def close(self) -> None:
        self._exchange.end("client_gone")
        if hasattr(self._blocks, "close"):
            self._blocks.close()


class _SizedOutput(_Output):
    """A server may derive Content-Length from a length of 1 or, as gevent does, from a second pass over the blocks."""

    __slots__ = ()

    def __iter__(self) -> Iterator[bytes]:
        if self._rest is None:
            # Not `self`, or going on with this pass could not be told from beginning another.
            return iter(self.__next__, object())
        again: Iterator[bytes] = iter(self._blocks)
        return self if again is self._rest else again

    def __len__(self) -> int:
        return len(self._blocks)
