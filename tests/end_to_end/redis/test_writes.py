"""A mirror gets the effect of every write that production applied, and nothing else. What it misses is a gap."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.redis import MIRROR, library_client, packed
from tests.support.redis_workloads import COUNTER, mixed_workload, sha
from tests.support.summaries import results, results_of, target
from tests.support.waiting import wait_until


@pytest.fixture
def crucible(serving, contender, compare):
    return compare(serving.url, contender.url, MIRROR)


def wait_until_blocked(server):
    wait_until(lambda: server.info("clients")["blocked_clients"] == "1", "the client is blocked")


def test_after_a_mixed_workload_with_no_gap_both_hold_the_same_data(serving, contender, compare):
    crucible = compare(serving.url, contender.url, MIRROR, "--threads=2", "--sample=0.5")

    def work(seed):
        with library_client(crucible.address, db=seed % 3, protocol=2 + seed % 2) as client:
            mixed_workload(client, seed, steps=150)

    # SCRIPT LOAD names no key, so it would overlap every other client's writes.
    with library_client(crucible.address) as client:
        client.script_load(COUNTER)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    mirror = target(crucible.stop())
    assert set(results(mirror)) == {"matched", "not_compared"}, mirror.differences
    assert set(mirror.not_compared_reasons) == {"nondeterministic"}
    assert mirror.write_gaps == mirror.writes_in_unknown_order == 0
    assert contender.data() == serving.data()
    assert {database for database, _ in contender.data()} == {0, 1, 2}


def test_no_write_reaches_a_contender_that_has_not_opted_in(serving, contender, compare, connect):
    crucible = compare(serving.url, contender.url)
    connect(crucible).pipeline("SET a 1", ("EVAL", COUNTER, 1, "a", 1), "MULTI", "GET a", "INCR a", "EXEC", "GETDEL a")
    assert crucible.stop(sent=4).traffic.skipped == {"write": 4}
    assert contender.commands_run() == {"INFO"}


def test_what_production_did_not_apply_is_neither_copied_nor_a_gap(serving, contender, crucible, connect):
    client = connect(crucible)
    client.ask("WATCH watched")
    serving.ask("SET watched text")
    assert client.pipeline("MULTI", "SET aborted 1", "EXEC")[-1] is None
    client.pipeline("MULTI", "SET discarded 1", "DISCARD", "MULTI", "SET reset 1", "RESET")
    assert client.pipeline("MULTI", "SET broken 1", "GET", "EXEC")[-1].startswith("-EXECABORT")
    client.pipeline("INCR watched", "BLPOP empty 0.01", "SPOP empty", "NO-SUCH-COMMAND", f"EVALSHA {sha(COUNTER)} 0")
    summary = crucible.stop(sent=10)
    assert summary.traffic.skipped == {"administrative": 1, "not_applied": 9}
    assert target(summary).write_gaps == 0
    assert contender.commands_run() == {"INFO"}


def test_a_transaction_is_copied_whole_but_for_what_is_never_copied(serving, contender, crucible, connect):
    client = connect(crucible)
    for command in ("MULTI", "SET a text", "INCR a", "MULTI", "WATCH a", "PUBLISH news 1", "TIME", "INCR b", "EXEC"):
        client.ask(command)
    assert results(target(crucible.stop(sent=1))) == {"matched": 1}
    assert contender.commands_run() == {"INFO", "MULTI", "SET", "INCR", "PING", "EXEC"}
    assert contender.data() == serving.data()


def test_administrative_commands_are_never_copied_and_destructive_ones_are_gaps(contender, crucible, connect):
    harmless = ("CONFIG SET maxmemory 0", "REPLICAOF NO ONE", "DEBUG SLEEP 0", "PUBLISH news 1", "SHUTDOWN ABORT")
    destructive = ("FLUSHALL", "FLUSHDB", "SWAPDB 0 1", f"MIGRATE 127.0.0.1 {contender.port} none 0 1")
    connect(crucible).pipeline(*harmless, "SCRIPT FLUSH", *destructive, "MULTI", "SET a 1", "FLUSHALL", "EXEC")
    summary = crucible.stop(sent=11)
    assert summary.traffic.skipped == {"administrative": 11}
    assert target(summary).write_gaps == 5
    assert contender.commands_run() == {"INFO"}


def test_a_script_loaded_before_the_run_is_reported_missing_and_is_a_gap(serving, crucible, connect):
    serving.ask(("SCRIPT", "LOAD", COUNTER))
    call = f"EVALSHA {sha(COUNTER)} 1 a 1"
    assert connect(crucible).pipeline(call, "MULTI", call, "EXEC")[-1] == [2]
    mirror = target(crucible.stop(sent=2))
    assert (mirror.not_compared_reasons, mirror.write_gaps) == ({"script_missing": 2}, 2)


def test_a_script_that_only_the_contender_has_does_not_run_there(serving, contender, crucible, connect):
    contender.ask(("SCRIPT", "LOAD", COUNTER))
    connect(crucible).pipeline("MULTI", f"EVALSHA {sha(COUNTER)} 1 a 1", "SET b 1", "EXEC")
    assert target(crucible.stop(sent=1)).write_gaps == 0
    assert contender.data() == serving.data() != {}


def test_a_pop_that_the_contender_misses_is_a_gap_and_blocks_nothing(serving, contender, crucible, connect):
    client = connect(crucible)
    client.send(packed("BLPOP queue 0"))
    wait_until_blocked(serving)
    serving.pipeline("RPUSH queue job", "SADD members one")
    assert client.reply() == [b"queue", b"job"]
    client.pipeline("SPOP members", "SET after 1")
    summary = crucible.stop(sent=3)
    assert (target(summary).write_gaps, target(summary).failed) == (2, 0)
    assert results_of(summary, "SET") == {"matched": 1}
    assert [side.dispatch_latency_us.count for side in summary.targets] == [2, 2]


def test_a_woken_pop_is_mirrored_after_the_push_that_woke_it(serving, contender, crucible, connect):
    worker, producer = connect(crucible), connect(crucible)
    for job in range(20):
        worker.send(packed("BLPOP queue 0"))
        wait_until_blocked(serving)
        producer.ask(f"RPUSH queue {job}")
        worker.reply()
    mirror = target(crucible.stop(sent=40))
    assert (results(mirror), mirror.write_gaps) == ({"matched": 40}, 0)
    assert contender.data() == serving.data()


def test_commands_that_overlap_on_a_key_are_unstable_and_their_order_unknown(serving, contender, crucible, connect):
    contender.ask("RPUSH queue stale stale stale")
    waiting, other = connect(crucible), connect(crucible)
    waiting.send(packed("BLPOP queue 0"))
    wait_until_blocked(serving)
    other.pipeline("LLEN queue", "RPUSH queue job")
    waiting.reply()
    mirror = target(crucible.stop(sent=3))
    assert mirror.unstable_reasons == {"raced_write": 3}
    assert mirror.writes_in_unknown_order in (1, 2)


def test_one_connections_pipeline_is_neither_unstable_nor_in_doubt(contender, crucible, connect):
    contender.ask("SET n 1000")
    connect(crucible).pipeline(*["INCR n", "GET n"] * 200)
    mirror = target(crucible.stop(sent=400))
    assert (results(mirror), mirror.writes_in_unknown_order) == ({"mismatched": 400}, 0)


def test_copies_follow_the_database_and_protocol_that_the_server_granted(serving, contender, crucible, connect):
    steps = ("SELECT 2", "SELECT 99", "HELLO 3", "HELLO 4", "SELECT 1", "HELLO", "RESET", "SELECT 2", "HELLO 2")
    client = connect(crucible)
    client.pipeline(*(command for step in steps for command in (step, "HINCRBY h f 1", "HGETALL h")))
    client.send(b"SADD s a b c\r\nspop s\nXADD x MAXLEN 5 * f v\r\nSET quoted 'a b'\r\n")
    assert [client.reply() for _ in range(4)][-1] == b"OK"
    assert results(target(crucible.stop(sent=31))) == {"matched": 21, "not_compared": 1}
    assert contender.data() == serving.data()


def test_a_write_to_a_database_that_the_contender_lacks_lands_nowhere(serving, server, compare, connect):
    small = server("--databases", 2)
    crucible = compare(serving.url, small.url, MIRROR)
    connect(crucible).pipeline("SET before 1", "SELECT 5", "SET lost 1", "SET lost 2", "SELECT 1", "SET after 1")
    mirror = target(crucible.stop(sent=6))
    assert set(small.data()) == {(0, b"before"), (1, b"after")}
    assert (mirror.failed_reasons, mirror.write_gaps) == ({"login_refused": 2}, 2)


def test_a_malformed_read_costs_the_mirror_none_of_the_writes_behind_it(serving, contender, crucible, connect):
    client = connect(crucible)
    client.send(b'GET "unbalanced\r\n')
    assert client.reply().startswith("-ERR Protocol error")
    connect(crucible).pipeline(*["INCR n"] * 50)
    summary = crucible.stop(sent=51)
    assert summary.traffic.skipped == {"not_understood": 1}
    assert contender.data() == serving.data()


@pytest.mark.parametrize("opening", [["CLIENT REPLY OFF"], ["CLIENT REPLY SKIP"], ["MULTI", "SELECT 1", "EXEC"]])
def test_writes_on_a_connection_that_cannot_be_followed_are_gaps(serving, contender, crucible, connect, opening):
    client = connect(crucible)
    client.send(packed(*opening, "SET a 1", "SET b 1", "CLIENT REPLY ON", "ECHO done"))
    client.read_through(b"done")
    summary = crucible.stop()
    assert summary.traffic.skipped["not_understood"] >= target(summary).write_gaps >= 2
    assert (len(serving.data()), contender.data()) == (2, {})
