"""Starting, steering and finding runs."""

from contextlib import nullcontext
from datetime import UTC
from uuid import UUID

from google.protobuf.empty_pb2 import Empty

from crucible.model.errors import AbortedError, CrucibleError, InvalidArgumentError, NotFoundError
from crucible.model.states import ACTIVE_RUN_STATES, run_state_word
from crucible.service import arenas, audit, hosting, specs
from crucible.service.organizations import require_room_for_a_run, require_room_for_evidence
from crucible.service.plane import Call, Plane
from crucible.service.settlement import end_run
from crucible.service.write_counts import standing_promotion, writes_ever, writes_taken
from crucible.store.control.records import Prefix, Record, Transaction
from crucible.v1 import run_pb2 as pb
from crucible.v1.arena_pb2 import Arena
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.summary_pb2 import (
    RUN_STATE_COMPLETING,
    RUN_STATE_ENDED,
    RUN_STATE_INTERRUPTED,
    RUN_STATE_PAUSED,
    RUN_STATE_RUNNING,
    RunState,
)

LATEST = "latest"
MAX_CHOICES_SHOWN = 5


def start_run(call: Call, request: pb.StartRunRequest) -> pb.Run:
    plane = call.plane
    with call.reading() as transaction:
        arena = transaction.get(Arena, request.arena_uuid).message
        call.caller.require_permissions(transaction, arenas.endpoint_uuids(transaction, arena))
    with hosting.turn(plane, arena.interlay_uuid) as station:
        hosting.listening(plane, arena.interlay_uuid)
        with call.reading() as transaction:
            arena = transaction.get(Arena, arena.uuid).message
            model = arenas.settle(call, transaction, arena)
            record = _admit(plane, transaction, arena)
        arenas.require_direct(plane, model)
        hosting.open_run(plane, record, resuming=False)
        taken = writes_taken(plane, station, arena.interlay_uuid)
        try:
            with call.writing() as transaction:
                _admit(plane, transaction, arena)
                for contender in model.contenders:
                    specs.require_unmoved(transaction, contender.endpoint)
                record.notes["earlier_writes"] = writes_ever(transaction.get(Interlay, arena.interlay_uuid), taken)
                add_run(call, transaction, record)
                return shown(plane, transaction, record.message)
        except BaseException:
            plane.node.call(plane.node.close_run, record.message.uuid, 0)
            raise


def _admit(plane: Plane, transaction: Transaction, arena: Arena) -> Record[pb.Run]:
    if active := transaction.first(pb.Run, active_on=arena.interlay_uuid):
        uuid = active.message.uuid
        raise CrucibleError(f"the interlay already has the active run {uuid}", "RUN_ACTIVE", run_uuid=uuid)
    require_room_for_a_run(transaction)
    require_room_for_evidence(plane, transaction)
    serving_uuid = transaction.get(Interlay, arena.interlay_uuid).message.serving_endpoint_uuid
    return hosting.new_run(transaction.organization_uuid or "", arena, serving_uuid)


def add_run(call: Call, transaction: Transaction, record: Record[pb.Run]) -> None:
    run = transaction.add(record.message, **record.notes).message
    roster = arenas.roster(run.arena)
    audit.record(transaction, call.caller, "run.started", run, interlay_uuid=run.interlay_uuid, contenders=roster)


def get_run(call: Call, request: pb.GetRunRequest) -> pb.Run:
    with call.reading() as transaction:
        return shown(call.plane, transaction, find_run(transaction, request.run_uuid).message)


def list_runs(call: Call, request: pb.ListRunsRequest) -> pb.ListRunsResponse:
    with call.reading() as transaction:
        only: dict[str, object] = {"active_on": ...} if request.active_only else {}
        if request.interlay_uuid:
            only["interlay_uuid"] = transaction.get(Interlay, request.interlay_uuid).message.uuid
        records, token = transaction.page(pb.Run, request, newest_first=True, **only)
        runs = [shown(call.plane, transaction, record.message) for record in records]
    return pb.ListRunsResponse(runs=runs, next_page_token=token)


def pause_run(call: Call, request: pb.PauseRunRequest) -> pb.Run:
    return set_state(call, request.run_uuid, RUN_STATE_PAUSED)


def resume_run(call: Call, request: pb.ResumeRunRequest) -> pb.Run:
    return set_state(call, request.run_uuid, RUN_STATE_RUNNING)


def set_state(call: Call, reference: str, state: RunState, reason: str = "") -> pb.Run:
    plane = call.plane
    with call.reading() as transaction:
        run = steered_run(call, transaction, reference).message
    with hosting.turn(plane, run.interlay_uuid):
        with call.writing() as transaction:
            record = transaction.get(pb.Run, run.uuid)
            require_active(record.message)
            if record.message.state != state:
                if state == RUN_STATE_RUNNING:
                    require_room_for_evidence(plane, transaction)
                record.message.state, record.message.state_reason = state, reason
                transaction.save(record)
                action = "run.paused" if state == RUN_STATE_PAUSED else "run.resumed"
                audit.record(transaction, call.caller, action, record.message, reason=reason)
            shown(plane, transaction, record.message)
        if plane.live:
            plane.live.call(plane.live.set_paused, run.uuid, state == RUN_STATE_PAUSED)
    return record.message


