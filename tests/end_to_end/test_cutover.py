"""Changing the endpoint behind HTTP clients."""

import threading
import time
from functools import partial

import pytest
import trio

from crucible.model.arena import Limits
from crucible.model.checks import Severity
from crucible.model.errors import CrucibleError
from crucible.model.interlay import Timeouts
from crucible.runtime import cutover
from crucible.runtime.cutover import CutoverAborted, Deadlines, Hook, fail_over
from crucible.runtime.run import open_run
from crucible.store.parquet import ParquetStore
from tests.support.http import CHUNKED, CLIENTS_HOST, Client, ask, head, read_head, read_message, reply, request
from tests.support.in_process import (
    HASTY,
    PATIENT,
    Journal,
    in_thread,
    mirroring,
    running,
    selected,
    switch,
    until,
    until_held,
)
from tests.support.sockets import refusing_address
from tests.support.summaries import assert_books_balance, results, target

OLD, NEW = reply(b"old"), reply(b"new")


@pytest.fixture
def connect(keep):
    return lambda interlay: keep(Client.connect(str(interlay.address)))


def traffic(server):
    return [line for line in server.lines if line != "OPTIONS *"]


def hanging(server_answer):
    """Answers only the health check."""
    return lambda got: server_answer if got.method == "OPTIONS" else b""


async def test_idle_held_and_new_clients_all_go_to_the_new_endpoint(serve, connect):
    old, new = serve(OLD), serve(NEW)
    async with running(old.url, threads=2) as interlay:
        idle, held = connect(interlay), [connect(interlay) for _ in range(8)]
        for client in (idle, *held):
            assert client.ask("POST /before").raw == OLD

        async def send_while_held():
            held.append(connect(interlay))
            for client in held:
                client.send(request("POST /held"))
            await until(lambda: interlay.statistics().clients == 10)
            await trio.sleep(0.05)

        journal = Journal(confirm=send_while_held)
        report = await switch(interlay, new.url, journal)
        assert [read_message(client).raw for client in held] == [NEW] * 9
        assert idle.ask().raw == NEW
        assert (interlay.spec.serving.url, interlay.statistics()) == (new.url, (10, 9))
        await until(lambda: old.open_connections == 0)
    assert journal.steps == ["confirm", "commit", "after_switch"]
    assert (report.sessions_moved, report.sessions_closed, report.writes_to_previous) == (10, 0, 9)
    assert set(old.lines) == {"POST /before"}


async def test_a_half_sent_request_finishes_on_the_old_endpoint_and_the_next_waits(serve, connect):
    old, new = serve(OLD), serve(NEW)
    whole = request("PUT /slow", body=b"data")
    async with running(old.url) as interlay, trio.open_nursery() as nursery:
        client, journal = connect(interlay), Journal()
        client.send(whole[:-1])
        await until(lambda: old.connections)
        nursery.start_soon(switch, interlay, new.url, journal)
        await until_held(interlay)
        await trio.sleep(0.1)
        assert journal.steps == []
        client.send(whole[-1:] + request("GET /next"))
        assert [(await in_thread(read_message, client)).raw for _ in range(2)] == [OLD, NEW]


async def test_a_request_that_outlasts_the_hold_aborts_it(serve, connect):
    old, new = serve({"/slow": b"", "/": OLD}), serve(NEW)
    async with running(old.url) as interlay:
        slow = connect(interlay)
        slow.send(request("POST /slow"))
        old.wait_for(1)
        with pytest.raises(CutoverAborted, match="1 client still had a request unfinished") as aborted:
            await switch(interlay, new.url, deadlines=HASTY)
        assert aborted.value.blocker == "open_requests"
        old.requests[0].peer.send(OLD)
        assert (read_message(slow).raw, slow.ask().raw) == (OLD, OLD)


