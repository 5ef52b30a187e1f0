"""A run's life, its evidence through the API, and restarts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from crucible.model.errors import CrucibleError
from crucible.v1 import summary_pb2 as states
from crucible.v1.arena_pb2 import Arena
from tests.support.http import ask, ask_all, json_reply
from tests.support.server import refused, stage, wait_for_results
from tests.support.summaries import assert_books_balance, gaps, target


def test_of_concurrent_starts_one_makes_a_run(admin, shop):
    def start(_):
        try:
            return admin.start_run(arena_uuid="trial").state
        except CrucibleError as error:
            return error.reason

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(start, range(4)), key=str) == [states.RUN_STATE_RUNNING, *["RUN_ACTIVE"] * 3]
    assert len(admin.list_runs().runs) == 1


def test_a_pause_copies_nothing_and_makes_each_write_a_gap(admin, old, new):
    shop = stage(admin, old.url, new.url, mirror_writes=True)
    admin.start_run(arena_uuid="trial")
    assert admin.pause_run().state == admin.pause_run().state == states.RUN_STATE_PAUSED
    ask_all(shop, ["GET /paused", "POST /paused"])
    admin.resume_run()
    ask(shop, "POST /resumed")
    assert admin.stop_run().state == admin.stop_run().state == states.RUN_STATE_ENDED
    summary = admin.get_summary()
    assert (new.lines, dict(summary.traffic.skipped), target(summary, "new").write_gaps) == (
        ["POST /resumed"],
        {"paused": 2},
        1,
    )
    assert_books_balance(summary, 3)
    assert {each.gap.kind for each in admin.iter_gaps()} == {"missed_write"}
    with refused("FAILED_PRECONDITION", "RUN_NOT_ACTIVE"):
        admin.resume_run()


def test_a_run_keeps_the_arena_as_it_was(admin, run, shop):
    admin.update_arena(arena=Arena(uuid="trial", sample_ratio=0.000001))
    ask(shop)
    wait_for_results(admin, 4)
    assert (admin.get_run().arena.sample_ratio, admin.get_summary().traffic.accepted) == (1, 4)
    with refused("FAILED_PRECONDITION", "RUN_ACTIVE"):
        admin.delete_arena(arena_uuid="trial")


def test_a_run_is_named_by_a_prefix_by_age_or_by_being_the_only_active_one(admin, shop):
    with refused("NOT_FOUND", "RUN_NOT_FOUND"):
        admin.get_run()
    first = admin.start_run(arena_uuid="trial").uuid
    admin.stop_run()
    second = admin.start_run(arena_uuid="trial").uuid
    references = (first[:13].upper(), "latest", "")
    assert [admin.get_run(run_uuid=each).uuid for each in references] == [first, second, second]
    assert [each.uuid for each in admin.iter_runs(active_only=True, interlay_uuid="shop")] == [second]
    admin.stop_run()
    with refused("INVALID_ARGUMENT", "RUN_AMBIGUOUS", match=rf"{second} \(ended.*{first} \(ended"):
        admin.get_run()
    with refused("NOT_FOUND", "RUN_NOT_FOUND"):
        admin.get_run(run_uuid="%")


def test_a_watch_shows_each_state_and_ends_with_the_final_summary(admin, run, shop):
    updates = admin.watch_run(interval_s=3600)
    assert next(updates).summary.traffic.seen == 3
    admin.pause_run()
    assert next(updates).run.state == states.RUN_STATE_PAUSED
    ask(shop)
    admin.stop_run()
    *_, last = updates
    assert last.run.state == last.summary.run.state == states.RUN_STATE_ENDED
    assert_books_balance(last.summary, 4)


def test_every_read_of_evidence_is_served(admin, serve):
    old, new = serve(json_reply({"total": 1})), serve({"/a": json_reply({"total": 1}), "/b": json_reply({"total": 2})})
    shop = stage(admin, old.url, new.url, limits={"reread_after_s": 0})
    run = admin.start_run(arena_uuid="trial")
    ask_all(shop, ["GET /a", "GET /b", "GET /a"])
    wait_for_results(admin, 3)
    (mismatch,) = admin.list_comparisons(outcome="mismatched", contender="new").comparisons
    assert (mismatch.operation, mismatch.observations[1].difference_path) == ("GET /b", "$.total")
    assert (mismatch.run_uuid, mismatch.arena_uuid) == (run.uuid, run.arena.uuid)
    assert admin.get_comparison(comparison_id=mismatch.comparison_id) == mismatch
    assert sum(point.accepted for point in admin.get_timeseries().points) == 3
    assert [(each.name, each.accepted) for each in admin.iter_operations()] == [("GET /a", 2), ("GET /b", 1)]
    assert admin.export().read_all().num_rows == 6
    assert "Tag=new" in "".join(each.log for each in admin.export_histograms())
    with refused("INVALID_ARGUMENT", "BAD_CURSOR"):
        admin.list_comparisons(before="nonsense")
    admin.stop_run()
    assert target(admin.get_summary(), "new").differences[0].path == "$.total"


@pytest.mark.parametrize("state", [states.RUN_STATE_RUNNING, states.RUN_STATE_PAUSED], ids=["running", "paused"])
def test_a_run_comes_back_after_a_restart_as_it_was_with_no_gap(start, plane, run, shop, state):
    if state == states.RUN_STATE_PAUSED:
        plane.admin.pause_run()
    plane.stop()
    admin = start().admin
    ask(shop)
    wait_for_results(admin, 4)
    summary = admin.get_summary()
    assert (summary.run.run_uuid, summary.run.state) == (run.uuid, state)
    assert [each.accepted for each in summary.operations] == [3 if state == states.RUN_STATE_PAUSED else 4]
    assert not gaps(summary, "unclean_shutdown")


def test_production_is_served_when_its_run_cannot_come_back(start, plane, old, new, monkeypatch):
    shop = stage(plane.admin, old.url, new.url.replace("//", "//user:secret@"))
    plane.admin.start_run(arena_uuid="trial")
    plane.stop()
    monkeypatch.setenv("CRUCIBLE_SECRET_KEY", "A" * 43 + "=")
    run = start().admin.get_run()
    assert run.state == states.RUN_STATE_FAILED
    assert "CRUCIBLE_SECRET_KEY is not the key" in run.state_reason
    assert ask(shop).body == b"hello"
