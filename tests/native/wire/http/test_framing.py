import h11
import httptools
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crucible._native.core.vocabulary import Reason
from tests.native.wire.http.support import OK, Rig, request

RIG = Rig()

names = st.from_regex(r"X-[A-Za-z0-9_.-]{1,12}", fullmatch=True)
values = st.from_regex(r"([!-~]([ -~]{0,20}[!-~])?)?", fullmatch=True)
padding = st.sampled_from(["", " ", "\t", "  "])
fields = st.lists(st.builds("{}:{}{}{}\r\n".format, names, padding, values, padding), max_size=4).map("".join)
# Bodies that look like framing are the ones that would expose a mistake.
chunks = st.lists(st.binary(min_size=1, max_size=40) | st.sampled_from([b"0\r\n\r\n", b"\r\n", OK]), max_size=4)


@st.composite
def framed_bodies(draw):
    parts = draw(chunks)
    if draw(st.booleans()):
        name = draw(st.sampled_from(["Content-Length", "content-length", "CONTENT-LENGTH"]))
        return f"{name}: {len(b''.join(parts))}\r\n", b"".join(parts)
    size = draw(st.sampled_from([b"%x", b"%X", b"%04x", b"%x;name=value", b'%x;name="a;b"']))
    body = b"".join(size % len(part) + b"\r\n" + part + b"\r\n" for part in parts)
    coding = draw(st.sampled_from(["chunked", "Chunked"]))
    return f"Transfer-Encoding: {coding}\r\n", body + b"0\r\n" + draw(fields).encode() + b"\r\n"


@st.composite
def requests(draw):
    method = draw(st.sampled_from(["GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS"]))
    target = draw(st.from_regex(r"/[a-z0-9/%._-]{0,20}(\?[a-z=&]{0,10})?", fullmatch=True))
    framing, body = draw(st.just(("", b"")) | framed_bodies())
    return f"{method} {target} HTTP/1.1\r\nHost: h\r\n{draw(fields)}{framing}{draw(fields)}\r\n".encode() + body


@st.composite
def exchanges(draw):
    method = draw(st.sampled_from(["GET", "HEAD"]))
    status = draw(st.sampled_from([200, 201, 204, 301, 304, 404, 500]))
    reason = draw(st.sampled_from([" OK", " ", "", " Any words 200 at all"]))
    interim = draw(st.sampled_from([b"", b"HTTP/1.1 100 Go On\r\n\r\n", b"HTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n"]))
    framing, body = draw(framed_bodies())
    head = f"HTTP/1.1 {status}{reason}\r\n{draw(fields)}{framing}\r\n".encode()
    return method, interim + head + (b"" if method == "HEAD" or status in (204, 304) else body)


@st.composite
def split(draw, stream):
    if draw(st.integers(0, 3)) == 0:
        return [stream[index : index + 1] for index in range(len(stream))]
    cuts = sorted(draw(st.lists(st.integers(0, len(stream)), max_size=6)))
    return [stream[start:end] for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True)]


@st.composite
def damaged(draw, stream):
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(stream)))
        junk = st.sampled_from([b"", b"\r", b"\n", b"\r\n", b" ", b"\t", b":", b"\0", b"1", b",", b"+", b"\x0b"])
        line = st.sampled_from([b"Content-Length: 3\r\n", b"Transfer-Encoding: chunked\r\n"])
        stream = stream[:at] + draw(junk | line) + stream[at + draw(st.integers(0, 2)) :]
    return stream


def ends_by_h11(stream):
    """Where each request ends, and whether the rest was refused."""
    ends, position = [], 0
    while position < len(stream):
        if stream.startswith(b"\r\n", position):
            position += 2
            continue
        server = h11.Connection(h11.SERVER)
        server.receive_data(stream[position:])
        try:
            while not isinstance(event := server.next_event(), h11.EndOfMessage):
                if event is h11.NEED_DATA:
                    return ends, False
        except h11.RemoteProtocolError:
            return ends, True
        position = len(stream) - len(server.trailing_data[0])
        ends.append(position)
    return ends, False


def ends_by_httptools(stream):
    ends = []

    class Listener:
        def on_message_complete(self):
            ends.append(position + 1)

    parser = httptools.HttpRequestParser(Listener())
    for position in range(len(stream)):
        try:
            parser.feed_data(stream[position : position + 1])
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            return ends, True
    return ends, False


def our_ends(stream, pieces):
    ends, position = [], 0
    for entry in RIG.transcript(pieces).entries:
        if entry.requested:
            position = stream.index(entry.request, position) + len(entry.request)
            ends.append(position)
    return ends


@given(st.lists(requests(), min_size=1, max_size=3), st.data())
def test_requests_end_where_h11_and_httptools_end_them_however_they_are_split(messages, data):
    stream = b"".join(messages)
    ours = our_ends(stream, data.draw(split(stream)))
    assert len(ours) == len(messages)
    assert (ours, False) == ends_by_h11(stream) == ends_by_httptools(stream)


@given(st.lists(requests(), min_size=1, max_size=3), st.data())
def test_a_damaged_stream_is_never_framed_differently_from_a_parser_that_accepts_it(messages, data):
    stream = data.draw(damaged(b"".join(messages)))
    ours = our_ends(stream, data.draw(split(stream)))
    assert ours == our_ends(stream, [stream])
    for theirs, refused in (ends_by_h11(stream), ends_by_httptools(stream)):
        shared = min(len(ours), len(theirs))
        assert ours[:shared] == theirs[:shared]
        assert refused or len(ours) <= len(theirs)


