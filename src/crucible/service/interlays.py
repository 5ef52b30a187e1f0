"""Interlays: making them, changing them under traffic, and taking them down."""

from contextlib import ExitStack
from dataclasses import replace
from uuid import uuid4

from google.protobuf.empty_pb2 import Empty

from crucible.adapters.urls import listen_address
from crucible.model.endpoint import UnixAddress
from crucible.model.errors import CrucibleError, require
from crucible.model.interlay import InterlaySpec
from crucible.service import audit, gateways, hosting, specs
from crucible.service.endpoints import check_message
from crucible.service.plane import Call, Plane
from crucible.service.preflight import readiness, require_no_blocker
from crucible.service.requests import changed_fields, only, updated, valid_name
from crucible.service.stations import Station
from crucible.service.switch import Switch, require_revision
from crucible.store.control.records import Record, Transaction
from crucible.store.control.vault import Vault
from crucible.v1 import interlay_pb2 as pb
from crucible.v1.arena_pb2 import Arena
from crucible.v1.completion_pb2 import COMPLETION_KIND_UPDATE, Completion
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.run_pb2 import Run
from crucible.v1.scope_pb2 import SCOPE_SWITCH

SETTABLE = (
    *("name", "listen", "serving_endpoint_uuid", "tls", "allowed_networks", "max_connections", "threads"),
    *("timeouts", "routes"),
)
MAX_INTERLAYS = 256
"""In one organization, since each takes a thread."""


def create_interlay(call: Call, request: pb.CreateInterlayRequest) -> pb.Interlay:
    plane, node = call.plane, call.plane.node
    hosting.require_not_stopping(plane)
    record = Record(only(request.interlay, [*SETTABLE, "embedded"]), call.caller.organization_uuid)
    interlay = record.message
    _require_no_file(pb.Interlay(), interlay)
    with call.reading() as transaction:
        spec = settle(plane.vault, transaction, record)
        transaction.require_free_name(interlay)
        require(transaction.count(pb.Interlay) < MAX_INTERLAYS, f"there can be at most {MAX_INTERLAYS} interlays")
    with plane.stations.claim(interlay.uuid).lock:
        try:
            address = node.call(node.open_interlay, spec).address
            interlay.listen, interlay.revision = "" if interlay.embedded else str(address), 1
            with call.writing() as transaction:
                specs.require_unmoved(transaction, spec.serving)
                transaction.add(interlay, **record.notes, counting=True)
                audit.record(transaction, call.caller, "interlay.created", interlay, listen=interlay.listen)
                shown(plane, transaction, interlay)
        except BaseException:
            node.call(node.close_interlay, interlay.uuid, drain=False)
            plane.stations.release(interlay.uuid, for_good=True)
            raise
        gateways.leave_notice(plane, interlay.uuid)
        node.call(node.accept_clients, interlay.uuid)
    return interlay


def get_interlay(call: Call, request: pb.GetInterlayRequest) -> pb.Interlay:
    with call.reading() as transaction:
        return shown(call.plane, transaction, transaction.get(pb.Interlay, request.interlay_uuid).message)


def list_interlays(call: Call, request: pb.ListInterlaysRequest) -> pb.ListInterlaysResponse:
    with call.reading() as transaction:
        records, token = transaction.page(pb.Interlay, request)
        interlays = [shown(call.plane, transaction, record.message) for record in records]
    return pb.ListInterlaysResponse(interlays=interlays, next_page_token=token)


def update_interlay(call: Call, request: pb.UpdateInterlayRequest) -> pb.Interlay:
    plane = call.plane
    uuid = get_interlay(call, pb.GetInterlayRequest(interlay_uuid=request.interlay.uuid)).uuid
    with hosting.turn(plane, uuid) as station:
        with call.reading() as transaction:
            record = transaction.get(pb.Interlay, uuid)
            before, notes = record.message, dict(record.notes)
            require_revision(before, request.interlay.revision)
            record.message = updated(before, request.interlay, request.update_mask, SETTABLE)
            _require_no_file(before, record.message)
            spec = settle(plane.vault, transaction, record)
            transaction.require_free_name(record.message)
            changed = set(changed_fields(before, record.message)) | ({"tls"} if record.notes != notes else set())
            if changed & {"serving_endpoint_uuid", "routes"}:
                _require_no_run(transaction, uuid, "change its endpoint or its routes")
            require(not (before.embedded and "name" in changed), "gateways find an embedded interlay by its name")
            old_kind = transaction.get(Endpoint, before.serving_endpoint_uuid).message.kind
            require(spec.serving.kind == old_kind, f"the interlay speaks {old_kind}, not {spec.serving.kind}")
        if "serving_endpoint_uuid" in changed:
            call.caller.require_scope(SCOPE_SWITCH)
        is_live = bool(plane.live and uuid in plane.live.interlays)
        if is_live and "serving_endpoint_uuid" in changed:
            require(len(changed) == 1, "change the serving endpoint in an update of its own")
            _switch(call, station, record)
        elif changed:
            require(not (is_live and changed & {"listen", "threads"}), "listen and threads are fixed while it listens")
            _apply(call, record, spec if is_live else None, changed)
        return get_interlay(call, pb.GetInterlayRequest(interlay_uuid=uuid))


