"""Mirrored writes arrive whole and in order or are known gaps, and reads that writes disturb are unstable."""

import random
import threading
import time

from tests.support.http import CHUNKED, Client, ask, ask_all, chunks, in_turn, json_reply, read_message, reply, request
from tests.support.summaries import gaps, results, results_of, target
from tests.support.waiting import DEADLINE_S, wait_until

MIRROR = "--mirror-writes=rewrite"


class Register:
    """A service with one value, which takes a varying time to act."""

    def __init__(self, most_delay_s=0.0):
        self.history = [b""]
        self._most_delay_s = most_delay_s
        self._chance = random.Random(0)

    def __call__(self, got):
        time.sleep(self._chance.uniform(0, self._most_delay_s))
        if got.method == "PUT":
            self.history.append(got.body)
        return reply(self.history[-1])


def test_every_write_is_mirrored_in_order_whatever_the_sample_ratio_and_only_where_opted_in(serve, compare):
    production, mirror, bystander = Register(), Register(most_delay_s=0.004), serve()
    contenders = {"rewrite": serve(mirror).url, "bystander": bystander.url}
    crucible = compare(serve(production).url, contenders, MIRROR, "--sample=0.3", "--threads=3", "--reread-after=0")
    for number in range(150):
        ask(crucible.address, "PUT /value", CHUNKED, body=chunks(b"value ", b"%d" % number))
        ask(crucible.address, "GET /value")
    summary = crucible.stop(sent=300)
    assert mirror.history == production.history
    assert set(bystander.lines) == {"GET /value"}
    assert set(summary.traffic.skipped) == {"sampled_out"}
    assert summary.traffic.accepted_writes == target(summary).write_successes == 150
    assert results(target(summary)) == {"matched": summary.traffic.accepted}
    assert target(summary, "bystander").not_compared_reasons == {"write": 150}
    assert [contender.write_gaps for contender in summary.targets[1:]] == [0, 0]


def test_a_write_that_is_skipped_for_any_reason_is_a_gap_for_a_mirror_alone(serve, compare):
    answers = {"/refused": reply(status=403), "/throttled": reply(status=429), "/unanswered": None}
    serving = serve(answers | dict.fromkeys(("/admin", "/large", "/a/../b"), reply()))
    mirror = serve()
    contenders = {"rewrite": mirror.url, "bystander": serve().url}
    crucible = compare(serving.url, contenders, MIRROR, "--exclude=/admin", "--capture-limit=1000")
    for path in serving.answer:
        ask(crucible.address, f"POST {path}", body=bytes(2000 if path == "/large" else 1))
    ask(crucible.address, "GET /admin")
    summary = crucible.stop(sent=7)
    assert not mirror.requests
    assert (summary.traffic.skipped_writes, summary.traffic.skipped_reads) == (6, 1)
    assert [contender.write_gaps for contender in summary.targets[1:]] == [6, 0]
    assert gaps(summary, "missed_write") == {"rewrite": 6}


def test_a_write_that_a_mirror_may_not_have_applied_is_a_gap_and_is_never_sent_twice(serve, compare):
    missed = {"/closed": None, "/garbage": b"garbage", "/silent": b"", "/error": reply(status=500)}
    missed["/rejected"] = reply(status=409)
    mirror = serve(missed | {"/applied": reply(), "/invalid": reply(status=422)})
    serving = serve(lambda got: reply(status=422 if got.target == "/invalid" else 200))
    crucible = compare(serving.url, mirror.url, MIRROR, "--timeout=2s")
    lines = [f"POST {path}" for failing in (*missed, "/invalid") for path in (failing, "/applied")]
    ask_all(crucible.address, ["POST /applied", *lines])
    mirror.wait_for(len(lines) + 1)
    rewrite = target(crucible.stop(sent=len(lines) + 1))
    assert mirror.lines == ["POST /applied", *lines]
    assert rewrite.write_gaps == len(missed)
    assert rewrite.failed_reasons == {"connection_lost": 1, "protocol_error": 1, "timeout": 1}


def test_writes_that_overflow_the_lane_are_gaps(serve, compare):
    released = threading.Event()
    mirror, witness = serve(lambda _: released.wait(DEADLINE_S) and reply()), serve()
    crucible = compare(
        serve().url, {"rewrite": mirror.url, "witness": witness.url}, MIRROR, "--queue=5", "--timeout=60s"
    )
    ask_all(crucible.address, [*(f"POST /orders/{number}" for number in range(20)), "GET /last"])
    witness.wait_for(1)
    released.set()
    rewrite = target(crucible.stop(sent=21))
    assert mirror.lines == [f"POST /orders/{number}" for number in range(5)]
    assert (rewrite.write_gaps, rewrite.read_gaps) == (15, 1)
    assert rewrite.failed_reasons == {"lane_full": 16}


