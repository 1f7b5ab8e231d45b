"""The ledger's past: each entry's versions, and the commits that made them."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.ledger import tables
from tenon_metadata.ledger.entries import ENTRY_COLUMNS, Entry
from tenon_model.keys import LAYOUT, Key
from tenon_store.queries import Query, parameter

_past, _commits = tables.history.c, tables.commits.c
_KEY = tuple(_past[name] for name in Key._fields)
_STATES = sa.select(*(_past[name] for name in ENTRY_COLUMNS))
_EVENTS = sa.select(
    *_KEY,
    _past.version,
    _past.revision,
    sa.func.coalesce(_past.overlay_checksum, _past.checksum),
    _past.previous_checksum,
)
_IS_KEY = sa.and_(*(column == parameter(column.name) for column in _KEY))
_AFTER, _THROUGH = parameter("after"), parameter("through")

_STATE_AT = Query(_STATES.where(_IS_KEY, _past.revision <= _THROUGH).order_by(_past.version.desc()).limit(1))
_STATE_OF = Query(_STATES.where(_IS_KEY, _past.version == parameter("version")))
_LAST_VERSION = Query(sa.select(sa.func.max(_past.version)).where(_IS_KEY))
_LAST_VERSIONS = (
    sa.select(*_KEY, sa.func.max(_past.version))
    .where(_past.name.in_(sa.bindparam("names", expanding=True)))
    .group_by(*_KEY)
)
_NAMES = 100
"""In one statement. SQLite's time for named parameters grows with the square of their number."""
_LAST_REVISIONS = Query(
    sa.select(*_KEY, sa.func.max(_past.revision))
    .where(_past.name == parameter("name"), _past.type == parameter("type"))
    .group_by(*_KEY)
    .order_by(_past.package_id)
)
_COMMITS_AFTER = Query(
    sa.select(tables.commits).where(_commits.revision > _AFTER).order_by(_commits.revision).limit(parameter("most"))
)
_STATES_BETWEEN = Query(_STATES.where(_past.revision > _AFTER, _past.revision <= _THROUGH).order_by(_past.revision))


class Commit(NamedTuple):
    """One write to the ledger."""

    revision: int
    id: str
    operation: str
    message: str
    actor: str
    parent_id: str | None
    created_at: int


class EntryVersion(msgspec.Struct, frozen=True):
    """One version of an entry, without its document."""

    key: Key
    version: int
    revision: int
    checksum: str | None
    previous_checksum: str | None

    @property
    def action(self) -> str:
        return "delete" if self.checksum is None else "create" if self.previous_checksum is None else "update"


class State(NamedTuple):
    """An entry as one revision left it."""

    key: Key
    revision: int
    entry: Entry | None
    """None for a deletion."""


class History:
    """Queries on the ledger's past."""

    def __init__(self, tx: Connection) -> None:
        self._tx = tx

    def at_revision(self, key: Key, revision: int) -> Entry | None:
        rows = _STATE_AT.run(self._tx, **key._asdict(), through=revision)
        return _state(rows[0]).entry if rows else None

    def at_version(self, key: Key, version: int) -> State | None:
        rows = _STATE_OF.run(self._tx, **key._asdict(), version=version)
        return _state(rows[0]) if rows else None

    def states_between(self, after: int, through: int) -> list[State]:
        return [_state(row) for row in _STATES_BETWEEN.run(self._tx, after=after, through=through)]

    def last_version(self, key: Key) -> int:
        return int(_LAST_VERSION.run(self._tx, **key._asdict())[0][0] or 0)

    def last_versions(self, keys: Sequence[Key]) -> dict[Key, int]:
        if len(keys) < 4:
            return {key: self.last_version(key) for key in keys}
        found = dict.fromkeys(keys, 0)
        names = sorted({key.name for key in keys})
        for start in range(0, len(names), _NAMES):
            rows = self._tx.execute(_LAST_VERSIONS, {"names": names[start : start + _NAMES]})
            found.update((Key(*row[:3]), row[3]) for row in rows)
        return found

    def holders(self, type_name: str, name: str) -> list[str]:
        """The packages that ever held the name."""
        return [key.package_id for key, _ in self.last_revisions(type_name, name)]

    def last_revisions(self, type_name: str, name: str) -> list[tuple[Key, int]]:
        """When each entry that ever held the name last changed."""
        return [(Key(*row[:3]), row[3]) for row in _LAST_REVISIONS.run(self._tx, type=type_name, name=name)]

    def keys_changed_after(self, revision: int, package_id: str) -> list[Key]:
        changed = sa.select(*_KEY).distinct().where(_past.revision > revision, _past.type != LAYOUT)
        return sorted(Key(*row) for row in self._tx.execute(changed.where(_past.package_id == package_id)))

    def events_of(
        self, key: Key, *, after: int = 0, limit: int, newest_first: bool = False
    ) -> list[tuple[EntryVersion, Commit]]:
        events = _EVENTS.add_columns(*_commits).join(tables.commits, _commits.revision == _past.revision)
        order = _past.version.desc() if newest_first else _past.version.asc()
        rows = self._tx.execute(
            events.where(_IS_KEY, _past.revision > after).order_by(order).limit(limit), key._asdict()
        )
        return [(_event(row), Commit(*row[7:])) for row in rows]

    def events_in(self, revisions: Collection[int]) -> dict[int, list[EntryVersion]]:
        found: dict[int, list[EntryVersion]] = {revision: [] for revision in revisions}
        rows = self._tx.execute(_EVENTS.where(_past.revision.in_(revisions), _past.type != LAYOUT))
        for event in sorted(map(_event, rows), key=lambda event: event.key):
            found[event.revision].append(event)
        return found

    def commits_after(self, revision: int, limit: int) -> list[Commit]:
        return list(map(Commit._make, _COMMITS_AFTER.run(self._tx, after=revision, most=limit)))

    def commits_of(
        self, package_id: str, *, after: int = 0, before: int | None = None, limit: int | None = None
    ) -> list[Commit]:
        """Newest first."""
        touching = (
            sa.select(_past.revision)
            .distinct()
            .where(_past.package_id == package_id, _past.type != LAYOUT, _past.revision > after)
        )
        if before is not None:
            touching = touching.where(_past.revision < before)
        newest = touching.order_by(_past.revision.desc()).limit(limit)
        return self._commits(_commits.revision.in_(newest), order=_commits.revision.desc(), limit=None)

    def commit_of(self, package_id: str, commit_id: str) -> Commit | None:
        touches = sa.exists().where(
            _past.revision == _commits.revision, _past.package_id == package_id, _past.type != LAYOUT
        )
        found = self._commits(sa.and_(_commits.id == commit_id, touches), order=_commits.revision.asc(), limit=1)
        return found[0] if found else None

    def _commits(
        self, where: sa.ColumnElement[bool], *, order: sa.ColumnElement[Any], limit: int | None
    ) -> list[Commit]:
        return [
            Commit(*row)
            for row in self._tx.execute(sa.select(tables.commits).where(where).order_by(order).limit(limit))
        ]


def _state(row: Sequence[Any]) -> State:
    return State(Key(*row[:3]), row[11], Entry.from_row(row) if row[3] is not None else None)


def _event(row: Sequence[Any]) -> EntryVersion:
    return EntryVersion(Key(*row[:3]), *row[3:7])
