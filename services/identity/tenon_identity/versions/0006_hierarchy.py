"""Adds managers, business units and teams."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def _membership(column: str = "user_id") -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column, "organization_id"],
        ["identity_members.user_id", "identity_members.organization_id"],
        ondelete="CASCADE",
    )


def upgrade() -> None:
    op.add_column("identity_organizations", sa.Column("hierarchy_version", sa.Text))
    op.create_table(
        "identity_reporting_lines",
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("manager_id", sa.Text, nullable=False),
        _membership(),
        _membership("manager_id"),
        sa.Index("ix_identity_reporting_lines_manager", "manager_id", "organization_id", "user_id"),
    )
    op.create_table(
        "identity_units",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, sa.ForeignKey("identity_organizations.id"), nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("parent_id", sa.Text, index=True),
        sa.UniqueConstraint("organization_id", "code"),
    )
    op.create_table(
        "identity_unit_members",
        sa.Column("organization_id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column(
            "unit_id", sa.Text, sa.ForeignKey("identity_units.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        _membership(),
    )
    op.create_table(
        "identity_teams",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, sa.ForeignKey("identity_organizations.id"), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("organization_id", "name"),
    )
    op.create_table(
        "identity_team_members",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("organization_id", sa.Text, nullable=False),
        sa.Column("user_id", sa.Text, nullable=False),
        sa.Column(
            "team_id", sa.Text, sa.ForeignKey("identity_teams.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("organization_id", "user_id", "team_id"),
        _membership(),
    )
