"""Forced failover. An experiment must not block an emergency."""

from contextlib import ExitStack, suppress
from time import monotonic, sleep

from crucible.model.endpoint import Endpoint
from crucible.model.errors import AbortedError, CrucibleError, require
from crucible.runtime.preflight import emergency_checks
from crucible.service import hosting, specs
from crucible.service.endpoints import check_message
from crucible.service.evidence import reader_of
from crucible.service.plane import Call
from crucible.service.preflight import directness, require_no_blocker, select
from crucible.service.requests import require_text
from crucible.service.stations import TURN_TIMEOUT_S, Station
from crucible.service.switch import Switch, require_revision
from crucible.v1 import completion_pb2 as pb
from crucible.v1 import endpoint_pb2
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run

INTERRUPT_POLL_S = 0.02


def force_failover(call: Call, request: pb.ForceFailoverRequest) -> pb.Completion:
    require_text(request.reason, "reason")
    plane = call.plane
    interlay_uuid, endpoint, _, _ = _parties(call, request)
    plane.stations.require_not_elsewhere(interlay_uuid)
    # One that is going to be refused must not first cut a completion short.
    checks = plane.node.call(emergency_checks, hosting.listening(plane, interlay_uuid), endpoint)
    require_no_blocker(map(check_message, [*directness(plane, endpoint), *checks]))
    with ExitStack() as cleanup:
        station = _seize_turn(call, interlay_uuid, cleanup)
        _, endpoint, as_tested, run = _parties(call, request)
        completion = pb.Completion(
            kind=pb.COMPLETION_KIND_FAILOVER,
            interlay_uuid=interlay_uuid,
            selected_endpoint_uuid=str(endpoint.uuid),
            reason=request.reason,
        )
        if run:
            with suppress(CrucibleError), call.reading() as transaction:
                target = select(transaction, run, completion.selected_endpoint_uuid).target
                completion.write_coverage.CopyFrom(reader_of(plane, run).write_coverage(target))
        return Switch(call, station, completion, endpoint, as_tested).perform()


def _parties(call: Call, request: pb.ForceFailoverRequest) -> tuple[str, Endpoint, bool, Run | None]:
    """The interlay, the selected endpoint, whether that is to serve as it was tested, and the active run."""
    with call.reading() as transaction:
        record = transaction.get(Interlay, request.interlay_uuid)
        interlay, selected = (
            record.message,
            transaction.get(endpoint_pb2.Endpoint, request.selected_endpoint_uuid).message,
        )
        call.caller.require_permissions(transaction, [interlay.serving_endpoint_uuid, selected.uuid])
        require_revision(interlay, request.expected_interlay_revision)
        serving = transaction.get(endpoint_pb2.Endpoint, interlay.serving_endpoint_uuid).message
        require(
            selected.kind == serving.kind, f"{selected.name} speaks {selected.kind}, but the interlay {serving.kind}"
        )
        if selected.uuid == serving.uuid:
            raise CrucibleError(f"{selected.name} already serves", "ALREADY_SERVING")
        active = transaction.first(Run, active_on=interlay.uuid)
        run = active.message if active else None
        is_contender = bool(run and any(each.endpoint_uuid == selected.uuid for each in run.arena.contenders))
        as_tested = specs.serves_as_tested(record, selected.uuid, otherwise=is_contender)
        endpoint = specs.serving_endpoint(call.plane.vault, transaction, selected.uuid, as_tested=as_tested)
    return interlay.uuid, endpoint, as_tested, run


def _seize_turn(call: Call, interlay_uuid: str, cleanup: ExitStack) -> Station:
    """Cuts short a completion or a drain that is under way."""
    node, give_up_at = call.plane.node, monotonic() + TURN_TIMEOUT_S
    while True:
        try:
            return cleanup.enter_context(hosting.turn(call.plane, interlay_uuid, switching=True, timeout_s=0))
        except AbortedError:
            if monotonic() > give_up_at:
                raise
        node.call(node.interrupt, interlay_uuid)
        sleep(INTERRUPT_POLL_S)
