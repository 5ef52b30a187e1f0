"""What becomes of each kind of Redis session when the server behind it changes."""

import gc

import pytest
import redis
import trio

from crucible._native.core.memory import live_allocations
from crucible.model.errors import CrucibleError
from crucible.runtime.cutover import CutoverAborted, fail_over
from crucible.runtime.run import open_run
from crucible.store.parquet import ParquetStore
from tests.support.in_process import HASTY, Journal, in_thread, mirroring, running, selected, switch, until, until_held
from tests.support.redis import Client, ValkeyServer, library_client, packed
from tests.support.summaries import target

ANN, BOB = "ACL SETUSER ann on >secret ~* &* +@all", "ACL SETUSER bob on >word ~* &* +@all"
REFUSED = b"-ERR crucible: the serving endpoint refused this session's login or state\r\n"


@pytest.fixture
def connect(keep):
    return lambda interlay: keep(Client.connect(str(interlay.address)))


def identity(client):
    fields = dict(field.split("=", 1) for field in client.ask("CLIENT INFO").decode().split())
    return fields["laddr"], {name: fields[name] for name in ("user", "db", "name", "resp", "flags")}


def blocked_clients(server):
    return int(server.info("clients")["blocked_clients"])


async def refuse():
    raise CrucibleError("no")


@pytest.mark.parametrize(
    "commands",
    [
        ["PING"],
        ["AUTH ann secret", "SELECT 2", "CLIENT SETNAME one", "CLIENT NO-EVICT on"],
        ["HELLO 3 AUTH ann secret SETNAME one", "AUTH bob word", "CLIENT SETNAME two"],
        ["CLIENT SETNAME one", "HELLO 3 SETNAME two", "HELLO 2"],
        ["AUTH ann secret", "AUTH bob wrong", "HELLO 3 AUTH bob wrong", "SELECT 99", "HELLO 9 AUTH bob word"],
        ["HELLO 3 AUTH ann secret SETNAME one", "SELECT 2", "CLIENT TRACKING on", "WATCH key", "RESET"],
        ["CLIENT TRACKING on", "CLIENT TRACKING off", "WATCH key", "UNWATCH", "SUBSCRIBE news", "UNSUBSCRIBE news"],
        ["WATCH key", "MULTI", "GET key", "EXEC", "NONSENSE"],
    ],
    ids=" / ".join,
)
async def test_an_idle_session_moves_as_it_was_and_back(serving, contender, connect, commands):
    for each in (serving, contender):
        each.pipeline(ANN, BOB)
    async with running(serving.url) as interlay:
        client = connect(interlay)
        client.pipeline(*commands)
        _, before = identity(client)
        for server in (contender, serving):
            report = await switch(interlay, server.url)
            assert (report.sessions_moved, report.sessions_closed) == (1, 0)
            assert identity(client) == (server.address, before)


async def test_a_library_client_moves_from_redis_to_valkey_and_back(keep, tmp_path, server):
    old, new = server(password="secret"), keep(ValkeyServer(tmp_path, password="secret"))
    async with running(old.url_as("secret")) as interlay:
        options = {"password": "secret", "db": 3, "protocol": 3, "client_name": "app"}
        with library_client(str(interlay.address), **options) as client:
            client.set("on", "redis")
            await switch(interlay, new.url_as("secret"))
            client.client_setinfo("lib-name", "mine")  # Redis 7.0 has no such command.
            client.set("on", "valkey")
            await switch(interlay, selected(old.url_as("secret")))
            assert (client.get("on"), client.client_getname()) == (b"redis", b"app")
    assert new.data()[3, b"on"][1] == b"valkey"


async def test_a_run_after_a_switch_knows_the_new_servers_commands(keep, tmp_path_factory, tmp_path, serving, connect):
    new, mirror = (keep(ValkeyServer(tmp_path_factory.mktemp("valkey"))) for _ in range(2))
    async with running(serving.url) as interlay:
        client = connect(interlay)
        client.ask("PING")
        await switch(interlay, new.url)
        async with open_run(interlay, mirroring(selected(mirror.url)), ParquetStore(tmp_path)) as run:
            assert client.pipeline("SET key 1", "DELIFEQ key 1") == [b"OK", 1]
            await run.drain()
    assert (target(run.summary()).matched, target(run.summary()).write_gaps) == (2, 0)


