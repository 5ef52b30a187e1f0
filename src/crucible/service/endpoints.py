"""Endpoints. Their credentials go in and never come out."""

from urllib.parse import quote, urlsplit
from uuid import uuid4

from google.protobuf.empty_pb2 import Empty

from crucible.adapters.registry import parse_endpoint
from crucible.model.checks import Check
from crucible.model.endpoint import TcpAddress, UnixAddress
from crucible.model.errors import CrucibleError, InvalidArgumentError, blaming, require
from crucible.runtime import preflight
from crucible.runtime.addresses import is_metadata_address
from crucible.service import audit, specs
from crucible.service.members import remove_grant
from crucible.service.plane import Call
from crucible.service.requests import changed_fields, only, updated, valid_name
from crucible.store.control.records import Record, Transaction
from crucible.store.control.vault import Vault
from crucible.v1 import check_pb2
from crucible.v1 import endpoint_pb2 as pb
from crucible.v1.arena_pb2 import Arena
from crucible.v1.completion_pb2 import Completion
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.organization_pb2 import PERMISSION_READ, Member
from crucible.v1.run_pb2 import Run

SETTABLE = ("name", "url", "password", "ca_pem")
MAX_URL_CHARACTERS = 4096


def create_endpoint(call: Call, request: pb.CreateEndpointRequest) -> pb.Endpoint:
    require(not request.endpoint.ca_file, "only the config file and flags can name a file: send ca_pem")
    record = Record(only(request.endpoint, SETTABLE), call.caller.organization_uuid)
    _require_no_socket(record.message.url)
    settle(call.plane.vault, record)
    with call.writing() as transaction:
        transaction.add(record.message, **record.notes)
        audit.record(transaction, call.caller, "endpoint.created", record.message, url=record.message.url)
    return record.message


def get_endpoint(call: Call, request: pb.GetEndpointRequest) -> pb.Endpoint:
    with call.reading() as transaction:
        return transaction.get(pb.Endpoint, request.endpoint_uuid).message


def list_endpoints(call: Call, request: pb.ListEndpointsRequest) -> pb.ListEndpointsResponse:
    with call.reading() as transaction:
        records, token = transaction.page(pb.Endpoint, request)
    return pb.ListEndpointsResponse(endpoints=[record.message for record in records], next_page_token=token)


def update_endpoint(call: Call, request: pb.UpdateEndpointRequest) -> pb.Endpoint:
    with call.writing() as transaction:
        record = transaction.get(pb.Endpoint, request.endpoint.uuid)
        before = record.message
        after = record.message = updated(before, request.endpoint, request.update_mask, SETTABLE)
        if after.url != before.url:
            _require_no_socket(after.url)
        # A stored secret must not follow the endpoint to an address of the caller's choosing.
        if after.url != before.url or ("password" in request.update_mask.paths and not after.password):
            record.notes.pop("login", None)
        after.ca_file = "" if after.ca_pem else after.ca_file
        settle(call.plane.vault, record)
        require(after.kind == before.kind, f"an endpoint's kind cannot change from {before.kind}")
        changed = changed_fields(before, after)
        if {"url", "ca_pem", "has_credentials"} & set(changed):
            _require_unused(live_user(transaction, before.uuid), "only its name and password can change")
        transaction.save(record)
        fields = ", ".join(changed + ["password"] * bool(request.endpoint.password))
        audit.record(transaction, call.caller, "endpoint.updated", after, url=after.url, fields=fields)
    return after


def delete_endpoint(call: Call, request: pb.DeleteEndpointRequest) -> Empty:
    with call.writing() as transaction:
        record = transaction.get(pb.Endpoint, request.endpoint_uuid)
        uuid = record.message.uuid
        arenas = (f"the arena {each.message.name}" for each in transaction.all(Arena) if _lists(each.message, uuid))
        _require_unused(live_user(transaction, uuid) or next(arenas, ""), "it cannot be deleted")
        transaction.delete(record)
        for member in transaction.all(Member):
            if remove_grant(member.message, uuid):
                transaction.save(member)
        audit.record(transaction, call.caller, "endpoint.deleted", record.message, url=record.message.url)
    return Empty()


def check_endpoint(call: Call, request: pb.CheckEndpointRequest) -> pb.CheckEndpointResponse:
    with call.reading() as transaction:
        record = transaction.get(pb.Endpoint, request.endpoint_uuid)
        call.caller.require_permissions(transaction, [record.message.uuid], [PERMISSION_READ])
    endpoint = specs.endpoint(call.plane.vault, record, record.message.name)
    return pb.CheckEndpointResponse(checks=map(check_message, call.plane.node.call(preflight.check_endpoint, endpoint)))


def check_message(check: Check) -> check_pb2.Check:
    return check_pb2.Check(name=check.name, severity=f"SEVERITY_{check.severity.name}", message=check.message)


def settle(vault: Vault, record: Record[pb.Endpoint]) -> None:
    """Validates an endpoint as given, and moves its credentials from the message to the notes, encrypted."""
    message = record.message
    valid_name(message.name, "an endpoint")
    message.uuid = message.uuid or str(uuid4())
    require(len(message.url) + len(message.password) <= MAX_URL_CHARACTERS, "the URL or the password is too long")
    with blaming("url"):
        parsed = parse_endpoint(message.name, message.url)
    if isinstance(parsed.address, TcpAddress) and is_metadata_address(parsed.address.host):
        raise InvalidArgumentError("url: link-local and cloud metadata addresses are refused", "ADDRESS_REFUSED")
    parts = urlsplit(message.url.strip())
    login, _, authority = parts.netloc.rpartition("@")
    if message.password:
        if not login and "login" in record.notes:
            login = vault.unseal(record.notes["login"]).rpartition(":")[0]
        login = f"{login.partition(':')[0]}:{quote(message.password, safe='')}"
    if login:
        record.notes["login"] = vault.seal(login)
    message.url, message.password = parts._replace(netloc=authority).geturl(), ""
    message.kind, message.has_credentials = parsed.kind, "login" in record.notes
    specs.endpoint(vault, record, message.name)


def live_user(transaction: Transaction, uuid: str) -> str:
    """What is sending to an endpoint, or is about to, if anything."""
    for interlay in transaction.all(Interlay):
        if interlay.message.serving_endpoint_uuid == uuid:
            return f"the interlay {interlay.message.name}"
    for run in transaction.all(Run, active_on=...):
        if _lists(run.message.arena, uuid):
            return f"the run {run.message.uuid}"
    for completion in transaction.all(Completion, pending_on=...):
        if uuid in (completion.message.selected_endpoint_uuid, completion.message.previous_endpoint_uuid):
            return "a switch"
    return ""


def _lists(arena: Arena, uuid: str) -> bool:
    return any(contender.endpoint_uuid == uuid for contender in arena.contenders)


def _require_unused(user: str, consequence: str) -> None:
    if user:
        raise CrucibleError(f"{user} uses this endpoint, so {consequence}", "ENDPOINT_IN_USE")


def _require_no_socket(url: str) -> None:
    with blaming("url"):
        is_a_file = isinstance(parse_endpoint("", url).address, UnixAddress)
        require(not is_a_file, "only the config file and flags can name a Unix socket")
