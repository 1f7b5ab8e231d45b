"""Notifications, inboxes and approval requests."""

import sqlalchemy as sa
from alembic import op

from tenon_store.tables.row_security import raise_wall

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "notifications",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("subjects", sa.Text, nullable=False),
        sa.Column("mentions", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Index("ix_notifications_created", "created_at"),
        sa.Index("ix_notifications_organization", "organization_id", "created_at"),
    )
    op.create_table(
        "inbox_entries",
        sa.Column("notification_id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("is_read", sa.Boolean, nullable=False),
        sa.Index("ix_inbox_entries_user", "organization_id", "user_id", "created_at"),
    )
    op.create_table(
        "approval_requests",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("flow_name", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("object", sa.Text, nullable=False),
        sa.Column("table_id", sa.BigInteger, nullable=False),
        sa.Column("record_id", sa.Text, nullable=False),
        sa.Column("submitter_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("watched_object", sa.Text),
        sa.Column("is_released", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Index("ix_approval_requests_created", "organization_id", "created_at"),
        sa.Index("ix_approval_requests_record", "organization_id", "record_id"),
        sa.Index("ix_approval_requests_run", "run_id"),
        sa.Index("ix_approval_requests_watched", "watched_object"),
    )
    op.create_table(
        "approval_participants",
        sa.Column("request_id", sa.Text, primary_key=True),
        sa.Column("participant", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("is_pending", sa.Boolean, nullable=False),
        sa.Index("ix_approval_participants_participant", "organization_id", "participant", "is_pending"),
    )
    op.create_table(
        "approval_actions",
        sa.Column("request_id", sa.Text, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("entry", sa.Text, nullable=False),
    )
    for table in ("notifications", "inbox_entries", "approval_requests", "approval_participants", "approval_actions"):
        raise_wall(op.get_bind(), table, "organization_id")
