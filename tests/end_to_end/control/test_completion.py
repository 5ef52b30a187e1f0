"""Preflight, completion, rollback and forced failover, through the API."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from crucible.model.declaration import Declaration, HookSpec
from crucible.model.errors import CrucibleError
from crucible.service.switch import Switch
from crucible.v1 import completion_pb2 as pb
from crucible.v1 import summary_pb2 as states
from crucible.v1.check_pb2 import SEVERITY_BLOCKER, SEVERITY_WARNING
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from tests.support import http
from tests.support.http import ask, ask_all, reply
from tests.support.load import Load
from tests.support.redis import Client as RedisClient
from tests.support.server import actions, complete, refused, stage, wait_for_results
from tests.support.summaries import assert_books_balance
from tests.support.waiting import DEADLINE_S, wait_until

TICKET = {"data_readiness_evidence_ref": "CHG-1"}


def named(checks, severity):
    return {check.name for check in checks if check.severity == severity}


def served_by(shop, **servers):
    ask(shop, "DELETE /who")
    (name,) = (name for name, server in servers.items() if server.lines[-1:] == ["DELETE /who"])
    servers[name].requests.pop()
    return name


def writes_of(server):
    return [line.removeprefix("POST /") for line in server.lines if line.startswith("POST")]


def http_load(shop):
    def write(client, name):
        assert client.ask(f"POST /{name}").status == 200

    return Load(lambda: http.Client.connect(shop), write)


def redis_load(shop):
    def write(client, name):
        assert client.ask(f"RPUSH {name.partition('-')[0]} {name}") > 0

    return Load(lambda: RedisClient.connect(shop), write)


def pushed(server):
    return sorted(item.decode() for key in server.ask("KEYS *") for item in server.ask(("LRANGE", key, 0, -1)))


@pytest.fixture
def stuck(old, shop, run, keep):
    """A request that production is still working on, until the event is set."""
    release = threading.Event()
    old.answer = lambda got: (got.target != "/slow" or release.wait(DEADLINE_S)) and reply()
    client = keep(http.Client.connect(shop))
    client.send(http.request("GET /slow"))
    wait_until(lambda: "GET /slow" in old.lines, "production has the request")
    yield release
    release.set()


def test_a_completion_keeps_the_address_and_settings_and_repeating_it_changes_nothing(admin, run, shop, old, new):
    before = admin.update_interlay(interlay=Interlay(uuid="shop", allowed_networks=["127.0.0.0/8"], max_connections=9))
    preflight = admin.preflight_run(selected_endpoint_uuid="new")
    assert (preflight.ready, preflight.needs_evidence_ref) == (True, False)
    assert named(preflight.checks, SEVERITY_WARNING) == {"best_effort_copies"}
    completion = complete(admin)
    after = admin.get_interlay(interlay_uuid="shop")
    assert (after.listen, after.allowed_networks, after.max_connections) == (shop, before.allowed_networks, 9)
    assert after.revision == completion.interlay_revision == before.revision + 1
    assert (completion.state, admin.get_run().state) == (pb.COMPLETION_STATE_COMPLETED, states.RUN_STATE_COMPLETED)
    assert served_by(shop, old=old, new=new) == "new"
    log = actions(admin)
    assert complete(admin, expected_interlay_revision=before.revision) == completion
    with refused("FAILED_PRECONDITION", "COMPLETED_WITH_ANOTHER"):
        complete(admin, "old")
    assert (actions(admin), list(admin.iter_completions())) == (log, [completion])
    assert_books_balance(admin.get_summary(), 3)


def test_selecting_the_serving_endpoint_ends_the_run_without_a_switch(admin, run, shop, old, new):
    assert complete(admin, "serving").interlay_revision == 1
    assert (admin.get_run().state, served_by(shop, old=old, new=new)) == (states.RUN_STATE_COMPLETED, "old")
    with refused("FAILED_PRECONDITION", "NOTHING_TO_ROLL_BACK"):
        admin.roll_back_run()


def test_requests_that_break_a_rule_change_nothing(admin, run, shop, old, new):
    log = actions(admin)
    for fields, status, reason in [
        ({"expected_interlay_revision": 7}, "ABORTED", "STALE_REVISION"),
        ({"expected_interlay_revision": 0}, "INVALID_ARGUMENT", ""),
        ({"acknowledge_warnings": False}, "FAILED_PRECONDITION", "WARNINGS_NOT_ACKNOWLEDGED"),
        ({"select": "nobody"}, "INVALID_ARGUMENT", "NOT_IN_RUN"),
        ({"hold_timeout_s": 61}, "INVALID_ARGUMENT", ""),
        *(({"data_readiness_evidence_ref": text}, "INVALID_ARGUMENT", "BAD_TEXT") for text in ("x" * 513, "a\nb", " ")),
    ]:
        with refused(status, reason):
            complete(admin, **fields)
    assert (actions(admin), admin.get_run().state) == (log, states.RUN_STATE_RUNNING)
    assert not admin.list_completions().completions
    assert served_by(shop, old=old, new=new) == "old"


def test_an_endpoint_that_is_down_or_has_no_recent_success_cannot_be_selected(admin, shop, new):
    admin.start_run(arena_uuid="trial")
    new.answer = reply(status=500)
    ask(shop)
    wait_for_results(admin, 1)
    assert "recent_successes" in named(admin.preflight_run(selected_endpoint_uuid="new").checks, SEVERITY_BLOCKER)
    new.answer = reply()
    ask(shop)
    wait_for_results(admin, 2)
    preflight = admin.preflight_run(selected_endpoint_uuid="new")
    assert preflight.ready
    assert "agreement" in named(preflight.checks, SEVERITY_WARNING)
    new.stop()
    with refused("FAILED_PRECONDITION", "PREFLIGHT_FAILED"):
        complete(admin, **TICKET)


def test_an_endpoint_with_its_own_credentials_would_be_an_open_relay(admin, old, new):
    shop = stage(admin, old.url, new.url.replace("//", "//user:secret@"))
    admin.start_run(arena_uuid="trial")
    ask(shop)
    wait_for_results(admin, 1)
    with refused("FAILED_PRECONDITION", "PREFLIGHT_FAILED", match="credentials"):
        complete(admin, **TICKET)
    with pytest.raises(CrucibleError, match="credentials"):
        admin.force_failover(interlay_uuid="shop", selected_endpoint_uuid="new", reason="drill")
    assert admin.get_interlay(interlay_uuid="shop").status.serving_url == old.url


@pytest.mark.parametrize(("mirror_writes", "doubt"), [(False, "unsent_writes"), (True, "write_gaps")])
def test_a_write_that_the_selected_endpoint_lacks_needs_an_evidence_ref(admin, old, new, mirror_writes, doubt):
    shop = stage(admin, old.url, new.url, mirror_writes=mirror_writes)
    admin.start_run(arena_uuid="trial")
    ask(shop)
    admin.pause_run()
    ask(shop, "POST /orders")
    wait_for_results(admin, 2)
    preflight = admin.preflight_run(selected_endpoint_uuid="new")
    assert preflight.needs_evidence_ref
    assert doubt in named(preflight.checks, SEVERITY_WARNING)
    with refused("FAILED_PRECONDITION", "EVIDENCE_REF_REQUIRED"):
        complete(admin)
    coverage = complete(admin, data_readiness_evidence_ref="é" * 512).write_coverage
    assert (coverage.production_writes, getattr(coverage, doubt)) == (1, 1)
    assert admin.list_completions().completions[0].write_coverage == coverage


def test_a_write_made_after_the_preflight_still_needs_an_evidence_ref(admin, run, shop, old, new, monkeypatch):
    perform = Switch.perform
    monkeypatch.setattr(Switch, "perform", lambda switch: ask(shop, "POST /late") and perform(switch))
    with refused("FAILED_PRECONDITION", "EVIDENCE_REF_REQUIRED"):
        complete(admin)
    assert (admin.get_run().state, served_by(shop, old=old, new=new)) == (states.RUN_STATE_RUNNING, "old")


@pytest.mark.parametrize("state", [states.RUN_STATE_RUNNING, states.RUN_STATE_PAUSED], ids=["running", "paused"])
def test_a_missed_deadline_names_what_blocked_and_restores_everything(admin, stuck, shop, old, new, state):
    if state == states.RUN_STATE_PAUSED:
        admin.pause_run()
    with refused("ABORTED", "SWITCH_ABORTED") as caught:
        complete(admin, hold_timeout_s=0.2)
    assert caught.value.metadata["blocker"] == "open_requests"
    assert (admin.get_run().state, admin.get_run().interlay_revision) == (state, 1)
    assert admin.list_completions().completions[0].state == pb.COMPLETION_STATE_ABORTED
    assert served_by(shop, old=old, new=new) == "old"
    stuck.set()
    assert complete(admin, **TICKET).state == pb.COMPLETION_STATE_COMPLETED


def test_while_a_completion_is_under_way_other_changes_are_aborted(admin, stuck):
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(complete, admin, hold_timeout_s=DEADLINE_S)
        wait_until(lambda: admin.get_run().state == states.RUN_STATE_COMPLETING, "the first has begun")
        assert "no_other_switch" in named(admin.preflight_run(selected_endpoint_uuid="new").checks, SEVERITY_BLOCKER)
        for attempt in (
            *(lambda: complete(admin), lambda: complete(admin, "old"), admin.pause_run, admin.stop_run),
            lambda: admin.update_interlay(interlay=Interlay(uuid="shop", max_connections=5)),
        ):
            with refused("ABORTED", "SWITCH_IN_PROGRESS"):
                attempt()
        stuck.set()
        assert first.result().interlay_revision == 2
    assert len(admin.list_completions().completions) == 1


def test_a_completion_goes_on_when_its_caller_gives_up(admin, stuck):
    with refused("DEADLINE_EXCEEDED"):
        complete(admin, hold_timeout_s=DEADLINE_S, timeout_s=1)
    wait_until(lambda: admin.get_run().state == states.RUN_STATE_COMPLETING, "it has begun")
    stuck.set()
    wait_until(lambda: admin.get_run().state == states.RUN_STATE_COMPLETED, "it has completed")


def test_a_forced_failover_cuts_a_completion_short_and_ends_the_run(admin, stuck, shop, old, serve):
    spare = serve()
    admin.create_endpoint(endpoint=Endpoint(name="spare", url=spare.url))
    with refused("INVALID_ARGUMENT", "BAD_TEXT"):
        admin.force_failover(interlay_uuid="shop", selected_endpoint_uuid="spare")
    with ThreadPoolExecutor(1) as pool:
        completing = pool.submit(complete, admin, hold_timeout_s=DEADLINE_S)
        wait_until(lambda: admin.get_run().state == states.RUN_STATE_COMPLETING, "the completion has begun")
        failover = admin.force_failover(interlay_uuid="shop", selected_endpoint_uuid="spare", reason="it hangs")
        assert completing.exception().reason == "SWITCH_INTERRUPTED"
    run = admin.get_run()
    assert (failover.state, run.state) == (pb.COMPLETION_STATE_COMPLETED, states.RUN_STATE_ENDED)
    assert (run.state_reason, served_by(shop, old=old, spare=spare)) == ("ended by a forced failover", "spare")
    assert admin.list_audit_events(page_size=1).audit_events[0].details["reason"] == "it hangs"


def test_http_under_load_every_write_reaches_each_endpoint_once_there_and_back(admin, old, new):
    shop = stage(admin, old.url, new.url, mirror_writes=True)
    admin.start_run(arena_uuid="trial")
    with http_load(shop) as load:
        load.wait_for_more()
        promotion = complete(admin, reverse="REVERSE_READS_AND_WRITES")
        load.wait_for_more()
        assert admin.get_run().uuid == promotion.reverse_run_uuid
        stranded = admin.roll_back_run().stranded_writes
        on_new = len(writes_of(new))
        load.wait_for_more()
    assert not load.failures
    assert (stranded.stranded, stranded.writes_mirrored_back) == (0, stranded.writes_taken)
    assert stranded.writes_taken >= 100
    assert sorted(writes_of(old)) == sorted(load.acknowledged)
    assert len(writes_of(new)) == len(set(writes_of(new))) == on_new
    assert [run.state_reason for run in admin.iter_runs()] == ["ended by a rollback", "rolled back"]


def test_a_rollback_says_what_it_strands_also_after_a_restart(start, plane, run, shop, old, new):
    complete(plane.admin)
    ask_all(shop, ["POST /1", "GET /", "POST /2"])
    plane.stop()
    admin = start().admin
    assert served_by(shop, old=old, new=new) == "new"
    assert admin.roll_back_run(validate_only=True).stranded_writes.stranded == 3
    with refused("FAILED_PRECONDITION", "WRITES_WOULD_BE_STRANDED", match="writes that only new has, .*: 3$"):
        admin.roll_back_run()
    rollback = admin.roll_back_run(acknowledge_stranded_writes=True)
    assert (rollback.stranded_writes.stranded, rollback.stranded_writes.at_least) == (3, False)
    assert ask(shop).status == 200
    assert old.requests[-1].fields["host"] == http.CLIENTS_HOST
    assert admin.roll_back_run(run_uuid=run.uuid) == admin.roll_back_run() == rollback
    with refused("FAILED_PRECONDITION", "ROLLED_BACK"):
        complete(admin)


def test_a_reverse_comparison_copies_reads_alone_unless_told_otherwise(admin, run, shop, old):
    assert complete(admin, reverse="REVERSE_READS") == complete(admin, reverse="REVERSE_READS") == complete(admin)
    ask_all(shop, ["POST /after", "GET /after"])
    wait_for_results(admin, 2)
    assert [line for line in old.lines if "after" in line] == ["GET /after"]
    assert [(each.name, each.matched) for each in admin.get_summary().targets] == [("serving", 0), ("previous", 1)]


def with_hook(start, old, new, *command):
    server = start()
    shop = stage(server.admin, old.url, new.url)
    server.stop()
    admin = start(Declaration(hooks={"shop": HookSpec(command, DEADLINE_S)})).admin
    admin.start_run(arena_uuid="trial")
    return admin, shop


def test_a_redis_replica_is_promoted_by_a_hook_under_load_with_no_write_lost(start, redis):
    primary = redis("--repl-diskless-sync-delay", 0)
    replica = redis("--replicaof", "127.0.0.1", primary.port)
    wait_until(lambda: replica.info("replication")["master_link_status"] == "up", "the replica has synced")
    admin, shop = with_hook(start, primary, replica, "sh", "-c", 'redis-cli -u "$CRUCIBLE_TO_URL" REPLICAOF NO ONE')
    with redis_load(shop) as load, RedisClient.connect(shop) as reader:
        reader.ask("GET x")
        load.wait_for_more()
        wait_until(lambda: admin.preflight_run(selected_endpoint_uuid="new").ready, "it has answered a copy")
        completion = complete(admin)
        load.wait_for_more()
    assert not load.failures
    assert (completion.write_coverage.replicated, completion.sessions_closed) == (True, 0)
    assert pushed(replica) == sorted(load.acknowledged) != pushed(primary)


def test_a_replica_is_not_writable_without_a_hook(admin, redis):
    primary = redis()
    stage(admin, primary.url, redis("--replicaof", "127.0.0.1", primary.port).url)
    admin.start_run(arena_uuid="trial")
    assert "writable" in named(admin.preflight_run(selected_endpoint_uuid="new").checks, SEVERITY_BLOCKER)


def test_a_hook_that_fails_leaves_production_as_it_was_and_the_run_for_review(start, old, new):
    admin, shop = with_hook(start, old, new, "sh", "-c", "echo no quorum >&2; exit 3")
    ask(shop)
    wait_for_results(admin, 1)
    with refused("FAILED_PRECONDITION", "SWITCH_NEEDS_REVIEW", match="no quorum"):
        complete(admin)
    assert admin.get_run().state == states.RUN_STATE_FAILED
    assert admin.list_completions().completions[0].state == pb.COMPLETION_STATE_NEEDS_REVIEW
    assert served_by(shop, old=old, new=new) == "old"
