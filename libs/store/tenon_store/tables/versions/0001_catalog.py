"""The catalog of record tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    last_id = op.create_table(
        "storage_last_id", sa.Column("last", sa.BigInteger, primary_key=True, autoincrement=False)
    )
    op.bulk_insert(last_id, [{"last": 0}])
    op.create_table(
        "storage_tables",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("object", sa.Text, nullable=False, index=True),
        sa.Column("package_id", sa.Text, nullable=False),
        sa.Column("layout", sa.Text, nullable=False),
        sa.Column("columns_made", sa.Integer, nullable=False),
        sa.Column("retired_at", sa.BigInteger),
        sa.Column("fields", sa.Text, nullable=False),
    )
    op.create_table(
        "storage_retired_columns",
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
    op.create_table(
        "storage_guards",
        sa.Column("object", sa.Text, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "storage_counters",
        sa.Column("field_id", sa.BigInteger, primary_key=True),
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("series", sa.Text, primary_key=True),
        sa.Column("last", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "storage_seeded",
        sa.Column("table_id", sa.BigInteger, primary_key=True),
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("package_id", sa.Text, primary_key=True),
        sa.Column("entries", sa.Text, nullable=False),
    )
