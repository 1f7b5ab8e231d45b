"""Adds proved addresses, mailed links, second factors and links to providers."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("identity_users", sa.Column("proved_at", sa.BigInteger))
    for table, flag in (("identity_users", "two_factor_enabled"), ("identity_invitations", "mailed")):
        op.add_column(table, sa.Column(flag, sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "identity_tokens",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, index=True),
        sa.Column("organization_id", sa.Text),
        sa.Column("account_state", sa.Text),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "identity_outbox",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("recipient", sa.Text),
        sa.Column("mailbox", sa.Text, nullable=False, index=True),
        sa.Column("requester", sa.Text, nullable=False, index=True),
        sa.Column("user_id", sa.Text),
        sa.Column("organization_id", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False, index=True),
        sa.Column("due_at", sa.BigInteger, index=True),
    )
    op.create_table(
        "identity_factors",
        sa.Column("user_id", sa.Text, sa.ForeignKey("identity_users.id"), primary_key=True),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("backup_codes", sa.Text),
        sa.Column("last_step", sa.BigInteger, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("failed_at", sa.BigInteger),
    )
    op.create_table(
        "identity_provider_links",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, sa.ForeignKey("identity_users.id"), nullable=False, index=True),
        sa.Column("provider", sa.Text, nullable=False),
        sa.Column("issuer", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("issuer", "subject"),
    )
