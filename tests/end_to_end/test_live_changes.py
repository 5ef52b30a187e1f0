"""What changes on a running interlay without a switch: its terms, and whether its run is looking."""

import socket
from dataclasses import replace
from ipaddress import ip_network

import pytest

from crucible.model.checks import Severity
from crucible.model.endpoint import TcpAddress
from crucible.model.errors import CrucibleError, InvalidArgumentError
from crucible.model.interlay import Certificate, Handling, Route, Timeouts
from crucible.runtime.cutover import check_endpoint, preflight
from crucible.runtime.proxy import open_proxy
from crucible.runtime.run import RunIdentity, open_run
from crucible.store.parquet import ParquetStore
from tests.support.http import Client, ask, ask_all, read_message, reply, request
from tests.support.in_process import mirroring, running, selected, spec_for, until
from tests.support.sockets import LOOPBACK, refusing_address
from tests.support.summaries import assert_books_balance, target


def is_served(port, source):
    with Client(
        socket.create_connection(("::1" if ":" in source else LOOPBACK, port), source_address=(source, 0))
    ) as client:
        client.send(request("GET /", "Connection: close"))
        return client.wait_for_close() == reply()


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize(
    ("host", "networks", "served"),
    [
        (LOOPBACK, [], ["127.0.0.1", "127.0.0.2", "127.0.0.4"]),
        (LOOPBACK, ["10.0.0.0/8", "127.0.0.2/31"], ["127.0.0.2"]),
        (LOOPBACK, ["127.0.0.0/30"], ["127.0.0.1", "127.0.0.2"]),
        (LOOPBACK, ["::ffff:127.0.0.4/128"], ["127.0.0.4"]),
        (LOOPBACK, ["::/0"], []),
        ("::", ["127.0.0.2/32"], ["127.0.0.2"]),
        ("::", ["::/0"], ["::1"]),
    ],
)
async def test_only_clients_from_allowed_networks_are_served(serve, host, networks, served):
    if host == "::" and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    spec = replace(spec_for(serve().url), listen=TcpAddress(host, 0), allowed_networks=tuple(map(ip_network, networks)))
    sources = ["127.0.0.1", "127.0.0.2", "127.0.0.4", *(["::1"] if host == "::" else [])]
    async with open_proxy(spec) as interlay:
        interlay.start()
        assert [source for source in sources if is_served(interlay.address.port, source)] == served


async def test_an_update_applies_to_new_clients_and_drops_none(serve, keep, authority):
    async with running(serve().url, threads=2) as interlay:
        address, first = str(interlay.address), interlay.spec
        kept = keep(Client.connect(address))
        kept.ask()
        await interlay.update(replace(first, max_connections=1))
        assert ask(address).status == 503
        await interlay.update(replace(first, allowed_networks=(ip_network("10.0.0.0/8"),)))
        assert not is_served(interlay.address.port, LOOPBACK)
        certificate = authority.certificate_file(LOOPBACK)
        await interlay.update(replace(first, certificate=Certificate(certificate, certificate)))
        assert keep(Client.connect(address, authority.client_context())).ask().status == 200
        assert kept.ask().status == 200
        await interlay.update(replace(first, timeouts=Timeouts(idle_s=0.1)))
        assert kept.wait_for_close() == b""


async def test_an_update_that_is_refused_changes_nothing(serve, tmp_path):
    closed = {"allowed_networks": (ip_network("10.0.0.0/8"),)}
    routes = (Route("POST /search", Handling.READ),)
    async with running(serve().url) as interlay:
        first = interlay.spec
        for wrong in (
            {"certificate": Certificate(tmp_path / "none", tmp_path / "none")},
            {"routes": (Route("no route"),)},
            {"threads": 2},
            {"serving": selected(serve().url)},
        ):
            with pytest.raises(InvalidArgumentError):
                await interlay.update(replace(first, **closed, **wrong))
        async with open_run(interlay, mirroring(selected(serve().url)), ParquetStore(tmp_path)):
            with pytest.raises(CrucibleError, match="routes cannot change"):
                await interlay.update(replace(first, **closed, routes=routes))
        assert interlay.spec is first
        ask(str(interlay.address), "POST /search")
        await interlay.update(replace(first, routes=routes))
        ask(str(interlay.address), "POST /search")
        assert interlay.statistics().writes_forwarded == 1


