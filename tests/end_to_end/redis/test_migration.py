"""The guide's steps, from Redis to a real Valkey."""

from tests.support.redis import MIRROR, ValkeyServer, library_client
from tests.support.redis_workloads import COUNTER, mixed_workload
from tests.support.summaries import results, target
from tests.support.waiting import wait_until

READS = ("HGETALL user", "ZRANGE scores 0 -1 WITHSCORES", "SMEMBERS seen", "KEYS *", "GET absent")


def test_valkey_agrees_as_a_replica_and_then_as_a_mirror(keep, tmp_path, server, compare, connect):
    serving = server("--repl-diskless-sync-delay", 0)
    serving.pipeline("HSET user name ann visits 3", "ZADD scores 1.1 a 3.3 b", "SADD seen x y z w")
    valkey = keep(ValkeyServer(tmp_path, "--replicaof", *serving.address.split(":")))
    wait_until(lambda: valkey.info("replication")["master_link_status"] == "up", "Valkey has the data")
    url = valkey.url.replace("redis://", "valkey://")

    crucible = compare(serving.url, url)
    connect(crucible).pipeline(*READS)
    replica = target(crucible.stop(sent=len(READS)))
    assert (results(replica), replica.hit_rate) == ({"matched": 5}, 3 / 4)  # KEYS is no read by key.

    valkey.ask("REPLICAOF NO ONE")
    crucible = compare(serving.url, url, MIRROR)
    with library_client(crucible.address) as client:
        client.script_load(COUNTER)
        mixed_workload(client, seed=1, steps=200)
    mirror = target(crucible.stop())
    assert (mirror.mismatched, mirror.failed, mirror.write_gaps, mirror.writes_in_unknown_order) == (0, 0, 0, 0)
    assert mirror.matched > 200
    assert valkey.data() == serving.data()
