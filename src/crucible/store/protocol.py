"""What the rest of Crucible needs from an evidence store. Every call may block, so none belongs on the trio thread."""

import os
from collections.abc import Mapping
from typing import Protocol
from uuid import UUID

from crucible.model.evidence import Delivery, RunEvidence, RunStatus
from crucible.model.run import RunRecord


class RunWriter(Protocol):
    """The one writer of a run. Calls come one at a time, and any that fails may be repeated."""

    def append(self, delivery: Delivery) -> RunEvidence:
        """Makes a delivery durable, once however often it is offered. Returns what is now stored."""

    def refresh(self) -> RunEvidence:
        """Does what has come due while there was nothing to append. Returns what is now stored."""

    def finish(self) -> RunEvidence:
        """Marks the run as cleanly ended. Returns what is now stored."""

    def close(self) -> None:
        """Lets go of the run. Unless it was finished, it counts as interrupted from then on."""


class EvidenceStore(Protocol):
    def create_run(self, run: RunRecord) -> RunWriter: ...

    def runs(self) -> list[RunStatus]:
        """The oldest first."""

    def read(self, run_uuid: UUID) -> RunEvidence: ...

    def pin(self, run_uuid: UUID, names: Mapping[int, str]) -> None: ...

    def maintain(self, now_s: float) -> None:
        """Records crashes, coarsens rollups, and applies retention and the disk budget, in every run."""


def describe(error: Exception) -> str:
    """A store's failure, in one short line."""
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    return f"{type(error).__name__}: {error}".splitlines()[0]
