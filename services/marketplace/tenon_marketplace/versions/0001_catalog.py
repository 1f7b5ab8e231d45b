"""Releases, their artifacts, and the listings that a search looks at."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_RELEASE = ["catalog_releases.package_id", "catalog_releases.version"]


def upgrade() -> None:
    op.create_table(
        "catalog_releases",
        sa.Column("package_id", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("checksum", sa.Text, nullable=False),
        sa.Column("facts", sa.Text, nullable=False),
        sa.Column("published_at", sa.BigInteger, nullable=False),
        sa.Column("published_by", sa.Text, nullable=False),
        sa.Column("yanked_at", sa.BigInteger),
        sa.Column("yanked_by", sa.Text),
    )
    op.create_table(
        "catalog_artifacts",
        sa.Column("package_id", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["package_id", "version"], _RELEASE),
    )
    op.create_table(
        "catalog_listings",
        sa.Column("package_id", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("words", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["package_id", "version"], _RELEASE),
    )
