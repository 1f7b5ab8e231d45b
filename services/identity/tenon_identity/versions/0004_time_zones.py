"""Gives each organization a time zone. Those that exist are in UTC."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("identity_organizations", sa.Column("timezone", sa.Text, nullable=False, server_default="UTC"))
