"""Gives each organization a state. Those that exist are active."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("identity_organizations", sa.Column("state", sa.Text, nullable=False, server_default="active"))
    op.add_column("identity_organizations", sa.Column("stopped_at", sa.BigInteger))
    op.add_column("identity_organizations", sa.Column("due_at", sa.BigInteger))
    op.create_index("ix_identity_organizations_due_at", "identity_organizations", ["due_at"])
