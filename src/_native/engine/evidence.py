"""What the engine hands to Python: the layout of one batch of evidence.

Enumerated columns hold the numbers of `core.vocabulary`. Target 0 is the serving endpoint, and contenders follow in
the arena's order. An operation or a path is a keyed fingerprint; 0 means none, or past the limit on names.
"""

from typing import NamedTuple

import pyarrow as pa

COMPARISONS = pa.schema(
    [
        ("comparison_id", pa.uint64()),  # counts up from 1 within the run, in the order that comparisons finish
        ("occurred_at", pa.timestamp("us", "UTC")),
        ("operation", pa.uint64()),
        ("operation_class", pa.uint8()),  # Access
        ("expected_targets", pa.uint8()),
        ("observed_targets", pa.uint8()),
        ("consensus", pa.uint8()),
        ("latency_winner", pa.int8()),  # a target, or -1
        ("trace_id_high", pa.uint64()),  # both are 0 when there is none
        ("trace_id_low", pa.uint64()),
    ]
)

# A comparison's observations are adjacent, in target order, and in the same batch as the comparison.
OBSERVATIONS = pa.schema(
    [
        ("comparison_id", pa.uint64()),
        ("target", pa.uint8()),
        ("outcome", pa.uint8()),
        ("result", pa.uint8()),
        ("reason", pa.uint8()),
        ("status", pa.uint16()),  # the protocol's own code, or 0
        ("reply_bytes", pa.uint32()),
        ("result_count", pa.uint32()),
        ("digest", pa.uint64()),  # the first half of the digest that was compared, or 0
        ("queue_delay_us", pa.uint32()),
        ("dispatch_latency_us", pa.uint32()),
        ("total_latency_us", pa.uint32()),
        ("difference_kind", pa.uint8()),  # of the first difference
        ("difference_path", pa.uint64()),
    ]
)

# Rows add up across batches. Everything about one accepted request falls in the window of its acceptance, though
# perhaps in several batches: each contender's result is counted as soon as it is known.
ROLLUPS = pa.schema(
    [
        ("window_start", pa.timestamp("s", "UTC")),
        ("target", pa.uint8()),
        ("operation", pa.uint64()),
        ("measure", pa.uint8()),
        ("key", pa.uint32()),
        ("path", pa.uint64()),
        ("count", pa.int64()),
    ]
)


class Batch(NamedTuple):
    comparisons: pa.RecordBatch
    observations: pa.RecordBatch
    rollups: pa.RecordBatch
    names: dict[int, str]
    """Names first seen in this batch, by fingerprint. They come from traffic, so they must stay in memory."""
    queue_pressure: float
    """How full the hand-off queue is, from 0 to 1."""
