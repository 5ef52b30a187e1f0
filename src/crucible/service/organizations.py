"""Organizations and their quotas."""

from importlib.metadata import version
from uuid import UUID, uuid4

from crucible.model.errors import ResourceExhaustedError, require
from crucible.service import audit
from crucible.service.access import ALL_SCOPES, issue_key
from crucible.service.plane import Call, Plane
from crucible.service.requests import only, valid_name
from crucible.store.control.records import Transaction
from crucible.v1 import organization_pb2 as pb
from crucible.v1.key_pb2 import Key
from crucible.v1.run_pb2 import Run
from crucible.v1.scope_pb2 import SCOPE_OPERATE

SERVER = ""
"""Owns the organizations' own records, which makes their names unique across the server."""


def who_am_i(call: Call, request: pb.WhoAmIRequest) -> pb.WhoAmIResponse:
    with call.reading() as transaction:
        organization = _with_usage(call.plane, transaction, own_organization(transaction))
    return pb.WhoAmIResponse(
        organization=organization,
        member=call.caller.member,
        key_uuid=call.caller.key.uuid,
        scopes=sorted(call.caller.scopes),  # type: ignore[arg-type]
        server_version=version("crucible-engine"),
    )


def create_organization(call: Call, request: pb.CreateOrganizationRequest) -> pb.CreateOrganizationResponse:
    organization = only(request.organization, ["name", "quotas"])
    organization.uuid = str(uuid4())
    valid_name(organization.name, "an organization")
    _require_valid(organization.quotas)
    admin = pb.Member(name=valid_name(request.admin_name or "admin", "a member", "@+"), role=pb.MEMBER_ROLE_ADMIN)
    with call.writing() as transaction:
        transaction.within(SERVER).add(organization)
        theirs = transaction.within(organization.uuid)
        theirs.add(admin)
        secret = issue_key(theirs, Key(member_uuid=admin.uuid, scopes=sorted(ALL_SCOPES - {SCOPE_OPERATE})))  # type: ignore[arg-type]
        for log in (transaction, theirs):
            audit.record(log, call.caller, "organization.created", organization, admin=admin.name)
    return pb.CreateOrganizationResponse(organization=organization, admin=admin, admin_key=secret)


def list_organizations(call: Call, request: pb.ListOrganizationsRequest) -> pb.ListOrganizationsResponse:
    with call.reading() as transaction:
        records, token = transaction.within(SERVER).page(pb.Organization, request)
        organizations = [_with_usage(call.plane, transaction, record.message) for record in records]
    return pb.ListOrganizationsResponse(organizations=organizations, next_page_token=token)


def set_quotas(call: Call, request: pb.SetQuotasRequest) -> pb.Organization:
    quotas = request.quotas
    _require_valid(quotas)
    with call.writing() as transaction:
        record = transaction.within(SERVER).get(pb.Organization, request.organization_uuid)
        record.message.quotas.CopyFrom(quotas)
        transaction.save(record)
        for uuid in {call.caller.organization_uuid, record.message.uuid}:
            limits = {
                "active_runs": quotas.active_runs,
                "stored_bytes": quotas.stored_bytes,
                "captures_per_s": quotas.captures_per_s,
            }
            audit.record(transaction.within(uuid), call.caller, "organization.quotas_set", record.message, **limits)
        return _with_usage(call.plane, transaction, record.message)


def own_organization(transaction: Transaction) -> pb.Organization:
    return transaction.within(SERVER).get(pb.Organization, transaction.organization_uuid or "").message


def require_room_for_a_run(transaction: Transaction) -> None:
    limit = own_organization(transaction).quotas.active_runs
    if limit and transaction.count(Run, active_on=...) >= limit:
        raise ResourceExhaustedError(f"this organization's quota of active runs is {limit}", "ACTIVE_RUNS_QUOTA")


def require_room_for_evidence(plane: Plane, transaction: Transaction) -> None:
    limit = own_organization(transaction).quotas.stored_bytes
    if limit and (used := _stored_bytes(plane, transaction)) >= limit:
        message = f"this organization stores {used:,} bytes of evidence, and its quota is {limit:,}: delete a run"
        raise ResourceExhaustedError(message, "STORED_BYTES_QUOTA")


def _stored_bytes(plane: Plane, transaction: Transaction) -> int:
    return plane.evidence.stored_bytes([UUID(record.message.uuid) for record in transaction.all(Run)])


def _with_usage(plane: Plane, transaction: Transaction, organization: pb.Organization) -> pb.Organization:
    theirs = transaction.within(organization.uuid)
    organization.usage.active_runs = theirs.count(Run, active_on=...)
    organization.usage.stored_bytes = _stored_bytes(plane, theirs)
    return organization


def _require_valid(quotas: pb.Quotas) -> None:
    require(min(quotas.active_runs, quotas.stored_bytes, quotas.captures_per_s) >= 0, "a quota cannot be negative")
