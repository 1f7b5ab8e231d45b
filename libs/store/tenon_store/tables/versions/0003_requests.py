"""The answers to writes that came with a request id."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "storage_requests",
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
        sa.Column("outline", sa.Text, nullable=False),
        sa.Column("contents", sa.Text),
        sa.Column("table_ids", sa.Text, nullable=False),
    )
