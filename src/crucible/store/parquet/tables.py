"""Parquet files, and the encodings that keep them small and cheap to write."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS
from crucible.store import files

DICTIONARY_COLUMNS = ["operation"]
STEADY_COLUMNS = ["outcome", "reason", "status", "result_count", "difference_kind", "difference_path"]
"""Often one value throughout a row group. Their statistics then say so, and they need not be decoded."""
STATISTICS_COLUMNS = ["comparison_id", "occurred_at", "window_start", "measure", *STEADY_COLUMNS]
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


def read_detail(file: pq.ParquetFile, group: int, targets: int) -> pa.Table:
    """A row group of comparisons or of observations, in the engine's layout."""
    stored, layout = file.schema.names, file.metadata.row_group(group)
    if "overhead_us" not in stored:
        return _as(file.read_row_group(group, use_threads=False), COMPARISONS)
    columns = {"target": np.frombuffer(bytes(range(targets)) * (layout.num_rows // targets), np.uint8)}
    for name in STEADY_COLUMNS:
        if (values := layout.column(stored.index(name)).statistics).min == values.max:
            columns[name] = np.full(layout.num_rows, values.min, f"u{OBSERVATIONS.field(name).type.byte_width}")
    read = file.read_row_group(group, [name for name in stored if name not in columns], use_threads=False)
    columns |= zip(read.column_names, read.columns, strict=True)
    explained = pc.add(read["queue_delay_us"], read["dispatch_latency_us"])
    return _as(columns | {"total_latency_us": pc.add(explained, read["overhead_us"])}, OBSERVATIONS)


def _as(columns: pa.Table | dict[str, Any], schema: pa.Schema) -> pa.Table:
    return pa.table([columns[name] for name in schema.names], schema=schema)
