"""HTTP/1.1 as bytes: messages to send, a client, and a server that records what it got."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests.support.sockets import Peer, Server
from tests.support.waiting import wait_until

JSON = "Content-Type: application/json"
CHUNKED = "Transfer-Encoding: chunked"
CLIENTS_HOST = "shop.test"


def head(start: str, *fields: str) -> bytes:
    return "".join(f"{line}\r\n" for line in (start, *fields, "")).encode()


def request(line: str = "GET /", *fields: str, body: bytes = b"") -> bytes:
    length = [f"Content-Length: {len(body)}"] if body and CHUNKED not in fields else []
    return head(f"{line} HTTP/1.1", f"Host: {CLIENTS_HOST}", *fields, *length) + body


def reply(body: bytes = b"hello", *fields: str, status: int = 200) -> bytes:
    length = [] if CHUNKED in fields else [f"Content-Length: {len(body)}"]
    return head(f"HTTP/1.1 {status} Status", *fields, *length) + body


def json_reply(document: object, *fields: str, status: int = 200) -> bytes:
    """A string is taken to be JSON already."""
    text = document if isinstance(document, str) else json.dumps(document)
    return reply(text.encode(), JSON, *fields, status=status)


def chunks(*pieces: bytes, trailer: bytes = b"") -> bytes:
    return b"".join(b"%x\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n" + trailer + b"\r\n"


@dataclass
class Message:
    """A request or a reply, as it arrived on `peer`."""

    peer: Peer
    raw: bytes
    start: list[str]
    fields: dict[str, str]
    """By lower-case name."""
    body: bytes = b""

    @property
    def method(self) -> str:
        return self.start[0]

    @property
    def target(self) -> str:
        return self.start[1]

    @property
    def status(self) -> int:
        return int(self.start[1])


def read_head(peer: Peer) -> Message:
    raw = peer.read_through(b"\r\n\r\n")
    start, *lines = raw.decode("latin-1").split("\r\n")[:-2]
    fields = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    return Message(peer, raw, start.split(" ", 2), fields)


def read_message(peer: Peer) -> Message:
    """With the body that its head declares."""
    message = read_head(peer)
    if message.fields.get("transfer-encoding") != "chunked":
        message.body = peer.read(int(message.fields.get("content-length", 0)))
        message.raw += message.body
        return message
    while size := int((line := peer.read_through(b"\r\n")).partition(b";")[0], 16):
        chunk = peer.read(size + 2)
        message.body += chunk[:-2]
        message.raw += line + chunk
    message.raw += line
    while line != b"\r\n":
        message.raw += (line := peer.read_through(b"\r\n"))
    return message


class Client(Peer):
    def exchange(self, raw: bytes) -> Message:
        self.send(raw)
        return read_message(self)

    def ask(self, line: str = "GET /", *fields: str, body: bytes = b"") -> Message:
        return self.exchange(request(line, *fields, body=body))


def ask(address: str, line: str = "GET /", *fields: str, body: bytes = b"") -> Message:
    """On a connection of its own."""
    with Client.connect(address) as client:
        return client.ask(line, *fields, body=body)


def ask_all(address: str, lines: list[str]) -> list[Message]:
    """One after another, on one connection."""
    with Client.connect(address) as client:
        return [client.ask(line) for line in lines]


Answer = bytes | dict[str, Any] | Callable[[Message], bytes | None] | None
"""The reply; or answers by target; or a function that returns the reply. None closes the connection."""


HELLO = reply()


class HttpServer(Server):
    def __init__(self, answer: Answer = HELLO, **where: Any) -> None:
        self.answer = answer
        self.requests: list[Message] = []
        super().__init__(self._converse, **where)
        scheme = "https" if where.get("tls") else "http"
        self.url = f"{scheme}://localhost?socket={where['path']}" if "path" in where else f"{scheme}://{self.address}"

    @property
    def lines(self) -> list[str]:
        return [f"{got.method} {got.target}" for got in self.requests]

    def wait_for(self, count: int) -> list[Message]:
        wait_until(lambda: len(self.requests) >= count, f"{self.url} has had {count} requests")
        return self.requests

    def _converse(self, peer: Peer) -> None:
        while True:
            got = read_message(peer)
            self.requests.append(got)
            answer = self.answer[got.target] if isinstance(self.answer, dict) else self.answer
            answer = answer(got) if callable(answer) else answer
            if answer is None:
                return
            peer.send(answer)


def then_close(raw: bytes) -> Callable[[Message], None]:
    return lambda got: got.peer.send(raw)


def in_turn(*answers: bytes | None) -> Callable[[Message], bytes | None]:
    """The last one is repeated."""
    rest = iter(answers)
    return lambda _: next(rest, answers[-1])
