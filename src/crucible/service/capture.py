"""Traffic that a gateway in another language sends through the API."""

from collections.abc import Iterable

from crucible._native.engine.tap import TapCore
from crucible.model.errors import CrucibleError, ResourceExhaustedError, require
from crucible.runtime.tap import TapPoint
from crucible.service import hosting
from crucible.service.gateways import serving_of
from crucible.service.organizations import own_organization
from crucible.service.plane import Call
from crucible.v1 import capture_pb2 as pb
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run
from crucible.v1.scope_pb2 import SCOPE_CAPTURE

MAX_BATCH = 10_000
DEFAULT_RATE_PER_S = 100_000


def capture(call: Call, batches: Iterable[pb.CaptureRequest]) -> pb.CaptureResponse:
    response, reference, uuid = pb.CaptureResponse(), "", ""
    try:
        for batch in batches:
            reference = reference or batch.interlay_uuid
            require(batch.interlay_uuid in ("", reference), "every batch of one call is for the same interlay")
            require(len(batch.exchanges) <= MAX_BATCH, f"a batch has at most {MAX_BATCH:,} exchanges")
            point, rate_per_s = _admit(call.again(), uuid or reference)
            uuid, tap = str(point.spec.uuid), call.plane.node.call(point.own_tap)
            tap.drop(batch.dropped)
            if not call.plane.capture_rates.take(call.caller.organization_uuid, len(batch.exchanges), rate_per_s):
                tap.drop(len(batch.exchanges))
                message = f"this organization may capture {rate_per_s:,} exchanges a second: sample in the gateway"
                raise ResourceExhaustedError(message, "CAPTURE_RATE_QUOTA")
            response.queued += sum(_offer(tap, exchange) for exchange in batch.exchanges)
            response.received += len(batch.exchanges)
    except CrucibleError as error:
        error.metadata["received"] = str(response.received)
        raise
    with call.reading() as transaction:
        interlay = transaction.get(Interlay, uuid)
        response.serving_name, response.serving_url = serving_of(
            transaction, interlay, interlay.message.serving_endpoint_uuid
        )
    return response


def _admit(call: Call, reference: str) -> tuple[TapPoint, int]:
    """For each batch, since a call may outlast a key, a grant or a run."""
    call.caller.require_scope(SCOPE_CAPTURE)
    with call.reading() as transaction:
        interlay = transaction.get(Interlay, reference).message
        run = transaction.first(Run, active_on=interlay.uuid)
        contenders = [each.endpoint_uuid for each in run.message.arena.contenders] if run else []
        call.caller.require_permissions(transaction, [interlay.serving_endpoint_uuid, *contenders])
        rate_per_s = own_organization(transaction).quotas.captures_per_s or DEFAULT_RATE_PER_S
    call.plane.stations.require_not_elsewhere(interlay.uuid)
    point = hosting.listening(call.plane, interlay.uuid)
    if not isinstance(point, TapPoint):
        raise CrucibleError(f"the interlay {interlay.name} listens for its own traffic", "NOT_EMBEDDED")
    return point, rate_per_s


def _offer(tap: TapCore, exchange: pb.Exchange) -> bool:
    request, reply, latency_us = exchange.request, exchange.reply, exchange.latency_us
    key, trace_id = exchange.key or None, exchange.trace_id or None
    if not exchange.answers:
        return tap.offer(request, reply, latency_us, key=key, trace_id=trace_id)
    answers = {name: (each.failure or each.reply, each.latency_us) for name, each in exchange.answers.items()}
    try:
        return tap.observe(request, reply, latency_us, answers, key=key, trace_id=trace_id)
    except ValueError:  # A failure that is not one of the outcomes.
        tap.skip("not_understood", request)
        return False
