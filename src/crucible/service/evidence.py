"""Reading a run's evidence, once or as it grows."""

from collections.abc import Iterator
from time import monotonic
from uuid import UUID

from crucible.model.errors import NotFoundError, require
from crucible.model.states import ACTIVE_RUN_STATES
from crucible.service import audit
from crucible.service.plane import Call, Plane
from crucible.service.reader import RunReader
from crucible.service.runs import find_run, shown, steered_run
from crucible.v1 import evidence_pb2 as pb
from crucible.v1.comparison_pb2 import Comparison
from crucible.v1.run_pb2 import Run, WatchRunRequest, WatchRunResponse
from crucible.v1.summary_pb2 import RUN_STATE_INTERRUPTED, Summary

MIN_WATCH_INTERVAL_S = 0.1
MAX_WATCH_INTERVAL_S = 3600
STATE_POLL_S = 0.2


def reader_of(plane: Plane, run: Run) -> RunReader:
    node, uuid = plane.live, UUID(run.uuid)
    if node and (live := node.call(node.snapshot, run.uuid)):
        return RunReader(plane.evidence, uuid, live)
    if node and (last := node.ended.get(run.uuid)):
        return RunReader(plane.evidence, uuid, None if last.is_stored else last, last.names)
    if node and run.state in ACTIVE_RUN_STATES:
        plane.stations.require_not_elsewhere(run.interlay_uuid)
    return RunReader(plane.evidence, uuid, None)


def _run(call: Call, reference: str) -> Run:
    with call.reading() as transaction:
        return shown(call.plane, transaction, find_run(transaction, reference).message)


def _reader(call: Call, reference: str) -> RunReader:
    return reader_of(call.plane, _run(call, reference))


def summary_of(plane: Plane, run: Run) -> Summary:
    summary = reader_of(plane, run).summary()
    summary.run.state = run.state
    return summary


def latest_summary(plane: Plane, interlay_uuid: str) -> Summary:
    with plane.control.reading(None) as transaction:
        record = transaction.first(Run, interlay_uuid=interlay_uuid)
        if record is None:
            raise NotFoundError("this interlay has had no run", "RUN_NOT_FOUND")
        run = shown(plane, transaction, record.message)
    return summary_of(plane, run)


def get_summary(call: Call, request: pb.GetSummaryRequest) -> Summary:
    return summary_of(call.plane, _run(call, request.run_uuid))


def get_timeseries(call: Call, request: pb.GetTimeseriesRequest) -> pb.Timeseries:
    return _reader(call, request.run_uuid).timeseries(request)


def list_comparisons(call: Call, request: pb.ListComparisonsRequest) -> pb.ListComparisonsResponse:
    return _reader(call, request.run_uuid).comparisons(request)


def get_comparison(call: Call, request: pb.GetComparisonRequest) -> Comparison:
    return _reader(call, request.run_uuid).comparison(request)


def list_gaps(call: Call, request: pb.ListGapsRequest) -> pb.ListGapsResponse:
    return _reader(call, request.run_uuid).gaps(request)


def list_operations(call: Call, request: pb.ListOperationsRequest) -> pb.ListOperationsResponse:
    return _reader(call, request.run_uuid).operations(request)


def export_evidence(call: Call, request: pb.ExportEvidenceRequest) -> Iterator[pb.ExportEvidenceResponse]:
    return _reader(call, request.run_uuid).export(request)


def export_histograms(call: Call, request: pb.ExportHistogramsRequest) -> Iterator[pb.ExportHistogramsResponse]:
    return _reader(call, request.run_uuid).histograms(request)


def pin_names(call: Call, request: pb.PinNamesRequest) -> pb.PinNamesResponse:
    with call.reading() as transaction:
        run = steered_run(call, transaction, request.run_uuid).message
    response = reader_of(call.plane, run).pin(request)
    with call.writing() as transaction:
        audit.record(transaction, call.caller, "run.names_pinned", run, count=len(request.names))
    return response


def watch_run(call: Call, request: WatchRunRequest) -> Iterator[WatchRunResponse]:
    interval_s, plane = request.interval_s or 1, call.plane
    require(
        MIN_WATCH_INTERVAL_S <= interval_s <= MAX_WATCH_INTERVAL_S,
        f"interval_s is {MIN_WATCH_INTERVAL_S} to {MAX_WATCH_INTERVAL_S}",
    )
    run, sent_state, due_at = _run(call, request.run_uuid), None, 0.0
    while True:
        is_open = run.state in (*ACTIVE_RUN_STATES, RUN_STATE_INTERRUPTED)
        is_over = not plane.live or not (is_open or run.uuid in plane.live.runs)
        if is_over or run.state != sent_state or monotonic() >= due_at:
            sent_state, due_at = run.state, monotonic() + interval_s
            yield WatchRunResponse(run=run, summary=summary_of(plane, run))
        if is_over or call.gone.wait(min(STATE_POLL_S, max(due_at - monotonic(), 0))):
            return
        run = _run(call, run.uuid)
