"""Accounts, credentials, organizations, grants and the audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_MEMBERSHIP = ["identity_members.user_id", "identity_members.organization_id"]


def upgrade() -> None:
    op.create_table(
        "identity_environment",
        sa.Column("posture", sa.Text, primary_key=True),
    )
    op.create_table(
        "identity_users",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("email", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("image", sa.Text),
        sa.Column("password_hash", sa.Text, nullable=False),
        sa.Column("must_change_password", sa.Boolean, nullable=False),
        sa.Column("made_by_deployment", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "identity_sessions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("user_id", sa.Text, sa.ForeignKey("identity_users.id"), nullable=False, index=True),
        sa.Column("organization_id", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "identity_failures",
        sa.Column("digest", sa.Text, nullable=False, index=True),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("failed_at", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "identity_sources",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("source", sa.Text, primary_key=True),
        sa.Column("signed_in_at", sa.BigInteger, nullable=False, index=True),
    )
    op.create_table(
        "identity_organizations",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("slug", sa.Text, nullable=False, unique=True),
        sa.Column("logo", sa.Text),
        sa.Column("metadata", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "identity_members",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, sa.ForeignKey("identity_users.id"), nullable=False),
        sa.Column("organization_id", sa.Text, sa.ForeignKey("identity_organizations.id"), nullable=False, index=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("user_id", "organization_id"),
    )
    op.create_table(
        "identity_invitations",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, sa.ForeignKey("identity_organizations.id"), nullable=False, index=True),
        sa.Column("email", sa.Text, nullable=False, index=True),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("inviter_id", sa.Text, sa.ForeignKey("identity_users.id"), nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "identity_api_keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("prefix", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False, index=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("expires_at", sa.BigInteger),
        sa.ForeignKeyConstraint(["user_id", "organization_id"], _MEMBERSHIP, ondelete="CASCADE"),
    )
    op.create_table(
        "identity_grants",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, sa.ForeignKey("identity_users.id"), nullable=False, index=True),
        sa.Column("organization_id", sa.Text, index=True),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("incarnation", sa.Text, nullable=False),
        sa.Column("valid_from", sa.BigInteger),
        sa.Column("valid_until", sa.BigInteger),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(["user_id", "organization_id"], _MEMBERSHIP, ondelete="CASCADE"),
    )
    op.create_table(
        "identity_bindings",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position", sa.Text, nullable=False),
        sa.Column("position_incarnation", sa.Text, nullable=False),
        sa.Column("permission_set", sa.Text, nullable=False),
        sa.Column("permission_set_incarnation", sa.Text, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("position", "permission_set"),
    )
    op.create_table(
        "identity_audit",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("occurred_at", sa.BigInteger, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("actor_id", sa.Text),
        sa.Column("user_id", sa.Text),
        sa.Column("organization_id", sa.Text),
        sa.Column("details", sa.Text, nullable=False),
        sa.Index("ix_identity_audit_action", "action", "id"),
    )
