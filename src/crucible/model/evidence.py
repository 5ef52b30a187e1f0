"""Evidence as it passes into and out of any store."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import pyarrow as pa

from crucible._native.core.digest import fingerprint
from crucible.model import rollups
from crucible.model.names import spelled_as_reported
from crucible.model.run import RunRecord

OTHER = "(other)"
"""Stands for fingerprint 0: whatever came after the limit on names."""


class RunState(StrEnum):
    RUNNING = "running"
    ENDED = "ended"
    INTERRUPTED = "interrupted"


class Delivery(NamedTuple):
    """One or more of the engine's batches, stored whole or not at all."""

    sequence: int
    """Counts up from 1 within the run, across its restarts, so that a store can tell a retry."""
    comparisons: pa.Table
    observations: pa.Table
    rollups: pa.Table
    """As `rollups.WINDOWED`."""
    pinned_names: Mapping[int, str]
    queue_pressure: float
    """The highest among the batches."""


class Removed(NamedTuple):
    expired_requests: int = 0
    expired_until_s: int = 0
    """The end of the newest window that retention has removed, in seconds since the epoch."""
    evicted_matches: int = 0
    evicted_mismatches: int = 0
    expired_counts: tuple[tuple[int, ...], ...] = ()
    """What write coverage still needs of the expired rollups: target, measure, key and count."""


@dataclass(frozen=True)
class RunStatus:
    run: RunRecord
    state: RunState


@dataclass(frozen=True)
class RunEvidence(RunStatus):
    """All that a summary is computed from."""

    ended_at: datetime | None
    totals: pa.Table
    """As `rollups.TOTALS`, over the retained window. A key may repeat."""
    names: Mapping[int, str]
    removed: Removed
    queue_pressure: float
    peak_queue_pressure: float
    sequence: int = 0
    """Of the last delivery stored."""
    last_comparison_id: int = 0
    """The highest ever stored, whether or not its row remains."""


def no_evidence(run: RunRecord) -> RunEvidence:
    return RunEvidence(run, RunState.RUNNING, None, rollups.TOTALS.empty_table(), {}, Removed(), 0, 0)


def by_fingerprint(run: RunRecord, names: Iterable[str]) -> dict[int, str]:
    return {fingerprint(run.fingerprint_key, name): name for name in names}


def display_name(names: Mapping[int, str], code: int) -> str:
    if code not in names:
        return f"#{code:016x}" if code else OTHER
    # A lone surrogate, which JSON allows in a key, has no UTF-8.
    return names[code].encode(errors="backslashreplace").decode()


def operation_code(evidence: RunEvidence, name: str) -> int | None:
    """The reverse of `display_name`, and None for no name."""
    if not name:
        return None
    if name == OTHER:
        return 0
    if re.fullmatch("#[0-9a-f]{16}", name):
        return int(name[1:], 16)
    shown = (code for code in evidence.names if display_name(evidence.names, code) == name)
    return next(shown, 0) or fingerprint(evidence.run.fingerprint_key, spelled_as_reported(name))
