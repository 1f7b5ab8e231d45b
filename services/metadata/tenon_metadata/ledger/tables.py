"""The ledger's tables. Times are milliseconds since 1970, and no package is the empty id."""

from typing import Any

import sqlalchemy as sa

from tenon_model.items.types import ALL_TYPES
from tenon_store.backends.declarations import partial_index

schema = sa.MetaData()


def _key() -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in ("name", "type", "package_id")]


def _state(*, removable: bool) -> list[sa.Column[Any]]:
    return [
        sa.Column("body", sa.Text, nullable=removable),
        sa.Column("checksum", sa.Text, nullable=removable),
        sa.Column("secrets", sa.Text, info={"encrypted": True}),
        sa.Column("overlay", sa.Text),
        sa.Column("overlay_checksum", sa.Text),
        sa.Column("overlay_secrets", sa.Text, info={"encrypted": True}),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.Column("incarnation", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
    ]


head = sa.Table(
    "ledger_head",
    schema,
    sa.Column("epoch", sa.Text, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("key_fingerprint", sa.Text, nullable=False),
)

_SINGLE_HOLDER = sa.column("type").in_(sorted(kind.name for kind in ALL_TYPES.values() if kind.single_holder))

entries = sa.Table(
    "ledger_entries",
    schema,
    *_key(),
    sa.Column("version", sa.BigInteger, nullable=False),
    *_state(removable=False),
    sa.Index("ledger_entries_by_package", "package_id"),
    # The registry judges ownership. This backs it up.
    partial_index("ledger_one_holder", "type", "name", where=_SINGLE_HOLDER, unique=True),
)

history = sa.Table(
    "ledger_history",
    schema,
    *_key(),
    sa.Column("version", sa.BigInteger, primary_key=True),
    *_state(removable=True),
    sa.Column("previous_checksum", sa.Text),
    sa.Index("ledger_history_by_revision", "revision"),
    sa.Index("ledger_history_by_package", "package_id", "revision"),
)

commits = sa.Table(
    "ledger_commits",
    schema,
    sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("operation", sa.Text, nullable=False),
    sa.Column("message", sa.Text, nullable=False),
    sa.Column("actor", sa.Text, nullable=False),
    sa.Column("parent_id", sa.Text),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Index("ledger_commits_by_id", "id", unique=True),
)

drafts = sa.Table(
    "ledger_drafts",
    schema,
    *_key(),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("checksum", sa.Text, nullable=False),
    sa.Column("secrets", sa.Text, info={"encrypted": True}),
    sa.Column("base_checksum", sa.Text),
    sa.Column("updated_at", sa.BigInteger, nullable=False),
    sa.Column("updated_by", sa.Text, nullable=False),
    sa.Index("ledger_drafts_by_package", "package_id"),
)
