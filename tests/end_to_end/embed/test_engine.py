"""An Engine and its tap, in the test's own process."""

import asyncio
import gc
import logging
import math
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import trio

import crucible
from crucible.service.switch import Switch
from crucible.v1 import summary_pb2 as states
from crucible.v1.check_pb2 import SEVERITY_WARNING
from tests.support.http import json_reply, reply, request
from tests.support.redis import RedisServer, packed
from tests.support.server import refused
from tests.support.summaries import assert_books_balance, differences_of, gaps, results, target
from tests.support.waiting import DEADLINE_S

READ, WRITE, HELLO = request("GET /orders/1"), request("POST /orders", body=b"x"), reply()


def flushed(tap, sent=None):
    assert tap.flush()
    summary = tap.summary()
    assert_books_balance(summary, sent)
    return summary


def promote(engine, **fields):
    with engine.client() as client:
        revision = client.get_run().interlay_revision
        return client.complete_run(
            selected_endpoint_uuid="rewrite", expected_interlay_revision=revision, acknowledge_warnings=True, **fields
        )


def test_offered_requests_are_copied_compared_and_counted(engine, tap_of, old, new):
    new.answer = json_reply({"total": 2, "id": "b", "tax": 1.001})
    tap = tap_of(engine, ignore="$.id", tolerance={"$.tax": 0.01}, reread_after_s=0)
    served = json_reply({"total": 1, "id": "a", "tax": 1})
    assert tap.offer(request("GET /orders/1", "Authorization: secret"), served, 900)
    assert not tap.offer(WRITE, served, 900)
    tap.offer(b"\xff not HTTP\r\n\r\n", served, 900)
    summary = flushed(tap, 3)
    assert differences_of(summary, "GET /orders/{id}") == {("value", "$.total")}
    assert dict(summary.traffic.skipped) == {"write": 1, "not_understood": 1}
    assert (summary.run.connection_mode, summary.telemetry.unstored_comparisons) == ("tap", 0)
    assert 900 <= summary.targets[0].dispatch_latency_us.p50 < 910
    assert (old.lines, new.lines, "authorization" in new.requests[0].fields) == ([], ["GET /orders/1"], False)


def test_many_threads_share_a_tap(engine, tap_of):
    tap = tap_of(engine, sample_ratio=0.25)

    def serve(_):
        return sum(tap.offer(READ, HELLO, 1) for _ in range(500) if tap.wants(opening=READ))

    with ThreadPoolExecutor(8) as pool:
        queued = sum(pool.map(serve, range(8)))
    assert results(target(flushed(tap, 4000))) == {"matched": queued}
    assert 800 < queued < 1200


@pytest.mark.parametrize("run", [lambda host: asyncio.run(host()), trio.run], ids=["asyncio", "trio"])
def test_the_host_may_have_any_event_loop(data_dir, tap_of, run):
    async def host():
        with crucible.Engine(data_dir) as engine:
            tap = tap_of(engine)
            tap.offer(READ, HELLO, 1)
            return flushed(tap, 1)

    assert target(run(host)).matched == 1


def test_what_a_gateway_observed_is_compared_without_sending_anything(engine, tap_of, new):
    tap = tap_of(engine)
    for answer in ((HELLO, 5), (reply(b"other"), 5), ("timeout", 5)):
        assert tap.observe(READ, HELLO, 10, {"rewrite": answer})
    assert results(target(flushed(tap, 3))) == {"matched": 1, "mismatched": 1, "failed": 1}
    assert not new.connections


def test_a_mirror_gets_every_write_in_order_whatever_the_sample(engine, tap_of, new):
    tap = tap_of(engine, sample_ratio=1e-9, mirror_writes="rewrite")
    lines = [f"POST /orders/{number}" for number in range(20)]
    for line in lines:
        assert tap.wants()
        tap.offer(request(line), HELLO, 1)
        tap.offer(READ, HELLO, 1)
    tap.offer(request("GET /orders/1", "X-HTTP-Method-Override: DELETE"), HELLO, 1)
    assert (target(flushed(tap, 41)).write_gaps, new.lines) == (0, [*lines, "GET /orders/1"])


def test_a_route_overrides_the_method_in_both_directions(engine, tap_of, new):
    tap = tap_of(engine, read="POST /search", write="GET /confirm")
    for line in ("POST /search", "GET /confirm", "POST /orders"):
        tap.offer(request(line), HELLO, 1)
    assert (flushed(tap, 3).traffic.skipped_writes, new.lines) == (2, ["POST /search"])


def test_redis_can_be_tapped_and_its_unsampled_requests_may_be_writes(engine, keep, tmp_path_factory):
    old, new = (keep(RedisServer(tmp_path_factory.mktemp("redis"))) for _ in range(2))
    new.ask("SET a 1")
    with pytest.raises(crucible.InvalidArgumentError, match="cannot mirror redis writes"):
        engine.compare("cache", serving=old.url, contenders={"rewrite": new.url}, mirror_writes="rewrite")
    tap = engine.compare("cache", serving=old.url, contenders={"rewrite": new.url}, sample_ratio=0.5)
    queued = sum(tap.offer(packed("GET a"), b"$1\r\n1\r\n", 10) for _ in range(100))
    assert results(target(flushed(tap, 100))) == {"matched": queued}
    with refused("FAILED_PRECONDITION", "EVIDENCE_REF_REQUIRED", match=f"may be writes: {100 - queued}"):
        promote(engine)