def _switch(call: Call, station: Station, record: Record[pb.Interlay]) -> None:
    interlay, vault = record.message, call.plane.vault
    as_tested = specs.serves_as_tested(record, interlay.serving_endpoint_uuid)
    with call.reading() as transaction:
        endpoint = specs.serving_endpoint(vault, transaction, interlay.serving_endpoint_uuid, as_tested=as_tested)
    completion = Completion(
        kind=COMPLETION_KIND_UPDATE,
        interlay_uuid=interlay.uuid,
        selected_endpoint_uuid=interlay.serving_endpoint_uuid,
        checks=map(check_message, readiness(call, interlay.uuid, endpoint).checks),
    )
    require_no_blocker(completion.checks)
    station.switching = True
    Switch(call, station, completion, endpoint, as_tested).perform()
    station.switching = False


def _apply(call: Call, record: Record[pb.Interlay], live_spec: InterlaySpec | None, changed: set[str]) -> None:
    interlay = record.message
    interlay.revision += 1
    with ExitStack() as on_failure:
        if live_spec:
            live = hosting.listening(call.plane, interlay.uuid)
            earlier = live.spec
            call.plane.node.call(live.update, replace(live_spec, listen=earlier.listen, serving=earlier.serving))
            on_failure.callback(call.plane.node.call, live.update, earlier)
        with call.writing() as transaction:
            transaction.save(record)
            audit.record(transaction, call.caller, "interlay.updated", interlay, fields=", ".join(sorted(changed)))
        on_failure.pop_all()


def delete_interlay(call: Call, request: pb.DeleteInterlayRequest) -> Empty:
    plane = call.plane
    uuid = get_interlay(call, pb.GetInterlayRequest(interlay_uuid=request.interlay_uuid)).uuid
    with hosting.turn(plane, uuid):
        with call.writing() as transaction:
            record = transaction.get(pb.Interlay, uuid)
            _require_no_run(transaction, uuid, "delete it")
            for arena in transaction.all(Arena, interlay_uuid=uuid):
                transaction.delete(arena)
                audit.record(transaction, call.caller, "arena.deleted", arena.message)
            transaction.delete(record)
            audit.record(transaction, call.caller, "interlay.deleted", record.message, listen=record.message.listen)
        plane.stations.release(uuid, for_good=True)
        if plane.live:
            plane.live.call(plane.live.close_interlay, uuid, drain=True)
    return Empty()


def settle(vault: Vault, transaction: Transaction, record: Record[pb.Interlay]) -> InterlaySpec:
    """Validates an interlay as given, fills in its defaults, and moves its private key to the notes, encrypted."""
    interlay, tls = record.message, record.message.tls
    valid_name(interlay.name, "an interlay")
    interlay.uuid = interlay.uuid or str(uuid4())
    interlay.serving_endpoint_uuid = transaction.get(Endpoint, interlay.serving_endpoint_uuid).message.uuid
    require("PRIVATE KEY" not in tls.certificate_pem, "tls.certificate_pem is public: send the key as tls.key_pem")
    if tls.key_pem:
        require(tls.certificate_pem, "tls.key_pem needs tls.certificate_pem")
        record.notes["tls_key"] = vault.seal(tls.key_pem)
    if tls.certificate_pem:
        tls.key_pem = tls.certificate_file = tls.key_file = ""
    else:
        record.notes.pop("tls_key", None)
    spec = specs.interlay(vault, transaction, record)
    interlay.listen = str(spec.listen or "")
    specs.state_defaults(interlay, spec)
    return spec


def shown(plane: Plane, transaction: Transaction, interlay: pb.Interlay) -> pb.Interlay:
    status, uuid = interlay.status, interlay.uuid
    serving = transaction.get(Endpoint, interlay.serving_endpoint_uuid).message
    status.serving_endpoint_name, status.serving_url = serving.name, serving.url
    if active := transaction.first(Run, active_on=uuid):
        status.active_run_uuid = active.message.uuid
    station, live = plane.stations.held.get(uuid), plane.live and plane.live.interlays.get(uuid)
    if station and live:
        status.listening, status.switching, status.has_hook = True, station.switching, uuid in plane.hooks
        status.clients, status.warnings[:] = live.statistics().clients, live.serving.warnings
    elif plane.stations.is_elsewhere(uuid):
        status.listening, status.warnings[:] = True, ["another process serves it"]
    else:
        status.problem = station.problem if station else "no server holds it"
    return interlay


def _require_no_run(transaction: Transaction, uuid: str, wish: str) -> None:
    if active := transaction.first(Run, active_on=uuid):
        run_uuid = active.message.uuid
        raise CrucibleError(f"end the interlay's active run, {run_uuid}, to {wish}", "RUN_ACTIVE", run_uuid=run_uuid)


def _require_no_file(before: pb.Interlay, after: pb.Interlay) -> None:
    for field in ("certificate_file", "key_file"):
        is_new = getattr(after.tls, field) not in ("", getattr(before.tls, field))
        require(not is_new, "only the config file and flags can name a file: send tls.certificate_pem and tls.key_pem")
    is_socket = after.listen not in ("", before.listen) and isinstance(listen_address(after.listen), UnixAddress)
    require(not is_socket, "only the config file and flags can name a Unix socket")
