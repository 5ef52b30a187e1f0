"""The tables. A resource is stored as its API message, beside the few columns that find it or keep it unique."""

from collections.abc import Callable
from typing import Any, NamedTuple

import sqlalchemy as sa
from google.protobuf.message import Message

from crucible.model.states import ACTIVE_RUN_STATES, PENDING_COMPLETION_STATES
from crucible.v1.arena_pb2 import Arena
from crucible.v1.audit_pb2 import AuditEvent
from crucible.v1.completion_pb2 import Completion
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.key_pb2 import Key
from crucible.v1.organization_pb2 import Member, Organization
from crucible.v1.run_pb2 import Run
from crucible.v1.webhook_pb2 import Webhook

REVISION = "0001"
"""The latest migration."""

METADATA = sa.MetaData()
POSITION = sa.BigInteger().with_variant(sa.Integer, "sqlite")
VERSION = sa.Table("alembic_version", METADATA, sa.Column("version_num", sa.String(32), primary_key=True))


class Kind(NamedTuple):
    noun: str
    table: sa.Table
    columns: dict[str, Callable[[Any], str | None]]
    """Each is indexed, and is derived from the message."""


def _kind(noun: str, *, named: bool = True, unique: str = "", **columns: Callable[[Any], str | None]) -> Kind:
    name = f"{noun.replace(' ', '_')}s"
    table = sa.Table(
        name,
        METADATA,
        sa.Column("position", POSITION, primary_key=True),
        sa.Column("uuid", sa.Text, nullable=False, unique=True),
        sa.Column("organization_uuid", sa.Text, nullable=False, index=True),
        sa.Column("message", sa.LargeBinary, nullable=False),
        sa.Column("notes", sa.JSON, nullable=False),
        *(sa.Column(column, sa.Text, index=True, unique=column == unique) for column in columns),
        *((sa.Column("name", sa.Text, nullable=False), sa.UniqueConstraint("organization_uuid", "name")) * named),
        sqlite_autoincrement=True,
    )
    return Kind(noun, table, columns | ({"name": lambda message: message.name} if named else {}))


KINDS: dict[type[Message], Kind] = {
    Organization: _kind("organization"),
    Member: _kind("member"),
    Key: _kind("key", member_uuid=lambda key: key.member_uuid),
    Endpoint: _kind("endpoint"),
    Interlay: _kind("interlay"),
    Arena: _kind("arena", interlay_uuid=lambda arena: arena.interlay_uuid),
    Webhook: _kind("webhook"),
    Run: _kind(
        "run",
        named=False,
        unique="active_on",
        interlay_uuid=lambda run: run.interlay_uuid,
        active_on=lambda run: run.interlay_uuid if run.state in ACTIVE_RUN_STATES else None,
    ),
    Completion: _kind(
        "completion",
        named=False,
        unique="pending_on",
        interlay_uuid=lambda completion: completion.interlay_uuid,
        pending_on=lambda completion: (
            completion.interlay_uuid if completion.state in PENDING_COMPLETION_STATES else None
        ),
    ),
    AuditEvent: _kind("audit event", named=False, resource_uuid=lambda event: event.resource_uuid),
}

DELIVERIES = sa.Table(
    "webhook_deliveries",
    METADATA,
    sa.Column("position", POSITION, primary_key=True),
    sa.Column("webhook_uuid", sa.Text, nullable=False, index=True),
    sa.Column("event_uuid", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("created_at_s", sa.Double, nullable=False),
    sa.Column("due_at_s", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)
