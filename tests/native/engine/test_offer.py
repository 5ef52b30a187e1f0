"""What a tap is offered is compared, or counted with a reason."""

import array
import math
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crucible._native.engine.mailbox import Mailbox
from crucible._native.engine.tap import TapCore
from tests.native.engine.support import OK, RARELY, READ, UNSURE_READ, UNSURE_WRITE, WRITE, Run, connected
from tests.support.http import CHUNKED, HttpServer, chunks, head, reply, request

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
def server():
    with HttpServer() as server:
        yield server


def test_copies_go_to_the_contender_and_are_judged(server):
    with Run(server) as run:
        tap = run.tap()
        assert tap.offer(READ, OK, 250) is True
        assert tap.offer(request("GET /b"), reply(b"other"), 250.4)
        assert run.traffic() == {"accepted read": 2}
        assert run.results() == {"matched": 1, "mismatched": 1}
        assert run.results(2) == {"failed unresolved": 2}
        assert sorted(server.lines) == ["GET /a", "GET /b"]
        assert (tap.contenders, tap.capture_limit_bytes) == (("a", "b"), 1 << 20)


@pytest.mark.parametrize(
    "served",
    [
        head("HTTP/1.1 200 OK") + b"hello",
        head("HTTP/1.1 100 Continue") + OK,
        reply(chunks(b"he", b"llo"), CHUNKED),
        bytearray(OK),
        memoryview(b"--" + OK)[2:],
        array.array("B", OK),
    ],
)
def test_a_whole_reply_matches_however_it_is_framed_or_held(server, served):
    with Run(server) as run:
        run.tap().offer(READ, served, 1)
        assert run.results() == {"matched": 1}


@pytest.mark.parametrize(
    ("asked", "served", "counted"),
    [
        (READ[:-1], OK, "read not_understood"),
        (READ + b"x", OK, "read not_understood"),
        (READ + READ, OK + OK, "read not_understood"),
        (READ, OK[:-1], "read not_understood"),
        (READ, OK + OK, "read not_understood"),
        (READ, b"", "read not_understood"),
        (b"", OK, "write not_understood"),
        (b"\x00\xff", OK, "write not_understood"),
        (READ, reply(status=401), "read unauthorized"),
        (READ, reply(b"x" * 2000), "read too_large"),
        (WRITE, OK, "write write"),
        (UNSURE_WRITE, OK, "write write"),
        (request("GET /a", "X-HTTP-Method-Override: DELETE"), OK, "write write"),
    ],
)
def test_what_cannot_be_copied_is_a_counted_skip(server, asked, served, counted):
    with Run(server, limit=1000) as run:
        tap = run.tap()
        tap.offer(asked, served, 1)
        tap.offer(request("GET /next"), OK, 1)
        assert run.traffic() == {counted: 1, "accepted read": 1}
        assert server.lines == ["GET /next"]


def damaged(whole):
    cuts = st.integers(0, len(whole))
    return st.builds(lambda start, end, new: whole[:start] + new + whole[end:], cuts, cuts, st.binary(max_size=3))


@given(st.lists(st.tuples(damaged(READ) | st.just(READ), damaged(reply(chunks(b"ab"), CHUNKED)), damaged(OK))))
def test_the_books_balance_whatever_the_bytes(exchanges):
    with Run() as run:
        tap = run.tap()
        for asked, served, answered in exchanges:
            tap.observe(asked, served, 1, {"a": (answered, 1)})
        run.shadow.detach_mailbox(run.mailbox)
        traffic = run.traffic()
        assert traffic.total() == len(exchanges)
        assert run.results().total() == traffic["accepted read"] + traffic["accepted write"]


