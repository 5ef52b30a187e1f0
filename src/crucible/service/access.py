"""Who is calling, and what they may do."""

import hashlib
import hmac
import secrets
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from crucible.model.errors import PermissionDeniedError, UnauthenticatedError
from crucible.store.control.records import Transaction
from crucible.v1 import organization_pb2 as pb
from crucible.v1 import scope_pb2
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.key_pb2 import Key

FIRST_ORGANIZATION = str(UUID(int=0))
KEY_PREFIX = "crucible"

ALL_SCOPES = frozenset(scope_pb2.Scope.values()) - {scope_pb2.SCOPE_UNSPECIFIED}
ROLE_SCOPES: Mapping[int, frozenset[int]] = {
    pb.MEMBER_ROLE_VIEWER: frozenset({scope_pb2.SCOPE_READ}),
    pb.MEMBER_ROLE_MEMBER: ALL_SCOPES - {scope_pb2.SCOPE_ADMIN, scope_pb2.SCOPE_OPERATE},
    pb.MEMBER_ROLE_ADMIN: ALL_SCOPES,
}
READ_AND_WRITE = (pb.PERMISSION_READ, pb.PERMISSION_WRITE)


@dataclass(frozen=True)
class Caller:
    organization_uuid: str
    member: pb.Member
    key: Key = field(default_factory=Key)
    scopes: frozenset[int] = ALL_SCOPES

    def require_scope(self, scope: int) -> None:
        if scope and scope not in self.scopes:
            name = scope_pb2.Scope.Name(scope)
            if scope in ROLE_SCOPES[self.member.role]:
                raise PermissionDeniedError(f"this key lacks {name}", "SCOPE_MISSING", scope=name)
            role = pb.MemberRole.Name(self.member.role).removeprefix("MEMBER_ROLE_").lower()
            raise PermissionDeniedError(f"this needs {name}, which a {role} cannot have", "ROLE_TOO_LOW", scope=name)

    def require_permissions(
        self, transaction: Transaction, endpoint_uuids: Iterable[str], needed: Iterable[int] = READ_AND_WRITE
    ) -> None:
        if self.member.role == pb.MEMBER_ROLE_ADMIN:
            return
        held = {grant.endpoint_uuid: grant.permissions for grant in self.member.grants}
        for uuid in endpoint_uuids:
            if missing := [permission for permission in needed if permission not in held.get(uuid, ())]:
                endpoint = transaction.find(Endpoint, uuid)
                words = " and ".join(pb.Permission.Name(each).removeprefix("PERMISSION_") for each in missing)
                raise PermissionDeniedError(
                    f"{self.member.name} lacks {words} on the endpoint {endpoint.message.name if endpoint else uuid}",
                    "GRANT_MISSING",
                    endpoint_uuid=uuid,
                )


def keyless(actor: str, organization_uuid: str = FIRST_ORGANIZATION) -> Caller:
    """For the server itself, and for whoever can open its data directory anyway."""
    return Caller(organization_uuid, pb.Member(name=f"({actor})", role=pb.MEMBER_ROLE_ADMIN))


def issue_key(transaction: Transaction, key: Key) -> str:
    """Stores `key`, and returns its secret."""
    uuid = uuid4()
    secret = f"{KEY_PREFIX}_{uuid.hex}_{secrets.token_hex(32)}"
    key.uuid, key.name = str(uuid), key.name or f"key-{uuid.hex[:8]}"
    transaction.add(key, hash=_hashed(secret))
    return secret


def authenticate(transaction: Transaction, secret: str) -> Caller:
    if not secret:
        raise UnauthenticatedError("this needs an API key, as `authorization: Bearer KEY`", "KEY_MISSING")
    try:
        record = transaction.first(Key, uuid=str(UUID(hex=secret.split("_")[1])))
    except (IndexError, ValueError):
        record = None
    if not record or not hmac.compare_digest(record.notes["hash"], _hashed(secret)):
        raise UnauthenticatedError("this server does not know that API key", "KEY_INVALID")
    key = record.message
    if key.HasField("revoked_at"):
        raise UnauthenticatedError(f"the API key {key.name} has been revoked", "KEY_REVOKED")
    if key.HasField("expires_at") and key.expires_at.ToNanoseconds() <= time.time_ns():
        raise UnauthenticatedError(f"the API key {key.name} has expired", "KEY_EXPIRED")
    member = transaction.get(pb.Member, key.member_uuid).message
    return Caller(record.organization_uuid, member, key, ROLE_SCOPES[member.role].intersection(key.scopes))


def _hashed(secret: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
