"""Computes a run's summary from its rollups, whichever store they came from."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crucible._native.core.vocabulary import Access, Consensus, Kind, Measure, Outcome, Reason, label
from crucible.model import rollups
from crucible.model.books import NOT_ATTEMPTED, RESULTS, SERVING, Books
from crucible.model.evidence import RunEvidence, RunState, display_name
from crucible.model.gaps import GAP_RULES
from crucible.model.percentiles import ByTarget, percentiles
from crucible.v1 import summary_pb2 as pb

MAX_OPERATIONS = 50
MAX_DIFFERENCES = 50
"""For each contender."""

NOT_A_GAP = {Outcome.OUTCOME_SUCCESS, Outcome.OUTCOME_SERVER_ERROR, Outcome.OUTCOME_SKIP}


def summarize(evidence: RunEvidence, now: datetime) -> pb.Summary:
    counters = rollups.where(evidence.totals, "measure", rollups.COUNTERS)
    buckets = rollups.where(evidence.totals, "measure", rollups.HISTOGRAMS)
    books = Books(counters)
    histograms = percentiles(buckets, np.asarray(buckets["measure"]))
    details = _run_details(evidence, now)
    operations, operations_omitted = operation_summaries(evidence, 0, MAX_OPERATIONS)
    summary = pb.Summary(
        run=details,
        traffic=_traffic(books),
        targets=[
            _target(evidence, books, histograms, target, details.duration_s)
            for target in range(len(evidence.run.targets))
        ],
        consensus=_labelled(Consensus, books.by_key(Measure.MEASURE_CONSENSUS)),
        operations=operations,
        operations_omitted=operations_omitted,
        gaps=_gaps(evidence, books),
        telemetry=telemetry(evidence),
        removed=pb.Removed(
            expired_requests=evidence.removed.expired_requests,
            evicted_matches=evidence.removed.evicted_matches,
            evicted_mismatches=evidence.removed.evicted_mismatches,
        ),
    )
    _add_differences(summary, counters, evidence.names)
    return summary


def telemetry(evidence: RunEvidence) -> pb.Telemetry:
    lost = rollups.where(evidence.totals.select(["measure", "count"]), "measure", [Measure.MEASURE_DETAIL_LOST])
    return pb.Telemetry(
        queue_pressure=evidence.queue_pressure if evidence.state is RunState.RUNNING else 0,
        peak_queue_pressure=evidence.peak_queue_pressure,
        lost_comparisons=sum(lost["count"].to_pylist()),
    )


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
    evidence: RunEvidence, books: Books, histograms: ByTarget, target: int, duration_s: float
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
        dispatch_latency_us=histograms[Measure.MEASURE_DISPATCH_LATENCY, target].as_latency(),
        total_latency_us=histograms[Measure.MEASURE_TOTAL_LATENCY, target].as_latency(),
        latency_ratio=histograms[Measure.MEASURE_LATENCY_RATIO, target].as_ratio(),
        uncrowded_latency_ratio=histograms[Measure.MEASURE_UNCROWDED_RATIO, target].as_ratio(),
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
    gaps = [
        rule.gap(evidence.run, target, count)
        for target in range(len(evidence.run.targets))
        for rule in GAP_RULES
        if (count := books.by_key(rule.measure, target)[rule.key])
    ]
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


def operation_summaries(evidence: RunEvidence, start: int, size: int) -> tuple[list[pb.OperationSummary], int]:
    """A page of the operations, the busiest first, and how many come after it."""
    accepted = _ranked(evidence.totals.select(["operation", "measure", "count"]), Measure.MEASURE_ACCEPTED)
    page = accepted[start : start + size]
    own = rollups.where(evidence.totals, "operation", page["operation"].to_pylist())
    buckets = rollups.where(own, "measure", [Measure.MEASURE_DISPATCH_LATENCY])
    latencies = percentiles(buckets, np.asarray(pc.index_in(buckets["operation"], page["operation"])))
    counters = rollups.where(own.select(["operation", "target", "measure", "count"]), "measure", RESULTS.values())
    results = {row[:-1]: row[-1] for row in rollups.rows_of(rollups.merge(counters))}
    summaries = [
        pb.OperationSummary(
            name=display_name(evidence.names, operation),
            accepted=requests,
            targets=[
                pb.OperationTarget(
                    name=target.name,
                    dispatch_latency_us=latencies[place, index].as_latency(),
                    **{name: results.get((operation, index, measure)) for name, measure in RESULTS.items()},
                )
                for index, target in enumerate(evidence.run.targets)
            ],
        )
        for place, (operation, _, requests) in enumerate(rollups.rows_of(page))
    ]
    return summaries, max(accepted.num_rows - start - size, 0)


def _ranked(counters: pa.Table, measure: Measure) -> pa.Table:
    """The largest count first, with ties in an order that does not depend on how the rows arrived."""
    merged = rollups.merge(rollups.where(counters, "measure", [measure]))
    return merged.sort_by([(name, "descending") for name in reversed(merged.column_names)])


def _labelled(vocabulary: Callable[[int], IntEnum], counts: Counter[int]) -> dict[str, int]:
    return {label(vocabulary(key)): count for key, count in counts.items() if count}


def _total_without(counts: Counter[int], keys: Iterable[int]) -> int:
    return counts.total() - sum(counts[key] for key in keys)
