"""A tap that keeps what middleware hands it, read back by h11."""

from typing import NamedTuple

import h11

from crucible._native.engine.tap import TapCore

TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"


class Offer(NamedTuple):
    request: h11.Request
    request_body: bytes
    reply: h11.Response
    reply_body: bytes
    latency_us: int
    key: object
    trace_id: str | None


class RecordingTap:
    def __init__(self, *, wanting: bool = True, capture_limit_bytes: int = 1 << 20) -> None:
        self.capture_limit_bytes = capture_limit_bytes
        self.wanting = wanting
        self.asked: list[tuple[object, bytes]] = []
        self.endings: list[tuple | str] = []

    def wants(self, key=None, opening=None):
        self.asked.append((key, opening))
        return self.wanting

    def offer(self, request, reply, latency_us, *, key=None, trace_id=None):
        self.endings.append((request, reply, latency_us, key, trace_id))
        return True

    def skip(self, reason, opening):
        TapCore().skip(reason, opening)  # which refuses an unknown reason
        self.endings.append(reason)

    @property
    def offered(self) -> Offer:
        """Of the only request."""
        [ending] = self.endings
        assert not isinstance(ending, str), ending
        request, reply, *rest = ending
        asked, asked_body = _only_message(h11.Connection(h11.SERVER), request)
        client = h11.Connection(h11.CLIENT)
        client.send(h11.Request(method=asked.method, target="/", headers=[("host", "any")]))
        return Offer(asked, asked_body, *_only_message(client, reply), *rest)


def _only_message(connection: h11.Connection, raw: bytes) -> tuple[h11.Event, bytes]:
    assert type(raw) is bytes
    connection.receive_data(raw)
    head, body = connection.next_event(), b""
    while isinstance(event := connection.next_event(), h11.Data):
        body += event.data
    assert isinstance(event, h11.EndOfMessage)
    assert connection.trailing_data[0] == b""
    return head, body


class Clock:
    """Stands in for the middleware's, and moves only when told to."""

    def __init__(self, monkeypatch) -> None:
        self._now_ns = 0
        for module in ("embed.asgi", "embed.wsgi", "_native.middleware.exchange"):
            monkeypatch.setattr(f"crucible.{module}.perf_counter_ns", lambda: self._now_ns)

    def pass_us(self, amount: int) -> None:
        self._now_ns += 1000 * amount
