"""The interlay passes bytes through unchanged, with a run on or off and however they are split."""

import json
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

import httpx
import pytest

from crucible import Client as ControlClient
from tests.support.http import (
    CHUNKED,
    Client,
    HttpServer,
    ask,
    chunks,
    head,
    json_reply,
    read_head,
    read_message,
    reply,
    request,
)
from tests.support.process import Comparison, Proxy
from tests.support.sockets import Peer, Server
from tests.support.summaries import results, target
from tests.support.waiting import DEADLINE_S, wait_until


class Exchange(NamedTuple):
    request: bytes
    reply: bytes
    closes: bool = False


EXCHANGES = {
    "plain": Exchange(request("GET /a?b=%20c&d"), reply()),
    "odd_spelling": Exchange(
        request("GET //a/%2F;v=1", "x-odd:no-space", "X-Padded: \t é \t", "X-Empty:", "X-Twice: 1", "x-twice: 2"),
        b"HTTP/1.1 200 \r\ncontent-LENGTH:  2 \r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\n\r\nok",
    ),
    "absolute_target": Exchange(request("GET http://shop.test/a"), reply()),
    "asterisk_target": Exchange(request("OPTIONS *"), reply(b"")),
    "binary_bodies": Exchange(request("PUT /a", body=bytes(range(256))), reply(bytes(range(256)))),
    "bodies_that_look_like_messages": Exchange(request("POST /a", body=request("DELETE /b")), reply(reply())),
    "chunks_and_trailers": Exchange(
        request("POST /a", CHUNKED, body=chunks(b"ab", b"\r\n0\r\n\r\n", trailer=b"Sum: 1\r\n")),
        reply(b"00A;name=value\r\n0123456789\r\n" + chunks(b"x", trailer=b"Sum: 2\r\nMore: 3\r\n"), CHUNKED),
    ),
    "head_with_length": Exchange(request("HEAD /a"), head("HTTP/1.1 200 OK", "Content-Length: 100")),
    "head_with_chunks": Exchange(request("HEAD /a"), head("HTTP/1.1 200 OK", CHUNKED)),
    "no_content": Exchange(request("GET /a"), head("HTTP/1.1 204 No Content")),
    "not_modified": Exchange(
        request("GET /a", 'If-None-Match: "1"'), head("HTTP/1.1 304 Not Modified", "Content-Length: 100")
    ),
    "interim_replies": Exchange(
        request("GET /a"), head("HTTP/1.1 102 Whatever you like") + head("HTTP/1.1 103", "Link: </s>") + reply()
    ),
    "bare_line_feeds_in_a_reply": Exchange(request("GET /a"), b"HTTP/1.1 200 OK\nContent-Length: 2\n\nok"),
    "declined_upgrade": Exchange(request("GET /a", "Connection: Upgrade", "Upgrade: h2c"), reply()),
    "http_1_0_kept_alive": Exchange(
        head("GET /a HTTP/1.0", "Connection: keep-alive"), reply(b"ok", "Connection: keep-alive")
    ),
    "http_1_0": Exchange(head("GET /a HTTP/1.0"), head("HTTP/1.0 200 OK", "Content-Length: 2") + b"ok", closes=True),
    "client_says_close": Exchange(request("GET /a", "Connection: close"), reply(), closes=True),
    "server_says_close": Exchange(request("GET /a"), reply(b"ok", "Connection: close"), closes=True),
    "body_ended_by_close": Exchange(request("GET /a"), head("HTTP/1.1 200 OK") + b"until the end", closes=True),
    "reply_that_is_not_http": Exchange(request("GET /a"), b"ICY 200 OK\r\n\r\nmusic", closes=True),
    "reply_with_a_broken_chunk": Exchange(request("GET /a"), reply(b"2\r\nok\r\nzz\r\n", CHUNKED), closes=True),
}
UNCOMPARABLE = {"not_modified", "reply_that_is_not_http", "reply_with_a_broken_chunk"}


