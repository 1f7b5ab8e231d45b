"""Shares of single records, and the copies of organizations' hierarchies."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_SCOPE = "nullif(current_setting('tenon.scope', true), '')"
_ADMITTED = (
    f"CASE WHEN (SELECT {_SCOPE} = '*') THEN true WHEN organization_id = '' THEN true"
    f" ELSE organization_id = ANY(ARRAY(SELECT json_array_elements_text(nullif({_SCOPE}, '*')::json))) END"
)
_CODE_POINT_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "storage_record_shares",
        sa.Column("table_id", sa.BigInteger, primary_key=True),
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("record_id", _CODE_POINT_TEXT, primary_key=True),
        sa.Column("recipient", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("recipient_id", sa.Text, nullable=False),
        sa.Column("editable", sa.Boolean, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("granted_by", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.Index("storage_shares_by_recipient", "table_id", "organization_id", "recipient", "editable", "record_id"),
    )
    op.create_table(
        "storage_shared_tables",
        sa.Column("table_id", sa.BigInteger, primary_key=True),
        sa.Column("organization_id", sa.Text, primary_key=True),
    )
    op.create_table("storage_sharing_version", sa.Column("version", sa.Text, primary_key=True))
    op.create_table(
        "storage_hierarchy_members",
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("user_id", _CODE_POINT_TEXT, primary_key=True),
        sa.Column("line_first", sa.BigInteger, nullable=False),
        sa.Column("line_last", sa.BigInteger, nullable=False),
        sa.Column("unit_first", sa.BigInteger),
        sa.Column("unit_last", sa.BigInteger),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "storage_hierarchy_versions",
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        for table in ("storage_record_shares", "storage_hierarchy_members"):
            op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
            op.execute(f"CREATE POLICY wall ON {table} USING ({_ADMITTED})")
