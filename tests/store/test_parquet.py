import errno
import json
import os
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from crucible.model.errors import AbortedError, CrucibleError, NotFoundError
from crucible.model.evidence import RunState
from crucible.store.analytics import connect
from crucible.store.parquet import ParquetStore, writer
from tests.store.synthetic import Traffic, bytes_in, delivery, files_in, make_run, store_run, stored_summary

SEALS_OFTEN_BYTES = 2 << 20


def stored_ids(data_dir):
    rows = connect(data_dir).sql("SELECT comparison_id FROM analytics.endpoint_comparisons ORDER BY 1").fetchall()
    return [each for (each,) in rows]


def test_a_run_comes_back_as_it_was_recorded(tmp_path):
    run = make_run(("a", "b"), mirroring=("b",), declared_names=("GET /é",))
    store_run(ParquetStore(tmp_path), run, [])
    [status] = ParquetStore(tmp_path, create=False).runs()
    assert (status.run, status.state) == (run, RunState.ENDED)


def test_sealing_changes_nothing_in_the_summary(tmp_path):
    traffic = Traffic()
    live = store_run(ParquetStore(tmp_path), make_run(), [traffic.batch(500, 7) for _ in range(3)], finish=False)
    before = stored_summary(tmp_path)
    live.finish()
    after = stored_summary(tmp_path)
    for summary in (before, after):
        summary.ClearField("run")
        for target in summary.targets:
            target.ClearField("throughput_per_s")
    assert before == after
    assert (after.targets[1].matched, after.targets[1].mismatched) == (1479, 21)
    assert not list(tmp_path.rglob("*.arrows"))


@pytest.mark.parametrize("requests", [10, 5000], ids=["in the journal", "already sealed"])
def test_a_retried_delivery_is_stored_once(tmp_path, requests):
    live = ParquetStore(tmp_path, SEALS_OFTEN_BYTES).writer(make_run())
    first = delivery(1, Traffic().batch(requests))
    live.append(first)
    live.append(first)
    assert stored_summary(tmp_path).traffic.accepted == requests
    assert stored_ids(tmp_path) == list(range(1, requests + 1))


@pytest.mark.parametrize("call", ["pwrite", "fdatasync", "fsync", "open"])
def test_a_disk_that_fails_at_any_step_loses_and_repeats_nothing(tmp_path, monkeypatch, call):
    traffic = Traffic()
    deliveries = [delivery(sequence, traffic.batch(5000, 5)) for sequence in (1, 2)]
    real = getattr(os, call)

    def run_failing_at(failing_step):
        data_dir = tmp_path / str(failing_step)
        live = ParquetStore(data_dir, SEALS_OFTEN_BYTES).writer(make_run())
        steps = 0

        def flaky(*arguments):
            nonlocal steps
            steps += 1
            if steps != failing_step:
                return real(*arguments)
            if call == "pwrite":
                real(arguments[0], arguments[1][:100], arguments[2])
            raise OSError(errno.ENOSPC, "full")

        with monkeypatch.context() as patch:
            patch.setattr(os, call, flaky)
            for action in (lambda: live.append(deliveries[0]), lambda: live.append(deliveries[1]), live.finish):
                try:
                    action()
                except OSError:
                    action()
        assert stored_summary(data_dir).targets[1].matched == 9990
        assert not stored_summary(data_dir).gaps
        assert stored_ids(data_dir) == list(range(1, 10_001))
        return steps

    steps = run_failing_at(0)
    assert steps > 2
    for step in range(1, steps + 1):
        run_failing_at(step)


def test_a_quiet_journal_is_sealed_by_age_and_an_idle_one_writes_nothing(tmp_path, monkeypatch):
    live = store_run(ParquetStore(tmp_path), make_run(), [Traffic().batch(10)], finish=False)
    monkeypatch.setattr(writer, "MAX_JOURNAL_AGE_S", 0)
    live.refresh()
    sealed = {path: path.read_bytes() for path in files_in(tmp_path)}
    assert any(path.name.endswith("comparisons.parquet") for path in sealed)
    live.refresh()
    assert {path: path.read_bytes() for path in files_in(tmp_path)} == sealed


def test_a_reader_sees_whole_deliveries_while_the_run_is_sealed_and_tended(tmp_path):
    store, traffic = ParquetStore(tmp_path, SEALS_OFTEN_BYTES), Traffic()
    live = store_run(store, make_run(), [], finish=False)

    def write():
        for sequence in range(1, 41):
            live.append(delivery(sequence, traffic.batch(3000, at_s=time.time() - 7200)))
            store.maintain(time.time())

    counts = []
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            counts.append(stored_summary(tmp_path).traffic.accepted)
        writing.result()
    assert counts == sorted(counts)
    assert all(count % 3000 == 0 for count in counts)
    assert stored_summary(tmp_path).traffic.accepted == 120_000


