"""Trace ids, which are stored as two 64-bit halves and shown as 32 hex digits."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crucible.model.errors import InvalidArgumentError

COLUMNS = ["trace_id_high", "trace_id_low"]
DIGITS = 32
SPELLING = re.compile(r"(?:[\da-f]{2}-)?(?!0{32})([\da-f]{32})(?:-[\da-f]{16}-[\da-f]{2})?", re.ASCII | re.IGNORECASE)


class TraceId(NamedTuple):
    high: int
    low: int

    @classmethod
    def parse(cls, text: str) -> "TraceId":
        if not (spelled := SPELLING.fullmatch(text)):
            raise InvalidArgumentError("a trace id is 32 hex digits, not all 0, or a W3C traceparent", "BAD_TRACE_ID")
        return cls(*divmod(int(spelled[1], 16), 2**64))

    def found_in(self, comparisons: pa.Table) -> np.ndarray:
        high, low = _halves(comparisons)
        found: np.ndarray = (high == np.uint64(self.high)) & (low == np.uint64(self.low))
        return found


def are_traced(comparisons: pa.Table | pa.RecordBatch) -> np.ndarray:
    high, low = _halves(comparisons)
    traced: np.ndarray = (high | low) != 0
    return traced


def spelled_trace_ids(comparisons: pa.Table | pa.RecordBatch) -> pa.Array:
    """Null where there is none."""
    traced = are_traced(comparisons)
    if not traced.any():
        return pa.nulls(len(traced), pa.string())
    digits = np.column_stack(_halves(comparisons))[traced].astype(">u8").tobytes().hex().encode()
    offsets = np.concatenate([[0], traced.cumsum() * DIGITS]).astype(np.int32)
    buffers = [np.packbits(traced, bitorder="little"), offsets, digits]
    return pa.Array.from_buffers(pa.string(), len(traced), [pa.py_buffer(each) for each in buffers])


def _halves(comparisons: pa.Table | pa.RecordBatch) -> list[np.ndarray]:
    return [np.asarray(comparisons[name]) for name in COLUMNS]
