"""Finds a user's entries of the audit log without reading all of it."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_index("ix_identity_audit_user", "identity_audit", ["user_id", "id"])
