"""The catalog's tables. No other service reads them. Instants are milliseconds since 1970."""

import sqlalchemy as sa

from tenon_store.backends.declarations import CODE_POINT_TEXT

schema = sa.MetaData()

releases = sa.Table(
    "catalog_releases",
    schema,
    sa.Column("package_id", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("checksum", sa.Text, nullable=False),
    sa.Column("facts", sa.Text, nullable=False),  # JSON
    sa.Column("published_at", sa.BigInteger, nullable=False),
    sa.Column("published_by", sa.Text, nullable=False),
    sa.Column("yanked_at", sa.BigInteger),
    sa.Column("yanked_by", sa.Text),
)

# Apart from the releases, so that resolving reads no artifact.
artifacts = sa.Table(
    "catalog_artifacts",
    schema,
    sa.Column("package_id", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
    sa.ForeignKeyConstraint(["package_id", "version"], [releases.c.package_id, releases.c.version]),
)

# What a search looks at: each package's newest release that is not yanked.
listings = sa.Table(
    "catalog_listings",
    schema,
    sa.Column("package_id", CODE_POINT_TEXT, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("words", sa.Text, nullable=False),  # folded here, since the two databases fold case differently
    sa.ForeignKeyConstraint(["package_id", "version"], [releases.c.package_id, releases.c.version]),
)
