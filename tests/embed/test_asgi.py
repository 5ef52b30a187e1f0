import subprocess
import sys

import pytest
import trio
import trio.testing
from fastapi import BackgroundTasks, FastAPI
from fastapi.responses import StreamingResponse
from uvicorn import Config

from crucible import AsgiMiddleware
from tests.support.recording_tap import TRACEPARENT, Clock, RecordingTap

HOST = (b"host", b"shop.test")
CHUNKED = (b"transfer-encoding", b"chunked")
DISCONNECT = {"type": "http.disconnect"}


def length(size):
    return (b"content-length", b"%d" % size)


def scope(method="GET", *fields, **changes):
    target = {"path": "/orders", "raw_path": b"/orders", "query_string": b""}
    return {"type": "http", "http_version": "1.1", "method": method, "headers": [HOST, *fields], **target, **changes}


def start(*fields, status=200, **more):
    return {"type": "http.response.start", "status": status, "headers": list(fields), **more}


def body(piece=b"hello", more=False):
    return {"type": "http.response.body", "body": piece, "more_body": more}


def upload(piece, more=False):
    return {"type": "http.request", "body": piece, "more_body": more}


RECEIVE = object()
HELLO = (start(), body())


def scripted(*steps):
    """An application that sends each event, raises each error, calls each function and receives at RECEIVE."""

    async def app(_scope, receive, send):
        for step in steps:
            if step is RECEIVE:
                await receive()
            elif isinstance(step, BaseException):
                raise step
            elif callable(step):
                step()
            else:
                await send(step)

    return app


class Server:
    def __init__(self, *uploads, on_event=lambda event: None):
        self.unread, self.sent, self._on_event = list(uploads), [], on_event

    async def receive(self):
        if not self.unread:
            await trio.sleep_forever()
        self._on_event(self.unread[0])
        return self.unread.pop(0)

    async def send(self, event):
        self._on_event(event)
        self.sent.append(event)


async def served(app, request=None, server=None, tap=None, **options):
    tap, server = tap or RecordingTap(), server or Server()
    await AsgiMiddleware(app, tap, **options)(request or scope(), server.receive, server.send)
    return tap


async def test_a_request_and_its_reply_are_offered_as_they_came():
    fields = [(b"accept", b"a"), (b"traceparent", TRACEPARENT.encode()), (b"accept", b"\xe9")]
    request = scope("GET", *fields, root_path="/shop", raw_path=b"/shop/a%2Fb//%7e", query_string=b"q=%20&q=+")
    cookies = [(b"Set-Cookie", b"a=1"), (b"Set-Cookie", b"b=2")]
    app = scripted(request["headers"].clear, start(*cookies, CHUNKED, status=404), body())
    tap = await served(app, request, key=lambda got: got["root_path"])
    offer = tap.offered
    assert (offer.request.target, offer.request.headers) == (b"/shop/a%2Fb//%7e?q=%20&q=+", [HOST, *fields])
    assert (offer.reply.status_code, offer.reply.headers.raw_items()) == (404, [*cookies, length(5)])
    assert (offer.reply_body, offer.trace_id, offer.key) == (b"hello", TRACEPARENT, "/shop")
    assert tap.asked == [("/shop", b"GET ")]


@pytest.mark.parametrize(
    ("changes", "target"),
    [
        ({"raw_path": None, "path": "/é ?%:\r\n"}, b"/%C3%A9%20%3F%25:%0D%0A"),
        ({"raw_path": None, "path": "/shop/a", "root_path": "/shop"}, b"/shop/a"),
        ({"raw_path": None, "path": "/shopping", "root_path": "/shop"}, b"/shop/shopping"),
        ({"raw_path": b"/a?b=1", "query_string": b"b=1"}, b"/a?b=1"),
    ],
)
async def test_the_target_is_rebuilt_from_what_the_server_gives(changes, target):
    assert (await served(scripted(*HELLO), scope(**changes))).offered.request.target == target


async def test_what_is_not_sampled_and_lifespan_get_the_servers_own_channel():
    server, got = Server(), []

    async def app(*arguments):
        got.append(arguments)

    unwanted = await served(app, scope("PURGE"), server, RecordingTap(wanting=False))
    lifespan = await served(app, {"type": "lifespan"}, server)
    websocket = await served(app, {"type": "websocket"}, server)
    assert [each[1:] for each in got] == [(server.receive, server.send)] * 3
    assert (unwanted.asked, unwanted.endings) == ([(None, b"PURGE ")], [])
    assert (lifespan.asked, websocket.endings) == ([], ["tunnel"])


