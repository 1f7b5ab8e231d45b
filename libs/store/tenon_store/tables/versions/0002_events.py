"""The event log."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SCOPE = "nullif(current_setting('tenon.scope', true), '')"
_ADMITTED = (
    f"CASE WHEN (SELECT {_SCOPE} = '*') THEN true WHEN organization_id = '' THEN true"
    f" ELSE organization_id = ANY(ARRAY(SELECT json_array_elements_text(nullif({_SCOPE}, '*')::json))) END"
)


def upgrade() -> None:
    op.create_table(
        "storage_events",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("position", sa.BigInteger),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("table_id", sa.BigInteger, nullable=False),
        sa.Column("record_id", sa.Text, nullable=False),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("actor_id", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("kept", sa.Boolean, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("changes", sa.Text, nullable=False),
    )
    op.create_index("storage_events_by_record", "storage_events", ["table_id", "record_id", "serial"])
    for name, columns, condition in (
        ("by_position", ["position"], "position IS NOT NULL"),
        ("by_organization", ["organization_id", "position"], "position IS NOT NULL"),
        ("unnumbered", ["serial"], "position IS NULL"),
        ("deletes", ["table_id", "record_id", "serial"], "action = 'delete'"),
    ):
        where = sa.text(condition)
        op.create_index(
            f"storage_events_{name}",
            "storage_events",
            columns,
            unique=name == "by_position",
            sqlite_where=where,
            postgresql_where=where,
        )
    horizon = op.create_table(
        "storage_event_horizon", sa.Column("position", sa.BigInteger, primary_key=True, autoincrement=False)
    )
    op.bulk_insert(horizon, [{"position": 0}])
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE storage_events ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY wall ON storage_events USING ({_ADMITTED})")
