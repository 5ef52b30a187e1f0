"""Logins, TLS, the servers that are refused at the start, and what is kept from disk."""

import pytest

from tests.support.evidence import stored_bytes
from tests.support.process import ANY_PORT, run_crucible
from tests.support.redis import MIRROR, free_port, library_client
from tests.support.redis_workloads import MANY
from tests.support.sockets import LOOPBACK, Server
from tests.support.summaries import results, target

MARKER = "marmalade"


@pytest.fixture
def refusal(tmp_path):
    def start(serving, contender, *flags):
        endpoints = ("--serving", serving, f"--contender=rewrite={contender}")
        done = run_crucible("compare", "--listen", ANY_PORT, *endpoints, "--duration=1s", *flags, cwd=tmp_path)
        assert done.returncode != 0, done.stderr
        return " ".join(done.stderr.split())

    return start


def test_each_side_has_its_own_login_and_refused_commands_are_not_copied(server, compare, connect):
    serving, contender = server(password="first"), server(password="unused")
    serving.ask("ACL SETUSER app on >second ~app:* +@all")
    contender.ask("ACL SETUSER copier on >third ~* +@all")
    crucible = compare(serving.url_as(":first"), contender.url_as("copier:third"), MIRROR)
    client = connect(crucible)
    refused = client.pipeline("GET app:a", "SET app:a 0", "AUTH wrong")
    assert [reply.split()[0] for reply in refused] == ["-NOAUTH", "-NOAUTH", "-WRONGPASS"]
    assert client.pipeline("HELLO 3 AUTH app second", "SET app:a 1", "SET other 1")[-1].startswith("-NOPERM")
    with library_client(crucible.address, password="first", protocol=2) as library:
        assert library.get("app:a") == b"1"
    summary = crucible.stop()
    assert summary.traffic.skipped["unauthorized"] == 3
    assert (results(target(summary)), target(summary).write_gaps) == ({"matched": 2}, 0)
    assert contender.data() == serving.data()


def test_commands_that_run_alone_after_a_refused_multi_are_gaps(serving, contender, compare, connect):
    serving.ask("ACL SETUSER default -multi")
    crucible = compare(serving.url, contender.url, MIRROR)
    client = connect(crucible)
    assert client.pipeline("MULTI", "INCR n", "EXEC")[1] == 1
    assert [client.ask(command) for command in ("MULTI", "INCR n", "EXEC", "GET other")][1] == 2
    mirror = target(crucible.stop())
    assert (results(mirror), mirror.write_gaps) == ({"matched": 1}, 2)


@pytest.mark.parametrize(("password", "login"), [("right", ":wrong"), ("right", ""), ("", "nobody:wrong")])
def test_a_write_lands_nowhere_when_the_contender_refuses_the_login(serving, server, compare, connect, password, login):
    contender = server(password=password)
    crucible = compare(serving.url, contender.url_as(login) if login else contender.url, MIRROR)
    assert connect(crucible).pipeline("SET a 1", "GET a") == [b"OK", b"1"]
    mirror = target(crucible.stop(sent=2))
    assert (mirror.failed_reasons, mirror.write_gaps) == ({"login_refused": 2}, 1)
    assert contender.data() == {}
    assert "could not be checked" in crucible.log


def test_a_client_that_production_has_no_room_for_is_not_compared(server, contender, compare, connect):
    crucible = compare(server("--maxclients", 1).url, contender.url)
    assert connect(crucible).ask("GET k") is None
    assert connect(crucible).ask("GET k") == "-ERR max number of clients reached"
    assert results(target(crucible.stop(sent=2))) == {"matched": 1}


