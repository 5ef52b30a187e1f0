"""What a run's write coverage means for its completion."""

from collections.abc import Iterator

from crucible.model.checks import Check, Severity
from crucible.model.errors import CrucibleError
from crucible.v1.completion_pb2 import CompleteRunRequest, WriteCoverage
from crucible.v1.summary_pb2 import TargetSummary

RECENT_S = 900

REMINDER = Check(
    "best_effort_copies",
    Severity.WARNING,
    "copied writes are best effort and may have been lost; a switch synchronizes no data",
)


def data_doubts(coverage: WriteCoverage) -> Iterator[Check]:
    """Each is a reason why the data has to be reconciled outside Crucible."""

    def doubt(name: str, count: int, text: str) -> Iterator[Check]:
        if count:
            yield Check(name, Severity.WARNING, f"{text}: {count:,}")

    unexamined = 0 if coverage.replicated else coverage.unexamined_requests
    unsent, earlier = (0, 0) if coverage.replicated else (coverage.unsent_writes, coverage.writes_before_run)
    yield from doubt("write_gaps", coverage.write_gaps, "mirrored writes that the selected endpoint may have missed")
    yield from doubt("unsent_writes", unsent, "writes that production took and the selected endpoint was never sent")
    yield from doubt("writes_before_run", earlier, "writes that production took before this run began")
    yield from doubt("unexamined_requests", unexamined, "requests that a tap did not sample, and that may be writes")
    yield from doubt("other_write_gaps", coverage.other_write_gaps, "mirrored writes that other contenders missed")
    yield from doubt("lost_evidence", coverage.lost_evidence, "comparisons whose evidence is lost or not yet stored")
    yield from doubt("unclean_shutdowns", coverage.unclean_shutdowns, "crashes that may have lost evidence and writes")


def coverage_checks(coverage: WriteCoverage) -> list[Check]:
    needs = "; this needs an evidence reference"
    checks = [doubt._replace(message=doubt.message + needs) for doubt in data_doubts(coverage)] or [
        Check("write_coverage", Severity.PASSED, "no write is known to be missing")
    ]
    if count := coverage.writes_in_unknown_order:
        text = (
            f"mirrored writes that overlapped another client's, and may have been applied in another order: {count:,}"
        )
        checks.append(Check("write_order", Severity.WARNING, text))
    return [*checks, REMINDER]


def recent_successes_check(name: str, count: int) -> Check:
    period = f"in the last {RECENT_S // 60} minutes"
    if count:
        return Check("recent_successes", Severity.PASSED, f"copies that {name} answered {period}: {count:,}")
    return Check("recent_successes", Severity.BLOCKER, f"{name} has answered no copy {period}: send it traffic first")


def agreement_check(contender: TargetSummary) -> Check:
    differed, failed = contender.mismatched, contender.failed
    counts = f"{contender.matched:,} matched, {differed:,} differed and {failed:,} failed"
    return Check("agreement", Severity.WARNING if differed or failed else Severity.PASSED, f"of its answers, {counts}")


def require_assurances(request: CompleteRunRequest, coverage: WriteCoverage) -> None:
    doubts = "; ".join(check.message for check in data_doubts(coverage))
    if not request.acknowledge_warnings:
        raise CrucibleError(
            f"the warnings must be acknowledged: {doubts or REMINDER.message}", "WARNINGS_NOT_ACKNOWLEDGED"
        )
    if doubts and not request.data_readiness_evidence_ref:
        message = f"the data may differ ({doubts}), so reconcile it and give an evidence reference"
        raise CrucibleError(message, "EVIDENCE_REF_REQUIRED")