async def test_pieces_pass_one_at_a_time_and_the_offer_follows_the_last():
    tap, order = RecordingTap(), []
    server = Server(upload(b"ab", True), upload(b"c"), on_event=lambda got: order.append((got, len(tap.endings))))
    pieces = [start(), upload(b"ab", True), body(b"AB", True), upload(b"c"), body(b"C")]
    await served(scripted(pieces[0], RECEIVE, pieces[2], RECEIVE, pieces[4]), scope("POST", CHUNKED), server, tap)
    assert order == [(piece, 0) for piece in pieces]
    assert (tap.offered.request_body, tap.offered.reply_body) == (b"abc", b"ABC")
    assert tap.offered.request.headers == [HOST, length(3)]


async def test_a_body_that_the_application_leaves_is_neither_asked_for_nor_copied():
    server = Server(upload(b"abc"))
    tap = await served(scripted(*HELLO), scope("POST", length(3), (b"expect", b"100-continue")), server)
    assert (tap.endings, len(server.unread)) == (["unsent_body"], 1)


async def test_an_http2_request_is_written_as_http1():
    fields = [(b":authority", b"shop.test"), (b"cookie", b"a=1"), (b"cookie", b"b=2")]
    request = scope("POST", http_version="2", headers=iter(fields))
    offer = (await served(scripted(RECEIVE, *HELLO), request, Server(upload(b"abc")))).offered
    assert (offer.request.headers, offer.request_body) == ([HOST, (b"cookie", b"a=1; b=2"), length(3)], b"abc")
    assert request["headers"] == fields
    assert (await served(scripted(*HELLO), scope(http_version="2"))).offered.request.headers == [HOST]


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 304)])
async def test_a_reply_without_a_body_is_offered_without_one(method, status):
    offer = (await served(scripted(start(length(1 << 30), status=status), body()), scope(method))).offered
    assert (offer.reply.headers, offer.reply_body) == ([length(1 << 30)], b"")


async def test_hints_trailers_and_fields_that_can_be_read_once_reach_the_client():
    hint, trailers = {"type": "http.response.early_hint"}, {"type": "http.response.trailers", "headers": []}
    server, opening = Server(), start(headers=iter([(b"a", b"1")]), trailers=True)
    tap = await served(scripted(hint, opening, body(), trailers), server=server)
    assert server.sent == [hint, start((b"a", b"1"), trailers=True), body(), trailers]
    assert tap.offered.reply.headers == [(b"a", b"1"), length(5)]


SKIPS = {
    "body read in part": ("unsent_body", scope("POST", CHUNKED), [upload(b"a", True)], [RECEIVE, *HELLO]),
    "HTTP/2 body unread": ("unsent_body", scope("POST", http_version="2"), [], HELLO),
    "gone in mid-request": ("client_gone", scope("POST", length(3)), [DISCONNECT], [RECEIVE, *HELLO]),
    "request cut short": ("client_gone", scope("POST", length(3)), [upload(b"a")], [RECEIVE, *HELLO]),
    "gone in mid-reply": ("client_gone", scope(), [DISCONNECT], [start(), body(more=True), RECEIVE, body()]),
    "no reply": ("serving_failed", scope(), [], []),
    "unfinished reply": ("serving_failed", scope(), [], [start(), body(more=True)]),
    "short reply": ("serving_failed", scope(), [], [start(length(6)), body()]),
    "long reply": ("not_understood", scope(), [], [start(length(4)), body()]),
    "large request": ("too_large", scope("POST", CHUNKED), [upload(bytes(9))], [RECEIVE, *HELLO]),
    "declared large": ("too_large", scope("POST", length(9)), [], HELLO),
    "large reply": ("too_large", scope(), [], [start(), body(more=True), body()]),
    "pathsend": ("stream", scope(), [], [start(), {"type": "http.response.pathsend", "path": "/file"}]),
    "zero-copy": ("stream", scope(), [], [start(), {"type": "http.response.zerocopysend", "more_body": True}, body()]),
    "other coding": ("not_understood", scope("POST", (b"transfer-encoding", b"gzip, chunked")), [], HELLO),
    "bad length": ("not_understood", scope("POST", (b"content-length", b"-1")), [], HELLO),
    "break in a value": ("not_understood", scope("GET", (b"a", b"1\r\n\r\nDELETE / HTTP/1.1")), [], HELLO),
    "break in a name": ("not_understood", scope("GET", (b"a\nb", b"1")), [], HELLO),
    "break in the query": ("not_understood", scope(query_string=b"a\rb"), [], HELLO),
    "break in the method": ("not_understood", scope("GET\r\n"), [], HELLO),
    "break in the reply": ("not_understood", scope(), [], [start((b"a", b"1\nb: 2")), body()]),
    "text for bytes": ("not_understood", scope(), [], [start(("a", "1")), body("hello")]),
}


@pytest.mark.parametrize(("reason", "request_scope", "uploads", "steps"), SKIPS.values(), ids=SKIPS)
async def test_what_cannot_be_copied_is_served_all_the_same_and_counted_once(reason, request_scope, uploads, steps):
    server = Server(*uploads)
    tap = await served(scripted(*steps), request_scope, server, RecordingTap(capture_limit_bytes=8))
    assert (tap.endings, server.sent) == ([reason], [step for step in steps if step is not RECEIVE])


