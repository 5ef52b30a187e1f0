import subprocess
import sys
import time
from pathlib import Path

import pytest

from crucible._native.core.vocabulary import Access, Measure
from crucible.store.analytics import connect
from crucible.store.parquet import ParquetStore
from crucible.v1.summary_pb2 import RUN_STATE_INTERRUPTED, RUN_STATE_RUNNING
from tests.store.synthetic import Traffic, counted, delivery, files_in, make_run, row, store_run, stored_summary

REQUESTS = 3000

WRITER = f"""
import itertools, os, signal, sys, time
from pathlib import Path
from crucible.store.parquet import ParquetStore
from tests.store.synthetic import Traffic, delivery, make_run

store, traffic = ParquetStore(Path(sys.argv[1]), 2 << 20), Traffic()
writer = store.writer(make_run())
writer.refresh()
steps, fatal_step = itertools.count(1), int(sys.argv[2])

def mortal(call):
    def step(*arguments):
        call(*arguments)
        if next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)
    return step

os.fsync, os.fdatasync = mortal(os.fsync), mortal(os.fdatasync)
for sequence in range(1, 6):
    writer.append(delivery(sequence, traffic.batch({REQUESTS}, 3, at_s=time.time() - 7200)))
    print(sequence, flush=True)
    store.maintain(time.time())
sys.stdin.read()
"""


def start_writer(data_dir, fatal_step=0):
    command = [sys.executable, "-c", WRITER, str(data_dir), str(fatal_step)]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def count_rows(data_dir):
    query = "SELECT count(*), count(DISTINCT (comparison_id, target)) FROM analytics.{}"
    return connect(data_dir).sql(query.format("endpoint_comparison_target_observations")).fetchall()[0]


# These steps cover two appends, a seal, one more append and a coarsening.
@pytest.mark.parametrize("fatal_step", range(1, 24))
def test_kill_9_at_any_step_keeps_what_was_acknowledged_exactly_once(tmp_path, fatal_step):
    with start_writer(tmp_path, fatal_step) as process:
        acknowledged = len(process.communicate()[0].split())
    assert process.returncode == -9

    before = stored_summary(tmp_path)
    assert before.run.state == RUN_STATE_INTERRUPTED
    assert before.traffic.accepted in (acknowledged * REQUESTS, (acknowledged + 1) * REQUESTS)
    assert count_rows(tmp_path) == (2 * before.traffic.accepted,) * 2

    store = ParquetStore(tmp_path)
    store.maintain(time.time())
    assert stored_summary(tmp_path) == before
    assert count_rows(tmp_path) == (2 * before.traffic.accepted,) * 2
    [directory] = store.directories()
    left = {path.name for path in files_in(tmp_path) if path.suffix in (".parquet", ".arrows")}
    assert left == directory.manifest().files() - {directory.manifest().journal}


def test_another_process_reads_a_live_run_and_leaves_it_alone(tmp_path):
    with start_writer(tmp_path) as process:
        assert [int(process.stdout.readline()) for _ in range(5)] == [1, 2, 3, 4, 5]
        ParquetStore(tmp_path).maintain(time.time())
        live = stored_summary(tmp_path)
        process.kill()
    assert (live.run.state, live.traffic.accepted, list(live.gaps)) == (RUN_STATE_RUNNING, 5 * REQUESTS, [])
    assert [gap.kind for gap in stored_summary(tmp_path).gaps] == ["unclean_shutdown"]


@pytest.mark.parametrize("zero_filled", [False, True])
def test_a_torn_tail_loses_only_its_own_delivery(tmp_path, zero_filled):
    traffic = Traffic()
    writer = store_run(ParquetStore(tmp_path), make_run(), [traffic.batch(5)], finish=False)
    [journal] = tmp_path.rglob("*.arrows")
    first_end = journal.stat().st_size
    writer.append(delivery(2, traffic.batch(3)))
    writer.close()
    whole = journal.read_bytes()
    for length in [*range(0, len(whole) - 8, 61), *range(first_end - 8, first_end + 10), len(whole) - 8]:
        if not first_end - 8 < length < first_end:  # there, zeroes restore what was cut
            journal.write_bytes(whole[:length].ljust(len(whole) if zero_filled else 0, b"\0"))
            assert stored_summary(tmp_path).traffic.accepted == (5 if length >= first_end else 0), length


def test_what_was_pending_at_a_crash_has_failed(tmp_path):
    store = ParquetStore(tmp_path)
    batch = counted(
        row(Measure.MEASURE_ACCEPTED, 10, Access.ACCESS_READ),
        row(Measure.MEASURE_ACCEPTED, 4, Access.ACCESS_WRITE),
        row(Measure.MEASURE_CONSENSUS, 7),
        row(Measure.MEASURE_MATCHED, 7, target=1),
        row(Measure.MEASURE_READ_OUTCOME, 6, target=1),
        row(Measure.MEASURE_WRITE_OUTCOME, 1, target=1),
    )
    writer = store_run(store, make_run(mirroring=("rewrite",)), [batch], finish=False)
    assert stored_summary(tmp_path).targets[1].pending == 7
    writer.close()
    for _ in ("as shown", "as recorded", "and recorded only once"):
        summary = stored_summary(tmp_path)
        contender = summary.targets[1]
        assert (contender.pending, dict(contender.failed_reasons)) == (0, {"abandoned": 7})
        assert (contender.read_gaps, contender.write_gaps) == (4, 3)
        gaps = {"target_failure": 7, "incomplete_comparison": 7, "missed_write": 3, "unclean_shutdown": 1}
        assert {gap.kind: gap.count for gap in summary.gaps} == gaps
        query = "SELECT kind, count FROM analytics.endpoint_comparison_delivery_gaps"
        assert sorted(connect(tmp_path).sql(query).fetchall()) == sorted(gaps.items())
        store.maintain(time.time())