def stop_run(call: Call, request: pb.StopRunRequest) -> pb.Run:
    plane = call.plane
    with call.reading() as transaction:
        run = steered_run(call, transaction, request.run_uuid).message
    with hosting.turn(plane, run.interlay_uuid):
        with call.writing() as transaction:
            record = transaction.get(pb.Run, run.uuid)
            if record.message.state != RUN_STATE_ENDED:
                require_active(record.message)
                end_run(transaction, call.caller, record, RUN_STATE_ENDED)
            shown(plane, transaction, record.message)
        if plane.live:
            plane.live.call(plane.live.close_run, run.uuid)
    return record.message


def delete_run(call: Call, request: pb.DeleteRunRequest) -> Empty:
    if not request.run_uuid:
        raise InvalidArgumentError("name the run to delete", "RUN_REQUIRED")
    plane = call.plane
    with call.reading() as transaction:
        run = find_run(transaction, request.run_uuid).message
    if run.state in ACTIVE_RUN_STATES or (plane.live and run.uuid in plane.live.runs):
        raise CrucibleError("the run is active: stop it first", "RUN_ACTIVE")
    with call.reading() as transaction:
        promotion = standing_promotion(transaction, run.interlay_uuid)
    can_be_rolled_back = promotion and promotion.message.run_uuid == run.uuid
    with hosting.turn(plane, run.interlay_uuid) if can_be_rolled_back else nullcontext():
        # The evidence goes first, so that a failure leaves none that nothing lists.
        plane.evidence.delete_run(UUID(run.uuid))
        with call.writing() as transaction:
            transaction.delete(transaction.get(pb.Run, run.uuid))
            audit.record(transaction, call.caller, "run.deleted", run)
    return Empty()


def find_run(transaction: Transaction, reference: str, *, or_latest: bool = False) -> Record[pb.Run]:
    """With `or_latest`, no reference means the latest run if none is active."""
    if reference == LATEST:
        fits = transaction.newest(pb.Run, 1)
    elif reference:
        fits = transaction.newest(pb.Run, MAX_CHOICES_SHOWN + 1, uuid=Prefix(reference.lower()))
    else:
        fits = transaction.newest(pb.Run, MAX_CHOICES_SHOWN + 1, active_on=...)
        fits = fits or transaction.newest(pb.Run, 1 if or_latest else MAX_CHOICES_SHOWN + 1)
    if len(fits) == 1:
        return fits[0]
    if not fits:
        is_named = reference not in ("", LATEST)
        raise NotFoundError(
            f"no run begins with {reference[:80]!r}" if is_named else "there are no runs", "RUN_NOT_FOUND"
        )
    choices = ", ".join(
        f"{run.uuid} ({run_state_word(run.state)}, started {run.created_at.ToDatetime(UTC):%Y-%m-%d %H:%M} UTC)"
        for run in (record.message for record in fits[:MAX_CHOICES_SHOWN])
    )
    problem = f"several runs begin with {reference!r}" if reference else "there are several runs"
    older = " or an older one" * (len(fits) > MAX_CHOICES_SHOWN)
    raise InvalidArgumentError(f"{problem}; name `{LATEST}` or one of {choices}{older}", "RUN_AMBIGUOUS")


def steered_run(call: Call, transaction: Transaction, reference: str) -> Record[pb.Run]:
    record = find_run(transaction, reference)
    run = record.message
    uuids = [run.serving_endpoint_uuid, *(contender.endpoint_uuid for contender in run.arena.contenders)]
    call.caller.require_permissions(transaction, uuids)
    if run.state in ACTIVE_RUN_STATES:
        call.plane.stations.require_not_elsewhere(run.interlay_uuid)
    return record


def require_active(run: pb.Run, *, or_completing: bool = False) -> None:
    if run.state not in ACTIVE_RUN_STATES:
        raise CrucibleError(f"the run has {run_state_word(run.state)}, and this needs an active one", "RUN_NOT_ACTIVE")
    if run.state == RUN_STATE_COMPLETING and not or_completing:
        raise AbortedError("the run is being completed", "SWITCH_IN_PROGRESS")


def shown(plane: Plane, transaction: Transaction, run: pb.Run) -> pb.Run:
    """Adds what the store does not know."""
    if interlay := transaction.first(Interlay, uuid=run.interlay_uuid):
        run.interlay_revision = interlay.message.revision
    if live := plane.live and plane.live.runs.get(run.uuid):
        run.warnings[:] = live.warnings
    elif run.state in ACTIVE_RUN_STATES and not plane.stations.is_elsewhere(run.interlay_uuid):
        run.state, run.state_reason = RUN_STATE_INTERRUPTED, f"it will be {run_state_word(run.state)} once it is served"
    return run
