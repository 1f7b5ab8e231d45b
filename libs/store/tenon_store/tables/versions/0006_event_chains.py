"""An event names the logic that led to it, and the revision whose logic it may start. Earlier events start none."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("storage_events", sa.Column("chain", sa.Text))
    op.add_column("storage_events", sa.Column("revision", sa.BigInteger))
