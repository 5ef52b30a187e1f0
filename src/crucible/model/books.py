"""A run's counters, and the sums that must balance."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import pyarrow as pa

from crucible._native.core.vocabulary import Access, Consensus, Measure, Outcome
from crucible.model import rollups
from crucible.model.rollups import Count
from crucible.model.run import RunRecord

SERVING = 0
"""The serving endpoint's position, which also carries the measures of the whole run."""

RESULTS = {
    "matched": Measure.MEASURE_MATCHED,
    "mismatched": Measure.MEASURE_MISMATCHED,
    "unstable": Measure.MEASURE_UNSTABLE,
    "not_compared": Measure.MEASURE_NOT_COMPARED,
    "failed": Measure.MEASURE_FAILED,
}
"""Each accepted request ends, for each contender, as one of these."""

SKIPS = (Measure.MEASURE_SKIPPED_READS, Measure.MEASURE_SKIPPED_WRITES)
NOT_ATTEMPTED = {Outcome.OUTCOME_SKIP, Outcome.OUTCOME_LANE_FULL, Outcome.OUTCOME_STALE, Outcome.OUTCOME_ABANDONED}


class Books:
    """Counters summed over time, operations and paths."""

    def __init__(self, counts: pa.Table) -> None:
        self._counts: defaultdict[tuple[int, int], Counter[int]] = defaultdict(Counter)
        counters = rollups.where(counts.select(["target", "measure", "key", "count"]), "measure", rollups.COUNTERS)
        for target, measure, key, count in rollups.rows_of(rollups.merge(counters)):
            self._counts[target, measure][key] = count

    def by_key(self, measure: int, target: int = SERVING) -> Counter[int]:
        return self._counts[target, measure]

    def total(self, measure: int, target: int = SERVING) -> int:
        return self.by_key(measure, target).total()

    def results(self, target: int) -> dict[str, int]:
        return {name: self.total(measure, target) for name, measure in RESULTS.items()}

    def pending(self, contender: int) -> int:
        return self.total(Measure.MEASURE_ACCEPTED) - sum(self.results(contender).values())


def unclean_shutdowns(count: int) -> Count:
    return Count(SERVING, 0, Measure.MEASURE_UNCLEAN_SHUTDOWN, 0, 0, count)


def after_crash(run: RunRecord, books: Books) -> list[Count]:
    """The counts that record a crash and balance the books: whatever was still pending has failed."""
    return [unclean_shutdowns(1)] + [
        Count(target, 0, measure, key, 0, amount)
        for target, measure, key, amount in _unfinished(run, books)
        if amount > 0
    ]


def _unfinished(run: RunRecord, books: Books) -> Iterator[tuple[int, Measure, int, int]]:
    accepted = books.by_key(Measure.MEASURE_ACCEPTED)
    undecided = accepted.total() - books.total(Measure.MEASURE_CONSENSUS)
    yield SERVING, Measure.MEASURE_CONSENSUS, Consensus.CONSENSUS_INCOMPLETE, undecided
    for target, record in enumerate(run.targets[1:], 1):
        pending = books.pending(target)
        unanswered_writes = accepted[Access.ACCESS_WRITE] - books.total(Measure.MEASURE_WRITE_OUTCOME, target)
        writes = min(unanswered_writes, pending) if record.mirror_writes else 0
        yield target, Measure.MEASURE_FAILED, Outcome.OUTCOME_ABANDONED, pending
        yield target, Measure.MEASURE_READ_OUTCOME, Outcome.OUTCOME_ABANDONED, pending - writes
        yield target, Measure.MEASURE_WRITE_OUTCOME, Outcome.OUTCOME_ABANDONED, writes
        yield target, Measure.MEASURE_WRITE_MISSED, 0, writes
