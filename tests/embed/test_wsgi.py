import sys
from contextlib import closing
from io import BytesIO, StringIO
from wsgiref.handlers import SimpleHandler
from wsgiref.util import FileWrapper
from wsgiref.validate import validator

import pytest

from crucible import WsgiMiddleware
from tests.support.recording_tap import TRACEPARENT, Clock, RecordingTap

TEXT = ("Content-Type", "text/plain")
UPLOAD = b"one\ntwo\n"
SIZED = {"REQUEST_METHOD": "POST", "CONTENT_LENGTH": str(len(UPLOAD))}
CHUNKED = {"REQUEST_METHOD": "POST", "HTTP_TRANSFER_ENCODING": "chunked", "wsgi.input_terminated": True}


def environ(**changes):
    where = {"SERVER_NAME": "shop.test", "SERVER_PORT": "80", "HTTP_HOST": "shop.test", "SERVER_PROTOCOL": "HTTP/1.1"}
    return {**where, "REQUEST_METHOD": "GET", "SCRIPT_NAME": "", "PATH_INFO": "/orders", "QUERY_STRING": "", **changes}


def answering(*blocks, fields=(TEXT,), status="200 OK", reading=lambda stream: None):
    def app(request, start_response):
        reading(request.get("wsgi.input"))
        start_response(status, list(fields))
        return list(blocks)

    return app


def sent_by(app, request, stream):
    """Through the standard library's server."""
    handler = SimpleHandler(stream, output := BytesIO(), StringIO(), request)
    handler.origin_server, handler.os_environ = False, {}
    handler.run(app)
    return output.getvalue()


def served(app, request=None, tap=None, **options):
    """Checks that the client gets, and the application reads, what they would without the middleware."""
    tap, request, streams = tap or RecordingTap(), request or environ(), (BytesIO(UPLOAD), BytesIO(UPLOAD))
    assert sent_by(WsgiMiddleware(app, tap, **options), request, streams[0]) == sent_by(app, request, streams[1])
    assert streams[0].tell() == streams[1].tell()
    return tap


def called(app, tap, **changes):
    return WsgiMiddleware(app, tap)(environ(**changes), lambda status, headers: None)


class Blocks:
    def __init__(self, *blocks):
        self.rest, self.closings = list(blocks), 0

    def __iter__(self):
        while self.rest:
            if isinstance(block := self.rest.pop(0), Exception):
                raise block
            yield block

    def close(self):
        self.closings += 1

    def app(self, _environ, start_response):
        start_response("200 OK", [TEXT])
        return self


def test_a_request_and_its_reply_are_offered_as_they_came():
    request = environ(RAW_URI="/shop/a%2Fb?q=%20", HTTP_X_TAG="a,\xe9", HTTP_TRACEPARENT=TRACEPARENT, CONTENT_LENGTH="")
    app = answering(b"hello", fields=[("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")], status="404 Gone Away")
    offer = served(app, request, key=lambda got: got["PATH_INFO"]).offered
    assert (offer.request.target, offer.trace_id, offer.key) == (b"/shop/a%2Fb?q=%20", TRACEPARENT, "/orders")
    assert list(offer.request.headers) == [
        (b"host", b"shop.test"),
        (b"x-tag", b"a,\xe9"),
        (b"traceparent", TRACEPARENT.encode()),
    ]
    assert offer.reply.headers == [(b"set-cookie", b"a=1"), (b"set-cookie", b"b=2"), (b"content-length", b"5")]
    assert (offer.reply.status_code, offer.reply_body) == (404, b"hello")


@pytest.mark.parametrize(
    ("changes", "target"),
    [
        ({"REQUEST_URI": "/%7e"}, b"/%7e"),
        (
            {"SCRIPT_NAME": "/shop", "PATH_INFO": "/\xc3\xa9 ?\n", "QUERY_STRING": "a=%20"},
            b"/shop/%C3%A9%20%3F%0A?a=%20",
        ),
        ({"PATH_INFO": ""}, b"/"),
    ],
)
def test_the_target_is_rebuilt_from_what_the_server_gives(changes, target):
    assert served(answering(), environ(**changes)).offered.request.target == target