def test_a_mirror_gets_every_write_in_order_from_all_mailboxes(server):
    with Run(server, ratio=RARELY, mirror=True, start=False) as run:
        taps = [run.tap() for _ in range(3)]
        lines = [f"{'POST' if number % 4 else 'PURGE'} /{number}" for number in range(60)]
        for number, line in enumerate(lines):
            taps[number * 7 % 11 % 3].offer(request(line), OK, 0)
        assert (taps[0].offer(READ, OK, 0), taps[0].offer(UNSURE_READ, OK, 0)) == (False, True)
        run.start()
        assert run.traffic() == {"accepted write": 60, "read sampled_out": 2}
        assert server.lines == lines


def test_a_pause_costs_a_mirror_only_the_writes(server):
    with Run(server, mirror=True) as run:
        tap = run.tap()
        run.shadow.set_paused(True)
        for asked in (READ, WRITE, UNSURE_READ, UNSURE_WRITE):
            tap.offer(asked, OK, 1)
        run.shadow.set_paused(False)
        tap.offer(READ, OK, 1)
        assert run.traffic() == {"read paused": 2, "write paused": 2, "accepted read": 1}
        assert run.results() == {"missed": 2, "matched": 1}


def test_a_read_that_raced_a_write_is_unstable(server):
    with Run(server) as run:
        tap = run.tap()
        tap.offer(UNSURE_WRITE, OK, 0)
        tap.offer(READ, reply(b"old"), 60_000_000)
        tap.offer(request("GET /elsewhere"), reply(b"old"), 60_000_000)
        tap.offer(READ, reply(b"old"), 0)
        assert run.results() == {"unstable raced_write": 1, "mismatched": 2}


def test_threads_share_a_tap():
    def offer_many():
        for _ in range(5000):
            tap.observe(bytearray(READ), OK, 1, {"a": (bytearray(OK), 1)}, key="user")

    with Run() as run:
        tap = run.tap()
        threads = [threading.Thread(target=offer_many) for _ in range(4)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert run.results() == {"matched": 20_000}


@pytest.mark.parametrize(
    ("given_us", "kept_us"),
    [(7, 7), (6.6, 7), (-1, 0), (-(10**30), 0), (math.nan, 0), (math.inf, 2**32 - 1), (10**400, 2**32 - 1)],
    ids=lambda value: str(value)[:12],
)
def test_latency_is_clamped(given_us, kept_us):
    with Run() as run:
        run.tap().offer(READ, OK, given_us)
        assert run.rows("observations")[0]["dispatch_latency_us"] == kept_us


@pytest.mark.parametrize(
    ("trace_id", "kept"),
    [
        (bytes.fromhex(TRACE), TRACE),
        (int(TRACE, 16), TRACE),
        (TRACE.upper(), TRACE),
        (f"00-{TRACE}-00f067aa0ba902b7-01", TRACE),
        (f"00-{TRACE}-00f067aa0ba902b7-01".encode(), TRACE),
        *((wrong, "0") for wrong in (f"00-{TRACE}", TRACE[1:], "g" * 32, "\ud800", "", b"short", -1, 1 << 128, None)),
    ],
)
def test_a_trace_id_is_kept_if_it_is_one(trace_id, kept):
    with Run() as run:
        assert run.tap().offer(READ, OK, 1, trace_id=trace_id)
        (row,) = run.rows("comparisons")
        assert row["trace_id_high"] << 64 | row["trace_id_low"] == int(kept, 16)


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("request", "GET /"),
        ("reply", None),
        ("reply", memoryview(OK)[::2]),
        ("latency_us", "3"),
        ("key", 1.5),
        ("trace_id", []),
    ],
)
def test_a_wrong_type_is_named_whatever_the_state(name, wrong):
    arguments = {"request": READ, "reply": OK, "latency_us": 1, name: wrong}
    with Run(ratio=RARELY) as run:
        for tap in (TapCore(), connected(Mailbox()), run.tap()):
            with pytest.raises(TypeError, match=f"^{name} must be"):
                tap.offer(**arguments)
            with pytest.raises(TypeError, match=f"^{name} must be"):
                tap.observe(**arguments, answers={})
        assert not run.traffic()
