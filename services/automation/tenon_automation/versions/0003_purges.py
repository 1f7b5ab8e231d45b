"""How far the log of purges has been followed."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table("followed_purges", sa.Column("serial", sa.BigInteger, primary_key=True, autoincrement=False))
