"""Locks on records that await approval."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_SCOPE = "nullif(current_setting('tenon.scope', true), '')"
_ADMITTED = (
    f"CASE WHEN (SELECT {_SCOPE} = '*') THEN true WHEN organization_id = '' THEN true"
    f" ELSE organization_id = ANY(ARRAY(SELECT json_array_elements_text(nullif({_SCOPE}, '*')::json))) END"
)


def upgrade() -> None:
    op.create_table(
        "storage_lockable_tables", sa.Column("table_id", sa.BigInteger, primary_key=True, autoincrement=False)
    )
    op.create_table(
        "storage_record_locks",
        sa.Column("table_id", sa.BigInteger, primary_key=True),
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("record_id", sa.Text, primary_key=True),
        sa.Column("holder", sa.Text, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE storage_record_locks ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY wall ON storage_record_locks USING ({_ADMITTED})")
