"""The statements that change the ledger. Only the write path calls them."""

import secrets
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.ledger import tables
from tenon_metadata.ledger.entries import Draft, Entry, Layer
from tenon_metadata.ledger.history import Commit
from tenon_metadata.ledger.reader import Ledger
from tenon_model.keys import Key, package_key
from tenon_model.structs import replace
from tenon_store.queries import Query, insert_query, parameter


def _delete(table: sa.Table) -> Query:
    return Query(table.delete().where(*(table.c[name] == parameter(name) for name in Key._fields)))


_ADD_ENTRY, _ADD_HISTORY, _ADD_COMMIT, _ADD_DRAFT = map(
    insert_query, (tables.entries, tables.history, tables.commits, tables.drafts)
)
_DROP_ENTRY, _DROP_DRAFT = map(_delete, (tables.entries, tables.drafts))
_REPLACE_ENTRY = Query(
    tables.entries.update()
    .where(*(tables.entries.c[name] == parameter(name) for name in Key._fields))
    .values({column: parameter(column.name) for column in tables.entries.c if not column.primary_key})
)
_MOVE_HEAD = Query(tables.head.update().values(revision=parameter("to")))
_REMOVED = dict.fromkeys(("body", "checksum", "secrets", "overlay", "overlay_checksum", "overlay_secrets"))


def versioned(ledger: Ledger, changes: Mapping[Key, Entry | None], commit: Commit) -> dict[Key, Entry | None]:
    """The entries as `commit` will store them."""
    last = ledger.history.last_versions([key for key in changes if ledger.entry(key) is None])
    # An item that only changes hands is still the same one, and grants of it go on counting.
    handed_over = {key[:2]: ledger.entry(key) for key, entry in changes.items() if entry is None}
    packages = {package_key(key.package_id) for key, entry in changes.items() if entry and key.package_id}
    recast = {key.name for key in packages if _is_recast(ledger, key, changes.get(key) or ledger.entry(key))}
    stamped: dict[Key, Entry | None] = {}
    for key, entry in changes.items():
        before = ledger.entry(key)
        origin = before or handed_over.get(key[:2])
        stamped[key] = entry and replace(
            entry,
            base=entry.base.in_layer(Layer.RECAST if key.package_id in recast else Layer.BASE),
            overlay=entry.overlay and entry.overlay.in_layer(Layer.OVERLAY),
            incarnation=origin.incarnation if origin else secrets.token_hex(8),
            created_at=origin.created_at if origin else commit.created_at,
            created_by=origin.created_by if origin else commit.actor,
            version=(before.version if before else last[key]) + 1,
            revision=commit.revision,
            updated_at=commit.created_at,
        )
    return stamped


def _is_recast(ledger: Ledger, key: Key, package: Entry | None) -> bool:
    first = ledger.history.at_version(key, 1) if package and package.version != 1 else None
    return bool(package and first and first.entry and first.entry.record().managed != package.record().managed)


def append(ledger: Ledger, stamped: Mapping[Key, Entry | None], commit: Commit) -> None:
    removed, past = [], []
    replaced: list[dict[str, Any]] = []
    added: list[dict[str, Any]] = []
    for key, entry in stamped.items():
        before = ledger.entry(key)
        previous = {"previous_checksum": before.live.checksum if before else None}
        if entry:
            (replaced if before else added).append(row := entry.to_row())
            past.append(row | previous)
        elif before:
            removed.append(key._asdict())
            removal = replace(
                before, version=before.version + 1, revision=commit.revision, updated_at=commit.created_at
            )
            past.append(removal.to_row() | _REMOVED | previous)
    tx = ledger.tx
    _DROP_ENTRY.run_many(tx, removed)
    _REPLACE_ENTRY.run_many(tx, replaced)
    _ADD_ENTRY.run_many(tx, added)
    _ADD_HISTORY.run_many(tx, past)
    _ADD_COMMIT.run(tx, **commit._asdict())
    _MOVE_HEAD.run(tx, to=commit.revision)


def store_drafts(tx: Connection, drafts: Mapping[Key, Draft | None]) -> None:
    _DROP_DRAFT.run_many(tx, [key._asdict() for key in drafts])
    _ADD_DRAFT.run_many(tx, [draft.to_row() for draft in drafts.values() if draft])
