"""A contender's failure is counted against it alone, and no client can tell."""

import random
import time

from tests.support.http import Client, ask, ask_all, head, in_turn, reply, then_close
from tests.support.sockets import Peer, Server, refusing_address, unanswering_address
from tests.support.summaries import gaps, results, target
from tests.support.waiting import wait_until_steady


def echo(got):
    return reply(got.target.encode())


def test_clients_are_answered_while_a_contender_has_yet_to_answer_anything(serve, compare):
    contender = serve(b"")
    crucible = compare(serve().url, contender.url, "--timeout=10m")
    with Client.connect(crucible.address) as client:
        assert [client.ask().raw, client.ask().raw] == [reply(), reply()]
    for copy in contender.wait_for(2):
        copy.peer.send(reply())
    assert results(target(crucible.stop(sent=2))) == {"matched": 2}


def test_each_way_of_failing_has_its_reason(keep, serve, compare):
    failing = {
        "refusing": (f"http://{keep(refusing_address())}", "connect_error"),
        "unanswering": (f"http://{keep(unanswering_address())}", "connect_error"),
        "silent": (serve(b"").url, "timeout"),
        "stalling": (serve(reply()[:-1]).url, "timeout"),
        "closing": (serve(None).url, "connection_lost"),
        "resetting": (serve(lambda got: got.peer.reset()).url, "connection_lost"),
        "cut_short": (serve(then_close(reply()[:-1])).url, "connection_lost"),
        "garbage": (serve(b"\x00\xffgarbage").url, "protocol_error"),
        "ambiguous": (serve(reply(b"hello", "Content-Length: 4")).url, "protocol_error"),
        "switching": (serve(head("HTTP/1.1 101 Switching Protocols")).url, "protocol_error"),
    }
    urls = {name: url for name, (url, _) in failing.items()}
    crucible = compare(serve().url, urls | {"healthy": serve().url}, "--timeout=2s")
    assert ask(crucible.address).raw == reply()
    summary = crucible.stop(sent=1)
    assert {name: dict(target(summary, name).failed_reasons) for name in failing} == {
        name: {reason: 1} for name, (_, reason) in failing.items()
    }
    assert results(target(summary, "healthy")) == {"matched": 1}
    assert gaps(summary, "target_failure") == dict.fromkeys(failing, 1)
    assert not any(target(summary, name).availability or target(summary, name).latency_wins for name in failing)


def test_an_erratic_contender_changes_no_clients_bytes_and_is_never_paired_with_the_wrong_request(serve, compare):
    chance = random.Random(1)

    def erratic(got):
        right = echo(got)
        faults = [Peer.reset, Peer.close, lambda peer: peer.send(chance.randbytes(40))]
        if chance.random() < 0.8:
            return right * chance.choice([1, 1, 1, 2])
        chance.choice(faults)(got.peer)
        return None

    crucible = compare(serve(echo).url, {"rewrite": serve(erratic).url, "healthy": serve(echo).url})
    paths = [f"/orders/{number}" for number in range(400)]
    answers = ask_all(crucible.address, [f"GET {path}" for path in paths])
    assert [answer.raw for answer in answers] == [reply(path.encode()) for path in paths]
    summary = crucible.stop(sent=400)
    assert set(results(target(summary))) == {"matched", "failed"}
    assert results(target(summary, "healthy")) == {"matched": 400}


def test_connections_to_a_contender_are_capped_and_reused(serve, compare):
    contender = serve(b"")
    crucible = compare(serve().url, contender.url, "--concurrency=3", "--timeout=10m")
    ask_all(crucible.address, ["GET /"] * 50)
    contender.wait_for(3)
    assert wait_until_steady(lambda: len(contender.requests)) == 3
    contender.answer = reply()
    for copy in contender.requests[:3]:
        copy.peer.send(reply())
    assert results(target(crucible.stop(sent=50))) == {"matched": 50}
    assert len(contender.connections) == 3


def test_reconnecting_to_a_contender_that_drops_every_connection_backs_off(keep, serve, compare):
    contender = keep(Server(Peer.reset))
    crucible = compare(serve().url, f"http://{contender.address}", "--concurrency=32")
    began_at = time.monotonic()
    ask_all(crucible.address, ["GET /"] * 1000)
    assert results(target(crucible.stop(sent=1000))) == {"failed": 1000}
    # The first round may fill the pool before any reset is seen.
    assert len(contender.connections) < 32 + 20 + 2 * (time.monotonic() - began_at)


def test_a_contender_is_compared_again_once_it_is_back(serve, compare):
    contender = serve()
    crucible = compare(serve().url, contender.url)
    ask(crucible.address)
    contender.wait_for(1)
    wait_until_steady(lambda: contender.open_connections, for_s=0.1)
    contender.stop()
    ask_all(crucible.address, ["GET /while-down"] * 5)
    time.sleep(0.2)
    restarted = serve(port=contender.port)
    ask_all(crucible.address, ["GET /afterwards"] * 5)
    restarted.wait_for(5)
    assert target(crucible.stop(sent=11)).matched == 1 + len(restarted.requests)
    assert restarted.lines.count("GET /afterwards") == 5


def test_a_read_is_sent_again_when_a_contender_closes_a_connection_just_as_it_is_reused(serve, compare):
    contender = serve(in_turn(reply(), None, reply()))
    crucible = compare(serve().url, contender.url, "--concurrency=1")
    ask_all(crucible.address, ["GET /first", "GET /second"])
    assert results(target(crucible.stop(sent=2))) == {"matched": 2}
    assert contender.lines == ["GET /first", "GET /second", "GET /second"]


def test_a_contender_that_closes_after_every_reply_is_not_held_to_have_failed(serve, compare):
    contenders = {
        "says_so": serve(then_close(reply(b"hello", "Connection: close"))),
        "unsaid": serve(then_close(reply())),
    }
    crucible = compare(serve().url, {name: server.url for name, server in contenders.items()})
    ask_all(crucible.address, ["GET /"] * 200)
    summary = crucible.stop(sent=200)
    assert {name: results(target(summary, name)) for name in contenders} == {
        name: {"matched": 200} for name in contenders
    }


def test_a_late_answer_is_not_taken_for_the_next_requests(serve, compare):
    def answer(got):
        if got.target == "/late":
            contender.wait_for(2)
        return echo(got)

    contender = serve(answer)
    crucible = compare(serve(echo).url, contender.url, "--concurrency=1", "--timeout=2s")
    ask_all(crucible.address, ["GET /late", "GET /next"])
    contender.wait_for(2)
    rewrite = target(crucible.stop(sent=2))
    assert (results(rewrite), rewrite.timeouts) == ({"matched": 1, "failed": 1}, 1)


def test_the_timeout_is_on_top_of_productions_own_time(serve, compare):
    serving, contender = serve(lambda _: time.sleep(2) or reply()), serve(lambda _: time.sleep(0.5) or reply())
    crucible = compare(serving.url, contender.url, "--timeout=300ms")
    ask(crucible.address)
    assert results(target(crucible.stop(sent=1))) == {"matched": 1}


def test_one_route_that_a_contender_drops_does_not_fail_the_others(serve, compare):
    contender = serve(lambda got: None if got.target == "/crash" else reply())
    crucible = compare(serve().url, contender.url)
    ask_all(crucible.address, (["GET /crash"] + ["GET /fine"] * 4) * 20)
    assert results(target(crucible.stop(sent=100))) == {"matched": 80, "failed": 20}
