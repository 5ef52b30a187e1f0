"""Runs and batches such as the engine would produce, without an engine."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import numpy as np
import pyarrow as pa

from crucible._native.core.digest import fingerprint
from crucible._native.core.vocabulary import RATIO_SCALE, ROLLUP_WINDOW_S, Kind, Measure, Result
from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS, ROLLUPS, Batch
from crucible.model import rollups
from crucible.model.evidence import Delivery, Removed, RunEvidence, RunState
from crucible.model.run import RunRecord, Semantics, TargetRecord
from crucible.model.summary import summarize
from crucible.service.reader import RunReader
from crucible.store.parquet import ParquetStore

KEY = bytes(range(16))
OPERATION = "GET /orders/{id}"
PATH = "$.total"
DAY_S = 86_400
TRACE_ID_HIGH = 0xF0E1D2C3B4A59687


def code(name):
    return fingerprint(KEY, name) if name else 0


def make_run(contenders=("rewrite",), mirroring=(), **changes):
    targets = tuple(
        TargetRecord(name, uuid4(), f"http://{name}.test", "identity", 1, mirror_writes=name in mirroring)
        for name in ("serving", *contenders)
    )
    run = RunRecord(
        run_uuid=uuid4(),
        arena_uuid=uuid4(),
        interlay_uuid=uuid4(),
        organization_uuid=uuid4(),
        started_at=datetime.now(UTC),
        node="node-1",
        listener="127.0.0.1:8000",
        connection_mode="proxy",
        endpoint_kind="http",
        protocol_family="http",
        adapter_id="http",
        adapter_version=1,
        semantics=Semantics.CANONICAL,
        sample_ratio=1.0,
        retention_days=30,
        targets=targets,
        declared_names=(),
        pin_learned_names=False,
        fingerprint_key=KEY,
    )
    return replace(run, **changes)


def bucket(values):
    """HdrHistogram's index at two significant digits."""
    values = np.asarray(values, np.int64)
    shift = np.frexp(values | 128)[1] - 8
    return (shift << 7) + (values >> shift)


def record_batch(schema, rows, **columns):
    arrays = [pa.array(np.broadcast_to(columns.get(field.name, 0), rows).copy(), field.type) for field in schema]
    return pa.record_batch(arrays, schema=schema)


def row(measure, count, key=0, target=0, operation=OPERATION, path=""):
    return {
        "target": target,
        "operation": code(operation),
        "measure": measure,
        "key": int(key),
        "path": code(path),
        "count": count,
    }


def counted(*rows, at_s=None, names=(), queue_pressure=0.0):
    """A batch of rollups alone."""
    start = int(at_s or time.time()) // ROLLUP_WINDOW_S * ROLLUP_WINDOW_S
    return Batch(
        pa.RecordBatch.from_pylist([], COMPARISONS),
        pa.RecordBatch.from_pylist([], OBSERVATIONS),
        pa.RecordBatch.from_pylist([{"window_start": start, **each} for each in rows], ROLLUPS),
        {code(name): name for name in names},
        queue_pressure,
    )


def delivery(sequence, batch):
    detail = pa.table(batch.comparisons), pa.table(batch.observations)
    return Delivery(sequence, *detail, as_pumped(batch), {}, batch.queue_pressure)


def as_pumped(batch):
    return rollups.TimedOperations(targets=2).limit(rollups.windowed(batch.rollups))


