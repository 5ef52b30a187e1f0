"""What clients get when they, or the serving endpoint, misbehave. One connection's trouble stays its own."""

import signal
import threading
import time
from contextlib import suppress
from select import select

import pytest

from tests.support.http import (
    CHUNKED,
    Client,
    HttpServer,
    ask,
    chunks,
    head,
    in_turn,
    read_head,
    read_message,
    reply,
    request,
    then_close,
)
from tests.support.process import Comparison, Proxy
from tests.support.sockets import Server, is_listening, unanswering_address
from tests.support.summaries import results, target
from tests.support.waiting import DEADLINE_S, wait_until

MALFORMED = {
    "length_and_chunks": request("POST /", "Content-Length: 5", CHUNKED, body=chunks()),
    "two_lengths": request("POST /", "Content-Length: 1", body=b"ab"),
    "one_length_twice": request("POST /", "Content-Length: 2", body=b"ab"),
    "list_of_lengths": request("POST /", "Content-Length: 2, 2") + b"ab",
    "signed_length": request("POST /", "Content-Length: +2") + b"ab",
    "overflowing_length": request("POST /", f"Content-Length: {2**64 + 2}") + b"ab",
    "unknown_transfer_coding": request("POST /", "Transfer-Encoding: xchunked") + chunks(),
    "chunked_twice": request("POST /", CHUNKED, CHUNKED) + chunks(),
    "chunks_in_http_1_0": head("POST / HTTP/1.0", CHUNKED) + chunks(),
    "chunk_size_that_is_not_hex": request("POST /", CHUNKED) + b"0x2\r\nab\r\n0\r\n\r\n",
    "chunk_longer_than_its_size": request("POST /", CHUNKED) + b"1\r\nab\r\n0\r\n\r\n",
    "space_before_a_colon": request("POST /", "Content-Length : 2") + b"ab",
    "folded_field": request("GET /", "X-A: 1", " continued"),
    "bare_line_feed": request("GET /", "X-A: 1\nX-B: 2"),
    "nul_in_a_field": request("GET /", "X-A: \0"),
    "two_hosts": request("GET /", "Host: other.test"),
    "no_version": b"GET /\r\n\r\n",
    "http_2": b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    "tls_hello": b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03",
}
SHORT = "1s"


@pytest.fixture(scope="module")
def interlay(tmp_path_factory):
    with (
        HttpServer() as serving,
        HttpServer() as contender,
        Comparison(tmp_path_factory.mktemp("interlay"), serving.url, {"rewrite": contender.url}) as crucible,
    ):
        yield crucible.address, serving


@pytest.mark.parametrize("name", MALFORMED)
def test_a_malformed_request_gets_400_and_closes_only_its_own_connection(interlay, name):
    address, serving = interlay
    serving.answer = reply()
    with Client.connect(address) as bystander, Client.connect(address) as client:
        assert bystander.ask().status == 200
        forwarded = len(serving.requests)
        assert client.exchange(MALFORMED[name] + request("GET /behind")).status == 400
        assert client.read_to_end() == b""
        assert bystander.ask("GET /bystander").status == 200
    assert serving.lines[forwarded:] == ["GET /bystander"]


def test_a_request_pipelined_before_a_malformed_one_is_still_answered(interlay):
    address, serving = interlay
    serving.answer = reply()
    with Client.connect(address) as client:
        assert client.exchange(request() + MALFORMED["two_lengths"]).raw == reply()
        assert read_message(client).status == 400


def test_an_endless_head_gets_431(interlay):
    assert ask(interlay[0], "GET /", "X-Large: " + "x" * 200_000).status == 431


@pytest.mark.parametrize(
    "answer",
    [None, reply(b"ab", "Content-Length: 1"), reply(chunks(), CHUNKED, "Content-Length: 5"), then_close(b"HTTP/1.1 2")],
    ids=["closed", "two_lengths", "length_and_chunks", "half_a_head"],
)
def test_a_missing_or_ambiguous_reply_becomes_502(interlay, answer):
    address, serving = interlay
    serving.answer = answer
    assert ask(address).status == 502


def test_a_reply_that_is_cut_short_reaches_the_client_cut_short(interlay):
    address, serving = interlay
    serving.answer = then_close(reply()[:-2])
    with Client.connect(address) as client:
        client.send(request())
        assert client.wait_for_close() == reply()[:-2]


