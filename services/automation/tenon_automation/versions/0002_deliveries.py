"""Organizations' webhooks, and the outbox."""

import sqlalchemy as sa
from alembic import op

from tenon_store.tables.row_security import raise_wall

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("object", sa.Text, nullable=False),
        sa.Column("triggers", sa.Text, nullable=False),
        sa.Column("endpoint", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("api_key_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("stopped_because", sa.Text, nullable=False),
        sa.Index("ix_webhooks_name", "organization_id", "name", unique=True),
    )
    op.create_table(
        "deliveries",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("source_id", sa.Text, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("record_id", sa.Text, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("table_ids", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("lease", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("response_status", sa.Integer),
        sa.Column("error", sa.Text, nullable=False),
        sa.Column("finished_at", sa.BigInteger),
        sa.Column("payload", sa.Text),
        sa.Index("ix_deliveries_due", "due_at", "organization_id"),
        sa.Index("ix_deliveries_turn", "organization_id", "due_at", "position"),
        sa.Index("ix_deliveries_created", "organization_id", "created_at"),
    )
    for table in ("webhooks", "deliveries"):
        raise_wall(op.get_bind(), table, "organization_id")
