"""No acknowledged write is lost or doubled by a switch, and a server that is not ready is not switched to."""

import threading
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
import trio

from crucible.model.arena import Arena, Contender, Limits
from crucible.model.checks import Severity
from crucible.model.errors import InvalidArgumentError
from crucible.model.interlay import Handling, Route
from crucible.runtime.cutover import CutoverAborted, Deadlines, Hook, check_endpoint, fail_over, preflight
from crucible.runtime.run import open_run
from crucible.store.parquet import ParquetStore
from tests.support.in_process import Journal, in_thread, mirroring, running, selected, switch, until
from tests.support.redis import Client, packed
from tests.support.sockets import LOOPBACK
from tests.support.summaries import assert_books_balance, target
from tests.support.waiting import DEADLINE_S, wait_until

BLOCKER, WARNING = Severity.BLOCKER, Severity.WARNING
MAX_ROUNDS = 20_000


@pytest.fixture
def serving(server):
    return server("--repl-diskless-sync-delay", 0)


@pytest.fixture
def replica(server, serving):
    made = server("--replicaof", LOOPBACK, serving.port)
    wait_until(lambda: made.info("replication")["master_link_status"] == "up", "the replica has the data")
    # The primary streams to a new replica only after its first acknowledgement.
    assert serving.pipeline("SET ready 1", f"WAIT 1 {DEADLINE_S * 1000}")[-1] == 1
    return made


def promoting(server):
    return Hook(("redis-cli", "-s", str(server.socket_path), "REPLICAOF", "NO", "ONE"), DEADLINE_S)


def problems(checks):
    return {check.name: check.severity for check in checks if check.severity is not Severity.PASSED}


@asynccontextmanager
async def counting(interlay, depth):
    """Clients that increment one key, one of them in transactions too. Yields every count that they were told."""
    told, stop = [], threading.Event()

    def increment(in_transaction):
        batch = ["INCR count"] * depth
        with Client.connect(str(interlay.address)) as client:
            client.ask("SELECT 1")
            client.send(packed(*batch))
            # It always has a batch in flight, so it never pauses at a boundary by itself.
            for _ in range(MAX_ROUNDS):
                if stop.wait(0.001):
                    break
                client.send(packed(*batch))
                told.extend([client.reply() for _ in batch])
                if in_transaction:
                    client.send(packed("MULTI", "INCR count"))
                    told.extend([client.reply() for _ in batch])
                    assert (client.reply(), client.reply()) == (b"OK", b"QUEUED")
                    told.extend(client.ask("EXEC"))
                    client.send(packed(*batch))
            told.extend([client.reply() for _ in batch])

    async with trio.open_nursery() as nursery:
        for number in range(4):
            nursery.start_soon(in_thread, increment, number == 0)
        try:
            await until(lambda: len(told) > 100 * depth)
            yield told
            before = len(told)
            await until(lambda: len(told) > before + 100 * depth)
        finally:
            stop.set()


@pytest.mark.parametrize("depth", [1, 16])
async def test_under_load_a_mirror_takes_over_with_every_write_once(serving, contender, tmp_path, depth):
    endpoint = selected(contender.url)
    arena = mirroring(endpoint, limits=Limits(queue_requests=1_000_000))
    async with (
        running(serving.url, threads=2) as interlay,
        open_run(interlay, arena, ParquetStore(tmp_path)) as run,
        counting(interlay, depth) as told,
    ):
        report = await switch(interlay, endpoint, run=run)
    assert sorted(told) == list(range(1, len(told) + 1))
    assert contender.data()[1, b"count"][1] == b"%d" % len(told)
    assert (report.sessions_moved, report.replicated, target(run.summary()).write_gaps) == (4, False, 0)
    assert_books_balance(run.summary())