@pytest.mark.parametrize("how", ["confirm", "commit", "cancelled"])
async def test_a_failure_while_held_resumes_clients_and_the_run_on_the_old_endpoint(serve, connect, tmp_path, how):
    old, new = serve(OLD), serve(OLD)
    endpoint = selected(new.url)
    async with running(old.url) as interlay, open_run(interlay, mirroring(endpoint), ParquetStore(tmp_path)) as run:
        client = connect(interlay)

        async def fail():
            client.send(request("POST /held"))
            await trio.sleep(0.3)
            if how != "cancelled":
                raise CrucibleError("no")
            scope.cancel()

        journal = Journal(**{"confirm" if how == "cancelled" else how: fail})
        with trio.CancelScope() as scope, pytest.raises(CrucibleError, match="no"):
            await switch(interlay, endpoint, journal, run=run)
        assert read_message(client).raw == OLD
        await until(lambda: target(run.summary()).matched)
        assert interlay.spec.serving.url == old.url
    assert journal.steps[-1] == ("confirm" if how == "cancelled" else how)
    assert traffic(old) == traffic(new) == ["POST /held"]


async def test_once_the_commit_has_begun_neither_cancellation_nor_a_later_failure_undoes_it(serve):
    old, new = serve(OLD), serve(NEW)

    async def cancel():
        scope.cancel()
        await trio.sleep(0.01)

    async def fail():
        raise CrucibleError("no reverse run")

    async with running(old.url) as interlay:
        with trio.CancelScope() as scope:
            report = await switch(interlay, new.url, Journal(commit=cancel, after_switch=fail))
        assert ask(str(interlay.address)).raw == NEW
    assert report.checks[-1][:2] == ("after_switch", Severity.WARNING)


async def test_a_hook_that_fails_aborts_with_its_last_words(serve):
    journal, hook = Journal(), Hook(("sh", "-c", "echo not now >&2; exit 7"), 600)
    async with running(serve(OLD).url) as interlay:
        with pytest.raises(CutoverAborted, match="exited with status 7: not now") as aborted:
            await switch(interlay, serve(NEW).url, journal, hook=hook)
        assert ask(str(interlay.address)).raw == OLD
    assert (aborted.value.blocker, journal.steps) == ("hook", ["confirm", "before_hook"])


async def test_a_failover_can_follow_a_cutover_that_it_cancels(serve, connect):
    old = serve(b"")
    async with running(old.url) as interlay, trio.open_nursery() as nursery:
        stuck, idle = connect(interlay), connect(interlay)
        stuck.send(request("POST /"))
        old.wait_for(1)
        nursery.start_soon(switch, interlay, serve(OLD).url)
        await until_held(interlay)
        nursery.cancel_scope.cancel()
        with trio.CancelScope(shield=True):
            await fail_over(interlay, selected(serve(NEW).url), Journal().commit, run=None)
        assert (read_message(stuck).status, idle.ask().raw) == (502, NEW)


async def test_held_clients_are_not_timed_out(serve, connect):
    async with running(serve(OLD).url, timeouts=Timeouts(client_s=0.3, reply_s=30, idle_s=30)) as interlay:
        client = connect(interlay)

        async def keep_waiting():
            client.send(request())
            await trio.sleep(0.8)

        await switch(interlay, serve(NEW).url, Journal(commit=keep_waiting))
        assert read_message(client).raw == NEW


async def test_a_stalled_interpreter_cannot_keep_clients_held(serve, connect, monkeypatch):
    monkeypatch.setattr(cutover, "LAPSE_MARGIN_S", 0.5 - PATIENT.hold_s)
    async with running(serve(OLD).url) as interlay:
        client = connect(interlay)

        async def stall():
            assert client.ask().raw == OLD  # Blocks trio's thread.

        journal = Journal(confirm=stall)
        with pytest.raises(CutoverAborted) as aborted:
            await switch(interlay, serve(NEW).url, journal)
        assert (aborted.value.blocker, journal.steps) == ("hold_lapsed", ["confirm"])


