"""The writer of one live run."""

import time
from collections.abc import Callable
from dataclasses import replace

import pyarrow as pa

from crucible.model import rollups
from crucible.model.evidence import Delivery, RunEvidence, RunState
from crucible.model.run import RunRecord
from crucible.store.parquet.directory import RunDirectory
from crucible.store.parquet.journal import Journal
from crucible.store.parquet.manifest import Manifest
from crucible.store.parquet.sealing import seal

MAX_JOURNAL_AGE_S = 1800


class ParquetRunWriter:
    """A journal is never reopened. After any doubt it is sealed, and the writer starts again from the manifest."""

    _sealed: RunEvidence
    _revision: int
    _unsealed: rollups.Accumulator

    def __init__(
        self, directory: RunDirectory, run: RunRecord, max_journal_bytes: int, after_seal: Callable[[], None]
    ) -> None:
        self._directory = directory
        self._max_journal_bytes = max_journal_bytes
        self._after_seal = after_seal
        self._live = directory.create(run)
        self._journal: Journal | None = None
        self._directory.consistently(self._load)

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
        self._seal(RunState.ENDED)
        return self._directory.consistently(self._directory.read)

    def close(self) -> None:
        self._close_journal()
        self._live.close()

    def _open_journal(self) -> Journal:
        if self._journal is None or self._is_due(self._journal):
            self._seal(RunState.RUNNING)
            return self._directory.consistently(self._load)
        return self._journal

    def _is_due(self, journal: Journal) -> bool:
        too_old = time.monotonic() - journal.opened_at_s >= MAX_JOURNAL_AGE_S
        return journal.size_bytes >= self._max_journal_bytes or (too_old and journal.size_bytes > 0)

    def _seal(self, state: RunState) -> None:
        self._close_journal()
        seal(self._directory, state)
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
        )
