"""Reading a run's summary."""

from crucible.v1.summary_pb2 import Kind, OperationTarget, Summary, TargetSummary

RESULTS = ("matched", "mismatched", "unstable", "not_compared", "failed")


def assert_books_balance(summary: Summary, sent: int | None = None) -> None:
    """For a run that is over."""
    traffic = summary.traffic
    assert traffic.seen == traffic.accepted + sum(traffic.skipped.values()) + traffic.dropped, traffic
    assert sent in (None, traffic.seen), f"{sent} requests were sent, but: {traffic}"
    assert sum(summary.consensus.values()) == traffic.accepted, summary.consensus
    for contender in summary.targets[1:]:
        assert sum(results(contender).values()) == traffic.accepted, contender
        assert contender.pending == 0, contender
        assert contender.trivial <= contender.matched, contender
        assert sum(contender.unstable_reasons.values()) == contender.unstable, contender
        assert sum(contender.not_compared_reasons.values()) == contender.not_compared, contender
        assert sum(contender.failed_reasons.values()) == contender.failed, contender


def target(summary: Summary, name: str = "rewrite") -> TargetSummary:
    return next(found for found in summary.targets if found.name == name)


def results(counted: TargetSummary | OperationTarget) -> dict[str, int]:
    """Without the zeroes."""
    return {result: getattr(counted, result) for result in RESULTS if getattr(counted, result)}


def results_of(summary: Summary, operation: str, name: str = "rewrite") -> dict[str, int]:
    (found,) = (found for found in summary.operations if found.name == operation)
    return results(next(counted for counted in found.targets if counted.name == name))


def differences_of(summary: Summary, operation: str, name: str = "rewrite") -> set[tuple[str, str]]:
    """Such as ("value", "$.total")."""
    return {
        (Kind.Name(difference.kind).removeprefix("KIND_").lower(), difference.path)
        for difference in target(summary, name).differences
        if difference.operation == operation
    }


def gaps(summary: Summary, kind: str) -> dict[str, int]:
    """By target, where "" is the run as a whole."""
    found = [gap for gap in summary.gaps if gap.kind == kind]
    return {name: sum(gap.count for gap in found if gap.target == name) for name in {gap.target for gap in found}}
