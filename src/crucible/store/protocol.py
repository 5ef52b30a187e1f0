"""What the rest of Crucible needs from an evidence store. Every call may block, so none belongs on the trio thread."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol
from uuid import UUID

import pyarrow as pa

from crucible.model.detail import ComparisonQuery, Detail
from crucible.model.errors import CrucibleError
from crucible.model.evidence import Delivery, RunEvidence, RunStatus
from crucible.model.rollups import RollupQuery
from crucible.model.run import RunRecord


class StoredRollups(NamedTuple):
    rows: pa.Table
    """A key may repeat."""
    sequence: int
    """They hold the deliveries up to this one, and none after."""


class Scan(NamedTuple):
    """All the rows of one table of a run, as of one moment."""

    rows: int
    codes: set[int]
    """Every fingerprint in the table's `NAMED_COLUMN`, and perhaps others."""
    parts: Iterator[pa.Table]
    """In the engine's layout, each of bounded size, and in any order."""
    sequence: int


class RunWriter(Protocol):
    """The one writer of a run. Calls come one at a time, and any that fails may be repeated.

    The first call creates the run or continues it, and counts each earlier start that did not end cleanly.
    """

    def append(self, delivery: Delivery) -> RunEvidence:
        """Makes a delivery durable, once however often it is offered. Returns what is now stored."""

    def refresh(self) -> RunEvidence:
        """Does what has come due while there was nothing to append. Returns what is now stored."""

    def finish(self) -> RunEvidence:
        """Marks the run as cleanly ended. Returns what is now stored."""

    def close(self) -> None:
        """Lets go of the run. Unless it was finished, it counts as interrupted from then on."""


class EvidenceStore(Protocol):
    """A read raises NotFoundError for a run that is not stored, and UnavailableError when the store fails."""

    def writer(self, run: RunRecord) -> RunWriter:
        """The one call that neither blocks nor fails."""

    def runs(self) -> list[RunStatus]:
        """The oldest first."""

    def read(self, run_uuid: UUID) -> RunEvidence: ...

    def rollups(self, run_uuid: UUID, query: RollupQuery) -> StoredRollups: ...

    def comparisons(self, run_uuid: UUID, query: ComparisonQuery) -> Detail:
        """The newest first."""

    def scan(self, run_uuid: UUID, table: str) -> AbstractContextManager[Scan]:
        """Of `comparisons` or `observations`. Nothing that happens to the run while it is open changes it."""

    def pin(self, run_uuid: UUID, names: Mapping[int, str]) -> None: ...

    def stored_bytes(self, run_uuids: Iterable[UUID]) -> int:
        """A run that is not stored takes none."""

    def delete_run(self, run_uuid: UUID) -> None:
        """Does nothing if it is not stored, and raises AbortedError while it has a writer."""

    def maintain(self, now_s: float) -> None:
        """Records crashes, coarsens rollups, and applies retention and the disk budget, in every run."""


def describe(error: BaseException) -> str:
    """A store's failure, in one short line."""
    if isinstance(error, CrucibleError):
        return describe(error.__cause__) if error.__cause__ else str(error)
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return f"{type(error).__name__}: {error}".splitlines()[0]