def test_a_run_is_steered_over_grpc_and_the_gateway_learns_of_each_switch(open_engine, tap_of, data_dir, old, new):
    engine, heard = open_engine(), []
    tap = tap_of(engine)
    tap.on_switch(lambda _: 1 / 0)
    tap.on_switch(sys.exit)
    tap.on_switch(heard.append)
    assert tap.serving == ("serving", old.url)
    with engine.client() as client:
        client.pause_run()
        assert not tap.offer(READ, HELLO, 1)
        client.resume_run()
        assert tap.offer(READ, HELLO, 1)
        flushed(tap, 2)
        checks = client.preflight_run(selected_endpoint_uuid="rewrite").checks
        assert "two_writers" in {check.name for check in checks if check.severity == SEVERITY_WARNING}
    with refused("FAILED_PRECONDITION", "REVERSE_UNAVAILABLE"):
        promote(engine, reverse="REVERSE_READS_AND_WRITES")
    promote(engine, reverse="REVERSE_READS")
    assert heard == [tap.serving] == [("rewrite", new.url)]
    assert tap.contender_urls == {"previous": old.url}
    tap.offer(WRITE, HELLO, 1)
    engine.close()

    with crucible.attach(data_dir, "orders") as orphan:
        assert (orphan.serving, orphan.is_connected, orphan.flush()) == (heard[0], False, False)
    engine = open_engine()
    tap = tap_of(engine)
    assert tap.serving == ("rewrite", new.url)
    with engine.client() as client:
        assert client.roll_back_run(acknowledge_stranded_writes=True).stranded_writes.stranded == 1
    assert tap.serving == ("serving", old.url)


def test_the_same_arguments_go_on_with_a_run_and_others_start_a_new_one(open_engine, tap_of):
    summaries = []
    for settings in ({}, {}, {"ignore": "$.id"}):
        with open_engine() as engine:
            tap = tap_of(engine, **settings)
            tap.offer(READ, HELLO, 1)
            summaries.append(flushed(tap))
            tap.offer(READ, HELLO, 1)
    assert [each.traffic.accepted for each in summaries] == [1, 3, 1]
    assert (summaries[1].run.state, gaps(summaries[1], "unclean_shutdown")) == (states.RUN_STATE_RUNNING, {})


def test_a_second_engine_feeds_the_first_and_takes_over_when_it_goes(open_engine, tap_of):
    first, second = open_engine(), open_engine()
    taps = [tap_of(first), tap_of(second)]
    for tap in taps:
        tap.offer(READ, HELLO, 1)
    flushed(taps[1], 2)
    first.close()
    assert taps[1].offer(READ, HELLO, 1)
    assert taps[1].wait_until_connected(30)
    summary = flushed(taps[1], 3)
    assert (target(summary).matched, gaps(summary, "unclean_shutdown")) == (3, {})


def test_wrong_arguments_are_named_and_leave_nothing_behind(engine, tap_of, old, new):
    for settings, error, match in [
        ({"sampel_ratio": 1}, TypeError, "sampel_ratio"),
        ({"ignore": [1]}, TypeError, "ignore"),
        ({"sample_ratio": "half"}, TypeError, "sample_ratio"),
        ({"sample_ratio": 2}, crucible.InvalidArgumentError, "sample ratio"),
        ({"mirror_writes": "nobody"}, crucible.InvalidArgumentError, "nobody"),
    ]:
        with pytest.raises(error, match=match):
            tap_of(engine, **settings)
    with pytest.raises(TypeError, match="contenders"):
        engine.compare("orders", serving=old.url, contenders=[new.url])
    with pytest.raises(crucible.InvalidArgumentError, match="same server"):
        engine.compare("orders", serving=old.url, contenders={"rewrite": old.url})
    tap = tap_of(engine)
    with pytest.raises(crucible.AlreadyExistsError):
        tap_of(engine)
    with pytest.raises(TypeError, match="request"):
        tap.offer(READ.decode(), HELLO, 1)


def test_writes_that_a_mirror_is_still_owed_at_the_switch_need_an_evidence_ref(engine, tap_of, new, monkeypatch):
    answer, confirm = threading.Event(), Switch.confirm
    tap = tap_of(engine, mirror_writes="rewrite", timeout_s=DEADLINE_S)
    tap.offer(WRITE, HELLO, 1)
    flushed(tap, 1)
    new.answer = lambda got: (got.method != "POST" or answer.wait(DEADLINE_S)) and HELLO

    async def write_then_confirm(switch, replicated):
        with_it = len(new.requests) + 1
        tap.offer(WRITE, HELLO, 1)
        await trio.to_thread.run_sync(new.wait_for, with_it)
        await confirm(switch, replicated)

    monkeypatch.setattr(Switch, "confirm", write_then_confirm)
    with refused("FAILED_PRECONDITION", "EVIDENCE_REF_REQUIRED", match="may have missed: 1"):
        promote(engine)
    answer.set()


def test_a_request_that_is_offered_after_the_close_is_a_gap(open_engine, tap_of):
    with open_engine() as engine:
        tap = tap_of(engine)
    assert not tap.offer(WRITE, HELLO, 1)
    engine._taps.clear()
    del tap
    gc.collect()
    assert gaps(tap_of(open_engine()).summary(), "unclean_shutdown") == {"": 1}


def test_any_timeout_for_a_flush_leaves_the_tap_connected(engine, tap_of):
    tap = tap_of(engine)
    for timeout_s in (-1, math.nan, math.inf):
        tap.flush(timeout_s)
        assert tap.offer(READ, HELLO, 1)
    assert not flushed(tap, 3).gaps


def test_the_hosts_uvicorn_logs_are_neither_silenced_nor_added_to(open_engine, caplog):
    caplog.set_level(logging.INFO)
    httpx.get(f"http://{open_engine().http_address}/api/health", trust_env=False)
    for name in ("uvicorn.error", "uvicorn.access"):
        logging.getLogger(name).info("the host's own")
    assert [each.message for each in caplog.records if "uvicorn" in each.name] == ["the host's own"] * 2
