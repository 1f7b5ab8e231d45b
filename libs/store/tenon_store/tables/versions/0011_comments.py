"""Comments on records, and users' preferences."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_SCOPE = "nullif(current_setting('tenon.scope', true), '')"
_ADMITTED = (
    f"CASE WHEN (SELECT {_SCOPE} = '*') THEN true"
    f" ELSE organization_id = ANY(ARRAY(SELECT json_array_elements_text(nullif({_SCOPE}, '*')::json))) END"
)
_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "storage_comments",
        sa.Column("organization_id", _TEXT, primary_key=True),
        sa.Column("id", _TEXT, primary_key=True),
        sa.Column("table_id", sa.BigInteger, nullable=False),
        sa.Column("record_id", _TEXT, nullable=False),
        *(sa.Column(name, _TEXT) for name in ("parent_id", "body", "mentions", "reactions", "author_name")),
        *(sa.Column(name, _TEXT) for name in ("created_at", "created_by", "updated_at", "updated_by")),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Index("storage_comments_by_record", "record_id", "organization_id", "id"),
        sa.Index("storage_comments_by_table", "table_id", "record_id"),
    )
    op.create_table(
        "storage_preferences",
        sa.Column("organization_id", _TEXT, primary_key=True),
        sa.Column("id", _TEXT, primary_key=True),
        *(sa.Column(name, _TEXT) for name in ("name", "content")),
        *(sa.Column(name, _TEXT) for name in ("created_at", "created_by", "updated_at", "updated_by")),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Index("storage_preferences_by_user", "created_by", "organization_id", "name", unique=True),
    )
    if op.get_bind().dialect.name == "postgresql":
        for table in ("storage_comments", "storage_preferences"):
            op.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
            op.execute(f"CREATE POLICY wall ON {table} USING ({_ADMITTED})")
