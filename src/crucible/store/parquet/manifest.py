"""A run's two JSON documents: the record that never changes, and the manifest that says which files count."""

import dataclasses
from datetime import datetime
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints
from uuid import UUID

from crucible.model.evidence import Removed, RunState
from crucible.store.parquet.journal import Progress

DETAIL_TABLES = ("comparisons", "observations")


class Segment(NamedTuple):
    """The comparisons of one journal that had a mismatch, or else those that had none, with their observations.

    Its two files have the same row groups.
    """

    name: str
    mismatched: bool
    comparisons: int
    first_id: int
    last_id: int
    first_window_end_s: int
    last_window_end_s: int
    traits: int
    size_bytes: int

    def file(self, table: str) -> str:
        return segment_file(self.name, table)


def segment_file(name: str, table: str) -> str:
    return f"{name}.{table}.parquet"


class RollupFile(NamedTuple):
    name: str
    window_s: int
    """No window in it is shorter."""
    first_window_start_s: int
    first_window_end_s: int
    last_window_end_s: int
    size_bytes: int

    @property
    def overview(self) -> str:
        return overview_file(self.name)


def overview_file(rollups_file: str) -> str:
    """It holds the same rollups summed over operations, which is all that most reads need."""
    return rollups_file.replace(".rollups.", ".overview.")


@dataclasses.dataclass
class Manifest:
    state: RunState = RunState.RUNNING
    ended_at_s: float | None = None
    starts: int = 0
    revision: int = 0
    journal_number: int = 1
    progress: Progress = dataclasses.field(default_factory=Progress)
    """Of what is sealed."""
    removed: Removed = dataclasses.field(default_factory=Removed)
    totals: str | None = None
    """The file that holds the sum of `rollups`."""
    rollups: list[RollupFile] = dataclasses.field(default_factory=list)
    segments: list[Segment] = dataclasses.field(default_factory=list)

    @property
    def journal(self) -> str:
        return f"{self.journal_number:08}.arrows"

    def files(self) -> set[str]:
        return {
            self.journal,
            *filter(None, [self.totals]),
            *(name for file in self.rollups for name in (file.name, file.overview)),
            *(segment.file(table) for segment in self.segments for table in DETAIL_TABLES),
        }

    def to_json(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Manifest":
        typed: dict[str, Any] = {
            "state": RunState(fields["state"]),
            "progress": Progress(*fields["progress"]),
            "removed": Removed(*fields["removed"]),
            "rollups": [RollupFile(*file) for file in fields["rollups"]],
            "segments": [Segment(*segment) for segment in fields["segments"]],
        }
        return cls(**(fields | typed))


def record_to_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {name: record_to_json(field) for name, field in vars(value).items()}
    match value:
        case tuple():
            return [record_to_json(item) for item in value]
        case bytes():
            return value.hex()
        case UUID() | datetime():
            return str(value)
    return value


def record_from_json(kind: Any, value: Any) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        kinds = get_type_hints(kind)
        return kind(**{name: record_from_json(kinds[name], field) for name, field in value.items()})
    if get_origin(kind) is tuple:
        return tuple(record_from_json(get_args(kind)[0], item) for item in value)
    return {bytes: bytes.fromhex, datetime: datetime.fromisoformat}.get(kind, kind)(value)
