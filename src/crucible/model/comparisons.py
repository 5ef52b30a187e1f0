"""The request list: its filters in the API's words, and its rows as messages."""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from crucible._native.core.vocabulary import Access, Consensus, Kind, Outcome, Reason, Result, label
from crucible.model.books import SERVING
from crucible.model.cursors import Cursors
from crucible.model.detail import ComparisonQuery, Detail
from crucible.model.errors import InvalidArgumentError
from crucible.model.evidence import RunEvidence, display_name, operation_code
from crucible.model.run import RunRecord, Semantics
from crucible.model.traces import TraceId, spelled_trace_ids
from crucible.v1.comparison_pb2 import Comparison, Observation
from crucible.v1.evidence_pb2 import ListComparisonsRequest
from crucible.v1.summary_pb2 import ROLE_CONTENDER, ROLE_SERVING

OUTCOME_WORDS = {
    label(member): {field: int(member)}
    for field, vocabulary in (("result", Result), ("outcome", Outcome), ("consensus", Consensus))
    for member in vocabulary
    if member is not Result.RESULT_SERVED
}
COPIED_FIELDS = ("status", "reply_bytes", "result_count", "queue_delay_us", "dispatch_latency_us", "total_latency_us")


def filters_of(request: ListComparisonsRequest, evidence: RunEvidence) -> ComparisonQuery:
    if request.outcome and request.outcome not in OUTCOME_WORDS:
        raise InvalidArgumentError(f"outcome is one of {', '.join(OUTCOME_WORDS)}", "UNKNOWN_OUTCOME")
    targets = [target.name for target in evidence.run.targets]
    if request.contender and request.contender not in targets:
        raise InvalidArgumentError(f"this run's contenders are {', '.join(targets[1:])}", "UNKNOWN_CONTENDER")
    return ComparisonQuery(
        operation=operation_code(evidence, request.operation),
        target=targets.index(request.contender) if request.contender else None,
        trace_id=TraceId.parse(request.trace_id) if request.trace_id else None,
        **OUTCOME_WORDS.get(request.outcome, {}),
    )


def as_messages(detail: Detail, evidence: RunEvidence, ids: Cursors) -> Iterator[Comparison]:
    run, names = evidence.run, evidence.names
    shared = _fields_of_run(run)
    observations = iter(detail.observations.to_pylist())
    times_us = detail.comparisons["occurred_at"].cast(pa.int64()).to_pylist()
    rows = detail.comparisons.drop_columns("occurred_at").append_column(
        "trace_id", spelled_trace_ids(detail.comparisons)
    )
    for row, occurred_at_us in zip(rows.to_pylist(), times_us, strict=True):
        operation = display_name(names, row["operation"])
        comparison = Comparison(
            comparison_id=ids.spell(row["comparison_id"]),
            operation=operation,
            operation_class=label(Access(row["operation_class"])),
            operation_fingerprint=f"{row['operation']:016x}",
            route=operation if row["operation"] in names else "",
            expected_targets=row["expected_targets"],
            observed_targets=row["observed_targets"],
            consensus=label(Consensus(row["consensus"])),
            latency_winner=run.targets[row["latency_winner"]].name if row["latency_winner"] >= 0 else "",
            observations=[_observation(next(observations), run, names) for _ in run.targets],
            trace_id=row["trace_id"],
        )
        comparison.MergeFrom(shared)
        comparison.occurred_at.FromMicroseconds(occurred_at_us)
        comparison.expires_at.FromMicroseconds(occurred_at_us + run.retention_us)
        yield comparison


def _fields_of_run(run: RunRecord) -> Comparison:
    return Comparison(
        run_uuid=str(run.run_uuid),
        arena_uuid=str(run.arena_uuid),
        organization_uuid=str(run.organization_uuid),
        interlay_uuid=str(run.interlay_uuid),
        source_endpoint_uuid=str(run.targets[SERVING].endpoint_uuid),
        source_endpoint_kind=run.endpoint_kind,
        protocol_family=run.protocol_family,
        adapter_version=run.adapter_version,
        dispatch_plan_version=run.targets[SERVING].dispatch_plan_version,
        node=run.node,
        listener=run.listener,
        connection_mode=run.connection_mode,
    )


def _observation(row: dict[str, Any], run: RunRecord, names: Mapping[int, str]) -> Observation:
    target = run.targets[row["target"]]
    return Observation(
        target=target.name,
        role=ROLE_SERVING if row["target"] == SERVING else ROLE_CONTENDER,
        endpoint_uuid=str(target.endpoint_uuid),
        endpoint_kind=run.endpoint_kind,
        comparison_semantics=run.semantics,
        outcome=label(Outcome(row["outcome"])),
        result=label(Result(row["result"])),
        reason=label(Reason(row["reason"])) if row["reason"] else "",
        digest=f"{row['digest']:016x}" if row["digest"] and run.semantics is Semantics.CANONICAL else "",
        latency_us=row["dispatch_latency_us"],
        difference_kind=Kind(row["difference_kind"]).name,
        difference_path=display_name(names, row["difference_path"]) if row["difference_path"] else "",
        **{name: row[name] for name in COPIED_FIELDS},
    )
