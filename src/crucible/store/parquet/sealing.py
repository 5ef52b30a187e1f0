"""Turns a run's journal into Parquet files, in one step of the manifest."""

import time
from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from crucible._native.core.vocabulary import ROLLUP_WINDOW_S, Result
from crucible.model import rollups
from crucible.model.detail import ComparisonQuery, Detail
from crucible.model.evidence import RunState
from crucible.store.parquet import tables
from crucible.store.parquet.directory import RunDirectory
from crucible.store.parquet.manifest import DETAIL_TABLES, Manifest, Segment, segment_file
from crucible.store.parquet.traits import traits_of

MIN_ROW_GROUP_OBSERVATIONS = 100_000
MISMATCHES = ComparisonQuery(result=Result.RESULT_MISMATCHED)


def recover(directory: RunDirectory) -> None:
    """Records the run's crash, if it has had one."""
    if directory.manifest_and_crash()[1]:
        with directory.edit() as manifest:
            if directory.manifest_and_crash()[1]:  # unless another has just done so, or has taken the run up
                seal(directory, manifest, RunState.INTERRUPTED)


def seal(directory: RunDirectory, manifest: Manifest, state: RunState) -> None:
    """Within an edit, seals the journal, if there is one, and leaves the run in `state`."""
    crashed = state is RunState.INTERRUPTED
    stem = f"{manifest.journal_number:08}"
    counts = rollups.Accumulator(rollups.WINDOWED)
    with ExitStack() as stack:
        matched = _SegmentWriter(directory, f"{stem}.matched", False, stack)
        mismatched = _SegmentWriter(directory, f"{stem}.mismatched", True, stack)
        for chunk in directory.unsealed(manifest, crashed):
            _split(chunk.detail, matched, mismatched)
            counts.add(chunk.rollups)
            manifest.progress = chunk.progress
    manifest.segments += [writer.segment() for writer in (matched, mismatched) if writer.comparisons]
    if (merged := counts.merged()).num_rows:
        directory.add_rollups(manifest, stem, merged)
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
        self._ids: list[int] = []
        self._times_us: list[int] = []
        self._traits = 0
        self._waiting_observations = 0
        self.comparisons = 0

    def write(self, detail: Detail) -> None:
        if not detail.size:
            return
        self._comparisons.write(detail.comparisons)
        self._observations.write(tables.with_overhead(detail.observations))
        self._ids += _extremes(detail.comparisons["comparison_id"])
        self._times_us += _extremes(detail.comparisons["occurred_at"])
        self._traits |= traits_of(detail)
        self.comparisons += detail.size
        self._waiting_observations += detail.observations.num_rows
        if self._waiting_observations >= MIN_ROW_GROUP_OBSERVATIONS:
            self._comparisons.flush()
            self._observations.flush()
            self._waiting_observations = 0

    def segment(self) -> Segment:
        return Segment(
            name=self._name,
            mismatched=self._mismatched,
            comparisons=self.comparisons,
            first_id=min(self._ids),
            last_id=max(self._ids),
            first_window_end_s=_window_end_s(min(self._times_us)),
            last_window_end_s=_window_end_s(max(self._times_us)),
            traits=self._traits,
            size_bytes=sum(path.stat().st_size for path in self._paths),
        )


def _extremes(column: pa.ChunkedArray) -> tuple[int, int]:
    values = np.asarray(column).view(np.int64)
    return int(values.min()), int(values.max())


def _window_end_s(at_us: int) -> int:
    return (at_us // 1_000_000 // ROLLUP_WINDOW_S + 1) * ROLLUP_WINDOW_S


def _split(detail: Detail, matched: _SegmentWriter, mismatched: _SegmentWriter) -> None:
    """Mismatches get files of their own, so that the disk budget can spare them without rewriting anything."""
    if (differs := detail.passing(MISMATCHES)).any():
        mismatched.write(detail.filter(differs))
        detail = detail.filter(~differs)
    matched.write(detail)
