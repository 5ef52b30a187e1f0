"""Reading what an experiment has found."""

from collections import Counter

from crucible.v1.summary_pb2 import Summary
from tests.support.summaries import assert_books_balance, target


def settled(function) -> Summary:
    assert function.tap.flush()
    summary = function.tap.summary()
    assert_books_balance(summary)
    return summary


def fates(summary: Summary, name: str = "rewrite") -> Counter[str]:
    """What became of each call: a result, or the reason why there is none."""
    counted = target(summary, name)
    return +Counter(
        matched=counted.matched,
        mismatched=counted.mismatched,
        **counted.not_compared_reasons,
        **counted.failed_reasons,
        **{f"skipped {reason}": count for reason, count in summary.traffic.skipped.items()},
    )
