"""What keeps a data directory small: recovery, retention, coarsening and the disk budget.

The caller holds the upkeep lock. A run's writer only adds to its manifest, so whatever is read here stays valid while
the slow work goes on outside `RunDirectory.edit`, where it would hold that writer up.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from uuid import uuid4

import pyarrow as pa

from crucible._native.core.vocabulary import Measure
from crucible.model import coverage, rollups
from crucible.model.books import Books
from crucible.model.evidence import RunState
from crucible.store import files
from crucible.store.parquet import tables
from crucible.store.parquet.directory import RunDirectory
from crucible.store.parquet.manifest import Manifest, RollupFile, Segment
from crucible.store.parquet.sealing import recover

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86_400


class Tier(NamedTuple):
    age_s: int
    window_s: int


TIERS = (Tier(3 * DAY_S, DAY_S), Tier(6 * HOUR_S, HOUR_S), Tier(15 * MINUTE_S, 5 * MINUTE_S))


def tend(directory: RunDirectory, now_s: float) -> None:
    _sweep(directory)
    recover(directory)
    manifest = directory.manifest()
    if manifest.rollups or manifest.segments:
        _expire(directory, manifest, now_s - directory.run.retention_days * DAY_S)
        _coarsen(directory, now_s)


def _sweep(directory: RunDirectory) -> None:
    """Deletes what a failed or killed change left behind."""
    with files.lock_if_free(directory.path / "edit.lock") as locked:
        if locked:
            found = {path.name for path in directory.path.iterdir() if path.suffix in (".parquet", ".arrows")}
            for name in found - directory.manifest().files():
                (directory.path / name).unlink()


def _expire(directory: RunDirectory, seen: Manifest, cutoff_s: float) -> None:
    due = [file for file in seen.rollups if file.first_window_end_s <= cutoff_s]
    if not due and all(segment.last_window_end_s > cutoff_s for segment in seen.segments):
        return
    expired = rollups.Accumulator(rollups.TOTALS)
    until_s, kept = seen.removed.expired_until_s, []
    for file in due:
        table = _read(directory, file)
        ends = rollups.window_bounds(table)[1]
        over = ends <= cutoff_s
        expired.add(rollups.without_time(table.filter(over)))
        until_s = max(until_s, int(ends[over].max()))
        if not over.all():
            kept.append(directory.write_rollups(uuid4().hex, table.filter(~over)))
    requests = Books(expired.rows()).total(Measure.MEASURE_ACCEPTED)
    with directory.edit() as manifest:
        _replace(manifest, due, kept)
        manifest.segments = [segment for segment in manifest.segments if segment.last_window_end_s > cutoff_s]
        directory.set_totals(manifest, rollups.subtract(directory.totals(manifest), expired.rows()))
        manifest.removed = coverage.remembering(manifest.removed, expired.rows())._replace(
            expired_requests=manifest.removed.expired_requests + requests, expired_until_s=until_s
        )


def _coarsen(directory: RunDirectory, now_s: float) -> None:
    """Merges the files that begin in the same window of their tier, once all of that window is old enough."""
    groups = defaultdict(list)
    for file in directory.manifest().rollups:
        for tier in TIERS:
            window_end_s = -(-file.first_window_end_s // tier.window_s) * tier.window_s
            if max(window_end_s, file.last_window_end_s) + tier.age_s <= now_s:
                groups[tier.window_s, window_end_s].append(file)
                break
    for (window_s, _), group in groups.items():
        if len(group) > 1 or group[0].window_s < window_s:
            coarse = rollups.Accumulator(rollups.WINDOWED)
            for file in group:
                coarse.add(rollups.coarsen(_read(directory, file), window_s))
            merged = directory.write_rollups(uuid4().hex, coarse.merged())
            with directory.edit() as manifest:
                _replace(manifest, group, [merged])


def _read(directory: RunDirectory, file: RollupFile) -> pa.Table:
    return tables.read_table(directory.path / file.name, rollups.WINDOWED)


def _replace(manifest: Manifest, old: Iterable[RollupFile], new: list[RollupFile]) -> None:
    gone = set(old)
    manifest.rollups = [file for file in manifest.rollups if file not in gone] + new


def evict(manifests: dict[RunDirectory, Manifest], budget_bytes: int, journal_bytes: int) -> None:
    """Removes detail until the runs fit: the oldest first, and every match before any mismatch."""
    # A journal counts at its full size, so that it can grow without passing the budget.
    journals = sum(manifest.state is RunState.RUNNING for manifest in manifests.values())
    sealed_bytes = sum(directory.sealed_bytes(manifest) for directory, manifest in manifests.items())
    excess = sealed_bytes + journals * journal_bytes - budget_bytes
    if excess <= 0:
        return
    segments = [(directory, segment) for directory, manifest in manifests.items() for segment in manifest.segments]
    victims: defaultdict[RunDirectory, set[Segment]] = defaultdict(set)
    for directory, segment in sorted(segments, key=lambda pair: (pair[1].mismatched, pair[1].last_window_end_s)):
        victims[directory].add(segment)
        if (excess := excess - segment.size_bytes) <= 0:
            break
    for directory, evicted in victims.items():
        mismatches = sum(segment.comparisons for segment in evicted if segment.mismatched)
        matches = sum(segment.comparisons for segment in evicted) - mismatches
        with directory.edit() as manifest:
            manifest.segments = [segment for segment in manifest.segments if segment not in evicted]
            manifest.removed = manifest.removed._replace(
                evicted_matches=manifest.removed.evicted_matches + matches,
                evicted_mismatches=manifest.removed.evicted_mismatches + mismatches,
            )
