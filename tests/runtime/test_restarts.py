"""A run that goes on after its process has stopped, cleanly or not, and on a store in any state."""

import errno
import os
import subprocess
import threading
import time
from contextlib import asynccontextmanager

import pytest
import trio

from crucible._native.core.vocabulary import Measure
from crucible.model.errors import UnavailableError
from crucible.runtime import backlog
from crucible.runtime.pump import FLUSH_DEADLINE_S, OPENING_GRACE_S, RETRY_INTERVAL_S
from crucible.store.parquet import ParquetStore
from crucible.v1 import evidence_pb2 as pb
from crucible.v1.summary_pb2 import RUN_STATE_ENDED, RUN_STATE_RUNNING
from tests.store.synthetic import counted, row, store_run


def ids(reader):
    page = reader.comparisons(pb.ListComparisonsRequest(limit=500)).comparisons
    return [int(each.comparison_id.rpartition("-")[2]) for each in reversed(page)]


def gaps(summary):
    return {gap.kind: gap.count for gap in summary.gaps}


@asynccontextmanager
async def giving_up(rig, **changes):
    """A pump whose store will still be failing when it closes."""
    async with trio.open_nursery() as nursery, rig.open(**changes) as pump:
        yield pump
        nursery.start_soon(rig.pass_time, FLUSH_DEADLINE_S)


class Disk:
    """A small file system of the test's own."""

    def __init__(self, path):
        self.path = path

    def mount(self, options):
        command = ["mount", "-t", "tmpfs", "-o", options, "tmpfs", self.path]
        return subprocess.run(command, check=False, capture_output=True).returncode == 0

    def fail(self, fault):
        if fault == "read-only":
            assert self.mount("remount,ro")
        else:
            with (self.path / "filler").open("wb", buffering=0) as filler, pytest.raises(OSError, match="No space"):  # noqa: PT012
                while True:
                    filler.write(bytes(1 << 16))

    def recover(self):
        assert self.mount("remount,rw")
        (self.path / "filler").unlink(missing_ok=True)


@pytest.fixture
def disk(rig):
    disk = Disk(rig.data_dir)
    if not disk.mount("size=4m"):
        pytest.skip("mounting a file system needs root")
    rig.store = ParquetStore(rig.data_dir)
    yield disk
    subprocess.run(["umount", "--lazy", disk.path], check=True)


each_fault = pytest.mark.parametrize(
    ("fault", "error"), [("full", os.strerror(errno.ENOSPC)), ("read-only", os.strerror(errno.EROFS))]
)


async def test_a_clean_restart_leaves_no_gap_and_ids_go_on_rising(rig, mock_clock):
    for start in (1, 2, 3):
        async with rig.open(earlier_starts=start - 1) as pump:
            await rig.send(rig.traffic.batch(10, 1))
            for summary in (pump.summary(), rig.stored()):
                assert (summary.run.state, summary.run.HasField("ended_at")) == (RUN_STATE_RUNNING, False)
                assert (summary.traffic.accepted, gaps(summary)) == (10 * start, {})
    assert ids(rig.reader()) == [block * 10**9 + at for block in range(3) for at in range(1, 11)]


async def test_ids_are_not_reused_once_their_rows_are_evicted(rig, mock_clock):
    store_run(rig.store, rig.run, [rig.traffic.batch(10)])
    ParquetStore(rig.data_dir, 1).maintain(time.time())
    async with rig.open():
        await rig.send(rig.traffic.batch(1))
    assert ids(rig.reader()) == [10**9 + 1]


@pytest.mark.parametrize("tended", [False, True])
async def test_each_crash_is_one_gap_at_its_time_and_the_books_balance(rig, mock_clock, monkeypatch, tended):
    crashed_at_s = [int(time.time()) // 10 * 10 + ahead_s for ahead_s in (200, 100)]
    for at_s in reversed(crashed_at_s):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda at_s=at_s: at_s + 1)
            store_run(rig.store, rig.run, [counted(row(Measure.MEASURE_ACCEPTED, 3))], finish=False).close()
        if tended:
            rig.store.maintain(time.time())
    async with rig.open(earlier_starts=2) as pump:
        await rig.send(rig.traffic.batch(10))
        live = rig.reader(pump)
    for reader in (live, rig.reader()):
        summary = reader.summary()
        assert (summary.targets[1].matched, summary.targets[1].failed, summary.targets[1].pending) == (10, 6, 0)
        assert gaps(summary)["unclean_shutdown"] == reader.write_coverage(1).unclean_shutdowns == 2
        windows = reader.gaps(pb.ListGapsRequest()).gaps
        assert [each.start.seconds for each in windows if each.gap.kind == "unclean_shutdown"] == crashed_at_s
    assert rig.stored().run.state == RUN_STATE_ENDED


async def test_a_different_run_is_not_added_to_the_stored_one(rig, mock_clock):
    store_run(rig.store, rig.run, [rig.traffic.batch(10)])
    async with giving_up(rig, fingerprint_key=bytes(16)) as pump:
        await rig.send(rig.traffic.batch(5))
        assert pump.summary().telemetry.store_error.startswith("a different run is stored")
    assert rig.stored().traffic.accepted == 10


