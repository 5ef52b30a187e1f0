"""Turns a run's journal into Parquet files, in one step of the manifest."""

import time
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from crucible._native.core.vocabulary import ROLLUP_WINDOW_S, Result
from crucible.model import rollups
from crucible.model.evidence import RunState
from crucible.store.parquet import tables
from crucible.store.parquet.directory import RunDirectory
from crucible.store.parquet.journal import Chunk
from crucible.store.parquet.manifest import DETAIL_TABLES, Segment, segment_file


def seal(directory: RunDirectory, state: RunState) -> None:
    """Seals the journal, if there is one, and leaves the run in `state`."""
    crashed = state is RunState.INTERRUPTED
    with directory.edit() as manifest:
        stem = f"{manifest.journal_number:08}"
        counts = rollups.Accumulator(rollups.WINDOWED)
        with ExitStack() as stack:
            matched = _SegmentWriter(directory, f"{stem}.matched", False, stack)
            mismatched = _SegmentWriter(directory, f"{stem}.mismatched", True, stack)
            for chunk in directory.unsealed(manifest, crashed):
                _split(chunk, matched, mismatched)
                counts.add(chunk.rollups)
                manifest.progress = chunk.progress
        manifest.segments += [writer.segment() for writer in (matched, mismatched) if writer.comparisons]
        if (merged := counts.merged()).num_rows:
            manifest.rollups.append(directory.write_rollups(stem, merged))
            directory.set_totals(manifest, rollups.merge(directory.totals(manifest), rollups.without_time(merged)))
        manifest.journal_number += 1
        manifest.state = state
        if state is not RunState.RUNNING:
            manifest.ended_at_s = directory.last_alive_s(manifest.progress) if crashed else time.time()


class _SegmentWriter:
    def __init__(self, directory: RunDirectory, name: str, mismatched: bool, stack: ExitStack) -> None:
        self._name = name
        self._mismatched = mismatched
        self._paths = [directory.path / segment_file(name, table) for table in DETAIL_TABLES]
        self._comparisons, self._observations = (stack.enter_context(tables.open_table(path)) for path in self._paths)
        self._newest_us = 0
        self.comparisons = 0

    def write(self, comparisons: pa.Table, observations: pa.Table) -> None:
        self._comparisons.write(comparisons)
        self._observations.write(tables.with_overhead(observations))
        self._newest_us = int(comparisons["occurred_at"].cast(pa.int64()).to_numpy().max(initial=self._newest_us))
        self.comparisons += comparisons.num_rows

    def segment(self) -> Segment:
        window_end_s = (self._newest_us // 1_000_000 // ROLLUP_WINDOW_S + 1) * ROLLUP_WINDOW_S
        size_bytes = sum(path.stat().st_size for path in self._paths)
        return Segment(self._name, self._mismatched, self.comparisons, window_end_s, size_bytes)


def _split(chunk: Chunk, matched: _SegmentWriter, mismatched: _SegmentWriter) -> None:
    """Mismatches get files of their own, so that the disk budget can spare them without rewriting anything."""
    detail = chunk.comparisons, chunk.observations
    differs = chunk.observations["result"].to_numpy() == int(Result.RESULT_MISMATCHED)
    if not differs.any():
        matched.write(*detail)
        return
    ids = chunk.observations["comparison_id"].to_numpy()[differs]
    masks = [np.isin(table["comparison_id"].to_numpy(), ids) for table in detail]
    mismatched.write(*(table.filter(mask) for table, mask in zip(detail, masks, strict=True)))
    matched.write(*(table.filter(~mask) for table, mask in zip(detail, masks, strict=True)))