def test_it_keeps_to_the_specification_on_both_sides():
    tap, app = RecordingTap(), validator(answering(b"a", b"b", reading=lambda stream: stream.read(8)))
    assert sent_by(validator(WsgiMiddleware(app, tap)), environ(**SIZED), BytesIO(UPLOAD)).endswith(b"\r\n\r\nab")
    assert (tap.offered.request_body, tap.offered.reply_body) == (UPLOAD, b"ab")


def test_what_is_not_sampled_gets_the_applications_own_blocks():
    blocks, tap = Blocks(), RecordingTap(wanting=False)
    assert called(blocks.app, tap) is blocks
    assert (tap.asked, tap.endings) == ([(None, b"GET ")], [])


READERS = {
    "read": lambda stream: stream.read(),
    "read in pieces": lambda stream: [stream.read(0), *iter(lambda: stream.read(3), b"")],
    "readline": lambda stream: list(iter(stream.readline, b"")),
    "readlines": lambda stream: stream.readlines(),
    "iteration": list,
    "readinto": lambda stream: list(iter(lambda: stream.readinto(bytearray(3)), 0)),
}


@pytest.mark.parametrize("framing", [SIZED, CHUNKED], ids=["sized", "chunked"])
@pytest.mark.parametrize("read", READERS.values(), ids=READERS)
def test_a_body_is_copied_however_it_is_read(framing, read):
    got = []
    tap = served(answering(reading=lambda stream: got.append(read(stream))), environ(**framing))
    assert (tap.offered.request_body, got[0]) == (UPLOAD, got[1])


def rewinding(stream):
    return stream.read(4), stream.seek(0), stream.read(4)


def file_app(request, start_response):
    start_response("200 OK", [TEXT])
    return request["wsgi.file_wrapper"](BytesIO(b"file"))


SKIPS = {
    "body unread": ("unsent_body", SIZED | {"HTTP_EXPECT": "100-continue"}, answering()),
    "body read in part": ("unsent_body", CHUNKED, answering(reading=lambda stream: stream.readline())),
    "request cut short": ("client_gone", SIZED | {"CONTENT_LENGTH": "9"}, answering(reading=READERS["read"])),
    "body rewound": ("not_understood", SIZED, answering(reading=rewinding)),
    "still chunked": ("not_understood", CHUNKED | {"wsgi.input_terminated": False}, answering()),
    "large request": ("too_large", SIZED | {"CONTENT_LENGTH": "10"}, answering()),
    "large reply": ("too_large", {}, answering(b"hello", b"hello")),
    "short reply": ("serving_failed", {}, answering(b"a", fields=[("Content-Length", "2")])),
    "event stream": ("stream", {}, answering(b"a", fields=[("Content-Type", "text/event-stream")])),
    "error before the start": ("serving_failed", {}, answering(reading=lambda _: 1 / 0)),
    "break in a value": ("not_understood", {"HTTP_A": "1\r\n\r\nDELETE / HTTP/1.1"}, answering()),
    "break in the target": ("not_understood", {"RAW_URI": "/\n"}, answering()),
    "text that is not Latin-1": ("not_understood", {"HTTP_A": "€"}, answering()),
}


@pytest.mark.parametrize(("reason", "changes", "app"), SKIPS.values(), ids=SKIPS)
def test_what_cannot_be_copied_is_served_all_the_same_and_counted_once(reason, changes, app):
    assert served(app, environ(**changes), RecordingTap(capture_limit_bytes=9)).endings == [reason]


@pytest.mark.parametrize("wrapper", [FileWrapper, lambda file: file], ids=["class", "function"])
def test_the_server_gets_its_own_file_wrapper_back(wrapper):
    tap = RecordingTap()
    assert type(called(file_app, tap, **{"wsgi.file_wrapper": wrapper})) is type(wrapper(BytesIO()))
    assert tap.endings == ["stream"]


@pytest.mark.parametrize(("method", "status"), [("HEAD", "200 OK"), ("GET", "204 No Content"), ("GET", "304 Same")])
def test_a_reply_without_a_body_is_offered_without_one(method, status):
    app = answering(fields=[("Content-Length", "5")], status=status)
    assert served(app, environ(REQUEST_METHOD=method)).offered.reply_body == b""