def test_a_reset_does_not_pass_for_the_end_of_a_body_that_ends_at_close(interlay):
    address, serving = interlay
    has_head = threading.Event()

    def answer(got):
        got.peer.send(head("HTTP/1.1 200 OK") + b"part")
        has_head.wait(DEADLINE_S)
        got.peer.reset()

    serving.answer = answer
    with Client.connect(address) as client:
        assert client.ask().status == 200
        has_head.set()
        with pytest.raises(ConnectionResetError):
            client.read_to_end()


@pytest.mark.parametrize(
    ("line", "answers", "status", "attempts"),
    [("GET /", [None, reply()], 200, 2), ("GET /", [None], 502, 2), ("POST /", [None, reply()], 502, 1)],
    ids=["a_read_is_retried", "only_once", "a_write_is_not"],
)
def test_when_a_connection_closes_just_as_it_is_reused(interlay, line, answers, status, attempts):
    address, serving = interlay
    serving.answer = in_turn(reply(), *answers)
    with Client.connect(address) as client:
        client.ask()
        before = len(serving.requests)
        assert client.ask(line, body=b"data").status == status
    assert [got.raw for got in serving.requests[before:]] == [request(line, body=b"data")] * attempts


def test_clients_get_502_while_the_serving_endpoint_restarts_and_keep_their_connections(serve, compare):
    serving = serve(reply(b"first"))
    crucible = compare(serving.url, serve().url)
    with Client.connect(crucible.address) as idle:
        assert idle.ask().body == b"first"
        serving.stop()
        assert ask(crucible.address).status == 502
        serve(reply(b"second"), port=serving.port)
        assert idle.ask("POST /").body == b"second"
    assert crucible.stop(sent=3).traffic.skipped == {"serving_failed": 1, "write": 1}


def test_the_connect_timeout_gives_502(keep, proxy):
    crucible = proxy(f"http://{keep(unanswering_address())}", "--connect-timeout", SHORT)
    assert ask(crucible.address).status == 502


def test_the_reply_timeout_gives_504_or_ends_a_reply_that_has_begun(serve, proxy):
    crucible = proxy(serve({"/silent": b"", "/stalls": reply()[:-2]}).url, "--reply-timeout", SHORT)
    assert ask(crucible.address, "GET /silent").status == 504
    with Client.connect(crucible.address) as client:
        client.send(request("GET /stalls"))
        assert client.wait_for_close() == reply()[:-2]


def test_the_idle_timeout_closes_only_clients_that_are_between_requests(serve, proxy):
    serving = serve({"/": reply(), "/slow": b""})
    crucible = proxy(serving.url, "--idle-timeout", "1s")
    with Client.connect(crucible.address) as waiting:
        waiting.send(request("GET /slow"))
        serving.wait_for(1)
        with Client.connect(crucible.address) as unused, Client.connect(crucible.address) as used:
            used.ask()
            assert used.read_to_end() == unused.read_to_end() == b""
        serving.requests[0].peer.send(reply())
        assert read_message(waiting).raw == reply()


def test_a_quiet_tunnel_or_event_stream_outlasts_every_timeout(serve, proxy):
    events = head("HTTP/1.1 200 OK", "Content-Type: text/event-stream")
    serving = serve({"/events": events, "/socket": head("HTTP/1.1 101 Switching Protocols"), "/silent": b""})
    crucible = proxy(serving.url, *(f"--{side}-timeout={SHORT}" for side in ("client", "reply", "idle")))
    with Client.connect(crucible.address) as listener, Client.connect(crucible.address) as tunnel:
        assert listener.ask("GET /events").status == 200
        assert tunnel.ask("GET /socket", "Upgrade: websocket").status == 101
        assert ask(crucible.address, "GET /silent").status == 504
        for client, got in zip((listener, tunnel), serving.requests[:2], strict=True):
            got.peer.send(b"still here")
            assert client.read(10) == b"still here"