@pytest.mark.parametrize("media", ["text/event-stream", "application/x-ndjson"])
async def test_a_stream_finishes_on_the_old_endpoint_and_the_next_request_does_not(serve, connect, media):
    old = serve(head("HTTP/1.1 200 OK", f"Content-Type: {media}", CHUNKED))
    async with running(old.url) as interlay:
        client = connect(interlay)
        client.send(request("GET /events") + request("POST /next"))
        read_head(client)
        await switch(interlay, serve(NEW).url)
        old.requests[0].peer.send(rest := b"4\r\nmore\r\n0\r\n\r\n")
        assert (client.read(len(rest)), read_message(client).raw) == (rest, NEW)
    assert old.lines == ["GET /events"]


@pytest.mark.parametrize("by_force", [False, True])
async def test_a_tunnel_outlives_a_cutover_but_not_a_failover(serve, connect, by_force):
    def echo(got):
        got.peer.send(head("HTTP/1.1 101 Switching", "Upgrade: websocket", "Connection: upgrade"))
        while True:
            got.peer.send(got.peer.read(4))

    new = selected(serve(NEW).url)
    async with running(serve(echo).url) as interlay:
        client = connect(interlay)
        client.send(request("GET /", "Upgrade: websocket", "Connection: upgrade"))
        read_head(client)
        await (fail_over(interlay, new, Journal().commit, run=None) if by_force else switch(interlay, new))
        client.send(b"ping")
        assert (client.wait_for_close() if by_force else client.read(4)) == (b"" if by_force else b"ping")


async def test_promotion_uses_what_was_tested_and_switching_back_what_served(serve, authority):
    old, new = serve(OLD), serve(NEW, tls=authority.server_context("new.test"))
    async with running(old.url) as interlay:
        first = interlay.spec.serving
        await switch(interlay, selected(f"{new.url}/v2?host=new.test", ca_file=authority.file))
        assert ask(str(interlay.address), "GET /orders").raw == NEW
        await switch(interlay, first)
        assert ask(str(interlay.address), "GET /orders").raw == OLD
    assert (new.requests[-1].target, new.requests[-1].fields["host"]) == ("/v2/orders", "new.test")
    assert (old.requests[-1].target, old.requests[-1].fields["host"]) == ("/orders", CLIENTS_HOST)


async def test_the_selected_mirror_is_waited_for_and_a_stuck_one_is_not(serve, tmp_path):
    def slowly(_):
        time.sleep(0.02)
        return OLD

    old, new, stuck = serve(OLD), serve(slowly), serve(b"")
    endpoint = selected(new.url)
    arena = mirroring(endpoint, selected(stuck.url, "stuck"), limits=Limits(timeout_s=600, queue_age_s=600))
    stop, lines = threading.Event(), []

    def write(address):
        with Client.connect(address) as client:
            while not stop.wait(0.03 if len(lines) > 20 else 0):
                lines.append(f"POST /{len(lines)}")
                client.ask(lines[-1])

    async def confirm():
        assert traffic(new) == traffic(old)
        assert target(run.summary()).matched == len(traffic(old))

    async with (
        running(old.url) as interlay,
        open_run(interlay, arena, ParquetStore(tmp_path)) as run,
        trio.open_nursery() as nursery,
    ):
        nursery.start_soon(in_thread, write, str(interlay.address))
        try:
            await until(lambda: len(lines) > 20)
            await switch(interlay, endpoint, Journal(confirm=confirm), run=run, deadlines=Deadlines(600, 600))
            await until(lambda: len(lines) > len(traffic(old)) + 2)
        finally:
            stop.set()
    assert traffic(new) == lines
    assert_books_balance(run.summary())


