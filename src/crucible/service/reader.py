"""Every read of one run's evidence. What is stored is combined with what is still in memory, and counted once."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain, islice
from types import MappingProxyType
from uuid import UUID

import numpy as np
import pyarrow as pa

from crucible._native.core.vocabulary import Measure, Outcome
from crucible.model import coverage, gaps, rollups, tables, timeseries
from crucible.model.arrow_stream import as_stream, read_ahead
from crucible.model.comparisons import as_messages, filters_of
from crucible.model.cursors import Cursors, checked_size
from crucible.model.detail import NAMED_COLUMN, ComparisonQuery, Detail
from crucible.model.errors import InvalidArgumentError, NotFoundError, UnavailableError, require
from crucible.model.evidence import RunEvidence, by_fingerprint, operation_code
from crucible.model.names import spelled_as_reported
from crucible.model.rollups import RollupQuery
from crucible.model.summary import operation_summaries, summarize, telemetry
from crucible.runtime.backlog import Unstored
from crucible.runtime.snapshot import Snapshot
from crucible.store.protocol import EvidenceStore, Scan, describe
from crucible.v1 import evidence_pb2 as pb
from crucible.v1.comparison_pb2 import Comparison
from crucible.v1.completion_pb2 import WriteCoverage
from crucible.v1.summary_pb2 import Summary, Telemetry

DEFAULT_LIMIT = 50
DEFAULT_PAGE_SIZE = 100
LOG_LINES_PER_MESSAGE = 64
MAX_PINS_AT_ONCE = 1000
MAX_NAME_LENGTH = 1024
MAX_CALLS_TO_STORE = 6
MAX_WAIT_FOR_TURN_S = 5

DETAIL_TABLES = {
    pb.EVIDENCE_TABLE_UNSPECIFIED: ("observations", tables.observations_table),
    pb.EVIDENCE_TABLE_OBSERVATIONS: ("observations", tables.observations_table),
    pb.EVIDENCE_TABLE_COMPARISONS: ("comparisons", tables.comparisons_table),
}

_turns = threading.BoundedSemaphore(MAX_CALLS_TO_STORE)
"""A store that hangs keeps each thread that calls it, and must not get all of the server's."""


