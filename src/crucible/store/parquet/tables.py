"""Parquet files, and the encodings that keep them small and cheap to write."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS
from crucible.store.parquet import files

DICTIONARY_COLUMNS = ["operation"]
STATISTICS_COLUMNS = ["comparison_id", "occurred_at", "window_start", "measure"]
# Any other column is plain. That suits a constant, and a value that a comparison's adjacent rows share, such as the
# digest: zstd stores it once.
ENCODINGS = {
    **dict.fromkeys(
        ["comparison_id", "occurred_at", "latency_winner", "window_start", "key"],
        "DELTA_BINARY_PACKED",
    ),
    **dict.fromkeys(
        ["target", "result", "queue_delay_us", "dispatch_latency_us", "overhead_us", "count"],
        "BYTE_STREAM_SPLIT",
    ),
}


class TableWriter:
    """Streams rows to a file, which exists only if there are any."""

    def __init__(self, path: Path, cleanup: ExitStack) -> None:
        self._path = path
        self._cleanup = cleanup
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.Table] = []

    def write(self, table: pa.Table) -> None:
        self._waiting.append(table)

    def flush(self, *, even_if_empty: bool = False) -> None:
        """Writes what waits as one row group."""
        if even_if_empty or any(map(len, self._waiting)):
            table = pa.concat_tables(self._waiting)
            # Nothing is ever null, and saying so spares a level for each value.
            schema = pa.schema(field.with_nullable(False) for field in table.schema)
            self._writer = self._writer or self._open(schema)
            self._writer.write_table(pa.table(table.columns, schema=schema), row_group_size=table.num_rows or None)
        self._waiting = []

    def _open(self, schema: pa.Schema) -> pq.ParquetWriter:
        file = self._cleanup.enter_context(files.open_private(self._path))
        self._cleanup.callback(os.fdatasync, file.fileno())
        writer = pq.ParquetWriter(
            self._path,
            schema,
            compression="zstd",
            compression_level=1,
            use_dictionary=DICTIONARY_COLUMNS,
            column_encoding=ENCODINGS,
            write_statistics=STATISTICS_COLUMNS,
            write_batch_size=16_384,
            store_schema=False,
        )
        return self._cleanup.enter_context(writer)


@contextmanager
def open_table(path: Path) -> Iterator[TableWriter]:
    path.unlink(missing_ok=True)  # an earlier attempt's
    with ExitStack() as cleanup:
        writer = TableWriter(path, cleanup)
        yield writer
        writer.flush()


def with_overhead(observations: pa.Table) -> pa.Table:
    """Replaces the total latency with the little that the other two timings leave unexplained, modulo 2**32."""
    explained = pc.add(observations["queue_delay_us"], observations["dispatch_latency_us"])
    overhead = pc.subtract(observations["total_latency_us"], explained)
    return observations.drop_columns("total_latency_us").append_column("overhead_us", overhead)


def write_rollups(path: Path, rollups: pa.Table) -> None:
    # In this order a histogram's buckets are adjacent, and their keys cost a few bits each.
    order = [name for name in ("measure", "target", "operation", "window_start", "key") if name in rollups.column_names]
    with open_table(path) as writer:
        writer.write(rollups.sort_by([(name, "ascending") for name in order]))
        writer.flush(even_if_empty=True)


def open_file(path: Path) -> pq.ParquetFile:
    return pq.ParquetFile(path, pre_buffer=False)


def read_table(path: Path, schema: pa.Schema) -> pa.Table:
    with open_file(path) as file:
        return _as(file.read(use_threads=False), schema)


def read_detail(file: pq.ParquetFile, group: int) -> pa.Table:
    """A row group of comparisons or of observations, in the engine's layout."""
    table = file.read_row_group(group, use_threads=False)
    if "overhead_us" not in table.column_names:
        return _as(table, COMPARISONS)
    total = pc.add(pc.add(table["queue_delay_us"], table["dispatch_latency_us"]), table["overhead_us"])
    return _as(table.append_column("total_latency_us", total), OBSERVATIONS)


def _as(table: pa.Table, schema: pa.Schema) -> pa.Table:
    return pa.table([table[name] for name in schema.names], schema=schema)
