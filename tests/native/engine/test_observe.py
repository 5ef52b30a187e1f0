"""A gateway that calls the contenders itself hands in their answers, and nothing is sent."""

import pytest

from crucible._native.wire.redis.commands import CommandTable
from crucible._native.wire.redis.framing import RedisWire
from crucible._native.wire.redis.plan import RedisPlan
from crucible._native.wire.redis.reader import RedisReader
from crucible.adapters.redis.table import command_table
from tests.native.engine.support import NO_OPENINGS, OK, READ, WRITE, Run
from tests.support.http import CHUNKED, HttpServer, chunks, json_reply, reply, request

SERVED = json_reply({"a": 1, "b": 2})


def redis_parts():
    table = CommandTable(command_table([], []))
    return RedisWire(table), RedisReader(table), RedisPlan(table)


@pytest.mark.parametrize(
    ("answers", "result"),
    [
        ({"a": (SERVED, 5)}, "matched"),
        ({"stranger": (OK, 5), "b": (OK, 5), "a": (json_reply({"b": 2, "a": 1}), 5)}, "matched"),
        ({"a": (json_reply({"a": 1, "b": 3}), 5)}, "mismatched"),
        ({"a": (SERVED[:-1], 5)}, "failed protocol_error"),
        ({"a": (SERVED + SERVED, 5)}, "failed protocol_error"),
        ({"a": (b"", 5)}, "failed protocol_error"),
        ({"a": ("timeout", 5)}, "failed timeout"),
        ({"a": (reply(b"x" * 2000), 5)}, "not compared too_large"),
        ({"b": (SERVED, 5)}, "not compared not_observed"),
    ],
)
def test_each_answer_has_one_result(answers, result):
    with HttpServer() as server, Run(server, limit=1000) as run:
        assert run.tap().observe(READ, SERVED, 9, answers)
        assert run.results() == {result: 1}
        assert not server.requests


def test_a_repeated_reply_leaves_the_same_evidence_as_one_that_is_read():
    served = reply(chunks(b"he", b"llo"), CHUNKED, status=404)
    with Run() as run:
        run.tap().observe(READ, served, 9, {"a": (served, 5), "b": (served.replace(b"Status", b"STATUS"), 5)})
        production, repeated, read = run.rows("observations")
        assert repeated == read | {"target": 1}
        assert (repeated["digest"], repeated["dispatch_latency_us"]) == (production["digest"], 5)


def test_a_reply_is_framed_by_its_request():
    with Run() as run:
        run.tap().observe(request("HEAD /"), OK[:-5], 9, {"a": (OK[:-5].replace(b"Status", b"OK"), 5)})
        assert run.results() == {"matched": 1}


def test_writes_are_compared_and_a_mirror_that_was_left_out_has_missed_one():
    with Run() as run:
        run.tap().observe(WRITE, OK, 9, {"a": (OK, 5)})
        assert (run.traffic(), run.results()) == ({"accepted write": 1}, {"matched": 1})
    with Run(mirror=True) as run:
        run.tap().observe(WRITE, OK, 9, {})
        assert run.results() == {"not compared not_observed": 1, "missed": 1}


def test_redis_commands_and_transactions():
    get, value = b"*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", b"$1\r\nv\r\n"
    transaction, queued = b"MULTI\r\n" + get + b"EXEC\r\n", b"+OK\r\n+QUEUED\r\n*1\r\n"
    push = b">2\r\n$10\r\ninvalidate\r\n_\r\n"
    with Run(parts=redis_parts) as run:
        tap = run.tap(openings=NO_OPENINGS)
        tap.observe(get, value, 1, {"a": (b"$1\r\nw\r\n", 1)})
        tap.observe(transaction, queued + value, 1, {"a": (queued.replace(b"*1", push + b"*1") + value, 1)})
        tap.offer(get + get, value + value, 1)
        tap.offer(b"MULTI\r\n", b"+OK\r\n", 1)
        tap.offer(b"DEL k\r\n", b":1\r\n", 1)
        assert run.traffic() == {"accepted read": 2, "write not_understood": 2, "write write": 1}
        assert run.results() == {"mismatched": 1, "matched": 1}


@pytest.mark.parametrize(
    ("answers", "error"),
    [
        ([("a", (OK, 1))], TypeError),
        ({"a": OK}, TypeError),
        ({"a": (OK,)}, TypeError),
        ({"a": (None, 1)}, TypeError),
        ({"a": (OK, None)}, TypeError),
        ({1: (OK, 1)}, TypeError),
        ({"a": ("success", 1)}, ValueError),
    ],
)
def test_wrong_answers_are_named(answers, error):
    with Run() as run, pytest.raises(error, match="answers"):
        run.tap().observe(READ, OK, 1, answers)