@pytest.mark.parametrize("depth", [1, 16])
async def test_under_load_a_replica_is_promoted_with_every_write_once(serving, replica, depth):
    journal = Journal()
    async with running(serving.url, threads=2) as interlay, counting(interlay, depth) as told:
        report = await switch(interlay, replica.url, journal, hook=promoting(replica))
    assert sorted(told) == list(range(1, len(told) + 1))
    assert replica.data()[1, b"count"][1] == b"%d" % len(told)
    assert (report.replicated, journal.replicated, problems(report.checks)) == (True, True, {})
    assert journal.steps == ["confirm", "before_hook", "commit", "after_switch"]


async def test_workers_in_blocking_pops_get_each_job_once(serving, contender, keep, tmp_path):
    endpoint, done, stop = selected(contender.url), [], threading.Event()

    def work(client):
        while (job := client.ask("BLPOP jobs 0")[1]) != b"stop":
            done.append(int(job))

    def push(client):
        while not stop.wait(0.001):
            pushed.append(len(pushed))
            client.ask(f"RPUSH jobs {pushed[-1]}")
        client.ask("RPUSH jobs stop stop stop")

    async with (
        running(serving.url, threads=2) as interlay,
        open_run(interlay, mirroring(endpoint), ParquetStore(tmp_path)) as run,
        trio.open_nursery() as nursery,
    ):
        pushed = []
        for task in (work, work, work, push):
            nursery.start_soon(in_thread, task, keep(Client.connect(str(interlay.address))))
        try:
            await until(lambda: len(done) > 50)
            await switch(interlay, endpoint, run=run)
            before = len(done)
            await until(lambda: len(done) > before + 50)
        finally:
            stop.set()
    assert sorted(done) == pushed


async def test_a_replica_that_lags_is_not_promoted(serving, replica):
    async with running(serving.url) as interlay:
        replica.ask("CLIENT PAUSE 600000 WRITE")
        serving.ask("SET missed 1")
        journal = Journal()
        with pytest.raises(CutoverAborted, match="offset") as aborted:
            await switch(interlay, replica.url, journal, hook=promoting(replica), deadlines=Deadlines(0.1, 0.2))
    assert (aborted.value.blocker, journal.steps) == ("replication", [])


async def test_a_read_only_replica_blocks_unless_a_hook_really_promotes_it(serving, replica):
    async with running(serving.url) as interlay:
        for has_hook, severity in ((False, BLOCKER), (True, WARNING)):
            found = await preflight(interlay, selected(replica.url), has_hook=has_hook)
            assert (problems(found.checks), found.replicates) == ({"writable": severity}, True)
        journal = Journal()
        with pytest.raises(CutoverAborted, match="read-only replica") as aborted:
            await switch(interlay, replica.url, journal, hook=Hook(("true",), DEADLINE_S))
    assert (aborted.value.blocker, journal.steps) == ("readiness", ["confirm", "before_hook"])


async def test_a_replica_of_another_server_or_of_none_proves_nothing(serving, replica, contender):
    async with running(contender.url) as interlay:
        found = await preflight(interlay, selected(replica.url), has_hook=True)
        assert (problems(found.checks)["replication"], found.replicates) == (WARNING, False)
        serving.stop()
        await until(lambda: replica.info("replication")["master_link_status"] == "down")
        found = await preflight(interlay, selected(replica.url), has_hook=True)
        assert (problems(found.checks)["replication"], found.replicates) == (BLOCKER, False)


async def test_a_server_that_wants_replicas_for_writes_blocks(serving, server):
    async with running(serving.url) as interlay:
        found = await preflight(interlay, selected(server("--min-replicas-to-write", 1).url), has_hook=False)
    assert problems(found.checks) == {"writable": BLOCKER}


async def test_the_serving_server_is_known_behind_another_address(serving, tmp_path):
    alias = selected(f"redis://localhost?socket={serving.socket_path}")
    async with running(serving.url) as interlay:
        assert problems((await preflight(interlay, alias, has_hook=False)).checks) == {"direct": BLOCKER}
        with pytest.raises(InvalidArgumentError, match="same server"):
            async with open_run(interlay, mirroring(alias), ParquetStore(tmp_path)):
                pass
        async with open_run(interlay, mirroring(alias), ParquetStore(tmp_path), resuming=True) as run:
            with Client.connect(str(interlay.address)) as client:
                client.ask("GET key")
            await until(lambda: target(run.summary()).failed)
    assert target(run.summary()).failed_reasons == {"address_refused": 1}


