"""Tables of messages. Every cell passes through `text`, so that no name is read as markup or drives the terminal."""

import errno
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from rich.console import Console, RenderableType
from rich.table import Column, Table
from rich.text import Text

from crucible.cli.report_words import escaped
from crucible.v1 import check_pb2

PIPE_WIDTH = 1000
"""So that a row stays one line for grep."""
SEVERITIES = {
    check_pb2.SEVERITY_PASSED: Text("ok", "green"),
    check_pb2.SEVERITY_WARNING: Text("warning", "yellow"),
    check_pb2.SEVERITY_BLOCKER: Text("blocker", "red"),
}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE)


def console() -> Console:
    return _Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)


def text(value: object) -> Text:
    match value:
        case Text():
            return value
        case None:
            return Text()
        case bool():
            return Text("yes" if value else "")
        case int():
            return Text(f"{value:,}")
        case Timestamp():
            return Text(moment(value))
        case str():
            return Text(escaped(value))
        case Iterable():
            return Text(", ").join(map(text, value))
    return Text(escaped(str(value)))


def moment(time: Timestamp) -> str:
    return f"{time.ToDatetime(UTC).astimezone():%Y-%m-%d %H:%M:%S}" if time.seconds else ""


def word(message: Message, field: str) -> str:
    """An enum's value in lower case and without its type's prefix; several, for a repeated field."""
    enum = message.DESCRIPTOR.fields_by_name[field].enum_type
    assert enum
    prefix, value = enum.values[0].name.removesuffix("UNSPECIFIED"), getattr(message, field)
    numbers = [value] if isinstance(value, int) else value
    names = (
        enum.values_by_number[each].name if each in enum.values_by_number else str(each) for each in numbers if each
    )
    return ", ".join(name.removeprefix(prefix).lower().replace("_", " ") for name in names)


def listing(rows: Iterable[Mapping[str, object]], if_none: str) -> RenderableType:
    """The keys are the headings. A column that is empty throughout is left out."""
    records = list(rows)
    if not records:
        return if_none
    cells = {heading: [text(record[heading]) for record in records] for heading in records[0]}
    shown = {heading: column for heading, column in cells.items() if any(column)}
    table = Table(box=None, pad_edge=False)
    for heading in shown:
        is_count = any(type(record[heading]) is int for record in records)
        table.add_column(text(heading), justify="right" if is_count else "left", overflow="fold")
    for row in zip(*shown.values(), strict=True):
        table.add_row(*row)
    return table


def details(fields: Mapping[str, object]) -> Table:
    """A line for each field that has a value."""
    grid = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for heading, value in fields.items():
        if cell := text(value):
            grid.add_row(text(heading), cell)
    return grid


def checklist(checks: Sequence[check_pb2.Check]) -> Table:
    grid = Table.grid(Column(no_wrap=True), Column(overflow="fold"), Column(overflow="fold"), padding=(0, 2))
    for check in checks:
        grid.add_row(text(SEVERITIES.get(check.severity)), text(check.name), text(check.message))
    return grid


def has_blocker(checks: Iterable[check_pb2.Check]) -> bool:
    return any(check.severity == check_pb2.SEVERITY_BLOCKER for check in checks)


def more(flag: str, cursor: str) -> Iterator[str]:
    if cursor:
        yield f"There are more: {flag}={cursor}"