@pytest.fixture(scope="module", params=["run_off", "run_on"])
def interlay(request, tmp_path_factory):
    """Its address, and the server behind it. The contender disagrees with everything."""
    directory = tmp_path_factory.mktemp("interlay")
    with HttpServer() as serving, HttpServer(reply(b"wrong", status=500)) as contender:
        if request.param == "run_off":
            crucible = Proxy(directory, serving.url)
        else:
            crucible = Comparison(directory, serving.url, {"rewrite": contender.url}, "--mirror-writes=rewrite")
        with crucible:
            yield crucible.address, serving


def replying(exchange, send):
    def answer(got):
        send(got.peer, exchange.reply)
        return None if exchange.closes else b""

    return answer


@pytest.mark.parametrize("send", [Peer.send, Peer.trickle], ids=["whole", "byte_by_byte"])
@pytest.mark.parametrize("name", EXCHANGES)
def test_both_sides_get_the_bytes_that_the_other_sent(interlay, name, send):
    address, serving = interlay
    exchange = EXCHANGES[name]
    serving.answer = replying(exchange, send)
    with Client.connect(address) as client:
        # A second round shows that the end of the first was found.
        for _ in range(1 if exchange.closes else 2):
            send(client, exchange.request)
            assert (client.read_to_end() if exchange.closes else client.read(len(exchange.reply))) == exchange.reply
            assert serving.requests[-1].raw == exchange.request


@pytest.mark.parametrize("piece_bytes", [3, 7, 61, 1 << 20])
def test_pipelined_requests_are_answered_in_order(interlay, piece_bytes):
    address, serving = interlay
    exchanges = [exchange for exchange in EXCHANGES.values() if not exchange.closes]
    random.Random(piece_bytes).shuffle(exchanges)
    replies = (exchange.reply for exchange in exchanges)
    serving.answer = lambda _: next(replies)
    expected = b"".join(exchange.reply for exchange in exchanges)
    with Client.connect(address) as client:
        client.trickle(b"".join(exchange.request for exchange in exchanges), piece_bytes)
        assert client.read(len(expected)) == expected
    assert [got.raw for got in serving.requests[-len(exchanges) :]] == [exchange.request for exchange in exchanges]


@pytest.mark.parametrize("count", [1, 5])
def test_a_client_that_half_closes_gets_every_reply(interlay, count):
    address, serving = interlay
    serving.answer = reply()
    with Client.connect(address) as client:
        client.send(request() * count)
        client.half_close()
        assert client.read_to_end() == reply() * count


def test_a_head_of_many_kilobytes_is_forwarded(interlay):
    address, serving = interlay
    field = "X-Large: " + "x" * 50_000
    serving.answer = reply(b"ok", field)
    assert ask(address, "GET /", field).raw == serving.answer
    assert serving.requests[-1].raw == request("GET /", field)


def test_curl_uploads_and_downloads_over_one_connection(interlay, tmp_path):
    address, serving = interlay
    serving.answer = lambda got: reply(got.body)
    content = random.Random(0).randbytes(300_000)
    (tmp_path / "sent").write_bytes(content)
    command = ["curl", "-sS", "--noproxy", "*", "--data-binary", "@sent", "-H", CHUNKED, "-H", "Expect:"]
    transfers = [f"http://{address}/[1-2]", "-o", "got#1", "-w", "%{http_code}:%{num_connects} "]
    done = subprocess.run([*command, *transfers], cwd=tmp_path, capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.stdout.split() == ["200:1", "200:0"], done.stderr
    assert (tmp_path / "got1").read_bytes() == (tmp_path / "got2").read_bytes() == content


def test_httpx_works_through_the_interlay(interlay):
    address, serving = interlay
    serving.answer = lambda got: json_reply({"target": got.target, "body": got.body.decode()})
    with httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=DEADLINE_S) as client:
        assert client.get("/a", params={"q": "é"}).json() == {"target": "/a?q=%C3%A9", "body": ""}
        assert client.post("/b", content=iter([b"one", b"two"])).json()["body"] == "onetwo"
        assert json.loads(client.put("/c", json=[1]).json()["body"]) == [1]


