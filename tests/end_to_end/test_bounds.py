"""Memory and descriptors stay flat whatever clients and contenders do."""

import time
import zlib

import pytest

from tests.support.http import CHUNKED, Client, ask, head, read_head, read_message, reply, request
from tests.support.process import stored_summary
from tests.support.sockets import LOOPBACK, Server
from tests.support.summaries import gaps, results, target
from tests.support.waiting import wait_until, wait_until_steady

MIB = 1 << 20
PIECE = bytes(range(256)) * (MIB // 256)
PIECES = 256


class Flood:
    """Sends far more than any buffer holds, and shows how far it has got."""

    def __init__(self):
        self.pieces_sent = 0

    def send_to(self, peer):
        for self.pieces_sent in range(1, PIECES + 1):
            peer.send(PIECE)


def receives_the_flood(peer):
    return all(peer.read(MIB) == PIECE for _ in range(PIECES))


@pytest.mark.parametrize("uses_tls", [False, True], ids=["plain", "tls"])
def test_a_huge_reply_is_streamed_at_the_clients_pace_and_skipped(serve, compare, authority, uses_tls):
    flood = Flood()

    def answer(got):
        got.peer.send(head("HTTP/1.1 200 OK", f"Content-Length: {PIECES * MIB}"))
        flood.send_to(got.peer)
        return b""

    serving, contender = serve(answer, tls=authority.server_context(LOOPBACK) if uses_tls else None), serve()
    flags = ["--tls-cert", authority.certificate_file(LOOPBACK), "--ca-file", authority.file] if uses_tls else []
    crucible = compare(serving.url, contender.url, *flags)
    before = crucible.peak_memory_bytes
    with Client.connect(crucible.address, authority.client_context() if uses_tls else None) as client:
        client.send(request())
        assert wait_until_steady(lambda: flood.pieces_sent) < PIECES / 4
        assert read_head(client).status == 200
        assert receives_the_flood(client)
    assert crucible.peak_memory_bytes - before < 64 * MIB
    assert crucible.stop(sent=1).traffic.skipped == {"too_large": 1}
    assert not contender.requests


def test_a_huge_request_is_streamed_at_the_serving_endpoints_pace_and_is_a_write_gap(keep, serve, compare):
    flood = Flood()

    def script(peer):
        read_head(peer)
        sent_unread = wait_until_steady(lambda: flood.pieces_sent)
        peer.send(reply(b"%d" % sent_unread, status=200 if receives_the_flood(peer) else 400))

    contender = serve()
    crucible = compare(f"http://{keep(Server(script)).address}", contender.url, "--mirror-writes=rewrite")
    before = crucible.peak_memory_bytes
    with Client.connect(crucible.address) as client:
        client.send(request("PUT /", f"Content-Length: {PIECES * MIB}"))
        flood.send_to(client)
        answer = read_message(client)
    assert answer.status == 200
    assert int(answer.body) < PIECES / 4
    assert crucible.peak_memory_bytes - before < 64 * MIB
    summary = crucible.stop(sent=1)
    assert (summary.traffic.skipped, target(summary).write_gaps) == ({"too_large": 1}, 1)
    assert not contender.requests


def test_a_client_that_pipelines_without_reading_is_held_back(serve, proxy):
    crucible = proxy(serve(reply(PIECE)).url)
    before = crucible.peak_memory_bytes
    with Client.connect(crucible.address) as client:
        client.socket.settimeout(1)
        with pytest.raises(TimeoutError):
            client.send(request() * (64 * MIB // len(request())))
        assert crucible.peak_memory_bytes - before < 16 * MIB
        client.reset()


def test_a_contender_that_never_reads_costs_bounded_memory_and_takes_nothing_from_another(keep, compare):
    answered = {"serving": 0, "healthy": 0}

    def answering(name):
        def script(peer):
            while read_message(peer):
                answered[name] += 1
                peer.send(reply())

        return f"http://{keep(Server(script)).address}"

    hung = keep(Server(lambda _: hung.hang()))
    contenders = {"hung": f"http://{hung.address}", "healthy": answering("healthy")}
    crucible = compare(answering("serving"), contenders, "--read=POST /search", "--timeout=10m", "--concurrency=8")
    descriptors, peaks = crucible.descriptors, []
    with Client.connect(crucible.address) as client:
        for _ in range(40):
            assert [client.ask("POST /search", body=PIECE[: MIB // 4]).status for _ in range(50)] == [200] * 50
            wait_until(lambda: answered["healthy"] == answered["serving"], "the healthy contender has caught up")
            peaks.append(crucible.peak_memory_bytes)
        assert crucible.descriptors <= descriptors + 2 + 2 * 8 + 4
    assert peaks[-1] - peaks[len(peaks) // 2] < 32 * MIB
    assert peaks[-1] < 300 * MIB
    hung.stop()
    summary = crucible.stop(sent=2000)
    assert results(target(summary, "healthy")) == {"matched": 2000}
    assert target(summary, "hung").failed_reasons["lane_full"] > 1500
    assert gaps(summary, "target_failure") == {"hung": 2000}


def test_a_contender_with_an_endless_reply_is_cut_off(serve, compare):
    def endless(got):
        got.peer.send(head("HTTP/1.1 200 OK", CHUNKED))
        for _ in range(PIECES):
            got.peer.send(b"%x\r\n%b\r\n" % (MIB, PIECE))

    crucible = compare(serve().url, (contender := serve(endless)).url, "--timeout=10m")
    before = crucible.peak_memory_bytes
    ask(crucible.address)
    contender.wait_for(1)
    wait_until(lambda: contender.open_connections == 0, "the contender is cut off")
    assert crucible.peak_memory_bytes - before < 64 * MIB
    assert target(crucible.stop(sent=1)).not_compared_reasons == {"too_large": 1}


def test_a_reply_just_under_the_capture_limit_is_compared(serve, compare):
    content = (PIECE * 8)[:-1000]
    packed = zlib.compress(content)
    contenders = {
        "same": serve(reply(content)).url,
        "packed": serve(reply(packed, "Content-Encoding: deflate")).url,
        "last_byte": serve(reply(content[:-1] + b"!")).url,
    }
    crucible = compare(serve(reply(content)).url, contenders, "--reread-after=0")
    assert ask(crucible.address).body == content
    summary = crucible.stop(sent=1)
    assert [results(found) for found in summary.targets[1:]] == [{"matched": 1}, {"matched": 1}, {"mismatched": 1}]


def test_unfinished_captures_share_a_budget_and_what_does_not_fit_is_dropped(keep, serve, compare):
    whole = reply(PIECE * 7)
    serving = serve(whole[:-1])
    crucible = compare(serving.url, serve(whole).url, "--mirror-writes=rewrite")
    before = crucible.peak_memory_bytes
    clients = [keep(Client.connect(crucible.address)) for _ in range(30)]
    for client in clients:
        client.send(request("POST /"))
        assert client.read(len(whole) - 1) == whole[:-1]
    assert crucible.peak_memory_bytes - before < 100 * MIB
    for client, got in zip(clients, serving.requests, strict=True):
        got.peer.send(whole[-1:])
        assert client.read(1) == whole[-1:]
    summary = crucible.stop(sent=30)
    assert summary.traffic.dropped == summary.traffic.dropped_writes >= 20
    assert gaps(summary, "queue_drop") == {"": summary.traffic.dropped}
    assert target(summary).write_gaps == 30 - target(summary).matched


def test_clients_that_vanish_at_any_point_leave_no_descriptor_behind(serve, compare):
    serving = serve({"/": reply(), "/large": reply(PIECE * 16), "/silent": b""})
    crucible = compare(serving.url, serve().url, "--concurrency=1")
    ask(crucible.address)
    wait_until(lambda: target(stored_summary(crucible.data_dir)).matched, "the store has opened its files")
    descriptors = crucible.descriptors
    for sent in (b"", b"GET / HT", request("PUT /", body=b"data")[:-1], request("GET /silent"), request("GET /large")):
        for leave in (Client.close, Client.reset) * 5:
            client = Client.connect(crucible.address)
            client.send(sent)
            if b"/large" in sent:
                client.read(MIB)
            leave(client)
    assert ask(crucible.address).raw == reply()
    wait_until(lambda: crucible.descriptors <= descriptors, "every descriptor is closed")
    wait_until(lambda: serving.open_connections == 0, "the serving endpoint is let go")


def test_a_slow_client_is_not_charged_to_productions_latency(serve, compare):
    pause_s = 2
    large = reply(PIECE * 30)
    serving = serve({"/download": large, "/upload": reply()})
    crucible = compare(serving.url, serve(serving.answer).url, "--capture-limit=32MiB")
    upload = request("GET /upload", body=b"data")
    with Client.connect(crucible.address) as downloader, Client.connect(crucible.address) as uploader:
        downloader.send(request("GET /download"))
        uploader.send(upload[:-1])
        time.sleep(pause_s)
        assert uploader.exchange(upload[-1:]).status == 200
        assert downloader.read(len(large)) == large
    latency_us = target(crucible.stop(sent=2), "serving").dispatch_latency_us
    assert latency_us.count == 2
    assert latency_us.p99 < pause_s * 1e6
