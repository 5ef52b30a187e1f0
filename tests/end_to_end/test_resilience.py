"""Trouble around the run, in the process or its terminal, must not reach production's clients."""

import os
import resource
import signal
import subprocess
import threading
from contextlib import ExitStack

import pytest
from google.protobuf import json_format

from crucible.v1.summary_pb2 import Summary
from tests.support.http import Client, ask, ask_all, head, read_head, read_message, reply, request
from tests.support.process import ANY_PORT, COMMAND, announced_address, stored_summary
from tests.support.sockets import Server
from tests.support.summaries import results, target
from tests.support.waiting import DEADLINE_S, wait_until, wait_until_steady

MIB = 1 << 20


@pytest.fixture
def start(keep, tmp_path):
    """`crucible compare` with its stderr on a pipe. Returns the process and its address."""

    def started(serving, contenders, **options):
        named = [f"--contender=c{number}={url}" for number, url in enumerate(contenders)]
        words = [COMMAND, "compare", "--json", "--timeout=1s", "--listen", ANY_PORT, "--serving", serving, *named]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = keep(subprocess.Popen(words, cwd=tmp_path, text=True, **pipes, **options))
        keep(ExitStack()).callback(process.kill)
        return process, announced_address(process.stderr.readline())

    return started


def summary_at_exit(process):
    summary = json_format.Parse(process.stdout.read(), Summary())
    assert process.wait(DEADLINE_S) == 0
    return summary


def test_hung_contenders_cannot_take_the_descriptors_that_clients_need(keep, serve, start):
    hung = [keep(Server(lambda peer: peer.read_to_end())) for _ in range(8)]
    process, address = start(
        serve().url,
        [f"http://{server.address}" for server in hung],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (300, 300)),
    )
    ask_all(address, ["GET /"] * 200)
    wait_until_steady(lambda: sum(server.open_connections for server in hung))
    with ExitStack() as stack:
        clients = [stack.enter_context(Client.connect(address)) for _ in range(70)]
        assert {client.ask().status for client in clients} == {200}
    process.terminate()
    summary = summary_at_exit(process)
    assert (summary.traffic.seen, summary.telemetry.store_error) == (270, "")


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP])
def test_it_drains_and_reports_after_its_log_has_gone(serve, start, how):
    may_answer = threading.Event()
    serving = serve(lambda _: may_answer.wait() and reply())
    process, address = start(serving.url, [serve(reply()).url])
    process.stderr.close()
    with Client.connect(address) as client:
        client.send(request())
        serving.wait_for(1)
        os.kill(process.pid, how)
        threading.Timer(1.5, may_answer.set).start()  # Past the moment when it says that it is draining.
        assert read_message(client).status == 200
    assert results(target(summary_at_exit(process), "c0")) == {"matched": 1}


def test_an_upload_goes_on_after_an_early_reply_that_closes(keep, proxy):
    received = []

    def accept_then_read(peer):
        read_head(peer)
        peer.send(reply(status=202))
        received.append(len(peer.read(MIB)))

    crucible = proxy(f"http://{keep(Server(accept_then_read)).address}")
    with Client.connect(crucible.address) as client:
        client.send(head("POST / HTTP/1.1", "Host: h", "Connection: close", f"Content-Length: {MIB}"))
        assert read_message(client).status == 202
        client.send(bytes(MIB))
        assert client.read_to_end() == b""
    assert wait_until(lambda: received, "the upload has arrived") == [MIB]


def test_a_reset_is_passed_on_in_a_reply_that_is_not_understood(keep, proxy):
    got_some = threading.Event()

    def break_off(peer):
        read_head(peer)
        peer.send(b"not HTTP")
        got_some.wait()
        peer.reset()

    with Client.connect(proxy(f"http://{keep(Server(break_off)).address}").address) as client:
        client.send(request())
        assert client.read(8) == b"not HTTP"
        got_some.set()
        with pytest.raises(ConnectionResetError):
            client.read_to_end()


def stall_downloads(stack, address, declared_bytes):
    """Twelve replies that stop after 5 MiB, which is more than there is room to capture."""
    for _ in range(12):
        client = stack.enter_context(Client.connect(address))
        client.send(request(f"GET /{declared_bytes}"))
        read_head(client)
        client.read(5 * MIB)


@pytest.fixture
def downloads(keep):
    def answer(peer):
        asked = read_head(peer).target
        if asked == "/whole":
            peer.send(reply(bytes(6 * MIB)))
        else:
            peer.send(head("HTTP/1.1 200 OK", f"Content-Length: {asked[1:]}") + bytes(5 * MIB))
        peer.read_to_end()

    return lambda: f"http://{keep(Server(answer)).address}"


def test_a_reply_that_declares_itself_too_large_is_a_skip_and_takes_no_room(downloads, compare):
    crucible = compare(downloads(), downloads())
    with ExitStack() as stack:
        stall_downloads(stack, crucible.address, 20 * MIB)
        ask(crucible.address, "GET /whole")
    summary = crucible.stop(sent=13)
    assert (summary.traffic.skipped, results(target(summary))) == ({"too_large": 12}, {"matched": 1})


def test_stalled_captures_give_up_their_room(downloads, compare):
    crucible = compare(downloads(), downloads())
    with ExitStack() as stack:
        stall_downloads(stack, crucible.address, 7 * MIB)
        wait_until(lambda: stored_summary(crucible.data_dir).traffic.dropped >= 7, "stalled captures are dropped")
        ask(crucible.address, "GET /whole")
    assert results(target(crucible.stop(sent=13))) == {"matched": 1}
