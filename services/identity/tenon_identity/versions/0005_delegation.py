"""Adds admins' grants, bans, removed accounts and handovers. The grants that exist count as the operator's."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("identity_users", sa.Column("banned_until", sa.BigInteger))
    op.add_column("identity_users", sa.Column("removed_at", sa.BigInteger))
    op.add_column("identity_grants", sa.Column("delegation", sa.Text))
    op.add_column("identity_invitations", sa.Column("grants", sa.Text))
    op.create_index("ix_identity_audit_organization", "identity_audit", ["organization_id", "id"])
    op.create_index("ix_identity_api_keys_organization_id", "identity_api_keys", ["organization_id"])
    op.create_table(
        "identity_handovers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("former_owner_id", sa.Text, nullable=False),
        sa.Column("new_owner_id", sa.Text, nullable=False),
        sa.Column("shared_rows", sa.Boolean, nullable=False),
        sa.Column("started_by", sa.Text, nullable=False),
        sa.Column("due_at", sa.BigInteger, nullable=False, index=True),
    )
