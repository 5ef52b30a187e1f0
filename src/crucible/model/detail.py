"""The rows of comparisons and their observations, and what may be asked of them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crucible._native.core.vocabulary import Outcome
from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS
from crucible.model.traces import TraceId

NO_BOUND = 2**63

NAMED_COLUMN = {"comparisons": "operation", "observations": "difference_path"}
"""The column of each table that holds the fingerprint of a name."""


class ComparisonQuery(NamedTuple):
    """The newest `limit` comparisons whose id is at least `since` and below `before`, and that pass every filter."""

    limit: int = NO_BOUND
    before: int = NO_BOUND
    since: int = 0
    operation: int | None = None
    consensus: int | None = None
    target: int | None = None
    """It was not skipped, unless `result` or `outcome` is asked of it. Without it, they are asked of any contender."""
    result: int | None = None
    outcome: int | None = None
    trace_id: TraceId | None = None

    def asked_targets(self, targets: int) -> range:
        return range(1, targets) if self.target is None else range(self.target, self.target + 1)


class Detail(NamedTuple):
    """Each comparison has one observation for every target. They are adjacent, and both tables have the same order."""

    comparisons: pa.Table
    observations: pa.Table

    @classmethod
    def joined(cls, parts: Iterable["Detail"]) -> "Detail":
        return cls(*map(pa.concat_tables, zip(NO_DETAIL, *parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.comparisons)

    @property
    def targets(self) -> int:
        return len(self.observations) // max(self.size, 1)

    def ids(self) -> np.ndarray:
        return np.asarray(self.comparisons["comparison_id"])

    def by_target(self, column: str) -> np.ndarray:
        """A column of the observations, with a row for each comparison."""
        return np.asarray(self.observations[column]).reshape(self.size, self.targets)

    def renumbered(self, offset: int) -> "Detail":
        def shifted(table: pa.Table) -> pa.Table:
            return table.set_column(0, table.field(0), pa.array(np.asarray(table[0]) + np.uint64(offset)))

        return Detail(*map(shifted, self)) if offset else self

    def filter(self, chosen: np.ndarray) -> "Detail":
        return Detail(self.comparisons.filter(chosen), self.observations.filter(chosen.repeat(self.targets)))

    def passing(self, query: ComparisonQuery) -> np.ndarray:
        ids = self.ids()
        passes: np.ndarray = (ids >= np.uint64(query.since)) & (ids < np.uint64(query.before))
        for column, wanted in (("operation", query.operation), ("consensus", query.consensus)):
            if wanted is not None:
                passes &= np.asarray(self.comparisons[column]) == np.uint64(wanted)
        if query.trace_id:
            passes &= query.trace_id.found_in(self.comparisons)
        if query.result is not None:
            observed = self.by_target("result") == int(query.result)
        elif query.outcome is not None:
            observed = self.by_target("outcome") == int(query.outcome)
        elif query.target is not None:
            observed = self.by_target("outcome") != int(Outcome.OUTCOME_SKIP)
        else:
            return passes
        if self.size:
            passes &= np.logical_or.reduce([observed[:, target] for target in query.asked_targets(self.targets)])
        return passes

    def newest(self, query: ComparisonQuery) -> "Detail":
        """The answer to `query` from these rows, the newest first."""
        rows = np.flatnonzero(self.passing(query))
        rows = rows[np.argsort(self.ids()[rows], kind="stable")[::-1][: min(query.limit, len(rows))]]
        observed = (rows[:, np.newaxis] * self.targets + np.arange(self.targets)).ravel()
        return Detail(self.comparisons.take(rows), self.observations.take(observed))


NO_DETAIL = Detail(COMPARISONS.empty_table(), OBSERVATIONS.empty_table())
