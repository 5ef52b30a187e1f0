"""How much of what production wrote has reached a contender. It covers the whole run, since data does not expire."""

from collections import Counter
from collections.abc import Container

import numpy as np
import pyarrow as pa

from crucible._native.core.vocabulary import Access, Measure, Outcome, Reason
from crucible.model import rollups
from crucible.model.books import NOT_ATTEMPTED, SERVING
from crucible.model.evidence import Removed, RunEvidence
from crucible.model.run import RunRecord
from crucible.v1.completion_pb2 import WriteCoverage

MEASURES = (
    Measure.MEASURE_DROPPED,
    Measure.MEASURE_SKIPPED_WRITES,
    Measure.MEASURE_WRITE_OUTCOME,
    Measure.MEASURE_WRITE_MISSED,
    Measure.MEASURE_UNKNOWN_ORDER,
    Measure.MEASURE_DETAIL_LOST,
    Measure.MEASURE_UNCLEAN_SHUTDOWN,
    Measure.MEASURE_UNEXAMINED,
)

HAD_NO_EFFECT = {Reason.REASON_MALFORMED, Reason.REASON_THROTTLED, Reason.REASON_CONDITIONAL, Reason.REASON_NOT_APPLIED}
"""A refusal for lack of permission is not among them: a script may have written before it met one."""

Counts = Counter[tuple[int, ...]]
"""By target, measure and key. Plain numbers, so that a coverage costs the same however long the run is."""


def counts_in(table: pa.Table) -> Counts:
    """What a coverage needs of some rollups."""
    measures, keys = np.asarray(table["measure"]), np.asarray(table["key"])
    accepted_writes = (measures == int(Measure.MEASURE_ACCEPTED)) & (keys == int(Access.ACCESS_WRITE))
    counts: Counts = Counter()
    if (wanted := accepted_writes | rollups.is_any(table["measure"], MEASURES)).any():
        for row in rollups.rows_of(table.select(["target", "measure", "key", "count"]).filter(wanted)):
            counts[row[:-1]] += row[-1]
    return counts


def counts_of_run(evidence: RunEvidence) -> Counts:
    return counts_in(evidence.totals) + _expired(evidence.removed)


def remembering(removed: Removed, expiring: pa.Table) -> Removed:
    counts = _expired(removed) + counts_in(expiring)
    return removed._replace(expired_counts=tuple((*key, count) for key, count in counts.items()))


def _expired(removed: Removed) -> Counts:
    return Counter({tuple(key): count for *key, count in removed.expired_counts})


def write_coverage(run: RunRecord, counts: Counts, selected: int) -> WriteCoverage:
    def total(measure: int, target: int = SERVING, without: Container[int] = ()) -> int:
        return sum(count for key, count in counts.items() if key[:2] == (target, measure) and key[2] not in without)

    accepted = total(Measure.MEASURE_ACCEPTED)
    dropped = counts[SERVING, Measure.MEASURE_DROPPED, Access.ACCESS_WRITE]
    production = accepted + dropped + total(Measure.MEASURE_SKIPPED_WRITES, without=HAD_NO_EFFECT)
    missed = [total(Measure.MEASURE_WRITE_MISSED, target) for target in range(len(run.targets))]
    is_sent_writes = selected == SERVING or run.targets[selected].mirror_writes
    return WriteCoverage(
        production_writes=production,
        accepted_writes=accepted,
        queue_dropped_writes=dropped,
        write_attempts=total(Measure.MEASURE_WRITE_OUTCOME, selected, without=NOT_ATTEMPTED),
        write_successes=counts[selected, Measure.MEASURE_WRITE_OUTCOME, Outcome.OUTCOME_SUCCESS],
        write_gaps=missed[selected],
        unsent_writes=0 if is_sent_writes else production,
        other_write_gaps=sum(missed) - missed[selected],
        writes_in_unknown_order=total(Measure.MEASURE_UNKNOWN_ORDER, selected),
        unexamined_requests=0 if selected == SERVING else total(Measure.MEASURE_UNEXAMINED),
        pending_writes=max(accepted - total(Measure.MEASURE_WRITE_OUTCOME, selected), 0) if is_sent_writes else 0,
        lost_evidence=total(Measure.MEASURE_DETAIL_LOST),
        unclean_shutdowns=total(Measure.MEASURE_UNCLEAN_SHUTDOWN),
    )
