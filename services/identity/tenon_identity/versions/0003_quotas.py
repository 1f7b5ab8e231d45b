"""Records who founded each organization, and its storage quota. Those that exist get none."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_FOUNDERS = """
UPDATE identity_organizations SET founder_id = created.actor_id
FROM (SELECT organization_id, actor_id FROM identity_audit WHERE action = 'organization_created') AS created
WHERE created.organization_id = identity_organizations.id
"""


def upgrade() -> None:
    op.add_column("identity_users", sa.Column("sponsor_id", sa.Text))
    op.add_column("identity_organizations", sa.Column("founder_id", sa.Text))
    op.add_column("identity_organizations", sa.Column("storage_quota", sa.BigInteger))
    op.execute(_FOUNDERS)
    op.create_index("ix_identity_audit_actor", "identity_audit", ["actor_id", "occurred_at"])
    for table, column in (("users", "invited_to"), ("users", "sponsor_id"), ("organizations", "founder_id")):
        op.create_index(f"ix_identity_{table}_{column}", f"identity_{table}", [column])
