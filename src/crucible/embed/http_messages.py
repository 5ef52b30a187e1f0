"""A request or a reply that a Python server has taken apart, put together again as HTTP/1.1.

The server has undone any chunking, so each message is framed by its length.
"""

from collections.abc import Iterable
from urllib.parse import quote

Fields = Iterable[tuple[bytes, bytes]]

FRAMING = frozenset({b"content-length", b"transfer-encoding"})
NOTED = FRAMING | {b"content-type", b"traceparent"}
ENDLESS_MEDIA_TYPES = (b"text/event-stream", b"multipart/x-mixed-replace")
METHODS_WITH_BODY = (b"POST ", b"PUT ", b"PATCH ", b"QUERY ")
PLAIN_IN_PATH = "/:@!$&'()*+,;="


class NotComparableError(Exception):
    """Its argument is the reason to count the skip under."""


class Message:
    __slots__ = ("_head", "body", "expected_bytes", "is_whole", "length", "noted")

    def __init__(self, start: bytes, fields: Fields) -> None:
        lines = [start]
        noted = {}
        for name, value in fields:
            if (folded := name.lower()) in NOTED:
                noted[folded] = value
                if folded in FRAMING:
                    continue
            lines.append(name + b": " + value)
        head = b"\r\n".join(lines)
        if not head.count(b"\r") == head.count(b"\n") == len(lines) - 1:
            raise NotComparableError("not_understood")
        length = noted.get(b"content-length")
        if coding := noted.get(b"transfer-encoding"):
            if coding.strip().lower() != b"chunked":
                raise NotComparableError("not_understood")
            length = None
        if length is not None and not length.strip().isdigit():
            raise NotComparableError("not_understood")
        self._head = head
        self.noted = noted
        self.length = None if length is None else int(length)
        self.expected_bytes = self.length
        """Of the body, if that is known."""
        self.body = bytearray()
        self.is_whole = False

    def add(self, piece: bytes, is_last: bool, if_short: str) -> None:
        self.body += piece
        size, expected = len(self.body), self.expected_bytes
        if expected is not None and (size > expected or (is_last and size < expected)):
            raise NotComparableError(if_short if size < expected else "not_understood")
        self.is_whole = is_last or size == expected

    def framed(self, length: int | None) -> bytes:
        if length is None:
            return self._head + b"\r\n\r\n"
        return b"%b\r\ncontent-length: %d\r\n\r\n" % (self._head, length) + self.body


class Request(Message):
    __slots__ = ()

    def __init__(self, opening: bytes, target: bytes, fields: Fields, is_multiplexed: bool) -> None:
        """`opening` is the method and a space. Where `is_multiplexed`, no field need announce a body."""
        super().__init__(opening + target + b" HTTP/1.1", fields)
        may_be_unannounced = is_multiplexed and opening in METHODS_WITH_BODY
        is_open_ended = b"transfer-encoding" in self.noted or may_be_unannounced
        self.is_whole = not is_open_ended if self.length is None else self.length == 0

    def as_bytes(self) -> bytes:
        return self.framed(len(self.body) if self.body or not FRAMING.isdisjoint(self.noted) else None)


class Reply(Message):
    __slots__ = ("has_body",)

    def __init__(self, opening: bytes, status: int, fields: Fields) -> None:
        super().__init__(b"HTTP/1.1 %d " % status, fields)
        if status < 200:
            raise NotComparableError("tunnel")
        if self.noted.get(b"content-type", b"").lstrip().lower().startswith(ENDLESS_MEDIA_TYPES):
            raise NotComparableError("stream")
        self.has_body = opening != b"HEAD " and status != 204 and status != 304
        if not self.has_body:
            self.expected_bytes = 0

    def as_bytes(self) -> bytes:
        return self.framed(len(self.body) if self.has_body else self.length)


def encoded_path(path: bytes) -> bytes:
    """For a server that does not say how the client spelled it."""
    return quote(path or b"/", PLAIN_IN_PATH).encode()


def with_query(path: bytes, query: bytes) -> bytes:
    return path + b"?" + query if query else path