@pytest.mark.parametrize("send", [Peer.send, Peer.trickle], ids=["whole", "byte_by_byte"])
def test_every_framing_is_followed_well_enough_to_compare(serve, compare, send):
    serving, contender = serve(), serve()
    crucible = compare(serving.url, contender.url, "--mirror-writes=rewrite")
    copies = 0
    for name, exchange in EXCHANGES.items():
        serving.answer = contender.answer = replying(exchange, send)
        with Client.connect(crucible.address) as client:
            send(client, exchange.request)
            assert client.read(len(exchange.reply)) == exchange.reply
            if exchange.closes:
                client.read_to_end()
        copies += name not in UNCOMPARABLE
        contender.wait_for(copies)
    summary = crucible.stop(sent=len(EXCHANGES))
    assert summary.traffic.skipped == {"conditional": 1, "not_understood": 2}
    assert results(target(summary)) == {"matched": copies}


def mutated(raw, chance):
    for _ in range(chance.randint(0, 3)):
        at = chance.randrange(len(raw) + 1)
        noise = chance.choice([b"", b"\r", b"\n", b"\r\n", b" ", b":", b"0", b"%", b"\0", chance.randbytes(2)])
        raw = raw[:at] + noise + raw[at + chance.randint(0, 3) :]
    return raw


def test_damaged_traffic_is_passed_on_unaltered_or_refused_and_never_stops_the_interlay(keep, compare):
    def answering(answer_to):
        def script(peer):
            peer.send(answer_to(peer.read_through(b"\r\n\r\n")))
            peer.half_close()
            peer.read_to_end()

        return f"http://{keep(Server(script)).address}"

    def contenders_answer(copy):
        """Copies come late, so each says which reply production gave. It is damaged further."""
        case = re.search(rb"X-Case: (\w+)", copy)
        return mutated(answers.get(case and case[1], b""), random.Random(case and case[1]))

    chance, answers = random.Random(0), {}
    serving, contender = answering(lambda _: answer), answering(contenders_answer)
    crucible = compare(serving, contender, "--mirror-writes=rewrite", "--reread-after=0")
    for number, exchange in enumerate(chance.choices(list(EXCHANGES.values()), k=1000)):
        asked = mutated(exchange.request.replace(b"\r\n", b"\r\nX-Case: %d\r\n" % number, 1), chance)
        answer = answers[b"%d" % number] = mutated(exchange.reply, chance)
        with Client.connect(crucible.address) as client:
            client.send(asked)
            client.half_close()
            got = client.wait_for_close()
        passed_on = re.split(rb"HTTP/1.1 (?:400 Bad Request|502 Bad Gateway)", got)[0]
        assert answer.startswith(passed_on), (asked, answer)
    # Garbage makes the lane back off, so its copies may lag far behind.
    with ControlClient.for_data_dir(crucible.data_dir) as control:
        every_kind = {"matched", "mismatched", "failed"}
        wait_until(lambda: set(results(target(control.get_summary()))) >= every_kind, "each result has occurred")


def test_expect_continue_is_relayed_and_only_a_body_that_was_sent_is_copied(keep, serve, compare):
    def script(peer):
        if read_head(peer).target == "/refused":
            peer.send(reply(b"too large", status=413))
        else:
            peer.send(head("HTTP/1.1 100 Go right ahead"))
            peer.send(reply(peer.read(4)))
        peer.read_to_end()

    contender = serve(lambda got: reply(got.body))
    crucible = compare(f"http://{keep(Server(script)).address}", contender.url, "--mirror-writes=rewrite")
    with Client.connect(crucible.address) as client:
        assert client.ask("PUT /refused", "Expect: 100-continue", "Content-Length: 4").status == 413
    with Client.connect(crucible.address) as client:
        interim = client.ask("PUT /taken", "Expect: 100-continue", "Content-Length: 4")
        assert interim.raw == head("HTTP/1.1 100 Go right ahead")
        assert client.exchange(b"data").body == b"data"
    summary = crucible.stop(sent=2)
    assert summary.traffic.skipped == {"unsent_body": 1}
    assert results(target(summary)) == {"matched": 1}
    assert [(got.target, got.body, "expect" in got.fields) for got in contender.requests] == [
        ("/taken", b"data", False)
    ]