@pytest.mark.parametrize("state", ["AUTH ann secret", "SELECT 9"])
async def test_a_command_is_never_run_when_its_sessions_state_is_refused(serving, server, connect, state):
    new = server("--databases", 2)
    serving.ask(ANN)
    async with running(serving.url) as interlay:
        client = connect(interlay)
        assert client.ask(state) == b"OK"
        await switch(interlay, new.url)
        client.send(packed("SET key 1"))
        assert client.read_to_end() == REFUSED
    assert new.data() == {}


@pytest.mark.parametrize(
    "commands",
    [
        ["SUBSCRIBE news"],
        ["HELLO 3", "CLIENT TRACKING on"],
        ["MONITOR"],
        ["WATCH key"],
        ["MULTI", "AUTH ann secret", "EXEC"],
        ["MULTI", "SELECT 2", "EXEC"],
        [("HELLO", 2, "AUTH", "ann", "secret", "SETNAME", "not valid")],
        ["SIGNIN ann secret"],
    ],
    ids=str,
)
async def test_a_session_that_cannot_be_rebuilt_survives_an_abort_and_is_closed_by_a_switch(
    server, contender, connect, commands
):
    serving = server(*(["--rename-command", "AUTH", "SIGNIN"] if "SIGNIN" in commands[0] else []))
    serving.ask(ANN)

    async def write_while_held():
        client.send(packed("SET late 1"))
        await trio.sleep(0.02)

    async with running(serving.url) as interlay:
        client = connect(interlay)
        client.pipeline(*commands)
        with pytest.raises(CrucibleError, match="no"):
            await switch(interlay, contender.url, Journal(commit=refuse))
        assert client.ask("PING")
        report = await switch(interlay, contender.url, Journal(commit=write_while_held))
        assert b"ERR" not in client.read_to_end()
    assert (report.sessions_moved, report.sessions_closed) == (0, 1)
    assert serving.data() == contender.data() == {}


@pytest.mark.parametrize("opening", [packed("CLIENT REPLY OFF"), b'"PING"\r\n'])
async def test_an_unfollowed_sessions_writes_land_before_the_catch_up_or_never(serving, contender, connect, opening):
    async def confirm():
        assert serving.info("clients")["connected_clients"] == "1", "only the one that asks"
        counts.append(serving.ask("GET count"))
        client.send(packed("INCR count"))

    async with running(serving.url) as interlay:
        client, counts = connect(interlay), []
        client.send(opening + packed(*["INCR count"] * 2000))
        await until(lambda: serving.ask("GET count"))
        report = await switch(interlay, contender.url, Journal(confirm=confirm))
        client.wait_for_close()
    assert (report.sessions_closed, [serving.ask("GET count")], contender.data()) == (1, counts, {})


async def test_an_open_transaction_commits_on_the_old_server_or_aborts_the_cutover(serving, contender, connect):
    async with running(serving.url) as interlay:
        client = connect(interlay)
        client.pipeline("MULTI", "SET old 1")
        with pytest.raises(CutoverAborted, match="1 client still had a transaction open") as aborted:
            await switch(interlay, contender.url, deadlines=HASTY)
        assert aborted.value.blocker == "open_transaction"
        async with trio.open_nursery() as nursery:
            nursery.start_soon(switch, interlay, contender.url)
            await until_held(interlay)
            assert await in_thread(client.pipeline, "EXEC", "SET new 1") == [[b"OK"], b"OK"]
    assert (serving.ask("KEYS *"), contender.ask("KEYS *")) == ([b"old"], [b"new"])


async def test_a_refused_multi_does_not_block(server, connect):
    old, new = server(password="secret"), server(password="secret")
    async with running(old.url_as("secret")) as interlay:
        assert connect(interlay).ask("MULTI").startswith("-NOAUTH")
        assert (await switch(interlay, new.url_as("secret"))).sessions_closed == 1


async def test_a_watch_never_passes_for_kept_across_a_switch(serving, contender):
    async with running(serving.url) as interlay:
        with library_client(str(interlay.address)) as client, client.pipeline() as transaction:
            transaction.watch("key")
            await switch(interlay, contender.url)
            transaction.multi()
            transaction.set("key", 1)
            with pytest.raises(redis.WatchError):
                transaction.execute()
    assert serving.data() == contender.data() == {}


async def test_a_watching_session_is_given_a_moment_to_finish(serving, contender, connect, monkeypatch):
    monkeypatch.setattr("crucible.runtime.hold.GRACE_S", 600)
    async with running(serving.url) as interlay, trio.open_nursery() as nursery:
        client = connect(interlay)
        client.ask("WATCH key")
        nursery.start_soon(switch, interlay, contender.url)
        await until_held(interlay)
        replies = await in_thread(client.pipeline, "GET key", "MULTI", "SET key 1", "EXEC", "GET key")
    assert replies == [None, b"OK", b"QUEUED", [b"OK"], None]


