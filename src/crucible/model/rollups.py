"""Arithmetic on rollups: tables of counts that add up, whatever batch, file or node they came from."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crucible._native.core.vocabulary import ROLLUP_WINDOW_S, Measure
from crucible._native.engine import evidence

WINDOWED = evidence.ROLLUPS.insert(1, pa.field("window_s", pa.uint32()))
"""The engine's rollups, with the length of each window: they grow with age."""

TOTALS = evidence.ROLLUPS.remove(0)
"""Rollups summed over time."""

OVERVIEW = pa.schema(field for field in WINDOWED if field.name not in ("operation", "path"))
"""Rollups summed over operations and paths."""

RATIOS = (Measure.MEASURE_LATENCY_RATIO, Measure.MEASURE_UNCROWDED_RATIO)
HISTOGRAMS = (Measure.MEASURE_DISPATCH_LATENCY, Measure.MEASURE_TOTAL_LATENCY, *RATIOS)
COUNTERS = tuple(measure for measure in Measure if measure not in HISTOGRAMS)
OVERVIEW_MEASURES = (*COUNTERS, Measure.MEASURE_DISPATCH_LATENCY)

UNTIMED = 2
"""Takes the place of the operation in a histogram that is not kept apart by operation. Fingerprints are odd."""

MAX_TIMED_OPERATIONS = 400
"""Shared out among the targets."""

BUSY_REQUESTS = 100

MIN_ROWS_TO_MERGE = 20_000
MAX_UNMERGED_TABLES = 64


class Count(NamedTuple):
    """One row of TOTALS."""

    target: int
    operation: int
    measure: int
    key: int
    path: int
    amount: int


class RollupQuery(NamedTuple):
    """The rollups of some measures, in the windows that overlap a time."""

    measures: tuple[int, ...]
    operation: int | None = None
    by_operation: bool = False
    """The answer is as WINDOWED, and otherwise as OVERVIEW."""
    since_s: int = -(2**62)
    until_s: int = 2**62

    def fits_overview(self) -> bool:
        return self.operation is None and not self.by_operation and set(self.measures) <= set(OVERVIEW_MEASURES)

    def answer(self, rollups: pa.Table) -> pa.Table:
        starts, ends = window_bounds(rollups)
        wanted = is_any(rollups["measure"], self.measures) & (ends > self.since_s) & (starts < self.until_s)
        if self.operation is not None:
            wanted &= np.asarray(rollups["operation"]) == np.uint64(self.operation)
        return (rollups if self.by_operation else rollups.select(OVERVIEW.names)).filter(wanted)


def overview(rollups: pa.Table) -> pa.Table:
    return merge(RollupQuery(OVERVIEW_MEASURES).answer(rollups))


def rows_of(table: pa.Table) -> Iterable[tuple[int, ...]]:
    return zip(*(column.to_numpy().tolist() for column in table.columns), strict=True)


def counts_of(totals: pa.Table) -> list[Count]:
    return [Count(*row) for row in rows_of(totals)]


def where(rollups: pa.Table, column: str, values: Iterable[int]) -> pa.Table:
    return rollups.filter(is_any(rollups[column], values))


def is_any(column: pa.ChunkedArray, values: Iterable[int]) -> np.ndarray:
    return np.asarray(pc.is_in(column, pa.array(values, column.type)))


def with_columns(table: pa.Table, **columns: object) -> pa.Table:
    return pa.table({name: columns.get(name, table[name]) for name in table.column_names}, schema=table.schema)


def windowed(rollups: pa.RecordBatch) -> pa.Table:
    lengths = pa.array(np.full(rollups.num_rows, ROLLUP_WINDOW_S, np.uint32))
    return pa.table(rollups).add_column(1, WINDOWED.field("window_s"), lengths)


def in_window(counts: Iterable[Count], at_s: float) -> pa.Table:
    """Rollups for what the engine could not count itself."""
    start = int(at_s) // ROLLUP_WINDOW_S * ROLLUP_WINDOW_S
    rows = [dict(zip(WINDOWED.names, (start, ROLLUP_WINDOW_S, *count), strict=True)) for count in counts]
    return pa.Table.from_pylist(rows, schema=WINDOWED)


def merge(*tables: pa.Table) -> pa.Table:
    """Adds up the rows that differ only in their count."""
    table = pa.concat_tables(tables)
    keys = [name for name in table.column_names if name != "count"]
    sums = table.group_by(keys, use_threads=False).aggregate([("count", "sum")])
    return sums.select([*keys, "count_sum"]).rename_columns([*keys, "count"])


