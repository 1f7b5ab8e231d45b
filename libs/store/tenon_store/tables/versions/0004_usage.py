"""The counts of what each organization stores."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "storage_usage",
        sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("table_id", sa.BigInteger, nullable=False),
        *(sa.Column(kind, sa.BigInteger, nullable=False) for kind in ("records", "events", "answers", "jobs")),
    )
    op.create_index("storage_usage_by_organization", "storage_usage", ["organization_id", "table_id"])
    op.create_table(
        "storage_payers",
        sa.Column("table_id", sa.BigInteger, primary_key=True),
        sa.Column("record_id", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
    )
    op.add_column("storage_events", sa.Column("payer_id", sa.Text))
    op.add_column("storage_requests", sa.Column("organization_id", sa.Text, nullable=False, server_default=""))
    uncounted = op.create_table("storage_uncounted", sa.Column("mark", sa.Text, primary_key=True))
    op.bulk_insert(uncounted, [{"mark": "all"}])
