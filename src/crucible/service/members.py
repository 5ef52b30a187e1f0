"""An organization's members, their roles and their grants."""

from google.protobuf.empty_pb2 import Empty

from crucible.model.errors import CrucibleError, require
from crucible.service import audit
from crucible.service.access import READ_AND_WRITE, ROLE_SCOPES
from crucible.service.keys import revoke
from crucible.service.plane import Call
from crucible.service.requests import only, updated, valid_name
from crucible.store.control.records import Transaction
from crucible.v1 import organization_pb2 as pb
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.key_pb2 import Key

SETTABLE = ("name", "role")


def create_member(call: Call, request: pb.CreateMemberRequest) -> pb.Member:
    member = _valid(only(request.member, SETTABLE))
    with call.writing() as transaction:
        transaction.add(member)
        audit.record(transaction, call.caller, "member.created", member, role=pb.MemberRole.Name(member.role))
    return member


def list_members(call: Call, request: pb.ListMembersRequest) -> pb.ListMembersResponse:
    with call.reading() as transaction:
        records, token = transaction.page(pb.Member, request)
    return pb.ListMembersResponse(members=[record.message for record in records], next_page_token=token)


def update_member(call: Call, request: pb.UpdateMemberRequest) -> pb.Member:
    with call.writing() as transaction:
        record = transaction.get(pb.Member, request.member.uuid)
        member = record.message = _valid(updated(record.message, request.member, request.update_mask, SETTABLE))
        transaction.save(record)
        _require_an_admin(transaction)
        audit.record(transaction, call.caller, "member.updated", member, role=pb.MemberRole.Name(member.role))
    return member


def delete_member(call: Call, request: pb.DeleteMemberRequest) -> Empty:
    with call.writing() as transaction:
        record = transaction.get(pb.Member, request.member_uuid)
        transaction.delete(record)
        _require_an_admin(transaction)
        for key in transaction.all(Key, member_uuid=record.message.uuid):
            revoke(transaction, call.caller, key)
        audit.record(transaction, call.caller, "member.deleted", record.message)
    return Empty()


def set_grant(call: Call, request: pb.SetGrantRequest) -> pb.Member:
    permissions = sorted(set(request.permissions))
    require(set(permissions) <= set(READ_AND_WRITE), "a permission is PERMISSION_READ or PERMISSION_WRITE")
    with call.writing() as transaction:
        record = transaction.get(pb.Member, request.member_uuid)
        endpoint = transaction.get(Endpoint, request.endpoint_uuid).message
        remove_grant(record.message, endpoint.uuid)
        if permissions:
            record.message.grants.add(endpoint_uuid=endpoint.uuid, permissions=permissions)
        transaction.save(record)
        words = ", ".join(map(pb.Permission.Name, permissions)) or "none"
        audit.record(transaction, call.caller, "grant.set", record.message, endpoint=endpoint.name, permissions=words)
    return record.message


def remove_grant(member: pb.Member, endpoint_uuid: str) -> bool:
    grant = next((grant for grant in member.grants if grant.endpoint_uuid == endpoint_uuid), None)
    if grant:
        member.grants.remove(grant)
    return bool(grant)


def _valid(member: pb.Member) -> pb.Member:
    valid_name(member.name, "a member", "@+")
    require(member.role in ROLE_SCOPES, "a member's role is viewer, member or admin")
    return member


def _require_an_admin(transaction: Transaction) -> None:
    if not any(record.message.role == pb.MEMBER_ROLE_ADMIN for record in transaction.all(pb.Member)):
        raise CrucibleError("that would leave the organization with no admin", "LAST_ADMIN")
