"""The evidence store of one data directory."""

import json
import logging
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from uuid import UUID

from crucible.model.detail import ComparisonQuery, Detail
from crucible.model.errors import AbortedError, CrucibleError, InvalidArgumentError, NotFoundError, UnavailableError
from crucible.model.evidence import RunEvidence, RunStatus
from crucible.model.rollups import RollupQuery
from crucible.model.run import RunRecord
from crucible.store import files
from crucible.store.parquet import reading, scratch, upkeep
from crucible.store.parquet.directory import RunDirectory
from crucible.store.parquet.writer import ParquetRunWriter
from crucible.store.protocol import Scan, StoredRollups, describe

FORMAT_VERSION = 1
DEFAULT_DISK_BUDGET_BYTES = 10 << 30
MAX_JOURNAL_BYTES = 16 << 20

DAMAGE = (OSError, ValueError, KeyError, TypeError)
"""What reading a damaged file may raise. Arrow's and JSON's own errors are among the ValueErrors."""

log = logging.getLogger(__name__)


class ParquetStore:
    """Any number of processes may share a data directory, each writing its own runs."""

    def __init__(
        self, data_dir: Path, disk_budget_bytes: int = DEFAULT_DISK_BUDGET_BYTES, *, create: bool = True
    ) -> None:
        """Without `create`, the store must exist, and neither opening nor reading it writes anything."""
        if disk_budget_bytes <= 0:
            raise InvalidArgumentError("the disk budget must be positive")
        self._data_dir = data_dir
        self._root = data_dir.absolute() / "evidence"
        self._budget_bytes = disk_budget_bytes
        # A journal cannot be evicted, so it must stay a small part of the budget.
        self._journal_bytes = min(MAX_JOURNAL_BYTES, disk_budget_bytes // 4)
        self._reported: set[Path] = set()
        self._unrecorded: dict[UUID, tuple[RunRecord, int]] = {}
        """Runs that were started and stopped, so many times, while the disk took nothing."""
        with self.explaining("use"):
            if create:
                self._create()
            self._check_format()

    def _create(self) -> None:
        files.make_directory(self._root.parent)
        files.make_directory(self._root)
        if not os.access(self._root, os.W_OK):
            raise CrucibleError(f"cannot use the data directory {self._data_dir}: it is not writable")
        if not (self._root / "format.json").exists():
            with files.lock(self._root / "upkeep.lock"):
                files.replace_json(self._root / "format.json", {"version": FORMAT_VERSION})

    def _check_format(self) -> None:
        try:
            version = json.loads((self._root / "format.json").read_bytes())["version"]
        except FileNotFoundError:
            raise CrucibleError(f"there is no evidence in {self._data_dir}") from None
        if version > FORMAT_VERSION:
            raise CrucibleError(
                f"the evidence in {self._data_dir} has format {version}, "
                f"and this Crucible reads only up to {FORMAT_VERSION}: upgrade it"
            )

    @contextmanager
    def explaining(self, verb: str) -> Iterator[None]:
        """Turns a failure of the disk or of a file into one line."""
        try:
            yield
        except DAMAGE as error:
            reason = "it is not a directory" if isinstance(error, FileExistsError) else describe(error)
            message = f"cannot {verb} the data directory {self._data_dir}: {reason}"
            raise UnavailableError(message, "STORE_UNAVAILABLE") from error

    @contextmanager
    def _using(self, run_uuid: UUID, verb: str = "read") -> Iterator[RunDirectory]:
        directory = self._directory(run_uuid)
        with self.explaining(verb):
            try:
                yield directory
            except FileNotFoundError:
                if directory.exists() or not self._root.exists():
                    raise
                raise NotFoundError(f"no evidence is stored for run {run_uuid}", "EVIDENCE_NOT_FOUND") from None

    def directories(self) -> list[RunDirectory]:
        found = (RunDirectory(path) for path in sorted(self._root.iterdir()) if path.suffix != scratch.SUFFIX)
        return [directory for directory in found if directory.exists()]

    def writer(self, run: RunRecord) -> ParquetRunWriter:
        return self._writer(run, self._unrecorded.pop(run.run_uuid, (run, 0))[1])

    def _writer(self, run: RunRecord, unrecorded_starts: int) -> ParquetRunWriter:
        def remember(starts: int) -> None:
            self._unrecorded[run.run_uuid] = run, starts

        directory = self._directory(run.run_uuid)
        return ParquetRunWriter(directory, run, self._journal_bytes, self._keep_to_budget, unrecorded_starts, remember)

    def runs(self) -> list[RunStatus]:
        statuses = []
        with self.explaining("read"):
            for directory in self.directories():
                with self._sparing_the_others(directory.path):
                    statuses.append(directory.status())
        return sorted(statuses, key=lambda status: status.run.started_at)

    def read(self, run_uuid: UUID) -> RunEvidence:
        with self._using(run_uuid) as directory:
            return directory.consistently(directory.read)

    def rollups(self, run_uuid: UUID, query: RollupQuery) -> StoredRollups:
        with self._using(run_uuid) as directory:
            return directory.consistently(partial(reading.read_rollups, directory, query))

    def comparisons(self, run_uuid: UUID, query: ComparisonQuery) -> Detail:
        with self._using(run_uuid) as directory:
            return directory.consistently(partial(reading.read_comparisons, directory, query))

    @contextmanager
    def scan(self, run_uuid: UUID, table: str) -> Iterator[Scan]:
        with self._using(run_uuid) as directory, ExitStack() as stack:
            yield directory.consistently(partial(reading.open_scan, directory, table, stack))

    def pin(self, run_uuid: UUID, names: Mapping[int, str]) -> None:
        with self._using(run_uuid, "write to") as directory:
            directory.pin(names)

    def stored_bytes(self, run_uuids: Iterable[UUID]) -> int:
        total = 0
        for directory in map(self._directory, run_uuids):
            with self._sparing_the_others(directory.path), suppress(FileNotFoundError):
                manifest = directory.manifest()
                total += directory.sealed_bytes(manifest) + directory.size_of(manifest.journal)
        return total

    def delete_run(self, run_uuid: UUID) -> None:
        directory, doomed = self._directory(run_uuid), scratch.new_path(self._root)
        with self.explaining("write to"), suppress(FileNotFoundError):
            if directory.is_live():
                raise AbortedError(f"run {run_uuid} is still being written", "RUN_ACTIVE")
            self._unrecorded.pop(run_uuid, None)
            directory.path.rename(doomed)  # so that no reader finds half a run
            files.sync_directory(self._root)
            shutil.rmtree(doomed, ignore_errors=True)

    def maintain(self, now_s: float) -> None:
        self._record_starts()
        with files.lock_if_free(self._root / "upkeep.lock") as locked:
            if locked:
                scratch.sweep(self._root)
                for directory in self.directories():
                    with self._sparing_the_others(directory.path):
                        upkeep.tend(directory, now_s)
                self._evict()

    def _record_starts(self) -> None:
        """A writer that begins and never finishes stands for the last of them."""
        for run_uuid in list(self._unrecorded):
            if unrecorded := self._unrecorded.pop(run_uuid, None):
                run, starts = unrecorded
                with suppress(*DAMAGE, CrucibleError), closing(self._writer(run, starts - 1)) as writer:
                    writer.refresh()

    def _keep_to_budget(self) -> None:
        with files.lock_if_free(self._root / "upkeep.lock") as locked:
            if locked:
                with self._sparing_the_others(self._root):
                    self._evict()

    def _evict(self) -> None:
        manifests = {}
        for directory in self.directories():
            with self._sparing_the_others(directory.path):
                manifests[directory] = directory.manifest()
        upkeep.evict(manifests, self._budget_bytes, self._journal_bytes)

    def _directory(self, run_uuid: UUID) -> RunDirectory:
        return RunDirectory(self._root / str(run_uuid))

    @contextmanager
    def _sparing_the_others(self, path: Path) -> Iterator[None]:
        """One damaged run must not stop the work on the rest."""
        try:
            yield
        except DAMAGE as error:
            if path not in self._reported:
                self._reported.add(path)
                log.warning("passing over %s: %s", path, describe(error))
