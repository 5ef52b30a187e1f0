"""Rows as one Arrow IPC stream, cut into the messages of an export."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import pyarrow as pa

from crucible.v1.evidence_pb2 import ExportEvidenceResponse

BATCH_ROWS = 16_384
"""A message is copied several times on its way, which is cheapest while it fits the processor's cache."""

MAX_MESSAGE_BYTES = 2 << 20
END_OF_STREAM = b"\xff\xff\xff\xff\x00\x00\x00\x00"
READ_AHEAD = 3

T = TypeVar("T")
Table = Callable[[pa.RecordBatch], pa.RecordBatch]
"""Turns stored rows into exported ones."""


def as_stream(
    table: Table, schema: pa.Schema, parts: Iterable[pa.Table], rows: int
) -> Iterator[ExportEvidenceResponse]:
    """`parts` have `schema`, and `rows` between them."""
    keep_freed_memory()
    # An empty batch makes the writer send the schema and every dictionary, so that later ones can go by themselves.
    empty = table(pa.RecordBatch.from_pylist([], schema))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, empty.schema) as writer:
        writer.write_batch(empty)
    opening = sink.getvalue().to_pybytes().removesuffix(END_OF_STREAM)
    batches = ((batch.serialize().to_pybytes(), len(batch)) for batch in _batches(table, parts))
    for data, count in chain([(opening, 0)], batches, [(END_OF_STREAM, 0)]):
        for start in range(0, len(data), MAX_MESSAGE_BYTES):
            end = start + MAX_MESSAGE_BYTES
            yield ExportEvidenceResponse(arrow_ipc=data[start:end], rows=count * (end >= len(data)), total_rows=rows)


def keep_freed_memory() -> None:
    """Stops glibc from returning each message's memory to the kernel and faulting it in again, which is slow.

    Freeing a large block raises its threshold for that to twice the block's size: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(2 * MAX_MESSAGE_BYTES)


def _batches(table: Table, parts: Iterable[pa.Table]) -> Iterator[pa.RecordBatch]:
    for part in parts:
        for batch in map(table, part.combine_chunks().to_batches()):
            yield from (batch.slice(start, BATCH_ROWS) for start in range(0, len(batch), BATCH_ROWS))


def read_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """Makes the next few on another thread, while the caller waits for the network."""
    pool = ThreadPoolExecutor(1, "export")
    try:
        coming = deque(pool.submit(next, items, None) for _ in range(READ_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(pool.submit(next, items, None))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