@pytest.mark.parametrize(("before", "after", "words"), [("secret", "", "admits clients"), ("", "secret", "lock out")])
async def test_anonymous_clients_neither_gain_nor_lose_rights_even_in_a_failover(server, before, after, words):
    old, new = server(password=before), server(password=after)
    endpoint = selected(new.url_as(after) if after else new.url)
    async with running(old.url) as interlay:
        assert problems((await preflight(interlay, endpoint, has_hook=True)).checks) == {"open_relay": BLOCKER}
        old.stop()
        with pytest.raises(CutoverAborted, match=words):
            await fail_over(interlay, endpoint, Journal().commit, run=None)


async def test_health_names_the_step_that_fails(server):
    guarded = server(password="secret")
    assert problems(await check_endpoint(selected(guarded.url_as("secret")))) == {}
    assert problems(await check_endpoint(selected(guarded.url))) == {"login": WARNING}
    checks = await check_endpoint(selected(guarded.url_as("mistaken")))
    assert (problems(checks), "mistaken" in str(checks)) == ({"login": BLOCKER}, False)
    assert problems(await check_endpoint(selected(server("--cluster-enabled", "yes").url))) == {"answers": BLOCKER}


async def test_a_blocked_pop_moves_between_servers_that_speak_tls(server, authority, keep):
    old, new = (server(certificate=authority.certificate_file(LOOPBACK)) for _ in range(2))
    async with running(f"{old.url}?verify=false") as interlay:
        worker = keep(Client.connect(str(interlay.address)))
        worker.ask("CLIENT SETNAME worker")
        worker.send(packed("BLPOP jobs 0"))
        await until(lambda: old.info("clients")["blocked_clients"] == "1")
        await switch(interlay, selected(new.url, ca_file=authority.file))
        new.ask("RPUSH jobs one")
        assert (worker.reply(), worker.ask("CLIENT GETNAME")) == ([b"jobs", b"one"], b"worker")


async def test_a_transaction_that_is_open_when_a_run_attaches_is_a_gap_only_if_it_writes(
    serving, contender, keep, tmp_path
):
    async with running(serving.url) as interlay:
        writer, reader, worker = (keep(Client.connect(str(interlay.address))) for _ in range(3))
        writer.pipeline("MULTI", "SET key 1")
        reader.pipeline("MULTI", "GET key")
        worker.send(packed("BLPOP jobs 0"))
        await until(lambda: serving.info("clients")["blocked_clients"] == "1")
        async with open_run(interlay, mirroring(selected(contender.url)), ParquetStore(tmp_path)) as run:
            for client in (writer, reader):
                client.ask("EXEC")
            serving.ask("RPUSH jobs one")
            worker.reply()
    assert (run.summary().traffic.skipped, target(run.summary()).write_gaps) == ({"run_began": 3}, 2)


async def test_routes_change_under_a_session_with_work_in_flight(serving, contender, keep, tmp_path):
    routes = (Route("MINE", Handling.READ), Route("GET", Handling.EXCLUDE))
    async with running(serving.url, routes=routes) as interlay:
        client = keep(Client.connect(str(interlay.address)))
        client.send(packed("BLPOP jobs 0", "MINE", "SELECT 3"))
        await until(lambda: serving.info("clients")["blocked_clients"] == "1")
        await interlay.update(replace(interlay.spec, routes=()))
        async with open_run(
            interlay, Arena(contenders=(Contender(selected(contender.url)),)), ParquetStore(tmp_path)
        ) as run:
            for each in (serving, contender):
                each.pipeline("SELECT 3", "SET key three")
            serving.ask("RPUSH jobs one")
            assert [client.reply() for _ in range(3)][-1] == b"OK"
            assert client.ask("GET key") == b"three"
            await run.drain()
    assert target(run.summary()).matched == 1