@given(st.lists(exchanges(), min_size=1, max_size=3), st.data())
def test_replies_have_the_status_and_content_that_h11_reads(messages, data):
    stream = b"".join(reply for _, reply in messages)
    transcript = RIG.transcript([request(f"{method} /") for method, _ in messages], data.draw(split(stream)))
    client = h11.Connection(h11.CLIENT)
    client.receive_data(stream)
    for (method, _), entry in zip(messages, transcript.entries, strict=True):
        client.send(h11.Request(method=method, target="/", headers=[("Host", "h")]))
        client.send(h11.EndOfMessage())
        events = list(iter(lambda: None if client.their_state is h11.DONE else client.next_event(), None))
        client.start_next_cycle()
        assert entry.answered
        reading = transcript.read(entry, RIG.comparing.reader)
        assert [reading.status] == [event.status_code for event in events if isinstance(event, h11.Response)]
        assert reading.body == b"".join(event.data for event in events if isinstance(event, h11.Data))


CHUNKED = request("POST /", "Transfer-Encoding: chunked")


@pytest.mark.parametrize(
    "stream",
    [
        request("POST /", "Content-Length: 3", "Transfer-Encoding: chunked"),
        request("POST /", "Content-Length: 3", "Content-Length: 3"),
        request("POST /", "Content-Length: 3", "Content-Length: 4"),
        *(request("POST /", f"Content-Length: {length}") for length in ("3, 3", "+3", "-1", "0x3", "", "9" * 19)),
        *(request("POST /", f"Transfer-Encoding: {name}") for name in ("gzip", "chunked, gzip", "xchunked", "")),
        request("POST /", "Transfer-Encoding: chunked", "Transfer-Encoding: chunked"),
        request("POST /", "Transfer-Encoding : chunked"),
        request("GET /", "X: a", " folded"),
        request("GET /", "X: a\nContent-Length: 3"),
        request("GET /", "X: a\rb"),
        request("GET /", "X: a\0b"),
        request("GET /", "Host: second"),
        request("GET /a b"),
        request("GET /", "X: " + "a" * 65536),
        b"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
        b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
        b"\x16\x03\x01\x02\x00",
        *(
            CHUNKED + body
            for body in (b"3\nabc", b"3\r\nabcd\r\n", b"g\r\n", b"\r\n", b"3;a\rb\r\n", b"f" * 17 + b"\r\n")
        ),
        CHUNKED + b"0\r\nno colon\r\n\r\n",
        CHUNKED + b"0\r\n" + b"X: y\r\n" * 20000,
    ],
    ids=lambda stream: repr(stream[-40:]),
)
def test_a_request_that_two_parsers_could_read_differently_is_refused(stream):
    transcript = RIG.transcript([stream])
    assert transcript.stopped == "refused"
    assert not any(entry.requested for entry in transcript.entries)


@pytest.mark.parametrize(
    ("asked", "reply", "stopped"),
    [
        (request("GET /"), b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "refused"),
        (request("GET /"), b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", "refused"),
        (request("GET /"), b"SSH-2.0", "unpaired"),
        (request("GET /"), b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", "unpaired"),
        (request("GET /"), b"HTTP/1.1 101 Unasked\r\n\r\n", "unpaired"),
        (request("GET /"), OK + b"more", "unpaired"),
        (request("GET /", "Upgrade: websocket"), b"HTTP/1.1 101 Switching\r\n\r\n", "tunnel"),
        (request("CONNECT h:1"), b"HTTP/1.1 200 OK\r\n\r\n", "tunnel"),
        (request("GET /", "Upgrade: h2c"), OK, None),
        (request("GET /"), b"HTTP/1.1 200 OK\nContent-Length: 0\nContent-Length: 0\n\n", None),
    ],
)
def test_framing_stops_only_for_a_reply_that_cannot_be_followed(asked, reply, stopped):
    assert RIG.transcript([asked], [reply]).stopped == stopped


@pytest.mark.parametrize(
    ("version", "asks", "answers", "closes"),
    [
        ("1.1", "", "", False),
        ("1.1", "close", "", True),
        ("1.1", "", "keep-alive, Close", True),
        ("1.0", "", "", True),
        ("1.0", "keep-alive", "", True),
        ("1.0", "keep-alive", "keep-alive", False),
    ],
)
def test_a_connection_persists_only_if_both_sides_agree(version, asks, answers, closes):
    asked = f"GET / HTTP/{version}\r\nConnection: {asks}\r\n\r\n".encode()
    reply = f"HTTP/1.1 204 No Content\r\nConnection: {answers}\r\n\r\n".encode()
    assert RIG.entry(asked, reply).closes == closes


def test_a_reply_without_a_length_runs_until_the_connection_closes():
    transcript = RIG.transcript([request("GET /")], [b"HTTP/1.0 200 OK\r\n\r\n", OK])
    assert transcript.reply_ends_at_close
    assert not transcript.entries[0].answered


@pytest.mark.parametrize(
    ("status", "reason"),
    [(401, "UNAUTHORIZED"), (403, "UNAUTHORIZED"), (304, "CONDITIONAL"), (429, "THROTTLED"), (500, "NONE")],
)
def test_some_replies_rule_out_a_copy(status, reason):
    reply = f"HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n".encode()
    assert RIG.entry(request("GET /"), reply).skip == Reason[f"REASON_{reason}"]