def subtract(totals: pa.Table, part: pa.Table) -> pa.Table:
    rest = merge(totals, with_columns(part, count=pc.negate(part["count"])))
    return rest.filter(pc.not_equal(rest["count"], 0))


def without_time(rollups: pa.Table) -> pa.Table:
    """As TOTALS. The summary has no ratio for each operation, so those histograms are summed over operations too."""
    return _untimed(rollups.select(TOTALS.names), is_any(rollups["measure"], RATIOS))


def _untimed(rollups: pa.Table, chosen: np.ndarray) -> pa.Table:
    return with_columns(rollups, operation=np.where(chosen, UNTIMED, rollups["operation"].to_numpy()))


def window_starts(rollups: pa.Table) -> np.ndarray:
    return np.asarray(rollups["window_start"]).view(np.int64)


def window_bounds(rollups: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """When each row's window starts and ends, in seconds since the epoch."""
    starts = window_starts(rollups)
    return starts, starts + rollups["window_s"].to_numpy()


def coarsen(rollups: pa.Table, window_s: int) -> pa.Table:
    """Widens each window to multiples of `window_s`."""
    starts, ends = window_bounds(rollups)
    starts = starts // window_s * window_s
    return with_columns(rollups, window_start=starts, window_s=-((starts - ends) // window_s) * window_s)


def collapse(rollups: pa.Table) -> pa.Table:
    """Puts every row in one window, which spans them all."""
    starts, ends = window_bounds(rollups)
    first, rows = starts.min(), len(starts)
    return merge(with_columns(rollups, window_start=np.full(rows, first), window_s=np.full(rows, ends.max() - first)))


def timed_in(rollups: pa.Table) -> set[int]:
    """The operations that have histograms of their own."""
    return set(where(rollups, "measure", HISTOGRAMS)["operation"].unique().to_pylist()) - {UNTIMED}


class TimedOperations:
    """Bounds how many operations have histograms of their own, since each costs hundreds of rows in every window.

    Half the places go to whichever come first. The rest are kept for busy ones, which a scanner's paths are not.
    """

    def __init__(self, targets: int) -> None:
        self._places = MAX_TIMED_OPERATIONS // targets
        self._timed: set[int] = set()
        self._requests: Counter[int] = Counter()

    def keep(self, operations: set[int]) -> None:
        """Those of an earlier start keep their places, or each restart would raise the bound."""
        self._timed |= operations

    def limit(self, rollups: pa.Table) -> pa.Table:
        """Total latency is never kept by operation: it differs from dispatch latency only by Crucible's own delay."""
        if len(self._timed) < self._places:
            self._admit(where(rollups, "measure", [Measure.MEASURE_ACCEPTED]))
        measures = rollups["measure"]
        unplaced = is_any(measures, HISTOGRAMS) & ~is_any(rollups["operation"], self._timed)
        return _untimed(rollups, unplaced | is_any(measures, [Measure.MEASURE_TOTAL_LATENCY]))

    def _admit(self, accepted: pa.Table) -> None:
        for operation, count in rows_of(accepted.select(["operation", "count"])):
            self._requests[operation] += count
            busy = self._requests[operation] >= BUSY_REQUESTS
            if len(self._timed) < (self._places if busy else self._places // 2):
                self._timed.add(operation)


class Accumulator:
    """A running sum that merges seldom enough to cost a constant for each row added, and often enough to stay small."""

    def __init__(self, schema: pa.Schema) -> None:
        self._tables = [schema.empty_table()]
        self._unmerged_rows = 0

    def add(self, rollups: pa.Table) -> None:
        self._tables.append(rollups)
        self._unmerged_rows += rollups.num_rows
        if self._unmerged_rows > max(2 * self._tables[0].num_rows, MIN_ROWS_TO_MERGE):
            self.merged()
        elif len(self._tables) > MAX_UNMERGED_TABLES:
            self._tables[1:] = [pa.concat_tables(self._tables[1:]).combine_chunks()]

    def parts(self) -> tuple[pa.Table, ...]:
        return tuple(self._tables)

    def rows(self) -> pa.Table:
        """The sum so far, in which a key may repeat."""
        return pa.concat_tables(self._tables)

    def merged(self) -> pa.Table:
        self._tables, self._unmerged_rows = [merge(*self._tables)], 0
        return self._tables[0]
