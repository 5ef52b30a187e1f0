"""Changes that meet a switch half-way, and ways round its gates."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trio

from crucible.service import hosting
from crucible.service.switch import Switch
from crucible.v1 import completion_pb2 as pb
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.key_pb2 import Key
from tests.support.http import CLIENTS_HOST, ask, ask_all
from tests.support.redis import Client as RedisClient
from tests.support.redis import packed
from tests.support.server import complete, refused, stage, wait_for_results
from tests.support.waiting import DEADLINE_S, wait_until


@pytest.fixture
def midway(monkeypatch, keep):
    """Starts a switch, and returns its future once clients are held. It goes on when the event is set."""
    held, go_on, pool = threading.Event(), threading.Event(), keep(ThreadPoolExecutor(1))

    async def wait(*_):
        held.set()
        await trio.to_thread.run_sync(go_on.wait, DEADLINE_S, abandon_on_cancel=True)

    def begin(switch):
        monkeypatch.setattr(Switch, "confirm", wait)
        future = pool.submit(switch)
        assert held.wait(DEADLINE_S)
        return future, go_on

    yield begin
    go_on.set()


def test_a_run_cannot_be_deleted_while_it_is_rolled_back(admin, run, midway):
    complete(admin)
    rollback, go_on = midway(admin.roll_back_run)
    with refused("ABORTED", "SWITCH_IN_PROGRESS"):
        admin.delete_run(run_uuid=run.uuid)
    go_on.set()
    assert rollback.result().state == pb.COMPLETION_STATE_COMPLETED


def test_a_failover_that_is_refused_does_not_cut_a_completion_short(admin, run, midway):
    other = admin.create_interlay(interlay=Interlay(name="other", listen="0", serving_endpoint_uuid="old"))
    admin.create_endpoint(endpoint=Endpoint(name="indirect", url=f"http://{other.listen}"))
    completion, go_on = midway(lambda: complete(admin))
    with refused("FAILED_PRECONDITION", "PREFLIGHT_FAILED", match="an interlay itself"):
        admin.force_failover(interlay_uuid="shop", selected_endpoint_uuid="indirect", reason="drill")
    go_on.set()
    assert completion.result().state == pb.COMPLETION_STATE_COMPLETED


def test_no_switch_begins_once_the_server_is_stopping(plane, admin, run):
    plane.plane.node.is_stopping = True
    with refused("UNAVAILABLE", "SERVER_STOPPING"):
        complete(admin)


def test_a_new_run_does_not_forget_the_writes_before_it_even_across_a_restart(start, plane, run, shop):
    ask_all(shop, ["POST /orders"] * 2)
    plane.admin.stop_run()
    plane.stop()
    admin = start().admin
    admin.start_run(arena_uuid="trial")
    ask(shop)
    wait_for_results(admin, 1)
    with refused("FAILED_PRECONDITION", "EVIDENCE_REF_REQUIRED", match="before this run began: 2"):
        complete(admin)


def test_an_endpoint_that_moves_while_a_run_opens_stops_the_run(admin, shop, serve, monkeypatch):
    open_run, elsewhere = hosting.open_run, serve().url

    def open_then_move(*arguments, **named):
        open_run(*arguments, **named)
        admin.update_endpoint(endpoint=Endpoint(uuid="new", url=elsewhere))

    monkeypatch.setattr(hosting, "open_run", open_then_move)
    with refused("ABORTED", "ENDPOINT_CHANGED"):
        admin.start_run(arena_uuid="trial")


def test_an_endpoint_is_reached_as_it_was_when_it_last_served(admin, run, shop, old, new):
    complete(admin, reverse="REVERSE_READS")
    ask(shop, "GET /copied", "Authorization: Bearer clients-own")
    wait_for_results(admin, 1)
    assert old.requests[-1].fields.items() >= {"host": CLIENTS_HOST, "authorization": "Bearer clients-own"}.items()
    for name, server, host in (("old", old, CLIENTS_HOST), ("new", new, new.address)):
        admin.force_failover(interlay_uuid="shop", selected_endpoint_uuid=name, reason="drill")
        ask(shop, "POST /served")
        assert (server.lines[-1], server.requests[-1].fields["host"]) == ("POST /served", host)


def test_changing_an_interlays_endpoint_needs_the_switch_scope(plane, admin, shop):
    limited = plane.client(admin.create_key(key=Key(scopes=["SCOPE_ADMIN"])).secret)
    with refused("PERMISSION_DENIED", "SCOPE_MISSING"):
        limited.update_interlay(interlay=Interlay(uuid="shop", serving_endpoint_uuid="new"))


def test_writes_are_not_promised_to_an_earlier_endpoint_that_would_refuse_them(admin, redis, keep):
    old, new = redis(password="secret"), redis(password="secret")
    client = keep(RedisClient.connect(stage(admin, old.url, new.url_as(":secret"))))
    admin.start_run(arena_uuid="trial")
    client.pipeline("AUTH secret", "GET a")
    wait_for_results(admin, 2)
    with refused("FAILED_PRECONDITION", "REVERSE_UNAVAILABLE"):
        complete(admin, reverse="REVERSE_READS_AND_WRITES")


def test_a_blocked_read_outlives_a_switch_that_is_given_up(admin, redis, keep):
    old = redis()
    shop = stage(admin, old.url, redis().url)
    admin.start_run(arena_uuid="trial")
    reader, writer = keep(RedisClient.connect(shop)), keep(RedisClient.connect(shop))
    reader.ask("GET a")
    wait_for_results(admin, 1)
    reader.send(packed("XREAD BLOCK 0 STREAMS log $"))
    wait_until(lambda: old.info("clients")["blocked_clients"] == "1", "it is blocked")
    writer.ask("MULTI")
    with refused("ABORTED", "SWITCH_ABORTED"):
        complete(admin, hold_timeout_s=0.3)
    old.ask("XADD log 1-1 a b")
    assert reader.reply() == [[b"log", [[b"1-1", [b"a", b"b"]]]]]
