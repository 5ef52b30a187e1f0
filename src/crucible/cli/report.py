"""A summary, for people and for programs.

Every string reaches rich as `Text`, which it never reads as markup, and every name passes through `printable`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from crucible.cli.report_headline import headline
from crucible.cli.report_words import FINGERPRINT, duration, kind_in_words, latency, plural, printable, share, why
from crucible.model.run import Semantics
from crucible.v1 import summary_pb2 as pb

MAX_DIFFERENCES_SHOWN = 8
"""For each contender."""

NOTABLE_LAG_S = 2
NOTABLE_QUEUE_PRESSURE = 0.8
IGNORABLE_KINDS = (pb.KIND_VALUE, pb.KIND_TYPE, pb.KIND_MISSING, pb.KIND_EXTRA, pb.KIND_LENGTH)
STATES = {
    pb.RUN_STATE_RUNNING: ", still running",
    pb.RUN_STATE_INTERRUPTED: ", interrupted",
    pb.RUN_STATE_PAUSED: ", paused",
    pb.RUN_STATE_COMPLETING: ", completing",
    pb.RUN_STATE_COMPLETED: ", completed",
    pb.RUN_STATE_FAILED: ", failed",
}


def as_json(message: Message, indent: int | None = 2) -> str:
    return MessageToJson(
        message, indent=indent, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def live_view(summary: pb.Summary) -> RenderableType:
    return Group(_traffic(summary), _targets(summary), *(Text(line, "yellow") for line in strain(summary.telemetry)))


def final_report(summary: pb.Summary) -> RenderableType:
    contenders = summary.targets[1:]
    sections: list[Sequence[RenderableType]] = [
        [*(headline(summary, contender) for contender in contenders), *_scope(summary)],
        [_traffic(summary), *([_targets(summary)] if summary.traffic.accepted else [])],
        *(_differences(f"{each.name} differs", each.differences, each.differences_omitted) for each in contenders),
        *(_differences(f"{each.name} was unstable", each.unstable_differences) for each in contenders),
        [Text(hint, "dim") for hint in _hints(contenders)],
        _titled("Not compared", _explained(_not_compared(summary))),
        _titled("Failed", _explained(_by_contender({each.name: each.failed_reasons for each in contenders}))),
        _titled("Gaps in the evidence", _bullets([*_gaps(summary), *strain(summary.telemetry)])),
        _titled("Removed from disk", _bullets(_removed(summary))),
    ]
    return Group(*[part for section in sections if section for part in (Text(), *section)][1:])


def _scope(summary: pb.Summary) -> Iterator[Text]:
    if summary.run.comparison_semantics == Semantics.OUTCOME_ONLY:
        yield Text("This run is outcome-only: it compared statuses, and says nothing about content.", "yellow")


def _traffic(summary: pb.Summary) -> Text:
    run, traffic = summary.run, summary.traffic
    parts = {"copied": traffic.accepted, "skipped": sum(traffic.skipped.values()), "dropped": traffic.dropped}
    split = ", ".join(f"{count:,} {word}" for word, count in parts.items() if count)
    heading = f"Run {run.run_uuid[:8]}, {duration(run.duration_s)}{STATES.get(run.state, '')}"
    return Text(f"{heading}: {plural(traffic.seen, 'request')}{f' ({split})' if split else ''}")


def _targets(summary: pb.Summary) -> Table:
    counts = {"matched": "", "differed": "red", "failed": "red", "unjudged": "yellow"}
    shows_hits = any(target.lookups for target in summary.targets)
    headers = ("agree", *counts, *["hits"] * shows_hits, "p50", "p95", "p99")
    table = Table(
        Column("", overflow="fold", min_width=len("production")),
        *(Column(header, justify="right", no_wrap=True) for header in headers),
        box=None,
        pad_edge=False,
        collapse_padding=True,
    )
    for target in summary.targets:
        timing = target.dispatch_latency_us
        cells = [Text(latency(value) if timing.count else "-") for value in (timing.p50, timing.p95, timing.p99)]
        if shows_hits:
            cells.insert(0, Text(share(round(target.hit_rate * target.lookups), target.lookups)))
        if target.role == pb.ROLE_SERVING:
            table.add_row(Text("production"), *[Text()] * (1 + len(counts)), *cells)
            continue
        values = target.matched, target.mismatched, target.failed, target.not_compared + target.unstable
        table.add_row(
            Text(printable(target.name), "bold"),
            Text(share(target.matched, target.matched + target.mismatched)),
            *(Text(f"{value:,}", style if value else "") for value, style in zip(values, counts.values(), strict=True)),
            *cells,
        )
    return table


def _differences(title: str, differences: Sequence[pb.Difference], omitted: int = 0) -> list[RenderableType]:
    shown = differences[:MAX_DIFFERENCES_SHOWN]
    body = _grid((f"{each.count:,}", _place(each)) for each in shown)
    if more := len(differences) - len(shown) + omitted:
        body.append(Text(f"and in {plural(more, 'more place')}", "dim"))
    return _titled(f"Where {printable(title)}", body)


def _place(difference: pb.Difference) -> str:
    """One cell, so that a long line wraps between the parts and a path can still be copied whole."""
    path = "" if difference.kind == pb.KIND_STATUS else printable(difference.path)
    return "  ".join(filter(None, (printable(difference.operation), path, kind_in_words(difference))))


def _hints(contenders: Iterable[pb.TargetSummary]) -> Iterator[str]:
    shown = []
    for contender in contenders:
        shown += contender.differences[:MAX_DIFFERENCES_SHOWN]
        name = printable(contender.name)
        if contender.hidden_by_rules:
            yield f"Rules hid a difference in {plural(contender.hidden_by_rules, 'reply', 'replies')} from {name}."
        if contender.mismatched and contender.sent_without_credentials:
            copies = plural(contender.sent_without_credentials, "copy", "copies")
            yield f"{name} got {copies} without the client's credentials (see --forward-credentials {name})."
    if any(difference.kind in IGNORABLE_KINDS for difference in shown):
        yield "If a field is expected to differ, leave it out with --ignore PATH."
    if any(FINGERPRINT.fullmatch(name) for difference in shown for name in (difference.operation, difference.path)):
        yield (
            "Names from traffic are not stored, so they show as #fingerprints. "
            "Name them with `crucible pin`, or run with --pin-names."
        )


def _not_compared(summary: pb.Summary) -> Iterator[tuple[int, str, str]]:
    contenders = summary.targets[1:]
    for reason, count in summary.traffic.skipped.items():
        yield count, "", reason
    yield from _by_contender({each.name: {**each.not_compared_reasons, **each.unstable_reasons} for each in contenders})


def _by_contender(reasons: Mapping[str, Mapping[str, int]]) -> Iterator[tuple[int, str, str]]:
    for name, counts in reasons.items():
        for reason, count in counts.items():
            yield count, printable(name), reason


def _explained(entries: Iterable[tuple[int, str, str]]) -> list[RenderableType]:
    """A line for each count and reason, naming every contender that shares them."""
    names = defaultdict(list)
    for count, name, reason in entries:
        names[count, reason, bool(name)].append(name)
    rows = []
    for (count, reason, named), group in sorted(names.items(), key=lambda item: (-item[0][0], item[0])):
        words, flag = why(reason)
        if named and len(group) == 1:
            flag = flag.replace("NAME", group[0])
        who = f"{'each of ' if len(group) > 1 else ''}{', '.join(group)}: " if named else ""
        rows.append((f"{count:,}", f"{who}{words}{f' (see {flag})' if flag else ''}"))
    return _grid(rows)


def _gaps(summary: pb.Summary) -> Iterator[str]:
    traffic = summary.traffic
    if any(gap.kind == "unclean_shutdown" for gap in summary.gaps):
        yield (
            "The run did not shut down cleanly. What it had not stored is missing: at most a second, unless the store "
            "was failing. Unanswered copies count as failed."
        )
    if traffic.dropped:
        yield f"{plural(traffic.dropped, 'request')} dropped, because Crucible could not keep up (see --sample)."
    if traffic.incomplete_comparisons:
        yield f"{plural(traffic.incomplete_comparisons, 'comparison')} lacked an answer from some contender."
    for contender in summary.targets[1:]:
        name = printable(contender.name)
        if contender.write_gaps:
            yield f"{name} may have missed {plural(contender.write_gaps, 'write')}: reconcile its data."
        if contender.writes_in_unknown_order:
            writes = plural(contender.writes_in_unknown_order, "write")
            yield f"{name} got {writes} whose order on production is unknown, so its data may differ."
        if contender.pending:
            yield f"{name} has yet to answer {plural(contender.pending, 'copy', 'copies')}."


def strain(telemetry: pb.Telemetry) -> Iterator[str]:
    if telemetry.store_error:
        yield f"Evidence cannot be stored: {printable(telemetry.store_error)}."
    if telemetry.lag_s >= NOTABLE_LAG_S or (telemetry.store_error and telemetry.unstored_comparisons):
        unstored = plural(telemetry.unstored_comparisons, "comparison")
        yield f"Storage is {duration(telemetry.lag_s)} behind, with {unstored} only in memory."
    if telemetry.lost_comparisons:
        yield f"The rows of {plural(telemetry.lost_comparisons, 'comparison')} were lost. They are still counted."
    if telemetry.queue_pressure >= NOTABLE_QUEUE_PRESSURE:
        yield f"The queue of copies is {telemetry.queue_pressure:.0%} full (see --sample)."


def _removed(summary: pb.Summary) -> Iterator[str]:
    removed = summary.removed
    if removed.expired_requests:
        retention = plural(summary.run.retention_days, "day")
        yield f"{plural(removed.expired_requests, 'request')} older than {retention}, no longer counted above."
    if evicted := removed.evicted_matches + removed.evicted_mismatches:
        yield (
            f"The rows of {plural(evicted, 'comparison')} ({removed.evicted_mismatches:,} with a mismatch), "
            "to fit the disk budget. They are still counted."
        )


def _titled(title: str, body: list[RenderableType]) -> list[RenderableType]:
    return [Text(title, "bold"), Padding(Group(*body), (0, 0, 0, 2), expand=False)] if body else []


def _bullets(lines: Iterable[str]) -> list[RenderableType]:
    return _grid([("-", line) for line in lines], gap=1)


def _grid(rows: Iterable[tuple[str, str]], gap: int = 2) -> list[RenderableType]:
    """A narrow column on the left, then text that wraps. Nothing, if there are no rows."""
    grid = Table.grid(Column(justify="right", no_wrap=True), Column(overflow="fold"), padding=(0, gap))
    for row in rows:
        grid.add_row(*map(Text, row))
    return [grid] if grid.rows else []
