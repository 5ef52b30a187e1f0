"""A client gets the bytes that a direct connection would give it, with a run on."""

import random
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.support.process import Comparison
from tests.support.redis import MIRROR, Client, RedisServer, packed
from tests.support.summaries import results, target
from tests.support.waiting import wait_until

QUIT = packed("QUIT")
SUBSCRIPTIONS = (
    *("UNSUBSCRIBE", "SUBSCRIBE a b", "PSUBSCRIBE p*", "SSUBSCRIBE s", "PING", "GET k", "SUBSCRIBE", "UNSUBSCRIBE a"),
    *("UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE", "GET k"),
)

# The server ends each of these, after QUIT or a protocol error.
CONVERSATIONS = {
    "inline": b"PING\r\nset k  v\n\r\n\n  GET\tk \r\nSET q \"a b\\x41\"\r\nGET 'q'\r\nQUIT\r\n",
    "quoted name": b'"SET" k v\r\nGET k\r\nQUIT\r\n',
    "empty arrays": b"*0\r\n*-1\r\n" + packed("PING", ("",), ("GET", "")) + QUIT,
    "unbalanced quotes": b'PING\r\nGET "k\r\n',
    "no blob": b"*1\r\n:1\r\n",
    "bad count": b"*x\r\n",
    "padded count": b"*00\r\n",
    "negative zero": b"*-0\r\n",
    "huge count": b"*99999999999\r\n",
    "negative length": b"*1\r\n$-1\r\n",
    "padded length": b"*2\r\n$3\r\nGET\r\n$01\r\nk\r\n",
    "huge length": b"*2\r\n$3\r\nGET\r\n$999999999\r\n",
    "bad terminator": b"*2\r\n$4\r\nECHO\r\n$1\r\nabc" + QUIT,
    "errors": packed("NOPE a", "GET", "EXEC", "DISCARD", "SELECT x", "AUTH x", "CLIENT", "CLIENT NOPE") + QUIT,
    "transactions": packed("MULTI", "INCR n", "MULTI", "EXEC", "MULTI", "NOPE", "EXEC", "MULTI", "EXEC x", "MULTI")
    + QUIT,
    "session in a transaction": packed("MULTI", "SELECT 1", "SUBSCRIBE a b", "EXEC", "PING") + QUIT,
    "subscriptions": packed(*SUBSCRIPTIONS) + QUIT,
    "reply modes": packed("CLIENT REPLY SKIP", "INCR n", "CLIENT REPLY OFF", "INCR n", "CLIENT REPLY ON", "GET n")
    + QUIT,
    "reset": packed("CLIENT SETINFO lib-name x", "SUBSCRIBE a", "RESET", "MULTI", "RESET", "GET k") + QUIT,
    "blocking": packed("BLPOP none 0.01", "RPUSH l a", "BLPOP l 0", "WAIT 0 0") + QUIT,
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    new = tmp_path_factory.mktemp
    with (
        RedisServer(new("redis")) as serving,
        RedisServer(new("redis")) as contender,
        Comparison(new("compare"), serving.url, {"rewrite": contender.url}, MIRROR) as crucible,
    ):
        yield SimpleNamespace(serving=serving, crucible=crucible)


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_a_conversation_gets_the_same_bytes_whole_or_trickled(shared, name):
    def converse(where, send):
        shared.serving.ask("FLUSHALL")
        with Client.connect(where.address) as client:
            client.socket.settimeout(10)
            with suppress(ConnectionError):
                send(client, CONVERSATIONS[name])
            return client.wait_for_close()

    direct = converse(shared.serving, Client.send)
    assert direct
    assert converse(shared.crucible, Client.send) == converse(shared.crucible, Client.trickle) == direct


def test_a_pipeline_that_is_written_whole_before_any_read_is_answered(shared, connect):
    count, value = 300_000, b"v" * 100
    client = connect(shared.crucible)
    client.send(packed(("ECHO", value)) * count + QUIT)
    assert client.read_to_end() == b"$100\r\n%b\r\n" % value * count + b"+OK\r\n"


def test_a_client_that_half_closes_still_gets_its_replies(shared, connect):
    client = connect(shared.crucible)
    client.send(packed("ECHO one", "ECHO two") + b"*1\r\n$4\r\nPI")
    client.half_close()
    assert client.read_to_end() == b"$3\r\none\r\n$3\r\ntwo\r\n"


def test_a_monitor_sees_other_clients_commands(shared, connect):
    monitor = connect(shared.crucible)
    assert monitor.ask("MONITOR") == b"OK"
    connect(shared.crucible).ask("ECHO watched")
    assert monitor.reply().endswith(b'"ECHO" "watched"')


def test_a_blocked_client_that_leaves_stops_waiting_on_the_server(shared, connect):
    client = connect(shared.crucible)
    client.send(packed("BLPOP abandoned 0"))
    wait_until(lambda: shared.serving.info("clients")["blocked_clients"] == "1", "it is blocked")
    client.close()
    wait_until(lambda: shared.serving.info("clients")["blocked_clients"] == "0", "it is gone")
    assert shared.serving.pipeline("RPUSH abandoned job", "LLEN abandoned") == [1, 1]


def test_large_values_pass_and_are_compared_up_to_the_capture_limit(serving, contender, compare, connect):
    crucible = compare(serving.url, contender.url, MIRROR)
    client = connect(crucible)
    for size in (8191, 8192, 65_536, 5 << 20, 30 << 20):
        value = random.Random(size).randbytes(size)
        assert client.pipeline(("SET", size, value), ("GET", size)) == [b"OK", value]
    summary = crucible.stop(sent=10)
    assert summary.traffic.skipped == {"too_large": 2}
    assert (results(target(summary)), target(summary).write_gaps) == ({"matched": 8}, 1)


@pytest.mark.parametrize("protocol", [2, 3])
def test_messages_reach_a_subscriber_whose_later_reads_are_still_compared(
    serving, contender, compare, connect, protocol
):
    crucible = compare(serving.url, contender.url)
    client = connect(crucible)
    client.pipeline(f"HELLO {protocol}", "SUBSCRIBE news", "PSUBSCRIBE n*")
    message = b"m" * 300_000
    serving.ask(("PUBLISH", "news", message))
    assert [client.reply()[-1] for _ in range(2)] == [message] * 2
    assert client.pipeline("UNSUBSCRIBE", "PUNSUBSCRIBE", "GET k")[-1] is None
    assert results(target(crucible.stop(sent=6))) == {"matched": 1}
    assert not any("SUBSCRIBE" in name for name in contender.commands_run())


def test_invalidations_reach_a_caching_client_and_are_no_part_of_any_reply(serving, contender, compare, connect):
    crucible = compare(serving.url, contender.url, MIRROR)
    client = connect(crucible)
    client.pipeline("HELLO 3", "CLIENT TRACKING ON")
    client.send(packed("GET k", "SET k 1", "GET k", "MULTI", "SET k 2", "GET k", "EXEC", "ECHO done"))
    assert client.read_through(b"done").count(b">2\r\n$10\r\ninvalidate") == 2
    assert results(target(crucible.stop(sent=7))) == {"matched": 4}


def test_clients_get_an_error_while_production_is_down_and_service_once_it_is_back(serving, proxy, connect):
    crucible = proxy(serving.url)
    before = connect(crucible)
    assert before.ask("PING") == b"PONG"
    serving.stop()
    assert before.wait_for_close() == b""
    assert connect(crucible).ask("PING") == "-ERR crucible: cannot connect to the serving endpoint"
    assert serving.start()
    assert connect(crucible).ask("PING") == b"PONG"
