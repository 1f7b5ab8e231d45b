"""How far the scheduler has followed the ledger."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table("schedule_cursor", sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False))
