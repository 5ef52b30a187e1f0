"""Promotion: ending a run by selecting the endpoint that serves from then on."""

from contextlib import suppress
from uuid import UUID

from crucible.adapters.registry import adapter_of_kind
from crucible.model.arena import SERVING_NAME
from crucible.model.books import SERVING
from crucible.model.checks import Severity
from crucible.model.errors import CrucibleError, require
from crucible.model.preflight import require_assurances
from crucible.runtime.preflight import check_endpoint
from crucible.service import arenas, hosting, specs
from crucible.service.plane import Call
from crucible.service.preflight import Selection, assess, coverage_of, require_no_blocker, select, selected_endpoint
from crucible.service.reader import RunReader
from crucible.service.requests import require_text
from crucible.service.runs import find_run, require_active, steered_run
from crucible.service.switch import Switch, deadlines, require_revision
from crucible.store.control.records import Record, Transaction
from crucible.v1 import completion_pb2 as pb
from crucible.v1.arena_pb2 import Arena
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run
from crucible.v1.summary_pb2 import RUN_STATE_COMPLETED


def complete_run(call: Call, request: pb.CompleteRunRequest) -> pb.Completion:
    require(request.expected_interlay_revision > 0, "expected_interlay_revision is required: the run shows it")
    require(request.reverse in pb.Reverse.values(), "reverse has an unknown value")
    require_text(request.data_readiness_evidence_ref, "data_readiness_evidence_ref", optional=True)
    require_text(request.override_verdict_reason, "override_verdict_reason", optional=True)
    limits, plane = deadlines(request.hold_timeout_s), call.plane
    with call.reading() as transaction:
        run = steered_run(call, transaction, _meant_run(transaction, request)).message
        selection = select(transaction, run, request.selected_endpoint_uuid)
        if run.state == RUN_STATE_COMPLETED:
            return _repeated(transaction, run.uuid, selection)
    require(not request.reverse or selection.target != SERVING, "there is no reverse comparison without a switch")
    with hosting.turn(plane, run.interlay_uuid, switching=True) as station:
        with call.reading() as transaction:
            run = transaction.get(Run, run.uuid).message
            if run.state == RUN_STATE_COMPLETED:
                return _repeated(transaction, run.uuid, selection)
            require_active(run)
            require_revision(transaction.get(Interlay, run.interlay_uuid).message, request.expected_interlay_revision)
            endpoint, as_tested = selected_endpoint(call, transaction, run, selection)
            reverse = _reverse_run(transaction, run, selection, request.reverse) if request.reverse else None
        preflight = assess(call, run, selection, request.expected_interlay_revision, is_switching=False)
        require_no_blocker(preflight.checks)
        require_assurances(request, preflight.write_coverage)
        if reverse and request.reverse == pb.REVERSE_READS_AND_WRITES:
            _require_can_mirror(call, reverse)
        completion = pb.Completion(
            kind=pb.COMPLETION_KIND_PROMOTION,
            interlay_uuid=run.interlay_uuid,
            run_uuid=run.uuid,
            selected_endpoint_uuid=selection.endpoint_uuid,
            data_readiness_evidence_ref=request.data_readiness_evidence_ref,
            override_verdict_reason=request.override_verdict_reason,
            checks=preflight.checks,
            write_coverage=preflight.write_coverage,
        )

        async def confirm(replicated: bool) -> None:
            """Writes went on after the preflight."""
            reader = RunReader(plane.evidence, UUID(run.uuid), await plane.node.snapshot(run.uuid))
            earlier_writes = preflight.write_coverage.writes_before_run
            completion.write_coverage.CopyFrom(coverage_of(reader, selection, earlier_writes, replicated))
            completion.write_coverage.write_gaps += completion.write_coverage.pending_writes
            require_assurances(request, completion.write_coverage)

        switch = Switch(call, station, completion, endpoint, as_tested, confirm, reverse, limits)
        return switch.perform_nothing() if selection.target == SERVING else switch.perform()


def _meant_run(transaction: Transaction, request: pb.CompleteRunRequest) -> str:
    """A repeat that names no run must not land on the reverse run that the first attempt started."""
    run = find_run(transaction, request.run_uuid, or_latest=True).message
    promotion = transaction.first(pb.Completion, interlay_uuid=run.interlay_uuid)
    is_reverse = promotion and promotion.message.reverse_run_uuid == run.uuid
    if promotion and is_reverse and not request.run_uuid and request.selected_endpoint_uuid != SERVING_NAME:
        with suppress(CrucibleError):
            promoted = transaction.get(Run, promotion.message.run_uuid).message
            if select(transaction, promoted, request.selected_endpoint_uuid).endpoint_uuid == run.serving_endpoint_uuid:
                return promoted.uuid
    return run.uuid


def _repeated(transaction: Transaction, run_uuid: str, selection: Selection) -> pb.Completion:
    record = transaction.get(Run, run_uuid)
    completion = transaction.get(pb.Completion, record.message.completion_uuid).message
    if completion.selected_endpoint_uuid != selection.endpoint_uuid:
        raise CrucibleError(f"the run was completed with {completion.selected_url}", "COMPLETED_WITH_ANOTHER")
    if "rollback" in record.notes:
        raise CrucibleError("the run's completion was rolled back: start another run", "ROLLED_BACK")
    return completion


def _reverse_run(transaction: Transaction, run: Run, selection: Selection, reverse: pb.Reverse) -> Record[Run]:
    interlay = transaction.get(Interlay, run.interlay_uuid)
    if interlay.message.embedded and reverse == pb.REVERSE_READS_AND_WRITES:
        message = "a tap cannot mirror writes back: one that the earlier endpoint took in mid-switch would run twice"
        raise CrucibleError(message, "REVERSE_UNAVAILABLE")
    arena = Arena()
    arena.CopyFrom(run.arena)
    listed = next((contender for contender in run.arena.contenders if contender.serving), None)
    del arena.contenders[:]
    arena.contenders.add(
        endpoint_uuid=run.serving_endpoint_uuid,
        name=listed.name if listed else arenas.PREVIOUS_NAME,
        mirror_writes=reverse == pb.REVERSE_READS_AND_WRITES,
        # It has had every client's credentials until now, and would refuse copies without them.
        forward_credentials=adapter_of_kind(run.source_endpoint_kind).forwards_credentials,
    )
    arenas.described(transaction, arena, selection.endpoint_uuid)
    record = hosting.new_run(transaction.organization_uuid or "", arena, selection.endpoint_uuid)
    record.notes["as_served"] = not specs.serves_as_tested(interlay, run.serving_endpoint_uuid)
    return record


def _require_can_mirror(call: Call, reverse: Record[Run]) -> None:
    """Production needed no login of Crucible's own, but a mirror may."""
    with call.reading() as transaction:
        (earlier,) = specs.run_arena(call.plane.vault, transaction, reverse).contenders
    for check in call.plane.node.call(check_endpoint, earlier.endpoint):
        if check.severity is not Severity.PASSED and check.name == "login":
            raise CrucibleError(f"writes could not be mirrored back: {check.message}", "REVERSE_UNAVAILABLE")


def list_completions(call: Call, request: pb.ListCompletionsRequest) -> pb.ListCompletionsResponse:
    with call.reading() as transaction:
        named = request.interlay_uuid
        only = {"interlay_uuid": transaction.get(Interlay, named).message.uuid} if named else {}
        records, token = transaction.page(pb.Completion, request, newest_first=True, **only)
    return pb.ListCompletionsResponse(completions=[record.message for record in records], next_page_token=token)
