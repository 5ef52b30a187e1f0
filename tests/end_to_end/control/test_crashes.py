"""SIGKILL at each step of a completion, and at random under load."""

import random
import time
from functools import partial

import pytest

from crucible.cli.config import load_config
from crucible.model.errors import UnavailableError
from crucible.v1 import completion_pb2 as pb
from crucible.v1 import summary_pb2 as states
from tests.support.http import Client, ask
from tests.support.load import Load
from tests.support.server import CRASHING, complete, refused, stage, wait_for_results
from tests.support.summaries import assert_books_balance, gaps
from tests.support.waiting import wait_until

SWITCH = "crucible.service.switch:Switch"
UNTOUCHED = (pb.COMPLETION_STATE_ABORTED, states.RUN_STATE_PAUSED, "old")
AMBIGUOUS = (pb.COMPLETION_STATE_NEEDS_REVIEW, states.RUN_STATE_FAILED, "old")
APPLIED = (pb.COMPLETION_STATE_COMPLETED, states.RUN_STATE_COMPLETED, "new")
STEPS = {
    "recording the intent": ("after", f"{SWITCH}._record_intent", (None, *UNTOUCHED[1:])),
    "draining": ("before", "crucible.runtime.run:Run.finish_accepted", UNTOUCHED),
    "holding": ("after", "crucible.runtime.hold:Hold.come_to_rest", UNTOUCHED),
    "caught up": ("after", f"{SWITCH}.confirm", UNTOUCHED),
    "before the hook": ("after", f"{SWITCH}.before_hook", AMBIGUOUS),
    "after the hook": ("before", f"{SWITCH}.commit", AMBIGUOUS),
    "committed": ("after", f"{SWITCH}.commit", APPLIED),
    "switched": ("after", f"{SWITCH}.after_switch", APPLIED),
    "released": ("before", f"{SWITCH}._finish", APPLIED),
    "finalized": ("after", f"{SWITCH}._finish", APPLIED),
}


@pytest.mark.parametrize(("when", "step", "recovery"), STEPS.values(), ids=STEPS)
def test_a_crash_in_a_completion_is_recovered_from(launch, start, old, new, tmp_path, when, step, recovery):
    config = tmp_path / "crucible.toml"
    config.write_text(f"""
        endpoints = {{ old.url = "{old.url}", new.url = "{new.url}" }}
        interlays.shop = {{ listen = "0", serving = "old", hook = ["true"] }}
        arenas.trial = {{ interlay = "shop", contenders = ["new"], run = true }}
    """)
    server = launch("--config", config, command=(*CRASHING, when, step))
    shop, run = server.admin.get_interlay(interlay_uuid="shop").listen, server.admin.get_run().uuid
    ask(shop)
    wait_for_results(server.admin, 1)
    server.admin.pause_run()
    with pytest.raises(UnavailableError):
        complete(server.admin, reverse="REVERSE_READS")
    server.kill()

    admin = start(load_config(config).declaration).admin
    completion = next(iter(admin.iter_completions()), None)
    ask(shop, "DELETE /who")
    serving = "new" if "DELETE /who" in new.lines else "old"
    assert (completion and completion.state, admin.get_run(run_uuid=run).state, serving) == recovery
    assert admin.get_interlay(interlay_uuid="shop").revision == (2 if recovery is APPLIED else 1)
    assert len(admin.list_runs().runs) == (2 if recovery is APPLIED else 1)
    if recovery is APPLIED:
        assert complete(admin, run_uuid=run, expected_interlay_revision=1) == completion
        assert admin.get_run(run_uuid=completion.reverse_run_uuid).state == states.RUN_STATE_RUNNING
        assert admin.roll_back_run(validate_only=True).stranded_writes.at_least
    elif recovery is not AMBIGUOUS:
        with refused("FAILED_PRECONDITION", "EVIDENCE_REF_REQUIRED", match="crashes"):
            complete(admin)
        assert complete(admin, data_readiness_evidence_ref="CHG-1").write_coverage.unclean_shutdowns == 1


def test_crashes_under_load_each_leave_a_gap_and_books_that_balance(launch, old, new):
    chance, server = random.Random(4), launch()
    shop = stage(server.admin, old.url, new.url)
    server.admin.start_run(arena_uuid="trial")
    answered = 0
    for crashes in range(1, 4):
        with Load(lambda: Client.connect(shop), lambda client, _: client.ask()) as load:
            load.wait_for_more()
            before = server.admin.get_summary().traffic.seen
            wait_until(partial(has_stored, server.admin, before), "those are stored")
            time.sleep(chance.random() / 2)
            server.kill()
        answered += len(load.acknowledged) + len(load.failures)
        server = launch()
        summary = server.admin.get_summary()
        assert (summary.run.state, gaps(summary, "unclean_shutdown")) == (states.RUN_STATE_RUNNING, {"": crashes})
        assert before <= summary.traffic.seen <= answered
        assert_books_balance(summary)
    ids = server.admin.export(table="comparisons").read_all()["comparison_id"].to_pylist()
    assert len(ids) == len(set(ids)) > 0


def has_stored(admin, seen):
    summary = admin.get_summary()
    return summary.traffic.seen - summary.telemetry.unstored_comparisons - summary.targets[1].pending >= seen
