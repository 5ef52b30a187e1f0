"""Ends a completion according to how far it got. The same rules hold after success, failure and a crash."""

from datetime import UTC, datetime

from google.protobuf import json_format

from crucible.service import audit
from crucible.service.access import Caller
from crucible.service.plane import Plane
from crucible.store.control.records import Record, Transaction
from crucible.v1 import completion_pb2 as pb
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.key_pb2 import Key
from crucible.v1.organization_pb2 import Member
from crucible.v1.run_pb2 import Run
from crucible.v1.summary_pb2 import RUN_STATE_COMPLETED, RUN_STATE_ENDED, RUN_STATE_FAILED, RunState

CRASHED = "the server stopped, or lost its control store, in mid-switch"
CAUSES = {
    pb.COMPLETION_KIND_ROLLBACK: "ended by a rollback",
    pb.COMPLETION_KIND_FAILOVER: "ended by a forced failover",
    pb.COMPLETION_KIND_UPDATE: "the interlay's endpoint changed",
}


def end_run(
    transaction: Transaction, caller: Caller, record: Record[Run], state: RunState, reason: str = "", **details: object
) -> None:
    run = record.message
    run.state, run.state_reason, run.ended_at = state, reason, datetime.now(UTC)  # type: ignore[assignment]
    transaction.save(record)
    action = {RUN_STATE_COMPLETED: "run.completed", RUN_STATE_FAILED: "run.failed"}.get(state, "run.stopped")
    audit.record(transaction, caller, action, run, reason=reason, **details)


def settle_pending(plane: Plane, interlay_uuid: str) -> None:
    with plane.control.reading(None) as transaction:
        pending = transaction.first(pb.Completion, pending_on=interlay_uuid)
    if pending:
        with plane.control.writing(pending.organization_uuid) as transaction:
            settle(plane, transaction, transaction.get(pb.Completion, pending.message.uuid), CRASHED)


def settle(plane: Plane, transaction: Transaction, record: Record[pb.Completion], problem: str = "") -> None:
    """`problem` is recorded if the switch turns out not to have been made."""
    completion = record.message
    caller = Caller(record.organization_uuid, Member(name=completion.actor), Key(uuid=record.notes["key_uuid"]))
    interlay = transaction.get(Interlay, completion.interlay_uuid)
    live = plane.live and plane.live.interlays.get(completion.interlay_uuid)
    serving = str(live.spec.serving.uuid) if live else interlay.message.serving_endpoint_uuid
    if plane.stations.is_disowned(completion.uuid):
        serving = completion.previous_endpoint_uuid
    if completion.state == pb.COMPLETION_STATE_SWITCHED and serving == completion.selected_endpoint_uuid:
        _finalize(transaction, caller, record, interlay)
    else:
        if interlay.message.serving_endpoint_uuid != serving:
            # The commit arrived after its deadline, when clients had already resumed on the earlier endpoint.
            interlay.message.serving_endpoint_uuid = serving
            interlay.notes["undercounted"] = True
            transaction.save(interlay)
        is_untouched = serving == completion.previous_endpoint_uuid and not record.notes.get("hook_started")
        _abandon(transaction, caller, record, interlay.message, problem, is_untouched)
    transaction.save(record)


def _finalize(
    transaction: Transaction, caller: Caller, record: Record[pb.Completion], interlay: Record[Interlay]
) -> None:
    completion = record.message
    completion.state = pb.COMPLETION_STATE_COMPLETED
    details = _details(completion)
    if active := transaction.first(Run, active_on=completion.interlay_uuid):
        if completion.kind == pb.COMPLETION_KIND_PROMOTION:
            end_run(transaction, caller, active, RUN_STATE_COMPLETED, **details)
        else:
            end_run(transaction, caller, active, RUN_STATE_ENDED, CAUSES[completion.kind])
    if completion.kind == pb.COMPLETION_KIND_ROLLBACK and (run := transaction.first(Run, uuid=completion.run_uuid)):
        run.message.state_reason = "rolled back"
        run.notes["rollback"] = completion.uuid
        transaction.save(run)
        stranded = completion.stranded_writes.stranded
        audit.record(transaction, caller, "run.rolled_back", run.message, stranded_writes=stranded, **details)
    if completion.selected_endpoint_uuid != completion.previous_endpoint_uuid:
        interlay.notes["last_switch"] = completion.uuid
        transaction.save(interlay)
        action = "interlay.failed_over" if completion.kind == pb.COMPLETION_KIND_FAILOVER else "interlay.switched"
        audit.record(transaction, caller, action, interlay.message, reason=completion.reason, **details)
    if planned := record.notes.pop("reverse", None):
        reverse = transaction.add(json_format.ParseDict(planned["run"], Run()), **planned["notes"]).message
        completion.reverse_run_uuid = reverse.uuid
        audit.record(transaction, caller, "run.started", reverse, reverse_of=completion.run_uuid)


def _abandon(
    transaction: Transaction,
    caller: Caller,
    record: Record[pb.Completion],
    interlay: Interlay,
    problem: str,
    is_untouched: bool,
) -> None:
    completion = record.message
    completion.state = pb.COMPLETION_STATE_ABORTED if is_untouched else pb.COMPLETION_STATE_NEEDS_REVIEW
    completion.problem = problem
    completion.ClearField("switched_at")
    completion.ClearField("interlay_revision")
    audit.record(transaction, caller, "interlay.switch_aborted", interlay, problem=problem, **_details(completion))
    if active := transaction.first(Run, active_on=completion.interlay_uuid):
        if is_untouched:
            active.message.state = record.notes["run_state"] or active.message.state
            transaction.save(active)
        else:
            reason = f"review both endpoints, since a switch failed after its hook began: {problem}"
            end_run(transaction, caller, active, RUN_STATE_FAILED, reason)


def _details(completion: pb.Completion) -> dict[str, str]:
    return {
        "completion_uuid": completion.uuid,
        "interlay_uuid": completion.interlay_uuid,
        "previous_url": completion.previous_url,
        "selected_url": completion.selected_url,
        "data_readiness_evidence_ref": completion.data_readiness_evidence_ref,
        "override_verdict_reason": completion.override_verdict_reason,
    }