@pytest.mark.parametrize("commits", [True, False])
async def test_a_blocked_pop_stops_waiting_on_the_old_server_and_resumes_on_the_one_that_serves(
    serving, contender, connect, tmp_path, commits
):
    endpoint, winner = selected(contender.url), contender if commits else serving

    async def confirm():
        assert blocked_clients(serving) == 0
        assert target(run.summary()).write_gaps == 0

    async with running(serving.url) as interlay, open_run(interlay, mirroring(endpoint), ParquetStore(tmp_path)) as run:
        worker = connect(interlay)
        worker.ask("SELECT 1")
        worker.send(packed("BLPOP jobs 0"))
        await until(lambda: blocked_clients(serving))
        if commits:
            await switch(interlay, endpoint, Journal(confirm=confirm), run=run)
        else:
            with pytest.raises(CrucibleError, match="no"):
                await switch(interlay, endpoint, Journal(confirm=confirm, commit=refuse), run=run)
        await until(lambda: blocked_clients(winner))
        winner.pipeline("SELECT 1", "RPUSH jobs one")
        assert (worker.reply(), worker.ask("PING")) == ([b"jobs", b"one"], b"PONG")


@pytest.mark.parametrize("commands", [["BLPOP jobs 0", "SET late 1"], ["XREAD BLOCK 0 STREAMS log $"], ["WAIT 1 0"]])
async def test_a_wait_that_cannot_be_begun_again_is_closed(serving, contender, connect, commands):
    async with running(serving.url) as interlay:
        client = connect(interlay)
        client.send(packed(*commands))
        await until(lambda: blocked_clients(serving))
        assert (await switch(interlay, contender.url)).sessions_closed == 1
        assert client.read_to_end() == b""
    assert (blocked_clients(serving), serving.data(), contender.data()) == (0, {}, {})


async def test_a_client_that_reads_nothing_until_its_pipeline_is_written_reaches_a_boundary(
    serving, contender, connect
):
    value, count = bytes(100_000), 300
    for each in (serving, contender):
        each.ask(("SET", "large", value))
    async with running(serving.url) as interlay:
        client = connect(interlay)
        client.send(packed(*["GET large"] * count))
        await until(lambda: "GET" in serving.commands_run())
        assert (await switch(interlay, contender.url)).sessions_moved == 1
        assert all(client.reply() == value for _ in range(count))


async def test_sessions_move_although_the_old_server_stops_during_the_hold(serving, contender, connect):
    async def stop():
        serving.stop()
        await trio.sleep(0.05)

    async with running(serving.url) as interlay:
        client = connect(interlay)
        client.ask("SELECT 4")
        await switch(interlay, contender.url, Journal(commit=stop))
        assert identity(client)[1]["db"] == "4"


async def test_a_failover_from_a_hung_server_fails_what_it_owes_and_moves_the_rest(serving, contender, connect):
    async with running(serving.url) as interlay:
        waiting, idle = connect(interlay), connect(interlay)
        idle.ask("SELECT 4")
        serving.ask("CLIENT PAUSE 600000")
        waiting.send(packed("INCR count"))
        await until(lambda: interlay.statistics().writes_forwarded)
        await fail_over(interlay, selected(contender.url), Journal().commit, run=None)
        assert waiting.read_to_end() == b"-ERR crucible: the serving endpoint was replaced; this may have run\r\n"
        assert idle.ask("INCR count") == 1
    assert list(contender.data()) == [(4, b"count")]


def test_native_memory_is_given_back_after_switches(serving, contender, connect):
    async def switch_under_clients():
        async with running(serving.url) as interlay:
            for commands in (["AUTH ann secret", "HELLO 3 SETNAME one"], ["SUBSCRIBE news"], ["AUTH ann wrong"]):
                connect(interlay).pipeline(*commands)
            connect(interlay).send(packed("BLPOP jobs 0"))
            connect(interlay).send(packed("BLPOP jobs 0", "AUTH ann secret"))
            for server in (contender, serving):
                await switch(interlay, server.url)

    serving.ask(ANN)
    gc.collect()
    before = live_allocations()
    trio.run(switch_under_clients)
    gc.collect()
    assert live_allocations() == before
