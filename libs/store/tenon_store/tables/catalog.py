"""The tables that describe the record tables. Their names, unlike those of record tables, never end in a number."""

from pathlib import Path

import sqlalchemy as sa

from tenon_store.backends.declarations import CODE_POINT_TEXT, SERIAL, partial_index
from tenon_store.database import Database
from tenon_store.files import tables as files
from tenon_store.jobs import tables as jobs
from tenon_store.migrations import migrate

VERSIONS = Path(__file__).with_name("versions")

metadata = sa.MetaData()

last_id = sa.Table("storage_last_id", metadata, sa.Column("last", sa.BigInteger, primary_key=True, autoincrement=False))
"""One row. Tables, fields and columns draw from it, so no id is given twice and a rollback returns them all."""

tables = sa.Table(
    "storage_tables",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("object", sa.Text, nullable=False, index=True),
    sa.Column("package_id", sa.Text, nullable=False),
    sa.Column("layout", sa.Text, nullable=False),
    sa.Column("columns_made", sa.Integer, nullable=False),
    sa.Column("retired_at", sa.BigInteger),
    sa.Column("fields", sa.Text, nullable=False),  # the documents of the fields that its columns were made for
)

retired_columns = sa.Table(
    "storage_retired_columns",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("table_id", sa.BigInteger, nullable=False, index=True),
    sa.Column("field_id", sa.BigInteger, nullable=False),
    sa.Column("field", sa.Text, nullable=False),
    sa.Column("package_id", sa.Text, nullable=False),
    sa.Column("physical", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("retired_at", sa.BigInteger, nullable=False),
    sa.Column("returns", sa.Boolean, nullable=False),
    sa.Column("sealed", sa.Boolean, nullable=False),
    sa.Column("successor_id", sa.BigInteger),
    sa.Column("witness", sa.Text),
)

guards = sa.Table(
    "storage_guards",
    metadata,
    sa.Column("object", sa.Text, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
)

counters = sa.Table(
    "storage_counters",
    metadata,
    sa.Column("field_id", sa.BigInteger, primary_key=True),
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("series", sa.Text, primary_key=True),
    sa.Column("last", sa.BigInteger, nullable=False),
)

seeded = sa.Table(
    "storage_seeded",
    metadata,
    sa.Column("table_id", sa.BigInteger, primary_key=True),
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("package_id", sa.Text, primary_key=True),
    sa.Column("entries", sa.Text, nullable=False),
)


events = sa.Table(
    "storage_events",
    metadata,
    sa.Column("serial", SERIAL, primary_key=True),  # the order of writing
    sa.Column("position", sa.BigInteger),  # the order of becoming visible; null until the event is numbered
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("table_id", sa.BigInteger, nullable=False),
    sa.Column("record_id", sa.Text, nullable=False),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("actor_id", sa.Text),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("at", sa.BigInteger, nullable=False),
    sa.Column("kept", sa.Boolean, nullable=False),  # for good
    sa.Column("size", sa.BigInteger, nullable=False),  # of `changes` as it was written, in bytes
    sa.Column("changes", sa.Text, nullable=False),
    sa.Column("payer_id", sa.Text),  # outside the wall: the organization that it counts for
    sa.Column("chain", sa.Text),  # the logic that led to it, if any
    sa.Column("revision", sa.BigInteger),  # of the ledger when it was written; null if it starts no automation
    sa.Index("storage_events_by_record", "table_id", "record_id", "organization_id", "serial"),
    partial_index("storage_events_by_position", "position", where="position IS NOT NULL", unique=True),
    partial_index("storage_events_by_organization", "organization_id", "position", where="position IS NOT NULL"),
    partial_index("storage_events_unnumbered", "serial", where="position IS NULL"),
    partial_index(
        "storage_events_deletes", "table_id", "record_id", "organization_id", "serial", where="action = 'delete'"
    ),
)

event_horizon = sa.Table(
    "storage_event_horizon", metadata, sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False)
)
"""One row: the position of the last event that has expired."""

requests = sa.Table(
    "storage_requests",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
    sa.Column("outline", sa.Text, nullable=False, info={"encrypted": True}),
    sa.Column("contents", sa.Text, info={"encrypted": True}),
    sa.Column("table_ids", sa.Text, nullable=False),
    sa.Column("organization_id", sa.Text, nullable=False, server_default=""),  # that it counts for
)

usage = sa.Table(
    "storage_usage",
    metadata,
    sa.Column("serial", SERIAL, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
    sa.Column("table_id", sa.BigInteger, nullable=False),
    *(sa.Column(kind, sa.BigInteger, nullable=False) for kind in ("records", "events", "answers", "jobs")),
    sa.Index("storage_usage_by_organization", "organization_id", "table_id"),
)
"""In bytes. Only the sum of an organization's rows for a table means anything."""

payers = sa.Table(
    "storage_payers",
    metadata,
    sa.Column("table_id", sa.BigInteger, primary_key=True),
    sa.Column("record_id", sa.Text, primary_key=True),
    sa.Column("organization_id", sa.Text, nullable=False),
)
"""For each record outside the wall, the organization that it counts for."""

lockable = sa.Table(
    "storage_lockable_tables", metadata, sa.Column("table_id", sa.BigInteger, primary_key=True, autoincrement=False)
)
"""The tables that have ever had a locked or a shared record, or a comment."""

record_locks = sa.Table(
    "storage_record_locks",
    metadata,
    sa.Column("table_id", sa.BigInteger, primary_key=True),
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("record_id", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
)

record_shares = sa.Table(
    "storage_record_shares",
    metadata,
    sa.Column("table_id", sa.BigInteger, primary_key=True),
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("record_id", CODE_POINT_TEXT, primary_key=True),
    sa.Column("recipient", sa.Text, primary_key=True),  # the number of its type, and a key that no successor has
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("recipient_id", sa.Text, nullable=False),
    sa.Column("editable", sa.Boolean, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("granted_by", sa.Text, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("updated_at", sa.BigInteger, nullable=False),
    sa.Index("storage_shares_by_recipient", "table_id", "organization_id", "recipient", "editable", "record_id"),
)

shared_tables = sa.Table(
    "storage_shared_tables",
    metadata,
    sa.Column("table_id", sa.BigInteger, primary_key=True),
    sa.Column("organization_id", sa.Text, primary_key=True),
)
"""For each table, the organizations that have ever shared one of its records."""

sharing_version = sa.Table("storage_sharing_version", metadata, sa.Column("version", sa.Text, primary_key=True))
"""At most one row, which is new whenever `shared_tables` gains one."""

hierarchy_members = sa.Table(
    "storage_hierarchy_members",
    metadata,
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("user_id", CODE_POINT_TEXT, primary_key=True),
    sa.Column("line_first", sa.BigInteger, nullable=False),  # the member's number; their reports' follow it
    sa.Column("line_last", sa.BigInteger, nullable=False),
    sa.Column("unit_first", sa.BigInteger),  # the same, for their unit
    sa.Column("unit_last", sa.BigInteger),
    sqlite_with_rowid=False,
)
"""A copy of what identity has, which is made again when it is missing or outdated."""

hierarchy_versions = sa.Table(
    "storage_hierarchy_versions",
    metadata,
    sa.Column("organization_id", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
)

comments = sa.Table(
    "storage_comments",
    metadata,
    sa.Column("organization_id", CODE_POINT_TEXT, primary_key=True),
    sa.Column("id", CODE_POINT_TEXT, primary_key=True),
    sa.Column("table_id", sa.BigInteger, nullable=False),
    sa.Column("record_id", CODE_POINT_TEXT, nullable=False),
    *(sa.Column(name, CODE_POINT_TEXT) for name in ("parent_id", "body", "mentions", "reactions", "author_name")),
    *(sa.Column(name, CODE_POINT_TEXT) for name in ("created_at", "created_by", "updated_at", "updated_by")),
    sa.Column("size", sa.BigInteger, nullable=False),  # as it is counted
    sa.Column("unnotified", sa.Text),  # JSON: the mentioned users whose notification may not have arrived
    sa.Column("notify_at", sa.BigInteger),
    sa.Index("storage_comments_by_notify_at", "notify_at"),
    sa.Index("storage_comments_by_author", "created_by", "author_name"),
    sa.Index("storage_comments_by_record", "record_id", "organization_id", "id"),
    sa.Index("storage_comments_by_table", "table_id", "record_id"),
)

preferences = sa.Table(
    "storage_preferences",
    metadata,
    sa.Column("organization_id", CODE_POINT_TEXT, primary_key=True),
    sa.Column("id", CODE_POINT_TEXT, primary_key=True),
    *(sa.Column(name, CODE_POINT_TEXT) for name in ("name", "content")),
    *(sa.Column(name, CODE_POINT_TEXT) for name in ("created_at", "created_by", "updated_at", "updated_by")),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Index("storage_preferences_by_user", "created_by", "organization_id", "name", unique=True),
)

purges = sa.Table(
    "storage_purges",
    metadata,
    sa.Column("serial", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("table_id", sa.BigInteger, nullable=False),
    sa.Column("fields", sa.Text, nullable=False),
)

uncounted = sa.Table("storage_uncounted", metadata, sa.Column("mark", sa.Text, primary_key=True))
"""It has a row from when a revision outdates `usage` until that has been counted anew."""

key_versions = sa.Table(
    "storage_key_versions",
    metadata,
    sa.Column("table_id", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("version", sa.Text, nullable=False),
)
"""The `folding.VERSION`, with Unicode's, that made each table's text keys."""


def migrate_tables(database: Database) -> None:
    migrate(database, "storage", VERSIONS)
    migrate(database, jobs.SERIES, jobs.VERSIONS)
    migrate(database, files.SERIES, files.VERSIONS)
