"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

POSITION = sa.BigInteger().with_variant(sa.Integer, "sqlite")
NAMED = {
    "organizations": (),
    "members": (),
    "keys": ("member_uuid",),
    "endpoints": (),
    "interlays": (),
    "arenas": ("interlay_uuid",),
    "webhooks": (),
}
UNNAMED = {
    "runs": ("interlay_uuid", "active_on"),
    "completions": ("interlay_uuid", "pending_on"),
    "audit_events": ("resource_uuid",),
}


def upgrade() -> None:
    for table, indexed in (NAMED | UNNAMED).items():
        name = (sa.Column("name", sa.Text, nullable=False), sa.UniqueConstraint("organization_uuid", "name"))
        op.create_table(
            table,
            sa.Column("position", POSITION, primary_key=True),
            sa.Column("uuid", sa.Text, nullable=False, unique=True),
            sa.Column("organization_uuid", sa.Text, nullable=False, index=True),
            sa.Column("message", sa.LargeBinary, nullable=False),
            sa.Column("notes", sa.JSON, nullable=False),
            *(sa.Column(column, sa.Text, index=True, unique=column.endswith("_on")) for column in indexed),
            *(name if table in NAMED else ()),
            sqlite_autoincrement=True,
        )
    op.create_table(
        "webhook_deliveries",
        sa.Column("position", POSITION, primary_key=True),
        sa.Column("webhook_uuid", sa.Text, nullable=False, index=True),
        sa.Column("event_uuid", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("created_at_s", sa.Double, nullable=False),
        sa.Column("due_at_s", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
