"""Stores that stall, turn read-only or fill up, under a running server."""

import errno
import sqlite3
import threading
from contextlib import closing, suppress

import pytest

from crucible.model.errors import UnavailableError
from crucible.runtime import pump
from crucible.service.switch import Switch
from crucible.store import files
from crucible.store.control import database
from crucible.v1 import completion_pb2 as pb
from crucible.v1 import summary_pb2 as states
from tests.support.http import ask, ask_all
from tests.support.server import complete, refused, wait_for_results
from tests.support.summaries import assert_books_balance, gaps
from tests.support.waiting import DEADLINE_S, wait_until


@pytest.mark.parametrize("fault", [None, errno.EROFS, errno.ENOSPC], ids=["stalled", "read-only", "full"])
def test_a_failing_evidence_store_shows_blocks_completion_and_recovers(admin, run, shop, monkeypatch, fault):
    mended, write_all = threading.Event(), files.write_all

    def write(*arguments):
        if fault and not mended.is_set():
            raise OSError(fault, "refused")
        mended.wait(DEADLINE_S)
        return write_all(*arguments)

    monkeypatch.setattr(files, "write_all", write)
    assert [each.status for each in ask_all(shop, ["GET /"] * 5)] == [200] * 5
    wait_for_results(admin, 8)
    wait_until(lambda: admin.preflight_run(selected_endpoint_uuid="new").needs_evidence_ref, "it is overdue")
    telemetry = admin.get_summary().telemetry
    assert telemetry.lag_s > 0
    assert telemetry.unstored_comparisons >= 5
    assert len(admin.list_comparisons().comparisons) == 8
    with refused("FAILED_PRECONDITION", "EVIDENCE_REF_REQUIRED", match="lost or not yet stored"):
        complete(admin)
    mended.set()
    wait_until(lambda: not admin.preflight_run(selected_endpoint_uuid="new").needs_evidence_ref, "it has recovered")
    complete(admin)
    assert_books_balance(admin.get_summary(), 8)
    assert admin.export(table="comparisons").read_all().num_rows == 8


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 0.5)


@pytest.fixture
def rival(plane, keep):
    """Another connection to the control store, whose open transaction stalls every writer."""
    return keep(closing(sqlite3.connect(plane.data_dir / "control.sqlite", check_same_thread=False)))


@pytest.mark.usefixtures("impatient")
def test_a_stalled_control_store_refuses_changes_and_leaves_the_rest_working(admin, run, shop, rival):
    rival.execute("BEGIN IMMEDIATE")
    for change in (admin.pause_run, lambda: complete(admin)):
        with refused("UNAVAILABLE", "CONTROL_STORE_UNAVAILABLE"):
            change()
    ask(shop)
    wait_for_results(admin, 4)
    assert admin.get_summary().traffic.accepted == 4
    rival.rollback()
    assert complete(admin).state == pb.COMPLETION_STATE_COMPLETED


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("step", "state", "run_state"),
    [
        ("confirm", pb.COMPLETION_STATE_ABORTED, states.RUN_STATE_RUNNING),
        ("after_switch", pb.COMPLETION_STATE_COMPLETED, states.RUN_STATE_COMPLETED),
    ],
)
def test_a_control_store_that_stalls_in_mid_switch_frees_the_clients_and_is_put_right(
    admin, run, shop, new, rival, monkeypatch, step, state, run_state
):
    async def stall(*_):
        rival.execute("BEGIN IMMEDIATE")

    monkeypatch.setattr(Switch, step, stall)
    with suppress(UnavailableError):
        complete(admin, hold_timeout_s=0.2)
    assert ask(shop, "POST /after").status == 200
    assert ("POST /after" in new.lines) == (state == pb.COMPLETION_STATE_COMPLETED)
    rival.rollback()
    wait_until(lambda: admin.list_completions().completions[0].state == state, "the completion is settled")
    assert admin.get_run().state == run_state


def test_a_commit_that_lands_after_its_deadline_is_undone(admin, run, shop, old, monkeypatch):
    write = Switch._write

    async def land_late(switch, change):
        await write(switch, change)
        raise UnavailableError("no answer in time")

    monkeypatch.setattr(Switch, "_write", land_late)
    with refused("UNAVAILABLE"):
        complete(admin)
    assert admin.get_interlay(interlay_uuid="shop").status.serving_url == old.url
    assert admin.list_completions().completions[0].state == pb.COMPLETION_STATE_ABORTED
    assert admin.get_run().state == states.RUN_STATE_RUNNING


def test_a_commit_that_was_given_up_on_is_not_finalized_by_a_restart(start, plane, run, old, monkeypatch):
    write = Switch._write

    async def land_late(switch, change):
        await write(switch, change)
        raise UnavailableError("no answer in time")

    def unavailable(*_):
        raise UnavailableError("still down")

    with monkeypatch.context() as faults:
        faults.setattr(Switch, "_write", land_late)
        faults.setattr("crucible.service.switch.settle", unavailable)
        faults.setattr("crucible.service.settlement.settle", unavailable)
        with refused("UNAVAILABLE"):
            complete(plane.admin)
        plane.stop()
    assert start().admin.get_interlay(interlay_uuid="shop").status.serving_url == old.url


def test_a_run_that_ends_while_the_store_is_full_is_stored_once_there_is_room(start, plane, run, shop, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(pump, "FLUSH_DEADLINE_S", 0.1)
    with monkeypatch.context() as faults:
        faults.setattr(files, "write_all", full)
        ask_all(shop, ["GET /"] * 5)
        plane.admin.force_failover(interlay_uuid="shop", selected_endpoint_uuid="new", reason="drill")
        assert plane.admin.get_summary().telemetry.unstored_comparisons >= 5
    wait_until(lambda: plane.plane.node.ended, "it has been stored")
    plane.stop()
    summary = start().admin.get_summary()
    assert (summary.traffic.seen, gaps(summary, "unclean_shutdown")) == (8, {})
