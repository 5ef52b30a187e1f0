"""Times the reads through a server's gRPC API, beside DuckDB and pyarrow on the same files.

Unlike a proxy, none of these has a core to itself: the server with its client, and each peer, may use both.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import UUID

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from bench.evidence.history import store_history
from bench.processes import LOOPBACK, BenchError, Lab, open_lab, python_module
from bench.report import Figure, Row
from bench.trials import Method, Suite, progress
from crucible.client import Client
from crucible.service.opening import CONTROL_FILE
from crucible.store.control.database import ControlStore
from crucible.store.parquet import ParquetStore
from crucible.v1.run_pb2 import Run
from crucible.v1.summary_pb2 import RUN_STATE_ENDED
from tests.store.synthetic import DAY_S, make_run

OBSERVATIONS, SPAN_S = 30_000_000, 7 * DAY_S
BRIEF_OBSERVATIONS, BRIEF_SPAN_S = 1_000_000, DAY_S // 2
QUICK_CALLS_A_ROUND = 5
PAGE = 50

PERCENTILES = "quantile_disc({}, [0.5, 0.95, 0.99])"
COUNTS = f"count(*), count_if(result = 1), count_if(result = 2), {PERCENTILES.format('dispatch_latency_us')}"
EXACT_SUMMARY = f"""
    SELECT target, {COUNTS}, {PERCENTILES.format("queue_delay_us + dispatch_latency_us + overhead_us")}
    FROM read_parquet($observations) GROUP BY ALL
"""
EXACT_TIMESERIES = f"""
    SELECT epoch_us(occurred_at) // $step_us, target, {COUNTS}
    FROM read_parquet($observations) JOIN read_parquet($comparisons) USING (comparison_id) GROUP BY ALL
"""


class StoredRun:
    def __init__(self, client: Client, data_dir: Path, observations: int, span_s: int) -> None:
        progress(f"evidence, storing {observations:,} observations")
        organization = client.who_am_i().organization.uuid
        run = make_run(organization_uuid=UUID(organization))
        store_history(ParquetStore(data_dir), run, observations, span_s)
        with closing(ControlStore(data_dir / CONTROL_FILE)) as control, control.writing(organization) as transaction:
            transaction.add(Run(uuid=str(run.run_uuid), state=RUN_STATE_ENDED))
        self.client, self.uuid, self.size = client, str(run.run_uuid), f"{observations / 1e6:g}M"
        self._directory = data_dir / "evidence" / self.uuid

    def files(self, table: str) -> list[str]:
        return sorted(map(str, self._directory.glob(f"*.{table}.parquet")))

    def summary(self) -> int:
        return sum(target.dispatch_latency_us.count for target in self.client.get_summary(run_uuid=self.uuid).targets)

    def timeseries(self) -> int:
        points = self.client.get_timeseries(run_uuid=self.uuid).points
        return sum(target.dispatch_latency_us.count for point in points for target in point.targets)

    def page(self, **fields: str) -> int:
        return len(self.client.list_comparisons(run_uuid=self.uuid, limit=PAGE, **fields).comparisons)

    def before_last_page(self) -> str:
        newest = self.client.list_comparisons(run_uuid=self.uuid, limit=1).next_before
        return f"{newest.rpartition('-')[0]}-{PAGE + 1}"

    def export(self) -> int:
        return sum(map(len, self.client.export(run_uuid=self.uuid)))


def _exact(query: str, **parameters: object) -> int:
    with duckdb.connect(config={"threads": len(os.sched_getaffinity(0))}) as database:
        return int(database.sql(query, params=parameters).to_arrow_table()["count_star()"].to_numpy().sum())


def _timed(rounds: int, *calls: Callable[[], int], same_rows: bool = True) -> list[Figure]:
    """The calls take turns, after one each to warm up. Each returns how many rows it accounted for."""
    rows = [call() for call in calls]
    if same_rows and len(set(rows)) > 1:
        raise BenchError(f"what should cover the same rows covered {rows}")
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds):
        for call, own in zip(calls, samples, strict=True):
            start_s = time.perf_counter()
            call()
            own.append((time.perf_counter() - start_s) * 1000)
    return list(map(Figure, samples))


@contextmanager
def _serving(lab: Lab, data_dir: Path) -> Iterator[Client]:
    any_port = f"{LOOPBACK}:0"
    command = python_module("crucible", "serve", "--data-dir", data_dir, "--grpc", any_port, "--http", any_port)
    server = lab.start("crucible serve", command, measured=True)
    server.wait_until(lambda: "listening on" in server.stderr())
    both = {lab.cores.proxy, lab.cores.load}
    _set_cores(server.pid, both)
    _set_cores(os.getpid(), both)
    pa.set_cpu_count(len(both))
    try:
        with Client.for_data_dir(data_dir) as client:
            yield client
    finally:
        _set_cores(os.getpid(), {lab.cores.load})


def _set_cores(pid: int, cores: set[int]) -> None:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


def _rows(method: Method) -> Iterator[Row]:
    observations, span_s = (BRIEF_OBSERVATIONS, BRIEF_SPAN_S) if method.brief else (OBSERVATIONS, SPAN_S)
    with open_lab(method.cores) as lab, _serving(lab, data_dir := lab.directory()) as client:
        small, large = (StoredRun(client, data_dir, size, span_s) for size in (observations // 10, observations))
        progress("evidence, reading")
        for measure, (ours, peer), peer_name, min_ratio in _measures(small, large, method.rounds):
            # The targets are set for the full size, where a call's fixed cost no longer shows.
            yield Row(measure, "ms", ours, peer_name, peer, min_ratio=None if method.brief else min_ratio)


def _measures(small: StoredRun, large: StoredRun, rounds: int) -> Iterator[tuple[str, list[Figure], str, float]]:
    files = {table: large.files(table) for table in ("observations", "comparisons")}
    step_us = large.client.get_timeseries(run_uuid=large.uuid).step_s * 1_000_000
    quick_rounds = rounds * QUICK_CALLS_A_ROUND
    for read, exact in (
        (StoredRun.summary, partial(_exact, EXACT_SUMMARY, observations=files["observations"])),
        (StoredRun.timeseries, partial(_exact, EXACT_TIMESERIES, step_us=step_us, **files)),
    ):
        measure, ours = f"{read.__name__}, {large.size} observations", partial(read, large)
        yield measure, _timed(rounds, ours, exact), "DuckDB, exact", 20
        yield measure, _timed(quick_rounds, ours, partial(read, small), same_rows=False), f"itself, {small.size}", 0.5

    last, rare = partial(large.page, before=large.before_last_page()), partial(large.page, outcome="timeout")
    yield "request list, last page", _timed(quick_rounds, last, large.page), "first page", 0.5
    yield "request list, nothing passes", _timed(quick_rounds, rare, large.page, same_rows=False), "first page", 0.5
    figures = _timed(rounds, large.export, lambda: len(pq.read_table(files["observations"])))
    yield f"export, {large.size} observations", figures, "pyarrow", 0.5


SUITE = Suite(_rows)