class RunReader:
    """For one request. Any method may block, but for `summary`, `operations` and `write_coverage` of a live run."""

    def __init__(
        self,
        store: EvidenceStore,
        run_uuid: UUID,
        live: Snapshot | None,
        names: Mapping[int, str] = MappingProxyType({}),
    ) -> None:
        """`names` are shown beside the stored ones: those that the run learned, if it ended in this process."""
        self._store = store
        self._run_uuid = run_uuid
        self._live = live
        self._names = names
        self._known: RunEvidence | None = None
        self._ids = Cursors(run_uuid, "comparisons")

    def summary(self) -> Summary:
        return self._live.summary() if self._live else summarize(self._evidence, datetime.now(UTC))

    def timeseries(self, request: pb.GetTimeseriesRequest) -> pb.Timeseries:
        query = RollupQuery(timeseries.MEASURES, operation_code(self._evidence, request.operation))
        if request.HasField("start"):
            query = query._replace(since_s=request.start.seconds)
        if request.HasField("end"):
            query = query._replace(until_s=request.end.seconds + (request.end.nanos > 0))
        require(query.since_s < query.until_s, "start must be before end")
        series = timeseries.timeseries(self._evidence.run, self._rollups(query), _checked_step(request.step_s))
        series.telemetry.CopyFrom(self._telemetry())
        return series

    def comparisons(self, request: pb.ListComparisonsRequest) -> pb.ListComparisonsResponse:
        limit = checked_size(request.limit, "limit") if request.HasField("limit") else DEFAULT_LIMIT
        query = filters_of(request, self._evidence)._replace(limit=limit + 1)
        if request.before:
            [before] = self._ids.read(request.before, "before is not a comparison id of this run", "BAD_CURSOR")
            query = query._replace(before=before)
        found = self._newest(query)
        page = list(islice(as_messages(found, self._evidence, self._ids), limit))
        next_before = page[-1].comparison_id if found.size > limit else ""
        return pb.ListComparisonsResponse(comparisons=page, next_before=next_before, telemetry=self._telemetry())

    def comparison(self, request: pb.GetComparisonRequest) -> Comparison:
        [wanted] = self._ids.read(request.comparison_id, "that is not a comparison id of this run", "BAD_COMPARISON_ID")
        found = self._newest(ComparisonQuery(limit=1, before=wanted + 1, since=wanted))
        for comparison in as_messages(found, self._evidence, self._ids):
            return comparison
        raise NotFoundError(
            f"there is no comparison {request.comparison_id}: it may have expired or been evicted",
            "COMPARISON_NOT_FOUND",
        )

    def gaps(self, request: pb.ListGapsRequest) -> pb.ListGapsResponse:
        size, tokens = _page_size(request.page_size), Cursors(self._run_uuid, "gaps", numbers=4)
        last = tokens.read_page_token(request.page_token) if request.page_token else None
        windows = gaps.gap_windows(self._rollups(RollupQuery(gaps.MEASURES)))
        rows = rollups.rows_of(windows.set_column(0, "window_start", [rollups.window_starts(windows)]))
        page = list(islice((row for row in rows if last is None or row[:-1] < last), size + 1))
        response = pb.ListGapsResponse(next_page_token=tokens.spell(*page[-2][:-1]) if len(page) > size else "")
        for start_s, duration_s, target, rule, count in page[:size]:
            window = response.gaps.add(
                duration_s=duration_s, gap=gaps.GAP_RULES[rule].gap(self._evidence.run, target, count)
            )
            window.start.seconds = start_s
        return response

    def operations(self, request: pb.ListOperationsRequest) -> pb.ListOperationsResponse:
        size, tokens = _page_size(request.page_size), Cursors(self._run_uuid, "operations")
        [start] = tokens.read_page_token(request.page_token) if request.page_token else [0]
        page, remaining = operation_summaries(self._evidence, start, size)
        return pb.ListOperationsResponse(
            operations=page, next_page_token=tokens.spell(start + size) if remaining else ""
        )

    def export(self, request: pb.ExportEvidenceRequest) -> Iterator[pb.ExportEvidenceResponse]:
        """Close the iterator to let go of the run's files at once."""
        if request.table == pb.EVIDENCE_TABLE_GAPS:
            rows = gaps.gap_windows(self._rollups(RollupQuery(gaps.MEASURES, by_operation=True)))
            table = tables.gaps_table(self._evidence, rows["operation"].unique().to_pylist())
            yield from as_stream(table, rows.schema, [rows], rows.num_rows)
            return
        if request.table not in DETAIL_TABLES:
            raise InvalidArgumentError(f"there is no table {request.table}", "UNKNOWN_TABLE")
        name, table_of = DETAIL_TABLES[request.table]
        evidence = self._evidence
        with self._scanning(name) as scan, closing(read_ahead(scan.parts)) as stored:
            recent = getattr(Detail.joined(part.detail() for part in self._unstored(scan.sequence)), name)
            table = table_of(evidence, scan.codes.union(recent[NAMED_COLUMN[name]].unique().to_pylist()))
            yield from as_stream(table, recent.schema, chain(stored, [recent]), scan.rows + recent.num_rows)

    def histograms(self, request: pb.ExportHistogramsRequest) -> Iterator[pb.ExportHistogramsResponse]:
        buckets = self._rollups(RollupQuery(timeseries.LATENCY))
        timeline = timeseries.Timeline.of(buckets, _checked_step(request.step_s))
        lines = timeseries.histogram_log(self._evidence.run, buckets, timeline)
        while log := "".join(islice(lines, LOG_LINES_PER_MESSAGE)):
            yield pb.ExportHistogramsResponse(log=log)

    def pin(self, request: pb.PinNamesRequest) -> pb.PinNamesResponse:
        require(1 <= len(request.names) <= MAX_PINS_AT_ONCE, f"pin 1 to {MAX_PINS_AT_ONCE} names at once")
        require(max(map(len, request.names)) <= MAX_NAME_LENGTH, f"a name has at most {MAX_NAME_LENGTH} characters")
        spelled = {name: spelled_as_reported(name) for name in request.names}
        pinned = by_fingerprint(self._evidence.run, spelled.values())
        with self._asking() as store:
            store.pin(self._run_uuid, pinned)
        if self._live:
            self._live.show_names(pinned)
        totals = self._evidence.totals
        seen = {pinned.get(code) for column in ("operation", "path") for code in totals[column].unique().to_pylist()}
        return pb.PinNamesResponse(unseen=[name for name, spelling in spelled.items() if spelling not in seen])

    def write_coverage(self, target: int) -> WriteCoverage:
        """Of the whole run, whatever has expired."""
        if not self._live:
            return coverage.write_coverage(self._evidence.run, coverage.counts_of_run(self._evidence), target)
        covered = coverage.write_coverage(self._live.stored.run, self._live.write_counts, target)
        covered.lost_evidence += self._live.overdue
        return covered

    def recent_successes(self, target: int, within_s: float) -> int:
        """While the store fails, only those of a live run that are still in memory."""
        outcomes = (Measure.MEASURE_READ_OUTCOME, Measure.MEASURE_WRITE_OUTCOME)
        query = RollupQuery(outcomes, since_s=int(time.time() - within_s))

        def successes(rows: pa.Table) -> int:
            own = rollups.where(rollups.where(rows, "target", [target]), "key", [Outcome.OUTCOME_SUCCESS])
            return int(np.sum(np.asarray(own["count"])))

        in_memory = successes(self._unstored_rollups(query, after=0))
        if in_memory and self._live and self._live.overdue:
            return in_memory  # the store may hang rather than fail
        try:
            return successes(self._rollups(query))
        except UnavailableError:
            if not self._live:
                raise
            return in_memory

    @property
    def _evidence(self) -> RunEvidence:
        # Python 3.11's cached_property would make all readers wait for one that the store keeps waiting.
        self._known = self._known or self._read()
        return self._known

    def _read(self) -> RunEvidence:
        if self._live:
            return self._live.evidence()
        with self._asking() as store:
            stored = store.read(self._run_uuid)
        return replace(stored, names={**stored.names, **self._names})

    def _telemetry(self) -> Telemetry:
        known = telemetry(self._evidence)
        if self._live:
            known.MergeFrom(self._live.strain())
        return known

    def _unstored(self, after: int = 0) -> list[Unstored]:
        """The store may have taken a delivery since the snapshot, so each of its answers says how far it goes."""
        return [part for part in self._live.unstored if part.sequence > after] if self._live else []

    def _unstored_rollups(self, query: RollupQuery, after: int) -> pa.Table:
        parts = [rollups.WINDOWED.empty_table(), *(part.rollups() for part in self._unstored(after))]
        return query.answer(pa.concat_tables(parts))

    def _rollups(self, query: RollupQuery) -> pa.Table:
        if self._is_all_in_memory():
            return self._unstored_rollups(query, after=0)
        with self._asking() as store:
            stored = store.rollups(self._run_uuid, query)
        return pa.concat_tables([stored.rows, self._unstored_rollups(query, stored.sequence)])

    def _newest(self, query: ComparisonQuery) -> Detail:
        self._require_stored_part()
        recent = Detail.joined(part.detail() for part in self._unstored())
        found = recent.newest(query)
        # Ids rise, so the store is asked only for those below all that are in memory.
        rest = query._replace(limit=query.limit - found.size, before=int(recent.ids().min(initial=query.before)))
        if not rest.limit or rest.before <= rest.since or self._is_all_in_memory():
            return found
        with self._asking() as store:
            return Detail.joined([found, store.comparisons(self._run_uuid, rest)])

    @contextmanager
    def _scanning(self, table: str) -> Iterator[Scan]:
        if self._is_all_in_memory():
            yield Scan(0, set(), iter(()), 0)
        else:
            with self._explaining(), self._store.scan(self._run_uuid, table) as scan:
                yield scan

    def _is_all_in_memory(self) -> bool:
        live = self._live
        return live is not None and live.stored_is_read and not live.stored.sequence and not live.stored.totals.num_rows

    def _require_stored_part(self) -> None:
        if self._live and not self._live.stored_is_read:
            raise _unavailable(self._live.store_error)

    @contextmanager
    def _asking(self) -> Iterator[EvidenceStore]:
        with self._explaining():
            if not _turns.acquire(timeout=MAX_WAIT_FOR_TURN_S):
                raise UnavailableError("it is not answering")
            try:
                yield self._store
            finally:
                _turns.release()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        self._require_stored_part()
        try:
            yield
        except UnavailableError as error:
            raise _unavailable(describe(error)) from error
        except NotFoundError as error:
            if self._live:
                raise _unavailable(self._live.store_error or "it does not have this run yet") from error
            raise


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError(f"the evidence store is failing: {cause}", "STORE_UNAVAILABLE")


def _page_size(size: int) -> int:
    return checked_size(size or DEFAULT_PAGE_SIZE, "page_size")


def _checked_step(step_s: int) -> int:
    require(0 <= step_s <= timeseries.MAX_STEP_S, f"step_s is 0 to {timeseries.MAX_STEP_S}")
    return step_s
