"""What only the runtime's own process can show: names that move, and resources given back."""

import gc
import gzip
import socket
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

import pytest
import trio

from crucible._native.core.memory import live_allocations
from crucible.adapters.registry import parse_endpoint
from crucible.model.arena import Arena, Contender, Limits, NoiseRules
from crucible.model.errors import InvalidArgumentError
from crucible.model.interlay import Certificate
from crucible.runtime.proxy import open_proxy
from crucible.runtime.run import open_run
from crucible.store.parquet import ParquetStore
from tests.support.http import JSON, Client, HttpServer, ask, json_reply, read_message, reply, request, then_close
from tests.support.in_process import in_thread, spec_for, until
from tests.support.process import open_descriptors
from tests.support.sockets import LOOPBACK, refusing_address
from tests.support.summaries import assert_books_balance, results, target

OTHER_LOOPBACK = "127.0.0.2"


def arena_for(url):
    return Arena(contenders=(Contender(parse_endpoint("rewrite", url)),))


@asynccontextmanager
async def serving_from(url, **settings):
    async with open_proxy(spec_for(url, **settings)) as interlay:
        interlay.start()
        yield interlay, partial(in_thread, ask, str(interlay.address))


async def test_a_contender_that_does_not_resolve_fails_visibly_until_it_does(serve, names, tmp_path):
    contender = serve()
    arena = arena_for(f"http://new.test:{contender.port}")
    async with serving_from(serve().url) as (interlay, get), open_run(interlay, arena, ParquetStore(tmp_path)) as run:
        assert (await get()).raw == reply()
        await until(lambda: target(run.summary()).failed)
        await names.move("new.test", LOOPBACK)
        await get()
        await until(lambda: target(run.summary()).matched)
    assert target(run.summary()).failed_reasons == {"unresolved": 1}
    assert_books_balance(run.summary(), sent=2)


async def test_new_connections_follow_the_serving_endpoints_name(serve, names):
    old = serve(reply(b"old"))
    serve(reply(b"new"), host=OTHER_LOOPBACK, port=old.port)
    async with serving_from(f"http://shop.test:{old.port}") as (_, get):
        assert (await get()).status == 502
        await names.move("shop.test", LOOPBACK)
        assert (await get()).body == b"old"
        await names.move("shop.test", OTHER_LOOPBACK)
        assert (await get()).body == b"new"
        await names.move("shop.test", None)
        assert (await get()).body == b"new", "an outage of DNS is not one of the service"


async def test_a_contender_that_is_production_under_another_name_is_refused(serve, names, tmp_path):
    serving = serve()
    names.set("alias.test", LOOPBACK)
    async with serving_from(serving.url) as (interlay, get):
        with pytest.raises(InvalidArgumentError, match="same server as the serving endpoint"):
            async with open_run(interlay, arena_for(f"http://alias.test:{serving.port}"), ParquetStore(tmp_path)):
                pass
        assert (await get()).status == 200


@pytest.mark.parametrize("leads_to", ["production", "interlay"])
async def test_a_contender_whose_name_comes_to_lead_back_is_sent_nothing(serve, names, tmp_path, leads_to):
    serving = serve()
    async with serving_from(serving.url) as (interlay, get):
        arena = arena_for(f"http://new.test:{serving.port if leads_to == 'production' else interlay.address.port}")
        async with open_run(interlay, arena, ParquetStore(tmp_path)) as run:
            await names.move("new.test", LOOPBACK)
            await get()
            await until(lambda: target(run.summary()).failed)
    assert target(run.summary()).failed_reasons == {"address_refused": 1}
    assert len(serving.requests) == 1


async def test_no_copy_reaches_a_contender_once_productions_name_leads_to_it(serve, names, tmp_path):
    old = serve()
    new = serve(host=OTHER_LOOPBACK, port=old.port)
    names.set("shop.test", LOOPBACK)
    arena = Arena(contenders=(Contender(parse_endpoint("rewrite", new.url), mirror_writes=True),))
    async with (
        serving_from(f"http://shop.test:{old.port}") as (interlay, get),
        open_run(interlay, arena, ParquetStore(tmp_path)) as run,
    ):
        await get("POST /before")
        await until(lambda: target(run.summary()).matched)
        await names.move("shop.test", OTHER_LOOPBACK)
        await names.move("shop.test", OTHER_LOOPBACK)
        await get("POST /after")
        await run.drain()
    assert new.lines == ["POST /before", "POST /after"]


