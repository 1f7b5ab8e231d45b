"""The log of purges."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "storage_purges",
        sa.Column("serial", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("table_id", sa.BigInteger, nullable=False),
        sa.Column("fields", sa.Text, nullable=False),
    )
