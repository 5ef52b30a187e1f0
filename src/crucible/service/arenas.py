"""Arenas: the plans that runs execute."""

from uuid import uuid4

from google.protobuf.empty_pb2 import Empty

from crucible._native.core.vocabulary import MAX_CONTENDERS
from crucible.adapters.registry import adapter_for, parse_endpoint
from crucible.model.arena import SERVING_NAME, Arena
from crucible.model.errors import CrucibleError, InvalidArgumentError, require
from crucible.model.run import Semantics
from crucible.service import audit, specs
from crucible.service.plane import Call, Plane
from crucible.service.requests import changed_fields, only, updated, valid_name
from crucible.store.control.records import Transaction
from crucible.v1 import arena_pb2 as pb
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run

CHANGEABLE = (
    *("name", "contenders", "sample_ratio", "outcome_only", "rules", "compare_headers", "credentials"),
    *("not_credentials", "pins", "pin_names", "limits", "retention_days"),
)
CONTENDER_SETTINGS = ("endpoint_uuid", "name", "mirror_writes", "forward_credentials")
PREVIOUS_NAME = "previous"


def create_arena(call: Call, request: pb.CreateArenaRequest) -> pb.Arena:
    arena = only(request.arena, ["interlay_uuid", *CHANGEABLE])
    with call.reading() as transaction:
        model = settle(call, transaction, arena)
    require_direct(call.plane, model)
    with call.writing() as transaction:
        settle(call, transaction, arena)
        transaction.add(arena)
        audit.record(transaction, call.caller, "arena.created", arena, contenders=roster(arena))
    return arena


def get_arena(call: Call, request: pb.GetArenaRequest) -> pb.Arena:
    with call.reading() as transaction:
        return described(transaction, transaction.get(pb.Arena, request.arena_uuid).message)


def list_arenas(call: Call, request: pb.ListArenasRequest) -> pb.ListArenasResponse:
    with call.reading() as transaction:
        records, token = transaction.page(pb.Arena, request)
        arenas = [described(transaction, record.message) for record in records]
    return pb.ListArenasResponse(arenas=arenas, next_page_token=token)


def update_arena(call: Call, request: pb.UpdateArenaRequest) -> pb.Arena:
    with call.writing() as transaction:
        record = transaction.get(pb.Arena, request.arena.uuid)
        before = described(transaction, record.message)
        call.caller.require_permissions(transaction, endpoint_uuids(transaction, before))
        arena = record.message = updated(before, request.arena, request.update_mask, CHANGEABLE)
        settle(call, transaction, arena)
        transaction.save(record)
        fields = ", ".join(changed_fields(before, arena))
        audit.record(transaction, call.caller, "arena.updated", arena, fields=fields, contenders=roster(arena))
    return arena


def delete_arena(call: Call, request: pb.DeleteArenaRequest) -> Empty:
    with call.writing() as transaction:
        record = transaction.get(pb.Arena, request.arena_uuid)
        call.caller.require_permissions(transaction, endpoint_uuids(transaction, record.message))
        run = transaction.first(Run, active_on=record.message.interlay_uuid)
        if run and run.message.arena.uuid == record.message.uuid:
            raise CrucibleError(f"the run {run.message.uuid} of this arena is active: stop it first", "RUN_ACTIVE")
        transaction.delete(record)
        audit.record(transaction, call.caller, "arena.deleted", record.message)
    return Empty()


def settle(call: Call, transaction: Transaction, arena: pb.Arena) -> Arena:
    """Validates an arena against the store as it is, and fills in its uuids, its defaults and its description."""
    valid_name(arena.name, "an arena")
    count = len(arena.contenders)
    require(0 < count <= MAX_CONTENDERS, f"an arena lists 1 to {MAX_CONTENDERS} contenders, not {count}")
    arena.uuid = arena.uuid or str(uuid4())
    arena.interlay_uuid = transaction.get(Interlay, arena.interlay_uuid).message.uuid
    for contender in arena.contenders:
        contender.CopyFrom(only(contender, CONTENDER_SETTINGS))
    described(transaction, arena)
    call.caller.require_permissions(transaction, endpoint_uuids(transaction, arena))
    for index, contender in enumerate(arena.contenders):
        for earlier in arena.contenders[:index]:
            require(earlier.endpoint_uuid != contender.endpoint_uuid, f"contender {contender.name} is listed twice")
            require(earlier.name != contender.name, f"two contenders are named {contender.name!r}")
        if contender.endpoint_kind != arena.source_endpoint_kind:
            kinds = f"speaks {contender.endpoint_kind}, but the serving endpoint {arena.source_endpoint_kind}"
            raise InvalidArgumentError(f"contender {contender.name} {kinds}", "KIND_MISMATCH")
    if all(contender.serving for contender in arena.contenders):
        raise CrucibleError("the arena's only contender is the endpoint that serves", "NO_CONTENDER")
    model = specs.arena(call.plane.vault, transaction, arena)
    specs.state_defaults(arena, model)
    return model


def require_direct(plane: Plane, arena: Arena) -> None:
    for contender in arena.contenders:
        if plane.live and plane.live.call(plane.live.is_an_interlay, contender.endpoint):
            message = f"contender {contender.endpoint.name} is an interlay itself: name the endpoint behind it"
            raise InvalidArgumentError(message, "ENDPOINT_NOT_DIRECT")


def described(transaction: Transaction, arena: pb.Arena, serving_uuid: str = "") -> pb.Arena:
    """Fills in the output-only fields."""
    serving = transaction.get(Endpoint, serving_uuid or _serving_uuid(transaction, arena)).message
    arena.source_endpoint_kind = serving.kind
    for contender in arena.contenders:
        endpoint = transaction.get(Endpoint, contender.endpoint_uuid).message
        parsed = parse_endpoint(endpoint.name, endpoint.url)
        adapter = adapter_for(parsed)
        contender.endpoint_uuid, contender.url = endpoint.uuid, endpoint.url
        contender.name = contender.name or (PREVIOUS_NAME if endpoint.name == SERVING_NAME else endpoint.name)
        contender.serving = endpoint.uuid == serving.uuid
        contender.endpoint_kind, contender.protocol_family = adapter.kind, adapter.protocol_family
        contender.comparison_scope = "outcome" if arena.outcome_only else "reply"
        contender.comparison_semantics = Semantics.OUTCOME_ONLY if arena.outcome_only else Semantics.CANONICAL
        contender.adapter_id, contender.adapter_version = adapter.kind, adapter.version
        contender.probe_capabilities.SetInParent()
        contender.dispatch_plan_kind, contender.dispatch_plan_version = adapter.copy_plan(parsed)
    return arena


def endpoint_uuids(transaction: Transaction, arena: pb.Arena) -> list[str]:
    return [_serving_uuid(transaction, arena), *(contender.endpoint_uuid for contender in arena.contenders)]


def roster(arena: pb.Arena) -> str:
    """For the audit log, with the two settings that can do harm."""
    return ", ".join(
        each.name + " +writes" * each.mirror_writes + " +credentials" * each.forward_credentials
        for each in arena.contenders
    )


def _serving_uuid(transaction: Transaction, arena: pb.Arena) -> str:
    return transaction.get(Interlay, arena.interlay_uuid).message.serving_endpoint_uuid
