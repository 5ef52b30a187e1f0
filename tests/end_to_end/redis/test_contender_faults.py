"""A contender that stalls, restarts, babbles or lags costs clients and other contenders nothing."""

import time

from tests.support.redis import MIRROR
from tests.support.sockets import Server
from tests.support.summaries import results, target
from tests.support.waiting import wait_until


def test_a_stalled_contender_holds_up_neither_clients_nor_its_rival(serving, server, compare, connect):
    stalled, rival = server(), server()
    contenders = {"rewrite": stalled.url, "rival": rival.url}
    crucible = compare(serving.url, contenders, MIRROR, "--mirror-writes=rival", "--timeout=2s", "--queue=300")
    stalled.ask("CLIENT PAUSE 100000 WRITE")
    client, started = connect(crucible), time.monotonic()
    assert [client.ask("INCR n") for _ in range(2)] == [1, 2]
    assert time.monotonic() - started < 2
    for hundreds in range(1, 6):
        client.pipeline(*["INCR m"] * 100)
        wait_until(lambda count=100 * hundreds: rival.ask("GET m") == b"%d" % count, "the rival has caught up")
    summary = crucible.stop(sent=502)
    assert results(target(summary, "rival")) == {"matched": 502}
    assert target(summary).write_gaps == target(summary).failed == 502
    assert "lane_full" in target(summary).failed_reasons


def test_a_contender_that_restarts_is_logged_in_again_and_gets_the_waiting_writes(serving, server, compare, connect):
    contender = server(password="secret")
    crucible = compare(serving.url, contender.url_as(":secret"), MIRROR)
    client = connect(crucible)
    client.pipeline("HELLO 3", "SELECT 3", "SET early 1")
    wait_until(contender.data, "the first write is mirrored")
    descriptors = crucible.descriptors
    contender.stop()
    wait_until(lambda: crucible.descriptors < descriptors, "the loss is noticed")
    client.pipeline("RPUSH list a", "RPUSH list b", "HSET h f v", "HGETALL h")
    assert contender.start()
    wait_until(lambda: len(contender.data()) == 2, "the writes arrive")
    mirror = target(crucible.stop(sent=7))
    assert (results(mirror), mirror.write_gaps) == ({"matched": 5}, 0)
    assert set(contender.data()) == {(3, b"list"), (3, b"h")}


def test_a_contender_that_answers_garbage_only_fails(serving, compare, connect, keep):
    def babble(peer):
        peer.read(1)
        peer.send(b"*2\r\n$1\r\na\r\nnonsense\r\n")
        peer.wait_for_close()

    crucible = compare(serving.url, f"redis://{keep(Server(babble)).address}", MIRROR)
    assert connect(crucible).pipeline("SET k v", "GET k") == [b"OK", b"v"]
    mirror = target(crucible.stop(sent=2))
    assert (mirror.failed_reasons, mirror.write_gaps) == ({"protocol_error": 2}, 1)


def test_a_contender_that_lags_is_unstable_and_one_that_never_catches_up_is_not(serving, contender, compare, connect):
    serving.pipeline("SET late 1", "SET never 1")
    crucible = compare(serving.url, contender.url, "--reread-after=2s")
    connect(crucible).pipeline("GET late", "GET never")
    wait_until(lambda: contender.info("stats")["keyspace_misses"] == "2", "both have been read")
    contender.ask("SET late 1")
    lagging = target(crucible.stop(sent=2))
    assert (lagging.unstable_reasons, lagging.mismatched) == ({"cleared_on_reread": 1}, 1)
