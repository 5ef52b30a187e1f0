"""Queries over one run's files. Each takes a manifest, and is meant for `RunDirectory.consistently`."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crucible.model import rollups, traces
from crucible.model.detail import NAMED_COLUMN, NO_DETAIL, ComparisonQuery, Detail
from crucible.model.rollups import RollupQuery
from crucible.store.parquet import scratch, tables
from crucible.store.parquet.directory import RunDirectory
from crucible.store.parquet.manifest import DETAIL_TABLES, Manifest, Segment
from crucible.store.parquet.traits import may_hold
from crucible.store.protocol import Scan, StoredRollups


def read_rollups(directory: RunDirectory, query: RollupQuery, manifest: Manifest, crashed: bool) -> StoredRollups:
    brief = query.fits_overview()
    parts = [query.answer(rollups.WINDOWED.empty_table())]
    for file in manifest.rollups:
        if file.last_window_end_s > query.since_s and file.first_window_start_s < query.until_s:
            name, schema = (file.overview, rollups.OVERVIEW) if brief else (file.name, rollups.WINDOWED)
            parts.append(query.answer(tables.read_table(directory.path / name, schema)))
    progress = manifest.progress
    for chunk in directory.unsealed(manifest, crashed):
        parts.append(query.answer(chunk.rollups))
        progress = chunk.progress
    return StoredRollups(pa.concat_tables(parts), progress.sequence)


def read_comparisons(directory: RunDirectory, query: ComparisonQuery, manifest: Manifest, _crashed: bool) -> Detail:
    page = _Page(query)
    if query.before > manifest.progress.last_comparison_id + 1:
        for chunk in directory.unsealed(manifest, crashed=False):
            page.offer(chunk.detail)
    targets = len(directory.run.targets)
    for segment in sorted(manifest.segments, key=lambda segment: -segment.last_id):
        if page.wants(segment.first_id, segment.last_id) and may_hold(segment.traits, query, targets):
            _search(directory, segment, page)
    return page.found


class _Page:
    """The best answer so far. Once it is full, only newer rows can improve it."""

    def __init__(self, query: ComparisonQuery) -> None:
        self._query = query
        self.found = NO_DETAIL

    def wants(self, first_id: int, last_id: int) -> bool:
        return first_id < self._query.before and last_id >= self._query.since

    def may_find_trace(self, comparisons: pq.ParquetFile, group: int) -> bool:
        """A trace is rare, so its columns are read before all the others."""
        if not (wanted := self._query.trace_id):
            return True
        return bool(wanted.found_in(comparisons.read_row_group(group, traces.COLUMNS, use_threads=False)).any())

    def offer(self, detail: Detail) -> None:
        if (better := detail.newest(self._query)).size:
            self.found = Detail.joined([self.found, better]).newest(self._query)
            if self.found.size == self._query.limit:
                self._query = self._query._replace(since=int(self.found.ids()[-1]))


def _search(directory: RunDirectory, segment: Segment, page: _Page) -> None:
    with ExitStack() as stack:
        both = [stack.enter_context(tables.open_file(directory.path / segment.file(name))) for name in DETAIL_TABLES]
        for group in reversed(range(both[0].num_row_groups)):
            ids = both[0].metadata.row_group(group).column(0).statistics
            if page.wants(ids.min, ids.max) and page.may_find_trace(both[0], group):
                page.offer(Detail(*(tables.read_detail(file, group, len(directory.run.targets)) for file in both)))


def open_scan(directory: RunDirectory, table: str, stack: ExitStack, manifest: Manifest, _crashed: bool) -> Scan:
    """It is readable until `stack` closes."""
    paths = [directory.path / segment.file(table) for segment in manifest.segments]
    held = stack.enter_context(scratch.holding(directory.path.parent, paths))
    unsealed, progress = [], manifest.progress
    for chunk in directory.unsealed(manifest, crashed=False):
        unsealed.append(getattr(chunk, table))
        progress = chunk.progress

    # The totals name every fingerprint in the sealed rows, but for rows that have outlived their rollups.
    column = NAMED_COLUMN[table]
    named = [directory.totals(manifest)[column.removeprefix("difference_")], *(part[column] for part in unsealed)]
    codes = {code for part in named for code in part.unique().to_pylist()}
    for segment, path in zip(manifest.segments, held, strict=True):
        if segment.first_window_end_s <= manifest.removed.expired_until_s:
            with tables.open_file(path) as file:
                codes.update(np.unique(file.read([column], use_threads=False)[column]).tolist())

    targets = len(directory.run.targets)
    rows_each = targets if table == "observations" else 1
    rows = rows_each * sum(segment.comparisons for segment in manifest.segments) + sum(map(len, unsealed))
    return Scan(rows, codes, chain(_row_groups(held, targets), unsealed), progress.sequence)


def _row_groups(paths: list[Path], targets: int) -> Iterator[pa.Table]:
    for path in paths:
        with tables.open_file(path) as file:
            yield from (tables.read_detail(file, group, targets) for group in range(file.num_row_groups))
