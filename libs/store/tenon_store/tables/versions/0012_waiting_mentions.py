"""Keeps a comment's mentions until they are delivered, and finds a user's comments."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("storage_comments", sa.Column("unnotified", sa.Text))
    op.add_column("storage_comments", sa.Column("notify_at", sa.BigInteger))
    op.create_index("storage_comments_by_notify_at", "storage_comments", ["notify_at"])
    op.create_index("storage_comments_by_author", "storage_comments", ["created_by", "author_name"])