def test_a_connection_stays_in_step_after_production_answers_before_the_body(keep, serve, compare):
    def script(peer):
        read_head(peer)
        peer.send(reply(status=413))
        peer.send(reply(peer.read(len(smuggled)) + read_head(peer).raw))

    smuggled, contender = request("GET /in-the-body"), serve()
    crucible = compare(f"http://{keep(Server(script)).address}", contender.url, "--mirror-writes=rewrite")
    with Client.connect(crucible.address) as client:
        assert client.ask("PUT /", f"Content-Length: {len(smuggled)}").status == 413
        assert client.exchange(smuggled + request("GET /next")).body == smuggled + request("GET /next")
    assert crucible.stop(sent=2).traffic.skipped == {"unsent_body": 1}
    assert set(contender.lines) == {"GET /next"}


def test_tunnels_and_event_streams_flow_unbuffered_and_are_never_copied(serve, compare):
    def echo_after(opening):
        def answer(got):
            got.peer.send(opening)
            while (line := got.peer.read_through(b"\n")) != b"bye\n":
                got.peer.send(line)

        return answer

    switching = head("HTTP/1.1 101 Switching Protocols", "Connection: Upgrade", "Upgrade: websocket")
    established = head("HTTP/1.1 200 Connection established")
    events = head("HTTP/1.1 200 OK", "Content-Type: text/event-stream; charset=utf-8", CHUNKED)
    serving = serve({"/socket": echo_after(switching), "shop.test:443": echo_after(established), "/events": events})
    contender = serve()
    crucible = compare(serving.url, contender.url)
    for opening, accepted in (
        (request("GET /socket", "Connection: Upgrade", "Upgrade: websocket"), switching),
        (request("CONNECT shop.test:443"), established),
    ):
        with Client.connect(crucible.address) as client:
            client.send(opening + b"\x00early\n")
            assert client.read(len(accepted) + 7) == accepted + b"\x00early\n"
            for line in (b"\xffping\n", b"GET / HTTP/1.1\r\n"):
                client.send(line)
                assert client.read_through(b"\n") == line
            client.send(b"bye\n")
            assert client.read_to_end() == b""
    with Client.connect(crucible.address) as client:
        client.send(request("GET /events"))
        assert read_head(client).raw == events
        for event in (b"9\r\ndata: 1\n\n\r\n", b"9\r\ndata: 2\n\n\r\n"):
            serving.requests[-1].peer.send(event)
            assert client.read(len(event)) == event
        summary = crucible.stop(sent=3)
    assert summary.traffic.skipped == {"tunnel": 2, "stream": 1}
    assert not contender.requests


def test_several_threads_keep_each_clients_replies_apart_and_count_them_all(serve, compare):
    def echo(got):
        return reply(got.target.encode())

    def converse(number):
        targets = [f"/clients/{number}/requests/{count}" for count in range(50)]
        with Client.connect(crucible.address) as client:
            return [client.ask(f"GET {path}").body.decode() for path in targets] == targets

    crucible = compare(serve(echo).url, serve(echo).url, "--threads=4")
    with ThreadPoolExecutor(16) as clients:
        assert all(clients.map(converse, range(16)))
    assert results(target(crucible.stop(sent=800))) == {"matched": 800}


def test_unix_sockets_work_on_every_leg(serve, compare, tmp_path_factory):
    directory = tmp_path_factory.mktemp("unix")
    serving, contender = serve(path=directory / "serving"), serve(path=directory / "contender")
    crucible = compare(serving.url, contender.url, "--threads=2", listen=f"unix:{directory}/interlay")
    with ExitStack() as stack:
        clients = [stack.enter_context(Client.connect(crucible.address)) for _ in range(8)]
        for client in clients:
            client.send(request())
        assert [read_message(client).raw for client in clients] == [reply()] * 8
    assert results(target(crucible.stop(sent=8))) == {"matched": 8}
    assert not (directory / "interlay").exists()
