"""Computes a run's summary from its rollups, whichever store they came from."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from enum import IntEnum

import pyarrow as pa

from crucible._native.core.histogram import Histogram
from crucible._native.core.vocabulary import (
    RATIO_SCALE,
    ROLLUP_DIGITS,
    Access,
    Consensus,
    Kind,
    Measure,
    Outcome,
    Reason,
    label,
)
from crucible.model import rollups
from crucible.model.books import GAP_RULES, RESULTS, SERVING, UNCLEAN_SHUTDOWN, Books
from crucible.model.evidence import RunEvidence, RunState, display_name
from crucible.v1 import summary_pb2 as pb

MAX_OPERATIONS = 50
MAX_DIFFERENCES = 50
"""For each contender."""

HIGHEST_LATENCY_US = 2**32 - 1
PERCENTILES = (50, 95, 99)

NOT_ATTEMPTED = {Outcome.OUTCOME_SKIP, Outcome.OUTCOME_LANE_FULL, Outcome.OUTCOME_STALE, Outcome.OUTCOME_ABANDONED}
NOT_A_GAP = {Outcome.OUTCOME_SUCCESS, Outcome.OUTCOME_SERVER_ERROR, Outcome.OUTCOME_SKIP}

Histograms = defaultdict[tuple[int, ...], Histogram]


def summarize(evidence: RunEvidence, now: datetime) -> pb.Summary:
    counters = rollups.where(evidence.totals, "measure", rollups.COUNTERS)
    buckets = rollups.where(evidence.totals, "measure", rollups.HISTOGRAMS)
    books = Books(counters)
    histograms = _histograms(buckets, "measure")
    details = _run_details(evidence, now)
    summary = pb.Summary(
        run=details,
        traffic=_traffic(books),
        targets=[
            _target(evidence, books, histograms, target, details.duration_s)
            for target in range(len(evidence.run.targets))
        ],
        consensus=_labelled(Consensus, books.by_key(Measure.MEASURE_CONSENSUS)),
        gaps=_gaps(evidence, books),
        telemetry=pb.Telemetry(
            queue_pressure=evidence.queue_pressure if evidence.state is RunState.RUNNING else 0,
            peak_queue_pressure=evidence.peak_queue_pressure,
            lost_comparisons=books.total(Measure.MEASURE_DETAIL_LOST),
        ),
        removed=pb.Removed(
            expired_requests=evidence.removed.expired_requests,
            evicted_matches=evidence.removed.evicted_matches,
            evicted_mismatches=evidence.removed.evicted_mismatches,
        ),
    )
    _add_differences(summary, counters, evidence.names)
    _add_operations(summary, counters, buckets, evidence.names)
    return summary


def _run_details(evidence: RunEvidence, now: datetime) -> pb.RunDetails:
    run = evidence.run
    since = max(run.started_at, datetime.fromtimestamp(evidence.removed.expired_until_s, UTC))
    return pb.RunDetails(
        run_uuid=str(run.run_uuid),
        arena_uuid=str(run.arena_uuid),
        interlay_uuid=str(run.interlay_uuid),
        organization_uuid=str(run.organization_uuid),
        state=f"RUN_STATE_{evidence.state.name}",
        started_at=run.started_at,
        ended_at=evidence.ended_at,
        duration_s=max(((evidence.ended_at or now) - since).total_seconds(), 0),
        node=run.node,
        listener=run.listener,
        connection_mode=run.connection_mode,
        source_endpoint_kind=run.endpoint_kind,
        protocol_family=run.protocol_family,
        adapter_id=run.adapter_id,
        adapter_version=run.adapter_version,
        comparison_semantics=run.semantics,
        sample_ratio=run.sample_ratio,
        retention_days=run.retention_days,
    )


def _traffic(books: Books) -> pb.Traffic:
    accepted, dropped = books.by_key(Measure.MEASURE_ACCEPTED), books.by_key(Measure.MEASURE_DROPPED)
    reads, writes = books.by_key(Measure.MEASURE_SKIPPED_READS), books.by_key(Measure.MEASURE_SKIPPED_WRITES)
    return pb.Traffic(
        seen=accepted.total() + dropped.total() + reads.total() + writes.total(),
        accepted=accepted.total(),
        dropped=dropped.total(),
        skipped=_labelled(Reason, reads + writes),
        skipped_reads=reads.total(),
        skipped_writes=writes.total(),
        accepted_writes=accepted[Access.ACCESS_WRITE],
        dropped_writes=dropped[Access.ACCESS_WRITE],
        incomplete_comparisons=books.by_key(Measure.MEASURE_CONSENSUS)[Consensus.CONSENSUS_INCOMPLETE],
    )


def _target(
    evidence: RunEvidence, books: Books, histograms: Histograms, target: int, duration_s: float
) -> pb.TargetSummary:
    record = evidence.run.targets[target]
    reads = books.by_key(Measure.MEASURE_READ_OUTCOME, target)
    writes = books.by_key(Measure.MEASURE_WRITE_OUTCOME, target)
    outcomes = reads + writes
    lookups = books.by_key(Measure.MEASURE_LOOKUP, target)
    attempts = _total_without(outcomes, NOT_ATTEMPTED)
    successes, timeouts = outcomes[Outcome.OUTCOME_SUCCESS], outcomes[Outcome.OUTCOME_TIMEOUT]
    summary = pb.TargetSummary(
        name=record.name,
        role=pb.ROLE_SERVING if target == SERVING else pb.ROLE_CONTENDER,
        endpoint_uuid=str(record.endpoint_uuid),
        address=record.address,
        dispatch_plan=record.dispatch_plan,
        dispatch_plan_version=record.dispatch_plan_version,
        mirror_writes=record.mirror_writes,
        forward_credentials=record.forward_credentials,
        read_attempts=_total_without(reads, NOT_ATTEMPTED),
        read_successes=reads[Outcome.OUTCOME_SUCCESS],
        write_attempts=_total_without(writes, NOT_ATTEMPTED),
        write_successes=writes[Outcome.OUTCOME_SUCCESS],
        timeouts=timeouts,
        errors=attempts - successes - timeouts,
        availability=successes / attempts if attempts else 0,
        throughput_per_s=successes / duration_s if duration_s else 0,
        dispatch_latency_us=_latency(histograms[target, Measure.MEASURE_DISPATCH_LATENCY]),
        total_latency_us=_latency(histograms[target, Measure.MEASURE_TOTAL_LATENCY]),
        latency_ratio=_ratio(histograms[target, Measure.MEASURE_LATENCY_RATIO]),
        uncrowded_latency_ratio=_ratio(histograms[target, Measure.MEASURE_UNCROWDED_RATIO]),
        latency_wins=books.total(Measure.MEASURE_LATENCY_WINS, target),
        llm=pb.LlmUsage(),
        lookups=lookups.total(),
        hit_rate=lookups[1] / max(lookups.total(), 1),
    )
    if target != SERVING:
        summary.MergeFrom(_standing(books, target))
    return summary


def _standing(books: Books, contender: int) -> pb.TargetSummary:
    """The fields that only a contender has."""
    dropped = books.by_key(Measure.MEASURE_DROPPED)
    unanswered_reads = _total_without(books.by_key(Measure.MEASURE_READ_OUTCOME, contender), NOT_A_GAP)
    return pb.TargetSummary(
        **books.results(contender),  # type: ignore[arg-type]
        pending=books.pending(contender),
        trivial=books.total(Measure.MEASURE_TRIVIAL, contender),
        hidden_by_rules=books.total(Measure.MEASURE_HIDDEN_BY_RULES, contender),
        unstable_reasons=_labelled(Reason, books.by_key(Measure.MEASURE_UNSTABLE, contender)),
        not_compared_reasons=_labelled(Reason, books.by_key(Measure.MEASURE_NOT_COMPARED, contender)),
        failed_reasons=_labelled(Outcome, books.by_key(Measure.MEASURE_FAILED, contender)),
        sent_without_credentials=books.total(Measure.MEASURE_SENT_WITHOUT_CREDENTIALS, contender),
        writes_in_unknown_order=books.total(Measure.MEASURE_UNKNOWN_ORDER, contender),
        read_gaps=dropped[Access.ACCESS_READ] + unanswered_reads,
        write_gaps=books.total(Measure.MEASURE_WRITE_MISSED, contender),
    )


def _gaps(evidence: RunEvidence, books: Books) -> list[pb.Gap]:
    gaps = [pb.Gap(kind=UNCLEAN_SHUTDOWN, count=1)] if evidence.state is RunState.INTERRUPTED else []
    for target, record in enumerate(evidence.run.targets):
        name = "" if target == SERVING else record.name
        for rule in GAP_RULES:
            if count := books.by_key(rule.measure, target)[rule.key]:
                gaps.append(pb.Gap(kind=rule.kind, target=name, reason=rule.reason, count=count))
    return sorted(gaps, key=lambda gap: -gap.count)


def _add_differences(summary: pb.Summary, counters: pa.Table, names: Mapping[int, str]) -> None:
    differences = _ranked(counters, Measure.MEASURE_DIFFERENCE)
    unstable = _ranked(counters, Measure.MEASURE_UNSTABLE_DIFFERENCE)
    changes = _ranked(counters, Measure.MEASURE_STATUS_CHANGE)
    for index, target in enumerate(summary.targets):
        own, own_changes = (rollups.where(table, "target", [index]) for table in (differences, changes))
        target.differences_omitted = max(own.num_rows - MAX_DIFFERENCES, 0)
        for count in rollups.counts_of(own[:MAX_DIFFERENCES]):
            change = _commonest(own_changes, count.operation) if count.key == Kind.KIND_STATUS else None
            target.differences.append(_difference(count, names, change))
        for count in rollups.counts_of(rollups.where(unstable, "target", [index])[:MAX_DIFFERENCES]):
            target.unstable_differences.append(_difference(count, names))


def _difference(count: rollups.Count, names: Mapping[int, str], change: pb.StatusChange | None = None) -> pb.Difference:
    return pb.Difference(
        operation=display_name(names, count.operation),
        kind=Kind(count.key).name,
        path=display_name(names, count.path),
        count=count.amount,
        status_change=change,
    )


def _commonest(changes: pa.Table, operation: int) -> pb.StatusChange | None:
    for change in rollups.counts_of(rollups.where(changes, "operation", [operation])[:1]):
        return pb.StatusChange(serving=change.key >> 16, contender=change.key & 0xFFFF, count=change.amount)
    return None


def _add_operations(summary: pb.Summary, counters: pa.Table, buckets: pa.Table, names: Mapping[int, str]) -> None:
    accepted = _ranked(counters.select(["operation", "measure", "count"]), Measure.MEASURE_ACCEPTED)
    busiest = {operation: count for operation, _, count in rollups.rows_of(accepted[:MAX_OPERATIONS])}
    summary.operations_omitted = accepted.num_rows - len(busiest)

    dispatch = rollups.where(buckets, "measure", [Measure.MEASURE_DISPATCH_LATENCY])
    histograms = _histograms(rollups.where(dispatch, "operation", busiest), "operation")
    own = rollups.where(counters.select(["operation", "target", "measure", "count"]), "operation", busiest)
    results = {row[:-1]: row[-1] for row in rollups.rows_of(rollups.merge(own))}
    for operation, requests in busiest.items():
        entry = summary.operations.add(name=display_name(names, operation), accepted=requests)
        for index, target in enumerate(summary.targets):
            entry.targets.add(
                name=target.name,
                dispatch_latency_us=_latency(histograms[index, operation]),
                **{name: results.get((operation, index, measure)) for name, measure in RESULTS.items()},
            )


def _ranked(counters: pa.Table, measure: Measure) -> pa.Table:
    """The largest count first, with ties in an order that does not depend on how the rows arrived."""
    merged = rollups.merge(rollups.where(counters, "measure", [measure]))
    return merged.sort_by([(name, "descending") for name in reversed(merged.column_names)])


def _histograms(buckets: pa.Table, column: str) -> Histograms:
    """One for each target and value of `column`."""
    histograms: Histograms = defaultdict(lambda: Histogram(ROLLUP_DIGITS, HIGHEST_LATENCY_US))
    merged = rollups.merge(buckets.select(["target", column, "key", "count"]))
    for target, value, bucket, count in rollups.rows_of(merged):
        histograms[target, value].add_bucket(bucket, count)
    return histograms


def _latency(histogram: Histogram) -> pb.Latency:
    p50, p95, p99 = map(histogram.percentile, PERCENTILES)
    return pb.Latency(p50=p50, p95=p95, p99=p99, count=histogram.total_count)


def _ratio(histogram: Histogram) -> pb.LatencyRatio:
    p50, p95, p99 = (histogram.percentile(percent) / RATIO_SCALE for percent in PERCENTILES)
    return pb.LatencyRatio(p50=p50, p95=p95, p99=p99, count=histogram.total_count)


def _labelled(vocabulary: Callable[[int], IntEnum], counts: Counter[int]) -> dict[str, int]:
    return {label(vocabulary(key)): count for key, count in counts.items() if count}


def _total_without(counts: Counter[int], keys: Iterable[int]) -> int:
    return counts.total() - sum(counts[key] for key in keys)