async def test_an_event_stream_is_counted_as_it_starts():
    tap, seen = RecordingTap(), []
    opening = start((b"content-type", b"Text/Event-Stream; charset=utf-8"))
    await served(scripted(opening, lambda: seen.extend(tap.endings), body()), tap=tap)
    assert seen == tap.endings == ["stream"]


@pytest.mark.parametrize("steps", [(), (start(),), (start(), body(more=True))])
@pytest.mark.parametrize(("error", "reason"), [(OSError(), "serving_failed"), (GeneratorExit(), "client_gone")])
async def test_an_error_of_the_application_goes_on_to_the_server(steps, error, reason):
    tap = RecordingTap()
    with pytest.raises(type(error)) as raised:
        await served(scripted(*steps, error), tap=tap)
    assert (raised.value, tap.endings) == (error, [reason])


@pytest.mark.parametrize(("error", "reason"), [(OSError, "client_gone"), (RuntimeError, "serving_failed")])
async def test_an_error_of_the_server_goes_on_to_the_application(error, reason):
    def fail(_event):
        raise error

    tap = RecordingTap()
    with pytest.raises(error):
        await served(scripted(*HELLO), server=Server(on_event=fail), tap=tap)
    assert tap.endings == [reason]


async def test_what_happens_once_the_client_has_its_reply_changes_nothing():
    tap = RecordingTap()
    with pytest.raises(KeyError):
        await served(scripted(start(length(5)), body(more=True), RECEIVE, KeyError()), None, Server(DISCONNECT), tap)
    assert tap.offered.reply_body == b"hello"


async def test_latency_leaves_out_the_client_and_background_tasks(monkeypatch):
    clock, app, tap = Clock(monkeypatch), FastAPI(), RecordingTap()
    app.add_middleware(AsgiMiddleware, tap=tap)

    async def pieces():
        for piece in (b"a", b"b"):
            clock.pass_us(20)
            yield piece

    @app.post("/orders")
    async def order(_order: dict, later: BackgroundTasks):
        clock.pass_us(100)
        later.add_task(clock.pass_us, 50_000)
        return StreamingResponse(pieces())

    server = Server(upload(b"{", True), upload(b"}"), on_event=lambda _: clock.pass_us(7000))
    await app(scope("POST", length(2), (b"content-type", b"application/json")), server.receive, server.send)
    assert (tap.offered.reply_body, tap.offered.latency_us) == (b"ab", 140)


@pytest.mark.parametrize("key", [lambda got: got["secret-name"], lambda got: 1.5])
async def test_a_broken_key_function_is_logged_once_and_its_requests_have_no_key(key, caplog):
    tap = RecordingTap()
    middleware = AsgiMiddleware(scripted(*HELLO), tap, key=key)
    for _ in range(2):
        tap.endings.clear()
        await middleware(scope(), None, Server().send)
        assert tap.offered.key is None
    [warning] = caplog.messages
    assert "secret" not in warning


@pytest.mark.parametrize("broken", [("wants",), ("offer",), ("offer", "skip")])
async def test_a_broken_tap_does_not_reach_the_application(broken):
    tap, server = RecordingTap(), Server()
    vars(tap).update(dict.fromkeys(broken, lambda *_, **__: 1 / 0))
    await served(scripted(*HELLO), server=server, tap=tap)
    assert (server.sent, tap.endings) == (list(HELLO), ["not_understood"] * (broken == ("offer",)))


async def test_only_so_many_large_bodies_are_held_at_once():
    async def app(_scope, _receive, send):
        await scripted(start(), body(bytes(300_000), more=True))(None, None, send)
        await trio.testing.wait_all_tasks_blocked()
        await send(body())

    tap = RecordingTap()
    middleware = AsgiMiddleware(app, tap)
    for _ in range(2):
        async with trio.open_nursery() as nursery:
            for _ in range(17):
                nursery.start_soon(middleware, scope(), None, Server().send)
    assert [ending == "too_large" for ending in tap.endings] == [True, *[False] * 16] * 2


def test_a_server_takes_it_for_asgi_3():
    config = Config(AsgiMiddleware(scripted(), RecordingTap()), log_config=None)
    config.load()
    assert config.interface == "asgi3"


def test_wrong_arguments_are_refused_at_the_start():
    with pytest.raises(TypeError, match="tap must"):
        AsgiMiddleware(scripted(), "orders")
    with pytest.raises(TypeError, match="key must"):
        AsgiMiddleware(scripted(), RecordingTap(), key="user")


def test_the_middleware_loads_nothing_heavy():
    script = "import sys, crucible; crucible.AsgiMiddleware, crucible.WsgiMiddleware; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"flask", "grpc", "numpy", "pyarrow", "starlette", "trio"}
