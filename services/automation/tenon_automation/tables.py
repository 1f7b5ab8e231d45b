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

schedule_cursor = sa.Table(
    "schedule_cursor", metadata, sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False)
)
"""The revision of the ledger up to which every schedule has been begun."""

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

notifications = sa.Table(
    "notifications",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("subjects", sa.Text, nullable=False),
    sa.Column("mentions", sa.Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("content", sa.Text, nullable=False, info={"encrypted": True}),
    sa.Index("ix_notifications_created", "created_at"),
    sa.Index("ix_notifications_organization", "organization_id", "created_at"),
)

inbox_entries = sa.Table(
    "inbox_entries",
    metadata,
    sa.Column("notification_id", sa.Text, primary_key=True),
    sa.Column("user_id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("is_read", sa.Boolean, nullable=False),
    sa.Index("ix_inbox_entries_user", "organization_id", "user_id", "created_at"),
)

approval_requests = sa.Table(
    "approval_requests",
    metadata,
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
    sa.Column("state", sa.Text, nullable=False, info={"encrypted": True}),
    sa.Index("ix_approval_requests_created", "organization_id", "created_at"),
    sa.Index("ix_approval_requests_record", "organization_id", "record_id"),
    sa.Index("ix_approval_requests_run", "run_id"),
    sa.Index("ix_approval_requests_watched", "watched_object"),
)

approval_participants = sa.Table(
    "approval_participants",
    metadata,
    sa.Column("request_id", sa.Text, primary_key=True),
    sa.Column("participant", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("is_pending", sa.Boolean, nullable=False),
    sa.Index("ix_approval_participants_participant", "organization_id", "participant", "is_pending"),
)

approval_actions = sa.Table(
    "approval_actions",
    metadata,
    sa.Column("request_id", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("entry", sa.Text, nullable=False, info={"encrypted": True}),
)