@pytest.mark.parametrize(("per_s", "operations"), [(20_000, 1), (20_000, 20), (100, 5)])
def test_matching_traffic_takes_at_most_12_bytes_an_observation(tmp_path, per_s, operations):
    traffic = Traffic([f"GET /{number}" for number in range(operations)], per_s=per_s)
    batches = [traffic.batch(5000, at_s=time.time() + step * 5000 / per_s) for step in range(20)]
    store_run(ParquetStore(tmp_path), make_run(), batches)
    assert bytes_in(tmp_path) / 200_000 <= 12


def test_everything_stored_is_private(tmp_path):
    data_dir, traffic = tmp_path / "data", Traffic()
    batches = [traffic.batch(5000, 1) for _ in range(2)]
    store_run(ParquetStore(data_dir, SEALS_OFTEN_BYTES), make_run(), batches, finish=False)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in (data_dir, *data_dir.rglob("*"))}
    assert modes == {(True, 0o700), (False, 0o600)}


def test_a_newer_format_is_refused(tmp_path):
    ParquetStore(tmp_path)
    (tmp_path / "evidence" / "format.json").write_text(json.dumps({"version": 2}))
    for create in (True, False):
        with pytest.raises(CrucibleError, match=r"has format 2, .* only up to 1"):
            ParquetStore(tmp_path, create=create)


@pytest.mark.parametrize("below", ["", "data"])
def test_an_unusable_directory_gets_one_line(tmp_path, below):
    (tmp_path / "file").touch()
    with pytest.raises(CrucibleError, match=r"(?i)^cannot use the data directory \S+: (it is )?not a directory$"):
        ParquetStore(tmp_path / "file" / below)


def test_opening_to_read_creates_nothing(tmp_path):
    with pytest.raises(CrucibleError, match="there is no evidence in"):
        ParquetStore(tmp_path / "absent", create=False)
    assert not list(tmp_path.iterdir())


def test_a_damaged_run_does_not_hide_the_others(tmp_path, caplog):
    store, damaged, sound = ParquetStore(tmp_path), make_run(), make_run()
    for run in (damaged, sound):
        store_run(store, run, [Traffic().batch(10)])
    (tmp_path / "evidence" / str(damaged.run_uuid) / "manifest.json").write_text("{")
    store.maintain(time.time())
    assert [status.run for status in store.runs()] == [sound]
    assert len(caplog.records) == 1
    with pytest.raises(CrucibleError, match="cannot read the data directory"):
        store.read(damaged.run_uuid)


def test_writing_and_summarizing_do_not_load_duckdb():
    code = "import sys, crucible.runtime.pump, crucible.service.reader; sys.exit('duckdb' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_stored_bytes_are_those_of_the_runs_asked_for(tmp_path):
    store, ended, live = ParquetStore(tmp_path), make_run(), make_run()
    store_run(store, ended, [Traffic().batch(1000, 5)])
    with closing(store_run(store, live, [Traffic().batch(500)], finish=False)):
        sizes = [bytes_in(tmp_path / "evidence" / str(run.run_uuid)) for run in (ended, live)]
        assert store.stored_bytes([ended.run_uuid, make_run().run_uuid]) == sizes[0]
        assert store.stored_bytes([ended.run_uuid, live.run_uuid]) == sum(sizes)


def test_a_run_is_deleted_whole_once_it_has_no_writer(tmp_path):
    store, doomed, kept = ParquetStore(tmp_path), make_run(), make_run()
    store_run(store, kept, [])
    with closing(store_run(store, doomed, [Traffic().batch(10)], finish=False)), pytest.raises(AbortedError):
        store.delete_run(doomed.run_uuid)
    for _ in range(2):
        store.delete_run(doomed.run_uuid)
    assert [path.name for path in (tmp_path / "evidence").iterdir() if path.is_dir()] == [str(kept.run_uuid)]
    with pytest.raises(NotFoundError):
        store.read(doomed.run_uuid)


def test_a_deletion_that_is_cut_short_is_finished_by_upkeep(tmp_path, monkeypatch):
    store, run = ParquetStore(tmp_path), make_run()
    store_run(store, run, [Traffic().batch(10)])
    with monkeypatch.context() as patch:
        patch.setattr("shutil.rmtree", lambda *_, **__: None)
        store.delete_run(run.run_uuid)
    assert (store.runs(), bool(list(tmp_path.rglob("*.parquet")))) == ([], True)
    store.maintain(time.time())
    assert not list(tmp_path.rglob("*.parquet"))
