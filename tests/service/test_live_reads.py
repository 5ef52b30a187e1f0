"""Reads of a run whose evidence is partly in memory."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import pyarrow as pa
import pytest

from crucible._native.core.vocabulary import Access, Measure, Outcome, Reason
from crucible.model.errors import UnavailableError
from crucible.runtime import backlog
from crucible.runtime.pump import OVERDUE_S
from crucible.service.reader import MAX_CALLS_TO_STORE, RunReader
from crucible.store.parquet import ParquetStore
from crucible.v1 import evidence_pb2 as pb
from crucible.v1.completion_pb2 import WriteCoverage
from tests.store.synthetic import DAY_S, OPERATION, PATH, counted, files_in, make_run, row, store_run

DROP = counted(row(Measure.MEASURE_DROPPED, 1))
WRITES = (
    row(Measure.MEASURE_ACCEPTED, 50, Access.ACCESS_READ),
    row(Measure.MEASURE_ACCEPTED, 20, Access.ACCESS_WRITE),
    row(Measure.MEASURE_DROPPED, 4, Access.ACCESS_READ),
    row(Measure.MEASURE_DROPPED, 2, Access.ACCESS_WRITE),
    row(Measure.MEASURE_SKIPPED_WRITES, 3, Reason.REASON_TOO_LARGE),
    row(Measure.MEASURE_SKIPPED_WRITES, 100, Reason.REASON_THROTTLED),
    row(Measure.MEASURE_WRITE_OUTCOME, 20, Outcome.OUTCOME_SUCCESS),
    row(Measure.MEASURE_WRITE_OUTCOME, 17, Outcome.OUTCOME_SUCCESS, target=1),
    row(Measure.MEASURE_WRITE_OUTCOME, 1, Outcome.OUTCOME_TIMEOUT, target=1),
    row(Measure.MEASURE_WRITE_OUTCOME, 2, Outcome.OUTCOME_LANE_FULL, target=1),
    row(Measure.MEASURE_WRITE_MISSED, 8, target=1),
    row(Measure.MEASURE_UNKNOWN_ORDER, 6, target=1),
    row(Measure.MEASURE_WRITE_OUTCOME, 20, Outcome.OUTCOME_SKIP, target=2),
)


def exported(reader, table):
    messages = reader.export(pb.ExportEvidenceRequest(table=table))
    return pa.ipc.open_stream(b"".join(message.arrow_ipc for message in messages)).read_all()


def assert_every_read_has(reader, requests, drops):
    assert reader.summary().traffic.accepted == requests
    assert sum(point.accepted for point in reader.timeseries(pb.GetTimeseriesRequest()).points) == requests
    assert sum(each.accepted for each in reader.operations(pb.ListOperationsRequest()).operations) == requests
    assert sum(each.gap.count for each in reader.gaps(pb.ListGapsRequest()).gaps) == drops
    assert sum(exported(reader, pb.EVIDENCE_TABLE_GAPS)["count"].to_pylist()) == drops
    ids = exported(reader, pb.EVIDENCE_TABLE_COMPARISONS)["comparison_id"].to_pylist()
    assert len(ids) == len(set(ids)) == requests
    page = reader.comparisons(pb.ListComparisonsRequest(limit=500)).comparisons
    assert [int(each.comparison_id.rpartition("-")[2]) for each in page] == sorted(ids, reverse=True)
    for each in (page[0], page[-1]):
        assert reader.comparison(pb.GetComparisonRequest(comparison_id=each.comparison_id)) == each


@pytest.mark.parametrize("fault", ["failing", "stored but not acknowledged"])
async def test_reads_count_nothing_twice_wherever_a_delivery_has_got_to(rig, mock_clock, fault):
    async with rig.open():
        await rig.send(rig.traffic.batch(100, 5), DROP)
    async with rig.open() as pump:
        await rig.send(rig.traffic.batch(40, 5))
        if fault == "failing":
            rig.failing = True
        else:
            rig.responsive.clear()
        await rig.send(rig.traffic.batch(20, 5), rig.traffic.batch(10), DROP)
        before_recovery = pump.snapshot()
        assert_every_read_has(rig.reader(pump), 170, 2)
        assert rig.reader(pump).recent_successes(1, 60) == (30 if fault == "failing" else 170)

        rig.failing = False
        rig.responsive.set()
        await rig.pass_time(1)
        assert not before_recovery.is_stored
        assert pump.snapshot().is_stored
        for live in (before_recovery, pump.snapshot(), None):
            assert_every_read_has(RunReader(rig.store, rig.run.run_uuid, live), 170, 2)


async def test_a_snapshot_is_not_changed_by_later_traffic(rig, mock_clock):
    async with rig.open() as pump:
        rig.failing = True
        await rig.send(rig.traffic.batch(10), rig.traffic.batch(10))
        snapshot, names = pump.snapshot(), dict(pump.snapshot().names)
        rig.batches.append(counted(*WRITES, names=["GET /new"]))
        pump.poll()
        assert pump.summary().traffic.accepted == 90
        assert (snapshot.summary().traffic.accepted, snapshot.names, snapshot.write_counts) == (20, names, {})
        rig.failing = False
        await rig.pass_time(1)


async def test_every_read_shows_live_names_and_none_writes_them(rig, mock_clock):
    def names_in(reader):
        [comparison] = reader.comparisons(pb.ListComparisonsRequest(outcome="mismatched")).comparisons
        return {
            comparison.operation,
            comparison.observations[1].difference_path,
            reader.operations(pb.ListOperationsRequest()).operations[0].name,
            *exported(reader, pb.EVIDENCE_TABLE_COMPARISONS)["operation"].to_pylist(),
            *exported(reader, pb.EVIDENCE_TABLE_OBSERVATIONS)["difference_path"].drop_null().to_pylist(),
        }

    async with rig.open() as pump:
        await rig.send(rig.traffic.batch(10, 1))
        assert names_in(rig.reader(pump)) == {OPERATION, PATH}
    assert names_in(RunReader(rig.store, rig.run.run_uuid, None, pump.snapshot().names)) == {OPERATION, PATH}
    assert all(name.startswith("#") for name in names_in(rig.reader()))
    assert not any(OPERATION.encode() in path.read_bytes() for path in files_in(rig.data_dir))


async def test_a_store_that_cannot_be_read_is_unavailable_unless_memory_can_answer(rig, mock_clock):
    async with rig.open() as pump:
        await rig.send(rig.traffic.batch(100))
        rig.failing = True
        await rig.send(rig.traffic.batch(20))
        (rig.data_dir / "evidence").rename(rig.data_dir / "away")
        reader = rig.reader(pump)
        assert reader.summary().traffic.accepted == 120
        assert reader.recent_successes(1, 60) == 20
        page = reader.comparisons(pb.ListComparisonsRequest(limit=15))
        assert (len(page.comparisons), page.telemetry.store_error) == (15, "No space left on device")
        for read in (
            lambda: reader.comparisons(pb.ListComparisonsRequest(before=page.next_before)),
            lambda: reader.timeseries(pb.GetTimeseriesRequest()),
            lambda: exported(reader, pb.EVIDENCE_TABLE_OBSERVATIONS),
            rig.reader().summary,
        ):
            with pytest.raises(UnavailableError) as refusal:
                read()
            assert refusal.value.reason == "STORE_UNAVAILABLE"
            assert str(rig.data_dir) not in str(refusal.value)
        (rig.data_dir / "away").rename(rig.data_dir / "evidence")
        rig.failing = False
        await rig.pass_time(1)


async def test_recent_successes_leave_out_old_ones_and_other_outcomes(rig, mock_clock):
    async with rig.open() as pump:
        await rig.send(counted(*WRITES), counted(*WRITES, at_s=time.time() - 600))
        assert [rig.reader(pump).recent_successes(1, within_s) for within_s in (60, 700)] == [17, 34]


async def test_write_coverage_depends_on_the_selected_target_and_outlasts_retention(rig, mock_clock):
    rig.run = make_run(("mirror", "reader"), mirroring=("mirror",), retention_days=1)
    shared = {"production_writes": 25, "accepted_writes": 20, "queue_dropped_writes": 2}
    expected = [
        WriteCoverage(**shared, write_attempts=20, write_successes=20, other_write_gaps=8),
        WriteCoverage(**shared, write_attempts=18, write_successes=17, write_gaps=8, writes_in_unknown_order=6),
        WriteCoverage(**shared, unsent_writes=25, other_write_gaps=8),
    ]

    def without_the_store(pump):
        return list(map(RunReader(None, rig.run.run_uuid, pump.snapshot()).write_coverage, range(3)))

    async with rig.open() as pump:
        await rig.send(counted(*WRITES, at_s=time.time() - 2 * DAY_S))
        assert without_the_store(pump) == expected
    rig.store.maintain(time.time())
    assert rig.stored().targets[1].write_gaps == 0
    assert list(map(rig.reader().write_coverage, range(3))) == expected
    async with rig.open() as pump:
        assert without_the_store(pump) == expected


async def test_evidence_counts_as_lost_while_it_is_overdue(rig, mock_clock, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAITING_BATCHES", 1)
    async with rig.open() as pump:

        def lost():
            return rig.reader(pump).write_coverage(1).lost_evidence

        rig.responsive.clear()
        await rig.send(rig.traffic.batch(10), DROP)
        assert lost() == 0
        await rig.pass_time(OVERDUE_S)
        assert lost() == 11
        await rig.send(rig.traffic.batch(20), rig.traffic.batch(300))
        assert lost() == 331
        rig.responsive.set()
        await rig.settle()
        assert lost() == 300

        rig.failing = True
        await rig.send(DROP)
        assert lost() == 301
        rig.failing = False
        await rig.pass_time(1)
    assert rig.reader().write_coverage(1).lost_evidence == 300


def test_a_store_that_hangs_keeps_only_a_few_threads(tmp_path, monkeypatch):
    store, run, moving = ParquetStore(tmp_path), make_run(), threading.Event()
    store_run(store, run, [])
    read = store.read
    monkeypatch.setattr(store, "read", lambda run_uuid: moving.wait() and read(run_uuid))
    monkeypatch.setattr("crucible.service.reader.MAX_WAIT_FOR_TURN_S", 0)
    with ThreadPoolExecutor(MAX_CALLS_TO_STORE + 1) as pool:
        calls = [pool.submit(RunReader(store, run.run_uuid, None).summary) for _ in range(MAX_CALLS_TO_STORE + 1)]
        try:
            assert next(as_completed(calls, timeout=60)).exception().reason == "STORE_UNAVAILABLE"
        finally:
            moving.set()
    assert sum(call.exception() is None for call in calls) == MAX_CALLS_TO_STORE