def test_writes_wait_for_a_mirror_that_restarts_and_are_gaps_if_it_never_does(serve, compare):
    restarting, gone = serve(), serve()
    contenders = {"rewrite": restarting.url, "gone": gone.url}
    crucible = compare(serve().url, contenders, MIRROR, "--mirror-writes=gone")
    restarting.stop()
    gone.stop()
    lines = [f"POST /orders/{number}" for number in range(10)]
    ask_all(crucible.address, lines)
    time.sleep(0.2)
    restarted = serve(port=restarting.port)
    restarted.wait_for(10)
    summary = crucible.stop(sent=10)
    assert restarted.lines == lines
    assert [contender.write_gaps for contender in summary.targets[1:]] == [0, 10]


def test_a_slow_mirror_is_given_its_queued_writes_on_the_way_out(serve, compare):
    mirror = serve(lambda _: time.sleep(0.1) or reply())
    crucible = compare(serve().url, mirror.url, MIRROR)
    ask_all(crucible.address, ["POST /orders"] * 15)
    assert results(target(crucible.stop(sent=15))) == {"matched": 15}


def test_a_mismatched_read_that_raced_a_write_to_its_resource_is_unstable(serve, compare):
    serving = serve(lambda got: b"" if got.method == "PUT" else json_reply({"total": 1}))
    contender = serve(json_reply({"total": 2}))
    crucible = compare(serving.url, contender.url, "--reread-after=0")
    with Client.connect(crucible.address) as writer:
        writer.send(request("PUT /orders/1"))
        serving.wait_for(1)
        ask_all(crucible.address, ["GET /orders/1", "GET /orders", "GET /products"])
        contender.wait_for(3)
        serving.requests[0].peer.send(reply())
        read_message(writer)
    summary = crucible.stop(sent=4)
    assert results_of(summary, "GET /orders/{id}") == results_of(summary, "GET /orders") == {"unstable": 1}
    assert results_of(summary, "GET /products") == {"mismatched": 1}
    assert target(summary).unstable_reasons == {"raced_write": 2}
    assert [difference.operation for difference in target(summary).differences] == ["GET /products"]


def test_a_write_between_a_read_and_its_copy_makes_it_unstable(serve, compare):
    contender = serve(b"")
    crucible = compare(serve().url, contender.url, "--reread-after=0", "--timeout=60s")
    ask(crucible.address, "GET /orders/1")
    (copy,) = contender.wait_for(1)
    ask(crucible.address, "DELETE /orders/1")
    copy.peer.send(reply(status=404))
    assert target(crucible.stop(sent=2)).unstable_reasons == {"raced_write": 1}


def test_a_mismatch_is_read_again_once_which_tells_lag_from_a_bug(serve, compare):
    contender = serve({"/lagging": in_turn(reply(b"stale"), reply()), "/wrong": reply(b"wrong"), "/right": reply()})
    crucible = compare(serve().url, contender.url, "--reread-after=200ms")
    ask_all(crucible.address, ["GET /lagging", "GET /wrong", "GET /right"])
    summary = crucible.stop(sent=3)
    assert sorted(contender.lines) == ["GET /lagging"] * 2 + ["GET /right"] + ["GET /wrong"] * 2
    assert results_of(summary, "GET /lagging") == {"unstable": 1}
    assert results_of(summary, "GET /wrong") == {"mismatched": 1}
    assert target(summary).unstable_reasons == {"cleared_on_reread": 1}


def test_a_mismatch_stands_when_its_second_read_fails(serve, compare):
    contender = serve(in_turn(reply(b"wrong"), b"garbage"))
    crucible = compare(serve().url, contender.url, "--reread-after=50ms")
    ask(crucible.address)
    wait_until(lambda: len(contender.requests) == 2, "it is read again")
    assert results(target(crucible.stop(sent=1))) == {"mismatched": 1}


def test_a_mirrored_write_that_differs_is_not_sent_again(serve, compare):
    mirror = serve(reply(b"other"))
    crucible = compare(serve().url, mirror.url, MIRROR, "--reread-after=50ms")
    ask(crucible.address, "POST /orders")
    rewrite = target(crucible.stop(sent=1))
    assert mirror.lines == ["POST /orders"]
    assert (results(rewrite), rewrite.write_gaps) == ({"mismatched": 1}, 0)
