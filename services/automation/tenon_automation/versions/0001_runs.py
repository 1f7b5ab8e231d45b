"""Flow runs, the versions of flows that they are pinned to, timers, and places in the event log."""

import sqlalchemy as sa
from alembic import op

from tenon_store.tables.row_security import raise_wall

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "flow_versions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("document", sa.Text, nullable=False),
    )
    op.create_table(
        "flow_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("flow_name", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("request_digest", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("finished_at", sa.BigInteger),
        sa.Column("due_at", sa.BigInteger),
        sa.Column("lease", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("step_time", sa.BigInteger),
        sa.Column("table_ids", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Index("ix_flow_runs_due", "due_at", "organization_id"),
        sa.Index("ix_flow_runs_turn", "organization_id", "due_at"),
        sa.Index("ix_flow_runs_flow", "organization_id", "flow_name", "created_at"),
        sa.Index("ix_flow_runs_finished", "finished_at"),
    )
    op.create_table(
        "timers",
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("fires_at", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False),
        sa.Column("lease", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Index("ix_timers_due", "due_at", "organization_id"),
        sa.Index("ix_timers_turn", "organization_id", "due_at"),
    )
    op.create_table(
        "event_cursors",
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("event_id", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
    )
    for table in ("flow_runs", "timers", "event_cursors"):
        raise_wall(op.get_bind(), table, "organization_id")