async def test_a_run_waits_for_its_earlier_writer_to_let_go(rig, mock_clock):
    earlier = store_run(rig.store, rig.run, [rig.traffic.batch(10)], finish=False)
    async with rig.open() as pump:
        await rig.send(rig.traffic.batch(5))
        assert "another writer" in pump.summary().telemetry.store_error
        earlier.close()
        await rig.pass_time(RETRY_INTERVAL_S)
    assert (len(ids(rig.reader())), gaps(rig.stored())) == (15, {"unclean_shutdown": 1})


async def test_a_run_opens_on_a_stalled_store_and_says_that_its_totals_are_not_whole(rig, mock_clock, monkeypatch):
    store_run(rig.store, rig.run, [rig.traffic.batch(100)])
    read, moving = rig.store.read, threading.Event()
    monkeypatch.setattr(rig.store, "read", lambda run_uuid: moving.wait() and read(run_uuid))
    rig.responsive.clear()
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(rig.pass_time, OPENING_GRACE_S)
            async with rig.open() as pump:
                await rig.send(rig.traffic.batch(10))
                await rig.pass_time(5)
                reader = rig.reader(pump)
                summary = reader.summary()
                assert (summary.traffic.accepted, summary.telemetry.stored_part_unread) == (10, True)
                assert (summary.telemetry.lag_s, reader.write_coverage(1).lost_evidence) == (5.5, 10)
                with pytest.raises(UnavailableError):
                    ids(reader)

                moving.set()
                rig.responsive.set()
                await rig.settle()
                summary = pump.summary()
                assert (summary.traffic.accepted, summary.telemetry.ListFields()) == (110, [])
    finally:
        moving.set()
    assert (len(set(ids(rig.reader()))), gaps(rig.stored())) == (110, {})


async def test_lag_shows_while_the_store_hangs_without_an_error(rig, mock_clock):
    async with rig.open() as pump:
        rig.responsive.clear()
        await rig.send(rig.traffic.batch(10))
        await rig.pass_time(7)
        telemetry = pump.summary().telemetry
        assert (telemetry.lag_s, telemetry.unstored_comparisons, telemetry.store_error) == (7, 10, "")
        rig.responsive.set()


@each_fault
@pytest.mark.parametrize("earlier", [0, 100], ids=["new", "continued"])
async def test_a_run_opens_on_a_disk_that_takes_nothing(rig, mock_clock, disk, monkeypatch, fault, error, earlier):
    monkeypatch.setattr(backlog, "MAX_WAITING_BATCHES", 2)
    if earlier:
        store_run(rig.store, rig.run, [rig.traffic.batch(earlier)])
    disk.fail(fault)
    async with rig.open() as pump:
        await rig.send(*(rig.traffic.batch(10) for _ in range(8)))
        reader = rig.reader(pump)
        summary, shown = reader.summary(), ids(reader)
        assert (summary.traffic.accepted, len(shown)) == (earlier + 80, earlier + 20)
        assert (summary.telemetry.store_error, summary.telemetry.stored_part_unread) == (error, False)
        assert (summary.telemetry.lag_s, summary.telemetry.lost_comparisons) == (2, 60)
        assert next(reader.export(pb.ExportEvidenceRequest())).total_rows == 2 * len(shown)

        disk.recover()
        await rig.pass_time(RETRY_INTERVAL_S)
        assert (pump.summary().telemetry.lag_s, pump.summary().telemetry.store_error) == (0, "")
    stored = rig.stored()
    assert (stored.traffic.accepted, gaps(stored), ids(rig.reader())) == (earlier + 80, {"lost_evidence": 60}, shown)


async def test_a_disk_that_fills_during_a_run_loses_and_repeats_nothing(rig, mock_clock, disk):
    async with rig.open() as pump:
        await rig.send(rig.traffic.batch(100))
        disk.fail("full")
        await rig.send(*(rig.traffic.batch(100) for _ in range(3)))
        assert pump.summary().telemetry.store_error == os.strerror(errno.ENOSPC)
        assert ids(rig.reader(pump)) == list(range(1, 401))
        disk.recover()
        await rig.pass_time(RETRY_INTERVAL_S)
    assert (ids(rig.reader()), gaps(rig.stored())) == (list(range(1, 401)), {})


@pytest.mark.parametrize("recorded_by", ["upkeep", "the next start", "the next process"])
async def test_a_start_that_stored_nothing_later_reads_as_a_gap(rig, mock_clock, disk, recorded_by):
    store_run(rig.store, rig.run, [rig.traffic.batch(100)])
    disk.fail("read-only")
    async with giving_up(rig) as pump:
        await rig.send(rig.traffic.batch(10))
    assert not pump.snapshot().is_stored
    disk.recover()
    if recorded_by == "the next process":
        rig.store = ParquetStore(rig.data_dir)
    if recorded_by != "upkeep":
        async with rig.open(earlier_starts=2 if recorded_by == "the next process" else 0):
            pass
    for _ in range(2):
        rig.store.maintain(time.time())
        assert (rig.stored().traffic.accepted, gaps(rig.stored())) == (100, {"unclean_shutdown": 1})
