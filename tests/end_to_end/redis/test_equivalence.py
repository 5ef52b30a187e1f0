"""Equal servers never differ, unequal ones do, and neither an empty nor a slow contender can look good."""

import subprocess
import time
from contextlib import suppress
from threading import Thread

import pytest

from tests.support.redis import MIRROR, library_client
from tests.support.redis_workloads import COMPARED, NONDETERMINISTIC, run
from tests.support.sockets import LOOPBACK, Peer, Server
from tests.support.summaries import differences_of, results, results_of, target
from tests.support.waiting import DEADLINE_S, wait_until

ONCE = "--reread-after=0"


@pytest.mark.parametrize("protocol", [2, 3])
def test_identical_servers_match_in_every_command_family(serving, contender, compare, protocol):
    crucible = compare(serving.url, contender.url, MIRROR)
    with library_client(crucible.address, protocol=protocol) as client:
        replies = run(client, COMPARED)
        run(client, [*NONDETERMINISTIC, ("TIME",), ("INFO",)])
    failed = [command[0] for command, reply in zip(COMPARED, replies, strict=True) if isinstance(reply, Exception)]
    assert failed == ["LRANGE", "EVAL"], "only those that are meant to"
    summary = crucible.stop()
    assert set(summary.traffic.skipped) == {"administrative", "nondeterministic"}
    assert summary.traffic.skipped["nondeterministic"] == len(NONDETERMINISTIC)
    assert results(target(summary)) == {"matched": len(COMPARED)}, target(summary).differences
    assert target(summary).write_gaps == target(summary).writes_in_unknown_order == 0
    assert contender.data() == serving.data()


def test_an_empty_contender_shows_in_its_hit_rate_and_agrees_only_trivially(serving, contender, compare, connect):
    serving.pipeline("SET text v", ("HSET", "hash", "blank", ""), "ZADD ranks 1 first", "RPUSH list first")
    crucible = compare(serving.url, contender.url, ONCE)
    hits = ("GET text", "HGET hash blank", "HGETALL hash", "ZRANK ranks first", "LPOS list first", "MGET no text")
    misses = ("GET no", "EXISTS no", "SMEMBERS no", "TYPE no", "MGET no none", "GETRANGE no 0 1")
    connect(crucible).pipeline(*hits, *misses)
    summary = crucible.stop(sent=12)
    assert results(target(summary)) == {"matched": 6, "mismatched": 6}
    assert target(summary).trivial == 6
    assert [(side.lookups, side.hit_rate) for side in summary.targets] == [(12, 0.5), (12, 0)]


def test_a_reader_that_waits_on_a_stream_hides_no_mismatch_elsewhere(serving, contender, compare, connect):
    for side, value in ((serving, "old"), (contender, "new")):
        side.pipeline(f"SET key {value}", "XGROUP CREATE jobs workers $ MKSTREAM")
    crucible = compare(serving.url, contender.url, MIRROR)
    worker = connect(crucible)
    worker.send(b"XREADGROUP GROUP workers one COUNT 10 BLOCK 0 STREAMS jobs >\r\n")
    wait_until(lambda: serving.info("clients")["blocked_clients"] == "1", "the worker waits")
    connect(crucible).pipeline("GET key", "SET other 1")
    serving.ask("XADD jobs 1-1 f v")
    worker.reply()
    summary = crucible.stop(sent=3)
    assert results_of(summary, "GET") == {"mismatched": 1}
    assert target(summary).writes_in_unknown_order == 0


@pytest.mark.parametrize("protocol", [2, 3])
def test_real_differences_are_found_and_placed(serving, contender, compare, connect, protocol):
    serving.pipeline("RPUSH l a b", "SADD s a b", "HSET h f 1", "ZADD z 1 3.3", "SET n 9007199254740992", "SET t v")
    contender.pipeline("RPUSH l b a", "SADD s a c", "HSET h f 2", "ZADD z 1 3.30", "SET n 9007199254740993", "SADD t v")
    crucible = compare(serving.url, contender.url, ONCE)
    reads = ("LRANGE l 0 -1", "SMEMBERS s", "HGETALL h", "ZRANGE z 0 -1 WITHSCORES", "GET n", "STRLEN t")
    connect(crucible).pipeline(f"HELLO {protocol}", *reads, "MULTI", "GET n", "EXEC")
    summary = crucible.stop(sent=8)
    assert results(target(summary)) == {"mismatched": 7}
    assert differences_of(summary, "HGETALL") == {("value", "$.f")}
    assert ("status", "error") in differences_of(summary, "STRLEN")


def test_redis_benchmark_runs_its_whole_list_and_every_command_is_counted(serving, contender, compare):
    crucible = compare(serving.url, contender.url, MIRROR, "--queue=100000")
    port = crucible.address.partition(":")[2]
    command = ["redis-benchmark", "-h", LOOPBACK, "-p", port, "-n", "320", "-c", "1", "-P", "16", "-r", "50", "--csv"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=DEADLINE_S)
    assert (done.returncode, done.stderr) == (0, "")
    summary = crucible.stop()
    assert summary.traffic.seen >= 320 * (len(done.stdout.splitlines()) - 1) > 5000
    assert set(results(target(summary))) == {"matched", "not_compared"}
    assert target(summary).not_compared == results_of(summary, "SPOP")["not_compared"]
    assert target(summary).write_gaps == 0
    assert contender.data() == serving.data()


def delaying(address, delay_s):
    def carry(source, sink, pause_s):
        with suppress(OSError):
            while data := source.socket.recv(1 << 16):
                time.sleep(pause_s)
                sink.send(data)
            sink.half_close()

    def script(near):
        with Peer.connect(address) as far:
            replies = Thread(target=carry, args=(far, near, 0))
            replies.start()
            carry(near, far, delay_s)
            replies.join()

    return Server(script)


@pytest.mark.parametrize("depth", [1, 16])
def test_identical_contenders_come_out_level_and_a_delayed_one_last(serving, server, compare, connect, keep, depth):
    delay_us = 20_000
    slow = keep(delaying(server().address, delay_us / 1e6))
    crucible = compare(serving.url, {"one": server().url, "two": server().url, "slow": f"redis://{slow.address}"})
    client = connect(crucible)
    for _ in range(150):
        client.pipeline(*["GET key"] * depth)
        time.sleep(0.005)
    summary = crucible.stop(sent=150 * depth)
    one, two, delayed = (target(summary, name).dispatch_latency_us.p50 for name in ("one", "two", "slow"))
    assert abs(one - two) < delay_us / 5
    assert 0.8 * delay_us < delayed - max(one, two) < 2 * delay_us
    assert target(summary, "slow").latency_wins < min(target(summary, name).latency_wins for name in ("one", "two"))
