"""The writer of one live run."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import BinaryIO
from uuid import uuid4

import pyarrow as pa

from crucible.model import rollups
from crucible.model.books import unclean_shutdowns
from crucible.model.errors import CrucibleError
from crucible.model.evidence import Delivery, RunEvidence, RunState
from crucible.model.run import RunRecord
from crucible.store.parquet.directory import RunDirectory
from crucible.store.parquet.journal import Journal
from crucible.store.parquet.manifest import Manifest
from crucible.store.parquet.sealing import recover, seal

MAX_JOURNAL_AGE_S = 1800


class ParquetRunWriter:
    """A journal is never reopened. After any doubt it is sealed, and the writer starts again from the manifest."""

    _sealed: RunEvidence
    _revision: int
    _unsealed: rollups.Accumulator

    def __init__(
        self,
        directory: RunDirectory,
        run: RunRecord,
        max_journal_bytes: int,
        after_seal: Callable[[], None],
        unrecorded_starts: int,
        leave_unrecorded: Callable[[int], None],
    ) -> None:
        """Starts that left no mark on the disk are recorded with this one, or else handed to `leave_unrecorded`."""
        self._directory = directory
        self._run = run
        self._max_journal_bytes = max_journal_bytes
        self._after_seal = after_seal
        self._unrecorded_starts = unrecorded_starts
        self._leave_unrecorded = leave_unrecorded
        self._live: BinaryIO | None = None
        self._start_number = 0
        self._has_begun = False
        self._journal: Journal | None = None

    def append(self, delivery: Delivery) -> RunEvidence:
        journal = self._open_journal()
        if delivery.sequence > journal.progress.sequence:
            if delivery.pinned_names:
                self._directory.pin(delivery.pinned_names)
            journal.append(delivery)
            self._unsealed.add(rollups.without_time(delivery.rollups))
        return self._stored(journal)

    def refresh(self) -> RunEvidence:
        journal = self._open_journal()
        self._directory.consistently(self._follow_upkeep)
        return self._stored(journal)

    def finish(self) -> RunEvidence:
        if not self._has_begun:
            self._begin()
        self._seal(RunState.ENDED)
        return self._directory.consistently(self._directory.read)

    def close(self) -> None:
        if not self._has_begun:
            self._leave_unrecorded(self._unrecorded_starts + 1)
        try:
            self._close_journal()
        finally:
            if self._live:
                self._live.close()

    def _begin(self) -> None:
        directory = self._directory
        if not self._live:
            if directory.exists():
                self._require_same_run()
                recover(directory)  # first, because readers cannot tell a crash once the run is live again
            self._live = directory.claim()
        if creating := not directory.exists():
            directory.describe(self._run)
        with directory.edit(creating=creating) as manifest:
            self._start_number = self._start_number or 1 + max(
                manifest.starts + self._unrecorded_starts, self._run.earlier_starts
            )
            if manifest.starts < self._start_number:  # or else an attempt that seemed to fail has done it
                self._record_start(manifest)
        self._has_begun = True

    def _require_same_run(self) -> None:
        stored, run = self._directory.run, self._run
        if (stored.fingerprint_key, len(stored.targets)) != (run.fingerprint_key, len(run.targets)):
            raise CrucibleError(f"a different run is stored as {run.run_uuid}")

    def _record_start(self, manifest: Manifest) -> None:
        if manifest.starts and manifest.state is RunState.RUNNING:
            seal(self._directory, manifest, RunState.INTERRUPTED)
        if unrecorded := self._start_number - 1 - manifest.starts:
            gap = rollups.in_window([unclean_shutdowns(unrecorded)], time.time())
            self._directory.add_rollups(manifest, uuid4().hex, gap)
        manifest.starts, manifest.state, manifest.ended_at_s = self._start_number, RunState.RUNNING, None
        manifest.progress = manifest.progress._replace(stored_at_s=time.time(), queue_pressure=0)

    def _open_journal(self) -> Journal:
        if not self._has_begun:
            self._begin()
        elif self._journal is None or self._is_due(self._journal):
            self._seal(RunState.RUNNING)
        return self._journal or self._directory.consistently(self._load)

    def _is_due(self, journal: Journal) -> bool:
        too_old = time.monotonic() - journal.opened_at_s >= MAX_JOURNAL_AGE_S
        return journal.size_bytes >= self._max_journal_bytes or (too_old and journal.size_bytes > 0)

    def _seal(self, state: RunState) -> None:
        self._close_journal()
        with self._directory.edit() as manifest:
            seal(self._directory, manifest, state)
        self._after_seal()

    def _close_journal(self) -> None:
        if self._journal is not None:
            self._journal.close()
            self._journal = None

    def _follow_upkeep(self, manifest: Manifest, _crashed: bool) -> None:
        if manifest.revision != self._revision:
            self._sealed = replace(self._sealed, totals=self._directory.totals(manifest), removed=manifest.removed)
            self._revision = manifest.revision

    def _load(self, manifest: Manifest, _crashed: bool) -> Journal:
        self._sealed = self._directory.read(manifest, crashed=False)
        self._revision = manifest.revision
        self._unsealed = rollups.Accumulator(rollups.TOTALS)
        self._journal = Journal(self._directory.path / manifest.journal, manifest.progress)
        return self._journal

    def _stored(self, journal: Journal) -> RunEvidence:
        return replace(
            self._sealed,
            totals=pa.concat_tables([self._sealed.totals, self._unsealed.rows()]),
            queue_pressure=journal.progress.queue_pressure,
            peak_queue_pressure=journal.progress.peak_queue_pressure,
            sequence=journal.progress.sequence,
            last_comparison_id=journal.progress.last_comparison_id,
        )