def test_blocks_pass_one_at_a_time_and_the_offer_follows_the_last():
    blocks, tap = Blocks(b"a", b"", b"b"), RecordingTap()
    with closing(called(blocks.app, tap)) as output:
        passed = [(block, len(blocks.rest), len(tap.endings)) for block in output]
    assert passed == [(b"a", 2, 0), (b"", 1, 0), (b"b", 0, 0)]
    assert (tap.offered.reply_body, blocks.closings) == (b"ab", 1)


@pytest.mark.parametrize("taken", [0, 1])
def test_a_reply_that_the_server_gives_up_is_closed(taken):
    blocks, tap = Blocks(b"a", b"b"), RecordingTap()
    with closing(called(blocks.app, tap)) as output:
        assert [next(output) for _ in range(taken)] == [b"a"] * taken
    assert (tap.endings, blocks.closings) == (["client_gone"], 1)


def test_a_server_may_stop_at_the_declared_length():
    tap = RecordingTap()
    with closing(called(answering(b"a", fields=[("Content-Length", "1")]), tap)) as output:
        next(output)
    assert tap.offered.reply_body == b"a"


def test_an_error_in_mid_reply_goes_on_to_the_server():
    blocks, tap = Blocks(b"a", KeyError()), RecordingTap()
    with pytest.raises(KeyError), closing(called(blocks.app, tap)) as output:
        list(output)
    assert (tap.endings, blocks.closings) == (["serving_failed"], 1)


def test_what_is_written_comes_before_what_is_returned():
    def app(_environ, start_response):
        start_response("200 OK", [TEXT])(b"a")
        yield b"b"

    assert served(app).offered.reply_body == b"ab"


@pytest.mark.parametrize("early_blocks", [[], [b"a"]])
def test_an_error_page_replaces_a_reply_only_until_that_has_begun(early_blocks):
    def app(_environ, start_response):
        start_response("200 OK", [TEXT])
        yield from early_blocks
        try:
            raise KeyError
        except KeyError:
            start_response("500 Failed", [TEXT], sys.exc_info())
        yield b"sorry"

    tap = served(app)
    if early_blocks:
        assert tap.endings == ["serving_failed"]
    else:
        assert (tap.offered.reply.status_code, tap.offered.reply_body) == (500, b"sorry")


def test_latency_leaves_out_the_client_and_what_is_done_on_closing(monkeypatch):
    clock, tap = Clock(monkeypatch), RecordingTap()

    class SlowInput:
        def read(self):
            clock.pass_us(7000)
            return UPLOAD

    class Reply(Blocks):
        def __iter__(self):
            for block in super().__iter__():
                clock.pass_us(20)
                yield block

        def close(self):
            clock.pass_us(50_000)

    def app(request, start_response):
        request["wsgi.input"].read()
        clock.pass_us(100)
        start_response("200 OK", [TEXT])(b"a")
        return Reply(b"b", b"c")

    request = environ(**SIZED, **{"wsgi.input": SlowInput()})
    with closing(WsgiMiddleware(app, tap)(request, lambda *_: lambda _: clock.pass_us(7000))) as output:
        for _ in output:
            clock.pass_us(7000)
    assert (tap.offered.reply_body, tap.offered.latency_us) == (b"abc", 140)


@pytest.mark.parametrize("measures_first", [False, True])
def test_a_server_may_pass_over_a_list_twice_to_measure_it(measures_first):
    output = called(answering(b"hello ", b"world"), tap := RecordingTap())
    lengths = [sum(map(len, output))] if measures_first else []
    sending = iter(output)
    first = next(sending)
    lengths.append(sum(map(len, output)))
    assert (first + b"".join(sending), set(lengths)) == (b"hello world", {11})
    assert tap.offered.reply_body == b"hello world"


def test_a_reply_that_is_dropped_unclosed_is_counted():
    called(answering(b"a", b"b"), tap := RecordingTap())
    assert tap.endings == ["client_gone"]
