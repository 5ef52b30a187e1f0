"""Commands and endings whose treatment the server's table does not settle."""

import signal

import pytest

from tests.support.redis import MIRROR, packed
from tests.support.summaries import differences_of, results, target
from tests.support.waiting import wait_until

WRITE_THEN_FAIL = "redis.call('SET',KEYS[1],1) return redis.error_reply(ARGV[1])"


def test_commands_sent_just_before_a_reset_still_reach_production(serving, proxy, connect):
    crucible = proxy(serving.url)
    client = connect(crucible)
    client.ask("PING")
    crucible.interrupt(signal.SIGSTOP)  # So that it finds the command and the reset together.
    client.send(packed("SET last words"))
    client.reset()
    crucible.interrupt(signal.SIGCONT)
    assert wait_until(lambda: serving.ask("GET last"), "the command has run") == b"words"


@pytest.mark.parametrize("commands", [["wipe"], ["MULTI", "wipe", "EXEC"]])
def test_a_destructive_command_under_another_name_is_not_copied(server, compare, connect, commands):
    serving, contender = (server("--rename-command", "FLUSHALL", "wipe") for _ in range(2))
    contender.ask("SET kept 1")
    crucible = compare(serving.url, contender.url, MIRROR)
    connect(crucible).pipeline(*commands)
    assert target(crucible.stop(sent=1)).write_gaps == 1
    assert contender.ask("GET kept") == b"1"


def test_routes_override_the_servers_table(serving, contender, compare, connect):
    crucible = compare(serving.url, contender.url, "--read=eval", "--write=GET", "--exclude=KEYS")
    connect(crucible).pipeline(("EVAL", "return 1", 0), "GET a", "KEYS *")
    summary = crucible.stop(sent=3)
    assert (results(target(summary)), summary.traffic.skipped) == ({"matched": 1}, {"write": 1, "excluded": 1})


@pytest.mark.parametrize("words", ["BUSY for now", "OOM of ideas", "NOPERM at all"])
def test_a_script_that_writes_and_then_fails_like_a_server_is_a_gap(serving, contender, compare, connect, words):
    crucible = compare(serving.url, contender.url, MIRROR)
    connect(crucible).ask(("EVAL", WRITE_THEN_FAIL, 1, "a", words))
    assert target(crucible.stop(sent=1)).write_gaps == 1


def test_a_script_that_production_forbade_inside_a_transaction_does_not_run_on_the_mirror(
    serving, contender, compare, connect
):
    serving.ask("ACL SETUSER limited on >secret +@all ~allowed*")
    crucible = compare(serving.url, contender.url, MIRROR)
    script = ("EVAL", "return redis.call('SET','forbidden',1)", 0)
    connect(crucible).pipeline("AUTH limited secret", "MULTI", "SET allowed 1", script, "EXEC")
    assert target(crucible.stop(sent=2)).write_gaps == 1
    assert contender.ask("KEYS *") == [b"allowed"]


def test_errors_without_a_code_differ_by_their_whole_text(serving, contender, compare, connect):
    serving.ask(("SET", "why", "insufficient funds"))
    contender.ask(("SET", "why", "insufficient stock"))
    crucible = compare(serving.url, contender.url, "--reread-after=0")
    connect(crucible).ask(("EVAL_RO", "return {err=redis.call('GET',KEYS[1])}", 1, "why"))
    assert results(target(crucible.stop(sent=1))) == {"mismatched": 1}


def test_a_streams_key_is_not_part_of_a_path(serving, contender, compare, connect):
    serving.ask("XADD private 1-1 a b")
    contender.ask("XADD private 1-1 a c")
    crucible = compare(serving.url, contender.url, "--reread-after=0")
    connect(crucible).pipeline("HELLO 3", "XREAD STREAMS private 0")
    assert differences_of(crucible.stop(sent=2), "XREAD") == {("value", "$[*][*][*][*]")}


def test_a_worker_that_is_still_waiting_at_the_end_is_no_gap(serving, contender, compare, connect):
    crucible = compare(serving.url, contender.url, MIRROR)
    connect(crucible).send(packed("BLPOP jobs 0"))
    wait_until(lambda: serving.info("clients")["blocked_clients"] == "1", "the worker waits")
    summary = crucible.stop(sent=1)
    assert (summary.traffic.skipped, target(summary).write_gaps) == ({"run_ended": 1}, 0)


def test_misses_inside_a_transaction_are_trivial(serving, contender, compare, connect):
    crucible = compare(serving.url, contender.url)
    connect(crucible).pipeline("MULTI", "HGETALL absent", "GET absent", "EXEC")
    judged = target(crucible.stop(sent=1))
    assert (judged.trivial, judged.lookups, judged.hit_rate) == (1, 1, 0)


def test_a_contender_that_is_out_of_service_is_not_timed(serving, server, compare, connect):
    contender = server("--maxmemory", 1)
    crucible = compare(serving.url, contender.url, MIRROR)
    connect(crucible).ask("SET a 1")
    judged = target(crucible.stop(sent=1))
    assert (judged.mismatched, judged.errors, judged.write_gaps, judged.dispatch_latency_us.count) == (1, 1, 1, 0)
