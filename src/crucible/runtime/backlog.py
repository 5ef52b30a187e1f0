"""Evidence that waits in memory for the store."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crucible._native.core.vocabulary import Measure
from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS, Batch
from crucible.model import rollups
from crucible.model.books import SERVING, SKIPS
from crucible.model.detail import Detail
from crucible.model.evidence import Delivery

MAX_WAITING_DETAIL_BYTES = 32 << 20
MAX_WAITING_BATCHES = 1024
MAX_WAITING_ROLLUP_ROWS = 250_000


class Unstored(NamedTuple):
    """A backlog as it stood at one moment."""

    sequence: int
    """Of the delivery that holds it, or will. Whatever is added later goes in the same one."""
    id_offset: int
    """The engine counts from 1 at each start."""
    batches: tuple[Batch, ...]
    counts: tuple[pa.Table, ...]

    def detail(self) -> Detail:
        return Detail(
            pa.Table.from_batches([batch.comparisons for batch in self.batches], COMPARISONS),
            pa.Table.from_batches([batch.observations for batch in self.batches], OBSERVATIONS),
        ).renumbered(self.id_offset)

    def rollups(self) -> pa.Table:
        return pa.concat_tables(self.counts)


class Backlog:
    """What has arrived since the last delivery was made up. Past its limits it sheds detail, but never a count."""

    def __init__(self, since: float) -> None:
        self.since = since
        self.comparisons = 0
        self.unaccepted_requests = 0
        self._counts = rollups.Accumulator(rollups.WINDOWED)
        self._detail: list[Batch] = []
        self._detail_bytes = 0
        self._rollup_row_limit = MAX_WAITING_ROLLUP_ROWS
        self._pinned_names: dict[int, str] = {}
        self._queue_pressure = 0.0

    def with_loss(self, batch: Batch, counts: pa.Table) -> pa.Table:
        """Adds to a batch's rollups the rows that there is no room for."""
        if self._has_room() or not (rows := batch.comparisons.num_rows):
            return counts
        lost = rollups.Count(SERVING, 0, Measure.MEASURE_DETAIL_LOST, 0, 0, rows)
        return pa.concat_tables([counts, rollups.in_window([lost], batch.comparisons["occurred_at"][0].value / 1e6)])

    def add(self, batch: Batch, counts: pa.Table, pinned_names: dict[int, str]) -> None:
        """`counts` come from `with_loss`."""
        unaccepted = rollups.is_any(counts["measure"], [Measure.MEASURE_DROPPED, *SKIPS])
        unaccepted_requests = int(np.asarray(counts["count"])[unaccepted].sum())
        self._compact()
        self._pinned_names |= pinned_names
        self._queue_pressure = max(self._queue_pressure, batch.queue_pressure)
        self._counts.add(counts)
        self.unaccepted_requests += unaccepted_requests
        if batch.comparisons.num_rows and self._has_room():
            self._detail.append(batch._replace(rollups=None))
            self._detail_bytes += sum(table.get_total_buffer_size() for table in batch[:2])
            self.comparisons += batch.comparisons.num_rows

    def _has_room(self) -> bool:
        return self._detail_bytes < MAX_WAITING_DETAIL_BYTES and len(self._detail) < MAX_WAITING_BATCHES

    def _compact(self) -> None:
        """Gives up the rollups' resolution in time, if they have grown too many."""
        if sum(map(len, self._counts.parts())) > self._rollup_row_limit:
            collapsed = rollups.collapse(self._counts.rows())
            self._counts = rollups.Accumulator(rollups.WINDOWED)
            self._counts.add(collapsed)
            self._rollup_row_limit = collapsed.num_rows + MAX_WAITING_ROLLUP_ROWS

    def frozen(self, sequence: int, id_offset: int) -> Unstored:
        return Unstored(sequence, id_offset, tuple(self._detail), self._counts.parts())

    def as_delivery(self, sequence: int, id_offset: int) -> Delivery:
        whole = self.frozen(sequence, id_offset)
        return Delivery(sequence, *whole.detail(), whole.rollups(), self._pinned_names, self._queue_pressure)