async def test_a_paused_run_skips_everything_and_its_mirror_misses_the_writes(serve, tmp_path):
    mirror, batches = serve(), []
    arena, identity = mirroring(selected(mirror.url)), RunIdentity()
    async with (
        running(serve().url) as interlay,
        open_run(interlay, arena, ParquetStore(tmp_path), identity, paused=True, observe=batches.append) as run,
    ):
        ask_all(str(interlay.address), ["GET /1", "POST /2"])
        run.resume()
        ask_all(str(interlay.address), ["POST /3"])
        run.pause()
        ask_all(str(interlay.address), ["POST /4"])
        await run.drain()
    assert (run.summary().traffic.skipped, target(run.summary()).write_gaps) == ({"paused": 3}, 2)
    assert (mirror.lines, run.record.run_uuid) == (["POST /3"], identity.run_uuid)
    assert sum(batch.comparisons.num_rows for batch in batches) == 1
    assert_books_balance(run.summary(), sent=4)


async def test_a_write_in_flight_when_a_run_attaches_is_a_gap(serve, keep, tmp_path):
    serving = serve(b"")
    async with running(serving.url) as interlay:
        client = keep(Client.connect(str(interlay.address)))
        client.send(request("POST /"))
        serving.wait_for(1)
        async with open_run(interlay, mirroring(selected(serve().url)), ParquetStore(tmp_path)) as run:
            serving.requests[0].peer.send(reply())
            read_message(client)
    assert (run.summary().traffic.skipped, target(run.summary()).write_gaps) == ({"run_began": 1}, 1)


async def test_a_resumed_run_comes_back_although_its_contender_now_leads_to_production(serve, names, tmp_path):
    serving = serve()
    names.set("new.test", LOOPBACK)
    arena = mirroring(selected(f"http://new.test:{serving.port}"))
    async with (
        running(serving.url) as interlay,
        open_run(interlay, arena, ParquetStore(tmp_path), resuming=True) as run,
    ):
        ask(str(interlay.address))
        await until(lambda: target(run.summary()).failed)
    assert (target(run.summary()).failed_reasons, len(serving.requests)) == ({"address_refused": 1}, 1)


async def test_health_passes_each_step_up_to_the_one_that_fails(serve, names, authority):
    async def outcome(url, **options):
        *earlier, last = await check_endpoint(selected(url, **options))
        assert all(check.severity is Severity.PASSED for check in earlier)
        return [check.name for check in (*earlier, last)], last.severity

    secure = serve(tls=authority.server_context(LOOPBACK))
    steps = ["resolves", "connects", "tls", "answers"]
    assert await outcome(secure.url, ca_file=authority.file) == (steps, Severity.PASSED)
    assert secure.lines == ["OPTIONS *"]
    assert await outcome(secure.url) == (steps[:3], Severity.BLOCKER)
    assert await outcome("http://absent.test") == (steps[:1], Severity.BLOCKER)
    with refusing_address() as nobody:
        assert await outcome(f"http://{nobody}") == (steps[:2], Severity.BLOCKER)
    assert await outcome(serve(b"-ERR unknown command\r\n").url) == ([*steps[:2], "answers"], Severity.BLOCKER)
    assert (await outcome(serve(reply(status=503)).url))[1] is Severity.WARNING


async def test_preflight_sees_through_another_name_and_through_a_proxy(serve, names):
    serving = serve()
    names.set("alias.test", LOOPBACK)
    async with running(serving.url) as interlay, running(f"http://{interlay.address}") as in_front:
        for url in (f"http://alias.test:{serving.port}", f"http://{in_front.address}"):
            found = await preflight(interlay, selected(url), has_hook=False)
            assert [check.name for check in found.checks if check.severity is Severity.BLOCKER] == ["direct"]
    assert serving.requests == []
