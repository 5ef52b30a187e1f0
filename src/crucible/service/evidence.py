"""Reading and naming a run's stored evidence, from any process."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from crucible.model.errors import CrucibleError, InvalidArgumentError
from crucible.model.evidence import RunState, RunStatus, by_fingerprint
from crucible.model.names import spelled_as_reported
from crucible.model.run import RunRecord
from crucible.model.summary import summarize
from crucible.store.parquet import ParquetStore
from crucible.v1.summary_pb2 import Summary

LATEST = "latest"
MAX_CHOICES_SHOWN = 5


def stored_summary(data_dir: Path, run: str | None) -> Summary:
    """`run` is a uuid, a unique prefix of one, `latest`, or None for the only run or else the only live one."""
    store, record = _open_run(data_dir, run)
    return summarize(store.read(record.run_uuid), datetime.now(UTC))


def pin_names(data_dir: Path, run: str | None, names: Sequence[str]) -> list[str]:
    """Stores the operator's names for operations and paths. Returns those that match no evidence so far."""
    store, record = _open_run(data_dir, run)
    spelled = {name: spelled_as_reported(name) for name in names}
    pinned = by_fingerprint(record, spelled.values())
    store.pin(record.run_uuid, pinned)
    totals = store.read(record.run_uuid).totals
    seen = {pinned.get(code) for column in ("operation", "path") for code in totals[column].unique().to_pylist()}
    return [name for name, spelling in spelled.items() if spelling not in seen]


def _open_run(data_dir: Path, wanted: str | None) -> tuple[ParquetStore, RunRecord]:
    store = ParquetStore(data_dir, create=False)
    runs = store.runs()
    if not runs:
        raise CrucibleError(f"there are no runs in {data_dir}")
    return store, _choose(runs, wanted).run


def _choose(runs: list[RunStatus], wanted: str | None) -> RunStatus:
    if wanted == LATEST:
        return runs[-1]
    if wanted is None:
        fits = runs if len(runs) == 1 else [status for status in runs if status.state is RunState.RUNNING]
        problem = "there are several runs"
    else:
        fits = [status for status in runs if str(status.run.run_uuid).startswith(wanted.lower())]
        problem = f"{'several runs begin' if fits else 'no run begins'} with {wanted!r}"
    if len(fits) == 1:
        return fits[0]
    raise InvalidArgumentError(f"{problem}; name `{LATEST}` or one of {_choices(fits or runs)}")


def _choices(runs: list[RunStatus]) -> str:
    shown = [
        f"{status.run.run_uuid} ({status.state}, started {status.run.started_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC)"
        for status in reversed(runs[-MAX_CHOICES_SHOWN:])
    ]
    older = len(runs) - len(shown)
    return ", ".join(shown) + (f" and {older} older" if older else "")
