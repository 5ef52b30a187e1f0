"""The one sentence that says how a contender did."""

from rich.text import Text

from crucible.cli.report_words import plural, printable, share, why
from crucible.model.run import Semantics
from crucible.v1.summary_pb2 import LatencyRatio, Summary, TargetSummary

LEVEL_WITHIN = 1.1
"""A median ratio this close to 1, either way, is called level."""

MIN_PAIRS_FOR_SPEED = 10
CROWDING_NOTED_ABOVE = 1.5


def headline(summary: Summary, contender: TargetSummary) -> Text:
    name = (printable(contender.name), "bold")
    compared = contender.matched + contender.mismatched
    if not compared:
        return Text.assemble(name, " ", ("was not compared", "yellow"), f": {_why_not(summary, contender)}.")
    outcome_only = summary.run.comparison_semantics == Semantics.OUTCOME_ONLY
    replies = plural(compared, "status", "statuses") if outcome_only else plural(compared, "reply", "replies")
    caveats = _caveats(contender)
    if contender.mismatched:
        verb = ("differs", "bold red")
        extent = f" from production on {contender.mismatched:,} of {replies} ({share(contender.mismatched, compared)})"
    else:
        verb = ("agrees", "bold yellow" if caveats else "bold green")
        whole = compared == summary.traffic.accepted and compared > 1
        extent = f" with production on all {replies}" if whole else f" with production on the {replies} compared"
    speed = _speed(contender)
    return Text.assemble(name, " ", verb, extent, speed, f"; {', and '.join(caveats)}." if caveats else ".")


def _why_not(summary: Summary, contender: TargetSummary) -> str:
    if not summary.traffic.seen:
        return "no requests arrived"
    if not summary.traffic.accepted:
        return "no request was copied"
    if contender.failed:
        commonest = max(sorted(contender.failed_reasons), key=lambda reason: contender.failed_reasons[reason])
        return f"{plural(contender.failed, 'copy', 'copies')} failed ({why(commonest).words})"
    if contender.pending == summary.traffic.accepted:
        return "it has not answered yet"
    return "none of its replies could be judged"


def _caveats(contender: TargetSummary) -> list[str]:
    caveats = []
    if 2 * contender.trivial > contender.matched:
        caveats.append(
            f"{share(contender.trivial, contender.matched)} of the agreement is trivial (empty or not found)"
        )
    if contender.failed:
        caveats.append(f"{plural(contender.failed, 'other copy', 'other copies')} failed")
    if contender.unstable:
        caveats.append(f"{contender.unstable:,} more differed in ways that may be noise")
    if contender.not_compared > contender.matched + contender.mismatched:
        caveats.append(f"{contender.not_compared:,} more could not be judged")
    return caveats


def _speed(contender: TargetSummary) -> str:
    """Copies that arrive in a burst queue up inside a contender, which would make even production's twin look slow."""
    overall, uncrowded = contender.latency_ratio, contender.uncrowded_latency_ratio
    if overall.count < MIN_PAIRS_FOR_SPEED:
        return ""
    if uncrowded.count < MIN_PAIRS_FOR_SPEED:
        return _relative_speed(overall) + ", though not under equal load"
    if overall.p50 > CROWDING_NOTED_ABOVE * max(uncrowded.p50, 1):
        return f"{_relative_speed(uncrowded)} at equal load, but took {overall.p50:,.1f}x the time when copies piled up"
    return _relative_speed(uncrowded)


def _relative_speed(ratio: LatencyRatio) -> str:
    if ratio.p50 > LEVEL_WITHIN:
        return f" and is slower ({ratio.p50:,.1f}x the time)"
    if ratio.p50 < 1 / LEVEL_WITHIN:
        return f" and is faster ({max(ratio.p50, 0.0001):.2g}x the time)"
    return " and is about as fast"