async def test_work_that_waits_too_long_in_a_lane_is_given_up_as_stale(serve, tmp_path):
    contender = serve(b"")
    arena = replace(arena_for(contender.url), limits=Limits(concurrency=1, queue_age_s=0.5, timeout_s=600))
    async with serving_from(serve().url) as (interlay, get), open_run(interlay, arena, ParquetStore(tmp_path)) as run:
        await get()
        await until(lambda: contender.requests)
        await get()
        await until(lambda: target(run.summary()).failed)
    assert target(run.summary()).failed_reasons == {"stale": 1, "abandoned": 1}


async def test_runs_come_and_go_under_a_connection_that_is_in_mid_request(serve, tmp_path):
    serving, arena = serve(b""), arena_for(serve().url)
    async with serving_from(serving.url) as (interlay, _):
        with Client.connect(str(interlay.address)) as client:

            def straddle():
                """Finishes the reply that is under way, has one whole exchange, and leaves another unfinished."""
                serving.requests[-1].peer.send(reply()[-2:])
                assert read_message(client).raw == reply()
                serving.answer = reply()
                assert client.ask().raw == reply()
                begin()

            def begin():
                serving.answer = reply()[:-2]
                count = len(serving.requests)
                client.send(request())
                serving.wait_for(count + 1)
                client.socket.recv(1, socket.MSG_PEEK)

            await in_thread(begin)
            for _ in range(3):
                async with open_run(interlay, arena, ParquetStore(tmp_path)) as run:
                    await in_thread(straddle)
                    await run.drain()
                assert_books_balance(run.summary())
                assert results(target(run.summary())) == {"matched": 1}


async def run_with_faults(directory, authority):
    def misbehave(address, stack):
        for path in answers:
            for method in ("GET", "POST"):
                with Client.connect(address, authority.client_context()) as client:
                    client.send(request(f"{method} {path}", "Connection: close", body=b"data"))
                    client.wait_for_close()
        for unfinished in (b"", b"GET / HT", b"\0", request("PUT /", body=b"data")[:-1], request("GET /silent")):
            for _ in range(2):
                stack.append(Client.connect(address, authority.client_context()))
                stack[-1].send(unfinished)
            stack.pop().reset()

    answers = {
        "/json": json_reply({"tags": [1, 2], "total": 1}),
        "/large": reply(bytes(300_000)),
        "/cut": then_close(reply()[:-1]),
        "/closed": None,
        "/odd": then_close(b"not HTTP"),
    }
    wrong = reply(gzip.compress(b'{"tags": [2, 1], "total": 2}'), JSON, "Content-Encoding: gzip")
    certificate = authority.certificate_file(LOOPBACK)
    with (
        HttpServer(answers | {"/silent": b"", "/": reply()}) as serving,
        HttpServer(wrong, tls=authority.server_context(LOOPBACK)) as differing,
        HttpServer(tls=authority.server_context("other.test")) as untrusted,
        HttpServer(b"") as silent,
        HttpServer(b"garbage") as garbage,
        refusing_address() as refusing,
    ):
        urls = (differing.url, untrusted.url, silent.url, garbage.url, f"http://{refusing}")
        endpoints = [parse_endpoint(f"c{number}", url, ca_file=authority.file) for number, url in enumerate(urls)]
        arena = Arena(
            contenders=tuple(Contender(each, mirror_writes=number % 2 == 0) for number, each in enumerate(endpoints)),
            rules=NoiseRules(unordered=("$.tags",)),
            limits=Limits(capture_bytes=100_000),
        )
        left_open = []
        async with (
            serving_from(serving.url, threads=2, certificate=Certificate(certificate, certificate)) as (interlay, _),
            open_run(interlay, arena, ParquetStore(directory)) as run,
        ):
            await in_thread(misbehave, str(interlay.address), left_open)
            await until(lambda: target(run.summary(), "c0").mismatched)
        for client in left_open:
            client.close()
    assert_books_balance(run.summary())


def test_native_memory_and_descriptors_are_given_back_after_a_run_with_faults(tmp_path, authority):
    def held():
        gc.collect()
        return live_allocations(), open_descriptors()

    before = held()
    trio.run(run_with_faults, tmp_path / "data", authority)
    assert held() == before