class Traffic:
    """Reads with noisy latencies, compared with one contender. If `traced`, each odd one has a trace id."""

    def __init__(self, operations=(OPERATION,), path=PATH, per_s=20_000, traced=False):
        self.names = {code(name): name for name in (*operations, path)}
        self.operations = np.array([code(name) for name in operations], np.uint64)
        self.path = np.uint64(code(path))
        self.per_s = per_s
        self.traced = traced
        self.random = np.random.default_rng(0)
        self.sent = 0

    def batch(self, requests, mismatches=0, at_s=None):
        random = self.random
        ids = np.arange(self.sent + 1, self.sent + requests + 1)
        self.sent += requests
        arrivals = (at_s or time.time()) + random.exponential(1 / self.per_s, requests).cumsum()
        operations = random.choice(self.operations, requests)
        differs = random.permutation(requests) < mismatches

        def noisy(median):
            return random.lognormal(np.log(median), 0.6, requests).astype(np.int64) + 1

        def pairs(serving, contender):
            return np.column_stack(np.broadcast_arrays(serving, contender)).ravel()

        served, copied, queued = noisy(900), noisy(700), noisy(200)
        total = queued + copied + noisy(15)
        digests = random.integers(1, 2**64, requests, np.uint64)
        traced = ids % 2 * self.traced
        comparisons = record_batch(
            COMPARISONS,
            requests,
            comparison_id=ids,
            occurred_at=((arrivals + (served - total) / 1e6) * 1e6).astype(np.int64),
            operation=operations,
            expected_targets=2,
            observed_targets=2,
            consensus=differs.astype(np.uint8),
            latency_winner=np.where(differs, -1, copied < served),
            trace_id_high=np.where(traced, np.uint64(TRACE_ID_HIGH), np.uint64(0)),
            trace_id_low=ids * traced,
        )
        observations = record_batch(
            OBSERVATIONS,
            2 * requests,
            comparison_id=ids.repeat(2),
            target=np.tile([0, 1], requests),
            result=pairs(0, np.where(differs, Result.RESULT_MISMATCHED, Result.RESULT_MATCHED)),
            status=200,
            reply_bytes=random.integers(950, 1100, requests).repeat(2),
            result_count=1,
            digest=pairs(digests, digests ^ differs),
            queue_delay_us=pairs(0, queued),
            dispatch_latency_us=pairs(served, copied),
            total_latency_us=pairs(served, total),
            difference_kind=pairs(0, differs * int(Kind.KIND_VALUE)),
            difference_path=pairs(np.uint64(0), differs * self.path),
        )
        windows = arrivals.astype(np.int64) // ROLLUP_WINDOW_S * ROLLUP_WINDOW_S

        def tally(measure, target, key=0, count=1, path=0):
            columns = {"measure": measure, "target": target, "key": key, "count": count * 1, "path": path}
            table = pa.table(record_batch(ROLLUPS, requests, window_start=windows, operation=operations, **columns))
            return table.filter(table["count"].to_numpy() > 0)

        counts = rollups.merge(
            tally(Measure.MEASURE_ACCEPTED, 0),
            tally(Measure.MEASURE_CONSENSUS, 0, differs * 1),
            tally(Measure.MEASURE_READ_OUTCOME, 0),
            tally(Measure.MEASURE_READ_OUTCOME, 1),
            tally(Measure.MEASURE_MATCHED, 1, count=~differs),
            tally(Measure.MEASURE_MISMATCHED, 1, count=differs),
            tally(Measure.MEASURE_DIFFERENCE, 1, Kind.KIND_VALUE, differs, self.path),
            tally(Measure.MEASURE_DISPATCH_LATENCY, 0, bucket(served)),
            tally(Measure.MEASURE_DISPATCH_LATENCY, 1, bucket(copied)),
            tally(Measure.MEASURE_TOTAL_LATENCY, 0, bucket(served)),
            tally(Measure.MEASURE_TOTAL_LATENCY, 1, bucket(total)),
            tally(Measure.MEASURE_LATENCY_RATIO, 1, bucket(copied * RATIO_SCALE // served)),
        )
        return Batch(comparisons, observations, counts.combine_chunks().to_batches()[0], self.names, 0.0)


def store_run(store, run, batches, finish=True):
    """Without `finish`, returns the writer of a run that is still live."""
    writer = store.writer(run)
    for sequence, batch in enumerate(batches, writer.refresh().sequence + 1):
        writer.append(delivery(sequence, batch))
    if finish:
        writer.finish()
        writer.close()
    return writer


def reader_of(data_dir, *batches):
    """Of a new run that has ended."""
    store, run = ParquetStore(data_dir), make_run()
    store_run(store, run, batches)
    return RunReader(store, run.run_uuid, None)


def stored_summary(data_dir, run=None):
    """Of `run`, or else of the only one, as another process would read it."""
    store = ParquetStore(data_dir, create=False)
    [run] = [run] if run else [status.run for status in store.runs()]
    return RunReader(store, run.run_uuid, None).summary()


def summary_of(run, *batches, state=RunState.ENDED, duration_s=10, removed=None):
    """With live names, and without a store."""
    totals = [rollups.without_time(as_pumped(batch)) for batch in (counted(), *batches)]
    names = {code: name for batch in batches for code, name in batch.names.items()}
    end = run.started_at + timedelta(seconds=duration_s)
    evidence = RunEvidence(run, state, end, pa.concat_tables(totals), names, removed or Removed(), 0, 0)
    return summarize(evidence, end)


def files_in(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


def bytes_in(directory):
    return sum(path.stat().st_size for path in files_in(directory))
