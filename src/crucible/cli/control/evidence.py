"""The commands that read what a run found."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Annotated

import typer
from rich.console import RenderableType

from crucible.cli import report
from crucible.cli.control.session import Limit, PageToken, RunId, RunOption, Server, command
from crucible.cli.control.tables import details, listing, more, word
from crucible.cli.options import option
from crucible.cli.report_words import duration, latency, printable
from crucible.model import values
from crucible.v1.comparison_pb2 import Comparison, Observation
from crucible.v1.summary_pb2 import ROLE_CONTENDER, OperationTarget

app = typer.Typer()

Operation = Annotated[str | None, option("--operation", "NAME", None, "Only this one, by its name or #fingerprint.")]
Step = Annotated[
    int | None, option("--step", "TIME", None, "The width of each interval, such as 1m.", values.whole_seconds)
]


def by_target(heading: dict[str, object], targets: Iterable[OperationTarget]) -> Iterator[dict[str, object]]:
    """A row for each target, the first of which is production and carries the heading."""
    for index, target in enumerate(targets):
        timing = target.dispatch_latency_us
        counts = {
            "matched": target.matched,
            "differed": target.mismatched,
            "failed": target.failed,
            "unjudged": target.not_compared + target.unstable,
        }
        yield {
            **(dict.fromkeys(heading) if index else heading),
            "target": target.name,
            **(counts if index else dict.fromkeys(counts)),
            "p50": latency(timing.p50) if timing.count else "-",
            "p99": latency(timing.p99) if timing.count else "-",
        }


def verdict(observation: Observation) -> str:
    cause = observation.reason or (observation.outcome if observation.result == "failed" else "")
    return observation.result + f" ({cause})" * bool(cause)


def difference(observation: Observation) -> str:
    return f"{word(observation, 'difference_kind')} {printable(observation.difference_path)}".strip()


def contenders_of(comparison: Comparison) -> list[Observation]:
    return [each for each in comparison.observations if each.role == ROLE_CONTENDER]


@command(app, "summary")
def summary(run: RunId = "", *, session: Server) -> None:
    """Report on a run, finished or not."""
    found = session.client.get_summary(run_uuid=run)
    session.answer(found, lambda: report.final_report(found))


@command(app, "timeseries")
def timeseries(
    run: RunId = "",
    *,
    step: Step = None,
    since: Annotated[
        datetime | None, option("--since", "TIME", None, "A time, or how long ago, such as 1h.", values.moment)
    ] = None,
    until: Annotated[datetime | None, option("--until", "TIME", None, "Likewise.", values.moment)] = None,
    operation: Operation = None,
    session: Server,
) -> None:
    """Show results and latency over time."""
    series = session.client.get_timeseries(run_uuid=run, step_s=step, start=since, end=until, operation=operation)
    rows = (
        row
        for point in series.points
        for row in by_target({"time": point.start, "seen": point.seen, "copied": point.accepted}, point.targets)
    )
    session.answer(series, lambda: [listing(rows, "There was no traffic."), *report.strain(series.telemetry)])


@command(app, "operations")
def operations(run: RunId = "", *, limit: Limit = 50, page_token: PageToken = None, session: Server) -> None:
    """Show results and latency by operation, the busiest first."""
    page = session.client.list_operations(run_uuid=run, page_size=limit, page_token=page_token)
    rows = (
        row
        for each in page.operations
        for row in by_target({"operation": printable(each.name), "copied": each.accepted}, each.targets)
    )
    session.answer(page, lambda: [listing(rows, "Nothing was copied."), *more("--page-token", page.next_page_token)])


@command(app, "requests")
def requests(
    run: RunId = "",
    *,
    outcome: Annotated[
        str | None, option("--outcome", "WORD", None, "Such as mismatched, failed, timeout or no_consensus.")
    ] = None,
    contender: Annotated[str | None, option("--contender", "NAME", None, "Ask --outcome of this one alone.")] = None,
    operation: Operation = None,
    trace_id: Annotated[str | None, option("--trace-id", "ID", None, "32 hex digits, or a traceparent.")] = None,
    before: Annotated[str | None, option("--before", "ID", None, "Only those older than this one.")] = None,
    limit: Limit = 50,
    session: Server,
) -> None:
    """List the requests that were compared, the newest first."""
    page = session.client.list_comparisons(
        run_uuid=run,
        limit=limit,
        before=before,
        outcome=outcome,
        contender=contender,
        operation=operation,
        trace_id=trace_id,
    )
    rows = (
        {
            "id": each.comparison_id,
            "time": each.occurred_at,
            "operation": printable(each.operation),
            "results": [f"{seen.target} {verdict(seen)} {difference(seen)}".strip() for seen in contenders_of(each)],
        }
        for each in page.comparisons
    )
    notes = [*more("--before", page.next_before), *report.strain(page.telemetry)]
    session.answer(page, lambda: [listing(rows, "No request fits."), *notes])


@command(app, "request")
def request(
    comparison_id: Annotated[str, typer.Argument(metavar="ID", help="From `crucible requests`.")],
    *,
    run: RunOption = None,
    session: Server,
) -> None:
    """Show how each target answered one request."""
    found = session.client.get_comparison(run_uuid=run, comparison_id=comparison_id)
    heading = {
        "id": found.comparison_id,
        "run": found.run_uuid[:8],
        "time": found.occurred_at,
        "operation": f"{printable(found.operation)} ({found.operation_class})",
        "trace": found.trace_id,
        "consensus": found.consensus,
        "fastest": found.latency_winner,
    }
    rows = (
        {
            "target": each.target,
            "result": verdict(each),
            "outcome": each.outcome,
            "status": each.status or None,
            "bytes": each.reply_bytes,
            "latency": latency(each.dispatch_latency_us),
            "queued": latency(each.queue_delay_us),
            "difference": difference(each),
        }
        for each in found.observations
    )
    view: list[RenderableType] = [details(heading), "", listing(rows, "Nothing was observed.")]
    session.answer(found, lambda: view)


@command(app, "gaps")
def gaps(run: RunId = "", *, limit: Limit = 50, page_token: PageToken = None, session: Server) -> None:
    """List the work that should have been observed and was not, the newest first."""
    page = session.client.list_gaps(run_uuid=run, page_size=limit, page_token=page_token)
    rows = (
        {
            "from": each.start,
            "for": duration(each.duration_s),
            "kind": each.gap.kind,
            "target": each.gap.target,
            "reason": each.gap.reason,
            "count": each.gap.count,
        }
        for each in page.gaps
    )
    session.answer(page, lambda: [listing(rows, "There are no gaps."), *more("--page-token", page.next_page_token)])


@command(app, "pin")
def pin(
    names: Annotated[list[str], typer.Argument(help="Such as 'GET /orders/{id}' or '$.total'.")],
    *,
    run: RunOption = None,
    session: Server,
) -> None:
    """Store the names of operations and paths, which a stored run otherwise knows only by fingerprint."""
    pinned = session.client.pin_names(run_uuid=run, names=names)
    lines = [f"Pinned {name!r}" + ", which this run has not seen" * (name in pinned.unseen) + "." for name in names]
    session.answer(pinned, lambda: lines)
