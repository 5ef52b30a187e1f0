"""The evidence store of one data directory."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

from crucible.model.errors import CrucibleError, InvalidArgumentError
from crucible.model.evidence import RunEvidence, RunStatus
from crucible.model.run import RunRecord
from crucible.store.parquet import files, upkeep
from crucible.store.parquet.directory import MANIFEST, RunDirectory
from crucible.store.parquet.writer import ParquetRunWriter
from crucible.store.protocol import describe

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
            raise CrucibleError(f"cannot {verb} the data directory {self._data_dir}: {reason}") from error

    def directories(self) -> list[RunDirectory]:
        return [RunDirectory(path) for path in sorted(self._root.iterdir()) if (path / MANIFEST).exists()]

    def create_run(self, run: RunRecord) -> ParquetRunWriter:
        directory = self._directory(run.run_uuid)
        with self.explaining("write to"):
            if directory.path.exists():
                raise CrucibleError(f"run {run.run_uuid} already exists in {self._data_dir}")
            return ParquetRunWriter(directory, run, self._journal_bytes, self._keep_to_budget)

    def runs(self) -> list[RunStatus]:
        statuses = []
        with self.explaining("read"):
            for directory in self.directories():
                with self._sparing_the_others(directory.path):
                    statuses.append(directory.status())
        return sorted(statuses, key=lambda status: status.run.started_at)

    def read(self, run_uuid: UUID) -> RunEvidence:
        directory = self._directory(run_uuid)
        with self.explaining("read"):
            return directory.consistently(directory.read)

    def pin(self, run_uuid: UUID, names: Mapping[int, str]) -> None:
        with self.explaining("write to"):
            self._directory(run_uuid).pin(names)

    def maintain(self, now_s: float) -> None:
        with files.lock_if_free(self._root / "upkeep.lock") as locked:
            if locked:
                for directory in self.directories():
                    with self._sparing_the_others(directory.path):
                        upkeep.tend(directory, now_s)
                self._evict()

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
