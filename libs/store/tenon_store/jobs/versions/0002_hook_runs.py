"""The queue of `async` hooks."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SCOPE = "nullif(current_setting('tenon.scope', true), '')"
_ADMITTED = (
    f"CASE WHEN (SELECT {_SCOPE} = '*') THEN true"
    f" ELSE organization_id = ANY(ARRAY(SELECT json_array_elements_text(nullif({_SCOPE}, '*')::json))) END"
)


def upgrade() -> None:
    op.create_table(
        "hook_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column("table_id", sa.BigInteger, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False, index=True),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("call", sa.Text, nullable=False),
        sa.Column("records", sa.Text, nullable=False),
        sa.Index("ix_hook_runs_organization", "organization_id", "due_at", "id", "size"),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE hook_runs ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        op.execute(f"CREATE POLICY wall ON hook_runs USING ({_ADMITTED})")