def test_tls_works_on_every_leg_and_an_untrusted_contender_gets_nothing(server, compare, connect, authority):
    certificate = authority.certificate_file(LOOPBACK)
    serving, contender = server(certificate=certificate), server(certificate=certificate)
    impostor = server(certificate=authority.certificate_file("elsewhere.test"))
    flags = ("--tls-cert", certificate, "--ca-file", authority.file, MIRROR)
    crucible = compare(serving.url, {"rewrite": contender.url, "impostor": impostor.url}, *flags)
    value = b"v" * 1_000_000
    assert connect(crucible, authority.client_context()).pipeline(("SET", "k", value), "GET k") == [b"OK", value]
    summary = crucible.stop(sent=2)
    assert results(target(summary)) == {"matched": 2}
    assert target(summary, "impostor").failed_reasons == {"certificate_rejected": 1}
    assert serving.url not in "".join(line for line in crucible.log.splitlines() if "cannot" in line)


def test_a_replica_may_be_read_but_not_sent_writes(serving, server, compare, connect, refusal):
    replica = server("--replicaof", LOOPBACK, serving.port)
    assert "is a replica" in refusal(serving.url, replica.url, MIRROR)
    crucible = compare(serving.url, replica.url)
    connect(crucible).ask("PING")
    assert crucible.stop(sent=1).traffic.skipped == {"administrative": 1}


def test_cluster_mode_is_refused_on_either_side(serving, server, refusal):
    clustered = server("--cluster-enabled", "yes", "--cluster-port", free_port())
    assert "is in cluster mode" in refusal(clustered.url, serving.url)
    assert "contender rewrite is in cluster mode" in refusal(serving.url, clustered.url)


def test_one_server_under_two_addresses_is_refused(serving, refusal):
    assert "same server as the serving endpoint" in refusal(serving.url, f"redis://other?socket={serving.socket_path}")


def test_common_commands_are_still_compared_when_the_command_table_is_denied(serving, contender, compare, connect):
    serving.ask("ACL SETUSER default -command")
    crucible = compare(serving.url, contender.url, MIRROR, "--write=SETBIT")
    compared = (
        "SET a 1",
        "GET a",
        f"SADD s {MANY}",
        "SMEMBERS s",
        "XADD x * f v",
        "RPUSH l a",
        "BLPOP l 0",
        "SETBIT b 1 1",
    )
    connect(crucible).pipeline("SELECT 1", "FLUSHALL", "CONFIG GET port", "PUBLISH a b", *compared, "TTL a")
    summary = crucible.stop(sent=13)
    assert summary.traffic.skipped == {"administrative": 4, "nondeterministic": 1}
    assert results(target(summary)) == {"matched": 8}
    assert contender.data() == serving.data()
    assert "only common commands are known" in crucible.log


def test_a_marker_in_keys_values_fields_and_passwords_is_in_no_file_or_log(server, compare, connect, keep):
    serving, contender = server(password=MARKER), server(password=MARKER)
    for side, end in ((serving, "a"), (contender, "b")):
        side.pipeline(f"HSET {MARKER} {MARKER} {MARKER}{end} {MARKER}{end} 1", f"SADD {MARKER}s {MARKER}{end}")
    garbage = keep(Server(lambda peer: peer.send(f"{MARKER}\r\n".encode())))
    contenders = {
        "rewrite": contender.url_as(f":{MARKER}"),
        "locked": server(password="other").url_as(f"{MARKER}:{MARKER}"),
        "garbage": f"redis://{garbage.address}",
    }
    crucible = compare(serving.url_as(f":{MARKER}"), contenders, MIRROR, "--reread-after=0")
    failing = ("EVAL", f"return redis.error_reply(redis.call('HGET', KEYS[1], '{MARKER}'))", 1, MARKER)
    connect(crucible).pipeline(
        *(f"AUTH {MARKER}", f"HGETALL {MARKER}", f"HELLO 3 AUTH default {MARKER}", f"HGETALL {MARKER}"),
        *(f"SMEMBERS {MARKER}s", failing, f"{MARKER} {MARKER}", f"OBJECT {MARKER}", f"SET {MARKER} {MARKER}"),
    )
    assert target(crucible.stop(sent=9)).mismatched == 4
    assert MARKER.encode() not in stored_bytes(crucible.data_dir).lower()
    assert MARKER not in crucible.log.lower()
