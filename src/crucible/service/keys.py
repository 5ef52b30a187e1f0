"""API keys, among them the first, which the data directory holds."""

import time
from datetime import UTC, datetime
from pathlib import Path

from crucible.model.errors import PermissionDeniedError, UnauthenticatedError, require
from crucible.service import audit
from crucible.service.access import (
    ALL_SCOPES,
    FIRST_ORGANIZATION,
    ROLE_SCOPES,
    Caller,
    authenticate,
    issue_key,
    keyless,
)
from crucible.service.organizations import SERVER
from crucible.service.plane import Call, Plane
from crucible.service.requests import only, valid_name
from crucible.store import files
from crucible.store.control.records import Record, Transaction
from crucible.v1 import key_pb2 as pb
from crucible.v1.organization_pb2 import MEMBER_ROLE_ADMIN, Member, Organization
from crucible.v1.scope_pb2 import SCOPE_OPERATE, Scope

LAST_TIMESTAMP_S = 253_402_300_799


def create_key(call: Call, request: pb.CreateKeyRequest) -> pb.Key:
    key, own = only(request.key, ["name", "member_uuid", "scopes", "expires_at"]), call.caller.key
    if key.name:
        valid_name(key.name, "a key")
    if key.HasField("expires_at"):
        require(time.time() < key.expires_at.seconds <= LAST_TIMESTAMP_S, "expires_at must be a date in the future")
        key.expires_at.nanos = 0
    if own.HasField("expires_at") and not 0 < key.expires_at.seconds <= own.expires_at.seconds:
        key.expires_at.CopyFrom(own.expires_at)
    with call.writing() as transaction:
        member = transaction.get(Member, key.member_uuid or call.caller.member.uuid).message
        allowed = ROLE_SCOPES[member.role]
        scopes = set[int](key.scopes) or (allowed & call.caller.scopes) - {SCOPE_OPERATE}
        require(scopes and scopes <= allowed, f"{member.name}'s role allows only the scopes {_names(allowed)}")
        if extra := scopes - call.caller.scopes:
            raise PermissionDeniedError(f"this key lacks {_names(extra)}, and so cannot give it", "SCOPE_MISSING")
        key.member_uuid, key.scopes[:] = member.uuid, sorted(scopes)  # type: ignore[arg-type]
        key.secret = issue_key(transaction, key)
        audit.record(transaction, call.caller, "key.created", key, member=member.name, scopes=_names(scopes))
    return key


def list_keys(call: Call, request: pb.ListKeysRequest) -> pb.ListKeysResponse:
    with call.reading() as transaction:
        records, token = transaction.page(pb.Key, request)
    return pb.ListKeysResponse(keys=[record.message for record in records], next_page_token=token)


def revoke_key(call: Call, request: pb.RevokeKeyRequest) -> pb.Key:
    with call.writing() as transaction:
        record = transaction.get(pb.Key, request.key_uuid)
        revoke(transaction, call.caller, record)
    return record.message


def revoke(transaction: Transaction, caller: Caller, record: Record[pb.Key]) -> None:
    if not record.message.HasField("revoked_at"):
        record.message.revoked_at = datetime.now(UTC)  # type: ignore[assignment]
        transaction.save(record)
        audit.record(transaction, caller, "key.revoked", record.message)


def provide_admin_key(plane: Plane, file: Path) -> None:
    """Makes the first organization and the key in `file`. Deleting the file replaces that key at the next start."""
    with plane.control.writing(FIRST_ORGANIZATION) as transaction:
        plane.vault.make_key()
        if file.exists() and _is_known(transaction, file.read_text("utf-8-sig").strip()):
            return
        caller, server = keyless("server"), transaction.within(SERVER)
        organization = server.find(Organization, FIRST_ORGANIZATION)
        if organization is None:
            organization = server.add(Organization(uuid=FIRST_ORGANIZATION, name="default"))
            transaction.add(Member(name="admin", role=MEMBER_ROLE_ADMIN))
        elif earlier := transaction.find(pb.Key, organization.notes["admin_key"]):
            revoke(transaction, caller, earlier)
        admin = next(each.message for each in transaction.all(Member) if each.message.role == MEMBER_ROLE_ADMIN)
        key = pb.Key(member_uuid=admin.uuid, scopes=sorted(ALL_SCOPES))  # type: ignore[arg-type]
        secret = issue_key(transaction, key)
        organization.notes["admin_key"] = key.uuid
        transaction.save(organization)
        audit.record(transaction, caller, "key.created", key, member=admin.name, scopes=_names(ALL_SCOPES))
        files.replace_bytes(file, f"{secret}\n".encode())


def _is_known(transaction: Transaction, secret: str) -> bool:
    """A key that an admin revoked stays revoked."""
    try:
        authenticate(transaction, secret)
    except UnauthenticatedError as error:
        return error.reason in ("KEY_REVOKED", "KEY_EXPIRED")
    return True


def _names(scopes: frozenset[int] | set[int]) -> str:
    return ", ".join(map(Scope.Name, sorted(scopes)))
