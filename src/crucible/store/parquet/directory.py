"""One run's directory: reading it while others change it, and changing it atomically.

Sealed files never change. A change writes new files and then replaces the manifest, so a crash leaves the old state or
the new one, and at worst some files that nothing lists.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, TypeVar

import pyarrow as pa

from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS
from crucible.model import rollups
from crucible.model.books import Books, after_crash
from crucible.model.errors import AbortedError
from crucible.model.evidence import RunEvidence, RunState, RunStatus, by_fingerprint
from crucible.model.run import RunRecord
from crucible.store import files
from crucible.store.parquet import journal, tables
from crucible.store.parquet.journal import Chunk, Progress
from crucible.store.parquet.manifest import Manifest, RollupFile, overview_file, record_from_json, record_to_json

MANIFEST = "manifest.json"
MAX_READ_ATTEMPTS = 20
MAX_CLAIM_ATTEMPTS = 20
CLAIM_INTERVAL_S = 0.005

T = TypeVar("T")


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._run: RunRecord | None = None

    def exists(self) -> bool:
        return (self.path / MANIFEST).exists()

    def claim(self) -> BinaryIO:
        """Returns the lock that says the run is live."""
        self.path.mkdir(files.DIRECTORY_MODE, exist_ok=True)
        files.sync_directory(self.path.parent)
        for _ in range(MAX_CLAIM_ATTEMPTS):
            with suppress(BlockingIOError):
                return files.lock(self.path / "live.lock", wait=False)
            time.sleep(CLAIM_INTERVAL_S)  # whoever asks if it is live holds the lock for a moment
        raise AbortedError(f"run {self.path.name} has another writer", "RUN_ACTIVE")

    def is_live(self) -> bool:
        return files.is_locked(self.path / "live.lock")

    def describe(self, run: RunRecord) -> None:
        """For a run that does not exist yet. Its first edit makes it exist."""
        files.replace_json(self.path / "run.json", record_to_json(run))
        files.replace_json(self.path / "names.json", {})

    @property
    def run(self) -> RunRecord:
        self._run = self._run or record_from_json(RunRecord, json.loads((self.path / "run.json").read_bytes()))
        return self._run

    def manifest(self) -> Manifest:
        return Manifest.from_json(json.loads((self.path / MANIFEST).read_bytes()))

    def manifest_and_crash(self) -> tuple[Manifest, bool]:
        """The manifest, and whether the run has crashed without that being recorded yet."""
        # Asked on both sides, so that a run that ends or begins in between is not taken for a crash.
        was_live = self.is_live()
        manifest = self.manifest()
        return manifest, manifest.state is RunState.RUNNING and not was_live and not self.is_live()

    def names(self) -> dict[int, str]:
        return by_fingerprint(self.run, self.run.declared_names) | self._pinned()

    def pin(self, names: Mapping[int, str]) -> None:
        with files.lock(self.path / "edit.lock"):
            pinned = self._pinned() | dict(names)
            files.replace_json(self.path / "names.json", {f"{code:016x}": name for code, name in pinned.items()})

    def _pinned(self) -> dict[int, str]:
        return {int(code, 16): name for code, name in json.loads((self.path / "names.json").read_bytes()).items()}

    def totals(self, manifest: Manifest) -> pa.Table:
        if manifest.totals is None:
            return rollups.TOTALS.empty_table()
        return tables.read_table(self.path / manifest.totals, rollups.TOTALS)

    def unsealed(self, manifest: Manifest, crashed: bool) -> Iterator[Chunk]:
        """The journal and then, after a crash, the rollups that record it and balance the books."""
        progress = manifest.progress
        counters = rollups.Accumulator(rollups.TOTALS)
        for chunk in journal.replay(self.path / manifest.journal, progress):
            yield chunk
            progress = chunk.progress
            if crashed:
                counters.add(rollups.without_time(chunk.rollups))
        if crashed:
            counters.add(self.totals(manifest))
            balance = rollups.in_window(after_crash(self.run, Books(counters.rows())), self.last_alive_s(progress))
            yield Chunk(COMPARISONS.empty_table(), OBSERVATIONS.empty_table(), balance, progress)

    def last_alive_s(self, progress: Progress) -> float:
        return max(progress.stored_at_s, self.run.started_at.timestamp())

    def consistently(self, read: Callable[[Manifest, bool], T]) -> T:
        """Calls `read` with `manifest_and_crash` until no change has removed a file from under it."""
        for _ in range(MAX_READ_ATTEMPTS):
            manifest, crashed = self.manifest_and_crash()
            try:
                result = read(manifest, crashed)
            except FileNotFoundError:
                if self.manifest().revision == manifest.revision:
                    raise
            else:
                # A journal that has just been sealed looks the same as one not yet begun.
                if self.manifest().journal_number == manifest.journal_number:
                    return result
        raise TimeoutError("the run changes faster than it can be read")

    def status(self) -> RunStatus:
        manifest, crashed = self.manifest_and_crash()
        return RunStatus(self.run, RunState.INTERRUPTED if crashed else manifest.state)

    def read(self, manifest: Manifest, crashed: bool) -> RunEvidence:
        totals = rollups.Accumulator(rollups.TOTALS)
        progress = manifest.progress
        for chunk in self.unsealed(manifest, crashed):
            totals.add(rollups.without_time(chunk.rollups))
            progress = chunk.progress
        ended_at_s = self.last_alive_s(progress) if crashed else manifest.ended_at_s
        return RunEvidence(
            run=self.run,
            state=RunState.INTERRUPTED if crashed else manifest.state,
            ended_at=None if ended_at_s is None else datetime.fromtimestamp(ended_at_s, UTC),
            totals=pa.concat_tables([self.totals(manifest), totals.rows()]),
            names=self.names(),
            removed=manifest.removed,
            queue_pressure=progress.queue_pressure,
            peak_queue_pressure=progress.peak_queue_pressure,
            sequence=progress.sequence,
            last_comparison_id=progress.last_comparison_id,
        )

    @contextmanager
    def edit(self, *, creating: bool = False) -> Iterator[Manifest]:
        """Commits what the body does to the manifest, then deletes the files that it no longer lists."""
        with files.lock(self.path / "edit.lock"):
            manifest = Manifest() if creating else self.manifest()
            before = manifest.files()
            manifest.revision += 1
            yield manifest
            files.sync_directory(self.path)
            files.replace_json(self.path / MANIFEST, manifest.to_json())
            for name in before - manifest.files():
                (self.path / name).unlink(missing_ok=True)

    def set_totals(self, manifest: Manifest, totals: pa.Table) -> None:
        manifest.totals = f"{manifest.revision:08}.totals.parquet" if totals.num_rows else None
        if manifest.totals:
            tables.write_rollups(self.path / manifest.totals, totals)

    def add_rollups(self, manifest: Manifest, stem: str, table: pa.Table) -> None:
        manifest.rollups.append(self.write_rollups(stem, table))
        self.set_totals(manifest, rollups.merge(self.totals(manifest), rollups.without_time(table)))

    def write_rollups(self, stem: str, table: pa.Table) -> RollupFile:
        name = f"{stem}.rollups.parquet"
        size_bytes = 0
        for path, rows in ((self.path / name, table), (self.path / overview_file(name), rollups.overview(table))):
            tables.write_rollups(path, rows)
            size_bytes += path.stat().st_size
        starts, ends = rollups.window_bounds(table)
        window_s = int((ends - starts).min())
        return RollupFile(name, window_s, int(starts.min()), int(ends.min()), int(ends.max()), size_bytes)

    def sealed_bytes(self, manifest: Manifest) -> int:
        listed = sum(file.size_bytes for file in manifest.rollups) + sum(each.size_bytes for each in manifest.segments)
        return listed + sum(map(self.size_of, filter(None, (manifest.totals, MANIFEST, "run.json", "names.json"))))

    def size_of(self, name: str) -> int:
        try:
            return (self.path / name).stat().st_size
        except FileNotFoundError:
            return 0
