"""The ledger."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: type[sa.Text] | type[sa.BigInteger], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text) for name in names]


def _versioned() -> list[sa.Column[Any]]:
    return [
        *_required(sa.Text, "name", "type", "package_id", "incarnation", "created_by"),
        *_required(sa.BigInteger, "version", "revision", "created_at", "updated_at"),
        sa.Column("disabled", sa.Boolean, nullable=False),
        *_optional("overlay_checksum", "secrets", "overlay_secrets", "overlay"),
    ]


def upgrade() -> None:
    key = ("name", "type", "package_id")
    op.create_table(
        "ledger_head",
        *_required(sa.Text, "epoch", "key_fingerprint"),
        *_required(sa.BigInteger, "revision"),
        sa.PrimaryKeyConstraint("epoch"),
    )

    op.create_table(
        "ledger_entries", *_versioned(), *_required(sa.Text, "checksum", "body"), sa.PrimaryKeyConstraint(*key)
    )
    op.create_index("ledger_entries_by_package", "ledger_entries", ["package_id"])
    single = sa.text("type IN ('capability', 'flow', 'object', 'permission', 'position')")
    op.create_index(
        "ledger_one_holder",
        "ledger_entries",
        ["type", "name"],
        unique=True,
        sqlite_where=single,
        postgresql_where=single,
    )

    op.create_table(
        "ledger_history",
        *_versioned(),
        *_optional("previous_checksum", "checksum", "body"),
        sa.PrimaryKeyConstraint(*key, "version"),
    )
    op.create_index("ledger_history_by_revision", "ledger_history", ["revision"])
    op.create_index("ledger_history_by_package", "ledger_history", ["package_id", "revision"])

    op.create_table(
        "ledger_commits",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        *_required(sa.Text, "id", "operation", "message", "actor"),
        *_required(sa.BigInteger, "created_at"),
        *_optional("parent_id"),
    )
    op.create_index("ledger_commits_by_id", "ledger_commits", ["id"], unique=True)

    op.create_table(
        "ledger_drafts",
        *_required(sa.Text, *key, "updated_by", "checksum", "body"),
        *_required(sa.BigInteger, "updated_at"),
        *_optional("secrets", "base_checksum"),
        sa.PrimaryKeyConstraint(*key),
    )
    op.create_index("ledger_drafts_by_package", "ledger_drafts", ["package_id"])
