"""What a pump knows of its run at one moment. It never changes, so any thread may read it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import pyarrow as pa

from crucible.model import coverage, rollups
from crucible.model.evidence import RunEvidence, RunState
from crucible.model.summary import summarize
from crucible.runtime.backlog import Unstored
from crucible.v1.summary_pb2 import Summary, Telemetry


@dataclass(frozen=True)
class Snapshot:
    stored: RunEvidence
    """As the store last gave it, and blank until `stored_is_read`."""
    stored_is_read: bool
    unstored: tuple[Unstored, ...]
    """The oldest first. The store may have taken any of them since."""
    is_stored: bool
    """The store has all that is here, and knows of this start of the run."""
    names: Mapping[int, str]
    """Those from traffic too, so they must stay in memory."""
    show_names: Callable[[Mapping[int, str]], None]
    """Gives the pump names for its later snapshots."""
    ended_at: datetime | None
    queue_pressure: float
    peak_queue_pressure: float
    lag_s: float
    unstored_comparisons: int
    overdue: int
    """How many requests have waited too long for the store. At least 1 if anything has."""
    store_error: str
    write_counts: coverage.Counts

    def evidence(self) -> RunEvidence:
        """Everything taken from the engine so far, stored or not, under its live names."""
        totals = [self.stored.totals, *(rollups.without_time(part.rollups()) for part in self.unstored)]
        return replace(
            self.stored,
            state=RunState.ENDED if self.ended_at else RunState.RUNNING,
            ended_at=self.ended_at,
            totals=pa.concat_tables(totals),
            names={**self.stored.names, **self.names},
            queue_pressure=self.queue_pressure,
            peak_queue_pressure=max(self.peak_queue_pressure, self.stored.peak_queue_pressure),
        )

    def strain(self) -> Telemetry:
        """The part of the telemetry that no store knows."""
        return Telemetry(
            lag_s=self.lag_s,
            unstored_comparisons=self.unstored_comparisons,
            store_error=self.store_error,
            stored_part_unread=not self.stored_is_read,
        )

    def summary(self) -> Summary:
        summary = summarize(self.evidence(), datetime.now(UTC))
        summary.telemetry.MergeFrom(self.strain())
        return summary
