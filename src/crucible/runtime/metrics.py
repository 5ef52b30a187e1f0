"""What this process's runs have counted since it started. Retention never lowers it."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from crucible._native.core.vocabulary import Measure
from crucible._native.engine.evidence import Batch
from crucible.model import rollups

COLUMNS = pa.schema(rollups.TOTALS.field(name) for name in ("target", "measure", "key", "count"))
MEASURES = (
    Measure.MEASURE_ACCEPTED,
    Measure.MEASURE_DROPPED,
    Measure.MEASURE_SKIPPED_READS,
    Measure.MEASURE_SKIPPED_WRITES,
    Measure.MEASURE_CONSENSUS,
    Measure.MEASURE_READ_OUTCOME,
    Measure.MEASURE_WRITE_OUTCOME,
    Measure.MEASURE_FAILED,
    Measure.MEASURE_DISPATCH_LATENCY,
)


class Source(NamedTuple):
    organization_uuid: str
    interlay_uuid: str
    contenders: tuple[str, ...]


GONE = Source("", "", ())
"""Takes over a deleted interlay's counts, so that the process's totals do not fall."""


class Metrics:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._counts = {GONE: rollups.Accumulator(COLUMNS)}

    def observer(self, organization_uuid: str, interlay_uuid: str, names: tuple[str, ...]) -> Callable[[Batch], None]:
        with self._lock:
            source = Source(organization_uuid, interlay_uuid, names)
            counts = self._counts.setdefault(source, rollups.Accumulator(COLUMNS))

        def observe(batch: Batch) -> None:
            if batch.rollups.num_rows:
                wanted = rollups.where(pa.table(batch.rollups).select(COLUMNS.names), "measure", MEASURES)
                with self._lock:
                    counts.add(wanted)

        return observe

    def forget(self, interlay_uuid: str) -> None:
        with self._lock:
            for source in [source for source in self._counts if source.interlay_uuid == interlay_uuid]:
                self._counts[GONE].add(self._counts.pop(source).rows())

    def read(self) -> dict[Source, pa.Table]:
        with self._lock:
            unmerged = {source: counts.rows() for source, counts in self._counts.items()}
        return {source: rollups.merge(rows) for source, rows in unmerged.items()}
