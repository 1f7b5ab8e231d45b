"""The service's tables. On PostgreSQL, a transaction sees only the rows of the organizations that it has admitted."""

from pathlib import Path

import sqlalchemy as sa

SERIES = "automation"
VERSIONS = Path(__file__).with_name("versions")

metadata = sa.MetaData()

flow_versions = sa.Table(
    "flow_versions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("document", sa.Text, nullable=False),
)

runs = sa.Table(
    "flow_runs",
    metadata,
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
    sa.Column("state", sa.Text, nullable=False, info={"encrypted": True}),
    sa.Index("ix_flow_runs_due", "due_at", "organization_id"),
    sa.Index("ix_flow_runs_turn", "organization_id", "due_at"),
    sa.Index("ix_flow_runs_flow", "organization_id", "flow_name", "created_at"),
    sa.Index("ix_flow_runs_finished", "finished_at"),
)

followed_purges = sa.Table(
    "followed_purges", metadata, sa.Column("serial", sa.BigInteger, primary_key=True, autoincrement=False)
)
"""The last purge that has reached these tables."""

timers = sa.Table(
    "timers",
    metadata,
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

event_cursors = sa.Table(
    "event_cursors",
    metadata,
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("event_id", sa.Text, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
)
"""The last of each organization's events that has been handled."""

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("object", sa.Text, nullable=False),
    sa.Column("triggers", sa.Text, nullable=False),
    sa.Column("endpoint", sa.Text, nullable=False, info={"encrypted": True}),
    sa.Column("user_id", sa.Text, nullable=False),
    sa.Column("api_key_id", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("stopped_because", sa.Text, nullable=False),
    sa.Index("ix_webhooks_name", "organization_id", "name", unique=True),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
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
    sa.Column("payload", sa.Text, info={"encrypted": True}),
    sa.Index("ix_deliveries_due", "due_at", "organization_id"),
    sa.Index("ix_deliveries_turn", "organization_id", "due_at", "position"),
    sa.Index("ix_deliveries_created", "organization_id", "created_at"),
)