async def test_a_mirror_that_does_not_catch_up_aborts_the_cutover(serve, tmp_path):
    endpoint = selected(serve(hanging(NEW)).url)
    arena = mirroring(endpoint, limits=Limits(timeout_s=600))
    async with running(serve(OLD).url) as interlay, open_run(interlay, arena, ParquetStore(tmp_path)) as run:
        ask(str(interlay.address), "POST /")
        with pytest.raises(CutoverAborted) as aborted:
            await switch(interlay, endpoint, run=run, deadlines=Deadlines(drain_s=0.1, hold_s=0.2))
    assert aborted.value.blocker == "catch_up"


async def test_reads_still_queued_for_the_selected_endpoint_are_never_sent_once_it_serves(serve, tmp_path):
    new = serve(hanging(NEW))
    endpoint = selected(new.url)
    arena = mirroring(endpoint, limits=Limits(concurrency=1, timeout_s=600))
    async with running(serve(OLD).url) as interlay, open_run(interlay, arena, ParquetStore(tmp_path)) as run:
        for line in ("GET /sent", "GET /queued"):
            ask(str(interlay.address), line)
        await until(lambda: new.requests)
        await switch(interlay, endpoint, run=run, deadlines=Deadlines(drain_s=0.1))
        await until(lambda: not target(run.summary()).pending)
    promoted = target(run.summary())
    assert (traffic(new), promoted.failed, promoted.not_compared_reasons) == (["GET /sent"], 0, {"promoted": 2})


async def test_a_reverse_run_sees_every_write_and_outlives_the_run_before_it(serve, connect, tmp_path):
    old, new = serve(OLD), serve(OLD)
    endpoint, store, done = selected(new.url), ParquetStore(tmp_path), trio.Event()

    async def reverse(task_status):
        async with open_run(interlay, mirroring(selected(old.url, "previous")), store) as run:
            task_status.started(run)
            await done.wait()

    async def start_reverse():
        client.send(request("POST /held"))
        runs.append(await nursery.start(reverse))

    async with running(old.url) as interlay, trio.open_nursery() as nursery:
        client, runs = connect(interlay), []
        async with open_run(interlay, mirroring(endpoint), store) as run:
            await switch(interlay, endpoint, Journal(after_switch=start_reverse), run=run)
            read_message(client)
            await run.drain()
        client.ask("POST /later")
        await until(lambda: target(runs[0].summary(), "previous").matched == 2)
        assert interlay.locator.rivals == list(runs[0].locators)
        done.set()
    assert traffic(old) == traffic(new) == ["POST /held", "POST /later"]
    assert results(target(run.summary())) == {}


async def test_a_failover_answers_what_a_hung_endpoint_owes_and_does_not_ask_the_new_one(serve, connect):
    old = serve(b"")
    with refusing_address() as nobody:
        async with running(old.url) as interlay:
            waiting, idle, journal = connect(interlay), connect(interlay), Journal()
            waiting.send(request("POST /"))
            old.wait_for(1)
            report = await fail_over(interlay, selected(f"http://{nobody}"), journal.commit, run=None)
            assert read_message(waiting).body == b"crucible: the serving endpoint was replaced before it answered\n"
            await fail_over(interlay, selected(serve(NEW).url), journal.commit, run=None)
            assert idle.ask().raw == NEW
    assert (report.sessions_moved, report.sessions_closed, report.writes_to_previous) == (1, 1, 1)


@pytest.mark.parametrize(
    ("url", "message"),
    [("http://{own}", "this interlay itself"), ("http://u:p@{new}", "credentials"), ("redis://{new}", "speaks redis")],
)
async def test_what_even_a_failover_refuses(serve, url, message):
    async with running(serve(OLD).url) as interlay:
        endpoint, journal = selected(url.format(own=interlay.address, new=serve(NEW).address)), Journal()
        for attempt in (partial(fail_over, interlay, endpoint, journal.commit), partial(switch, interlay, endpoint)):
            with pytest.raises(CutoverAborted, match=message):
                await attempt(run=None)
        assert (journal.steps, ask(str(interlay.address)).raw) == ([], OLD)
