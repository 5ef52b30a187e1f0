"""The open end of a run: an Arrow IPC stream with one row for each delivery.

A row holds all three tables as lists, so a delivery is a single message, and a torn one is lost whole.
"""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS
from crucible.model.detail import Detail
from crucible.model.evidence import Delivery
from crucible.model.rollups import WINDOWED
from crucible.store import files

TABLES = {"comparisons": COMPARISONS, "observations": OBSERVATIONS, "rollups": WINDOWED}
SCHEMA = pa.schema(
    [
        *((name, pa.list_(pa.struct(schema))) for name, schema in TABLES.items()),
        ("queue_pressure", pa.float64()),
        ("stored_at_s", pa.float64()),
        ("sequence", pa.int64()),  # last, so that a message whose end never reached the disk reads as 0
    ]
)

MAX_CHUNK_BYTES = 1 << 20
"""A delivery this large is a chunk by itself, and so is not copied to join others."""

MAX_CHUNK_DELIVERIES = 256
"""Each costs far more memory as Arrow objects than a small one holds in data."""


class Progress(NamedTuple):
    """As of the last delivery stored."""

    sequence: int = 0
    stored_at_s: float = 0
    queue_pressure: float = 0
    peak_queue_pressure: float = 0
    last_comparison_id: int = 0

    def after(self, sequence: int, stored_at_s: float, queue_pressure: float) -> "Progress":
        peak = max(self.peak_queue_pressure, queue_pressure)
        return Progress(sequence, stored_at_s, queue_pressure, peak, self.last_comparison_id)

    def past(self, comparisons: pa.Table) -> "Progress":
        return self._replace(last_comparison_id=comparisons["comparison_id"][-1].as_py()) if comparisons else self


class Chunk(NamedTuple):
    """Consecutive deliveries, read back."""

    comparisons: pa.Table
    observations: pa.Table
    rollups: pa.Table
    progress: Progress

    @property
    def detail(self) -> Detail:
        return Detail(self.comparisons, self.observations)


class Journal:
    def __init__(self, path: Path, progress: Progress) -> None:
        self._file = files.open_private(path)
        self._header = SCHEMA.serialize().to_pybytes()
        self._directory = path.parent
        self.opened_at_s = time.monotonic()
        self.size_bytes = 0
        self.progress = progress

    def append(self, delivery: Delivery) -> None:
        """After a failure, the retry overwrites whatever part was written."""
        if not self.size_bytes:
            files.sync_directory(self._directory)
            self.size_bytes = files.write_all(self._file, self._header)
        now_s = time.time()
        columns = [_as_one_list(getattr(delivery, name)) for name in TABLES]
        row = pa.record_batch([*columns, [delivery.queue_pressure], [now_s], [delivery.sequence]], schema=SCHEMA)
        self.size_bytes = files.write_all(self._file, row.serialize(), self.size_bytes)
        self.progress = self.progress.after(delivery.sequence, now_s, delivery.queue_pressure).past(
            delivery.comparisons
        )

    def close(self) -> None:
        self._file.close()


def _as_one_list(table: pa.Table) -> pa.ListArray:
    columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
    rows = pa.StructArray.from_arrays(columns, fields=list(table.schema))
    return pa.ListArray.from_arrays(np.array([0, len(rows)], np.int32), rows)


def replay(path: Path, progress: Progress) -> Iterator[Chunk]:
    """The whole deliveries that follow `progress`, in chunks of bounded size."""
    rows = _whole_rows(path, progress.sequence)
    while batches := list(_up_to_bytes(islice(rows, MAX_CHUNK_DELIVERIES), MAX_CHUNK_BYTES)):
        table = pa.Table.from_batches(batches).combine_chunks()
        for fields in table.select(["sequence", "stored_at_s", "queue_pressure"]).to_pylist():
            progress = progress.after(**fields)
        comparisons, observations, rollups = (
            pa.table(pc.list_flatten(table[name]).flatten(), schema=schema) for name, schema in TABLES.items()
        )
        progress = progress.past(comparisons)
        yield Chunk(comparisons, observations, rollups, progress)


def _up_to_bytes(rows: Iterator[pa.RecordBatch], limit: int) -> Iterator[pa.RecordBatch]:
    for row in rows:
        yield row
        if (limit := limit - row.get_total_buffer_size()) <= 0:
            return


def _whole_rows(path: Path, sequence: int) -> Iterator[pa.RecordBatch]:
    try:
        with pa.OSFile(str(path)) as file:
            for row in pa.ipc.open_stream(file, options=pa.ipc.IpcReadOptions(use_threads=False)):
                row.validate()
                if row["sequence"][0].as_py() <= sequence:
                    return
                sequence = row["sequence"][0].as_py()
                yield row
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, FileNotFoundError):
        return
    except OSError as error:
        # Arrow reports a short message as an OSError too, but without a number.
        if error.errno is not None:
            raise