class TestClientTimeout:
    @pytest.fixture(scope="class")
    @staticmethod
    def impatient(tmp_path_factory):
        with (
            HttpServer() as serving,
            Proxy(tmp_path_factory.mktemp("proxy"), serving.url, "--client-timeout", SHORT) as crucible,
        ):
            yield crucible.address, serving

    @pytest.mark.parametrize("part", [b"GET / HT", request("PUT /", body=b"data")[:-1]], ids=["head", "body"])
    def test_a_stalled_request_gets_408(self, impatient, part):
        with Client.connect(impatient[0]) as client:
            assert client.exchange(part).status == 408
            assert client.read_to_end() == b""

    def test_a_head_cannot_be_kept_open_by_trickling_it(self, impatient):
        with Client.connect(impatient[0]) as client:
            client.send(b"GET / HTTP/1.1\r\nX-Slow: ")
            wait_until(lambda: client.send(b"x") or select([client.socket], [], [], 0)[0], "it is answered")
            assert read_head(client).status == 408

    def test_a_client_that_stops_reading_is_cut_off(self, impatient):
        address, serving = impatient
        cut_off = threading.Event()

        def answer(got):
            with suppress(ConnectionError):
                got.peer.send(reply(bytes(64 << 20)))
                return
            cut_off.set()

        serving.answer = answer
        with Client.connect(address) as client:
            client.send(request())
            assert cut_off.wait(DEADLINE_S)

    def test_waiting_for_100_continue_is_not_the_clients_stall(self, keep, proxy):
        def script(peer):
            read_head(peer)
            time.sleep(2)
            peer.send(head("HTTP/1.1 100 Continue"))
            peer.read_to_end()

        crucible = proxy(f"http://{keep(Server(script)).address}", "--client-timeout", SHORT)
        assert ask(crucible.address, "PUT /", "Expect: 100-continue", "Content-Length: 4").status == 100


@pytest.mark.parametrize("threads", [1, 4])
def test_the_connection_limit_admits_exactly_that_many_clients(keep, serve, proxy, threads):
    crucible = proxy(serve().url, "--max-connections=10", f"--threads={threads}")
    clients = [keep(Client.connect(crucible.address)) for _ in range(10)]
    assert [client.ask().status for client in clients] == [200] * 10
    assert [ask(crucible.address).status for _ in range(10)] == [503] * 10
    clients.pop().close()
    wait_until(lambda: ask(crucible.address).status == 200, "there is room again")


def test_a_client_that_was_turned_away_does_not_take_up_a_place(keep, serve, proxy):
    serving = serve()
    crucible = proxy(serving.url, "--max-connections=1")
    with Client.connect(crucible.address) as admitted:
        assert admitted.ask().status == 200
        assert keep(Client.connect(crucible.address)).ask().status == 503
        held = crucible.descriptors
    wait_until(lambda: crucible.descriptors <= held - 2, "both of the first client's sockets are closed")
    assert ask(crucible.address).status == 200


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_a_signal_lets_requests_and_their_comparisons_finish(serve, compare, how):
    serving, contender = serve(b""), serve(b"")
    crucible = compare(serving.url, contender.url, "--timeout=60s")
    with Client.connect(crucible.address) as idle, Client.connect(crucible.address) as busy:
        busy.send(request())
        serving.wait_for(1)
        crucible.interrupt(how)
        assert idle.read_to_end() == b""
        assert not is_listening(crucible.address)
        serving.requests[0].peer.send(reply())
        assert busy.read_to_end() == reply()
    contender.wait_for(1)[0].peer.send(reply())
    assert results(target(crucible.wait(sent=1))) == {"matched": 1}


def test_a_reply_that_is_being_read_slowly_is_finished_before_the_exit(serve, proxy):
    large = reply(bytes(32 << 20))
    crucible = proxy(serve(large).url)
    with Client.connect(crucible.address) as client:
        client.send(request())
        begun = client.read(1)
        crucible.interrupt()
        wait_until(lambda: "interrupt again" in crucible.log, "it explains the wait")
        assert len(begun + client.read_to_end()) == len(large)
    crucible.wait()


def test_a_second_signal_stops_at_once_and_the_books_still_balance(serve, compare):
    serving, contender = serve({"/": reply(), "/silent": b""}), serve(b"")
    crucible = compare(serving.url, contender.url, "--timeout=60s")
    with Client.connect(crucible.address) as client:
        client.ask()
        contender.wait_for(1)
        client.send(request("GET /silent"))
        serving.wait_for(2)
        crucible.interrupt()
        wait_until(lambda: "interrupt again" in crucible.log, "it explains the wait")
        summary = crucible.stop(sent=2)
    assert target(summary).failed_reasons == {"abandoned": 1}
