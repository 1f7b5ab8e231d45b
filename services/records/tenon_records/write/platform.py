"""Writes the rows of the platform's objects. They pass a record's checks, and then a store of their own."""

from collections.abc import Callable, Sequence
from typing import Protocol

from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.platform import ATTACHMENT, COMMENT, PREFERENCE
from tenon_model.objects.prepare import prepare
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import ID
from tenon_model.tenancy import Posture
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.rules import Purpose
from tenon_records.write.attachments import Attachments
from tenon_records.write.comments import Comments
from tenon_records.write.preferences import Preferences
from tenon_records.write.unit import UnitOfWork
from tenon_store.events.log import Action
from tenon_store.sql.fragments import Sql
from tenon_store.tables.keys import lock_ids
from tenon_store.tables.row_changes import RowChange, RowResult


class RowStore(Protocol):
    """Where one object's rows are kept. A change that it refuses, by a failure or by raising, has written nothing."""

    def insert(self, values: Document) -> list[FieldError]: ...

    def update(self, previous: Document, values: Document) -> list[FieldError]: ...

    def delete(self, previous: Document) -> None: ...


_STORES: dict[str, Callable[[UnitOfWork, ObjectAccessor], RowStore]] = {
    ATTACHMENT: Attachments,
    COMMENT: Comments,
    PREFERENCE: Preferences,
}
_AUTHORS = {COMMENT: "author_id", PREFERENCE: "user_id"}
_RESTATED = {*_AUTHORS.values(), "author_name", "author_avatar_url", "created_at"}
"""The console sends these, which Tenon sets itself, and would warn its user of each that is reported as dropped."""


def write_row(unit: UnitOfWork, accessor: ObjectAccessor, change: RowChange) -> RowResult:
    """Of an admitted change."""
    store = _STORES[accessor.name](unit, accessor)
    if change.action is Action.DELETE:
        store.delete(change.previous or {})
        return RowResult(change.id, [], {}, {})
    actor, given = unit.scope.actor.within(change.organization), change.given
    if change.previous is None and change.id and given.get(ID) is None:
        given = given | {ID: change.id}
    if (author := _AUTHORS.get(accessor.name)) and change.previous is None:
        if given.get(author) not in (None, actor.user_id):
            raise accessor.access.denial(f"`{author}` can only be your own id. Leave it out.", field=author)
        given = {
            name: value for name, value in given.items() if name not in _RESTATED or name not in accessor.object.fields
        }
    prepared = prepare(accessor.object.definition, given, actor, previous=change.previous)
    stated = accessor.object.fields
    values = {name: one for name, one in prepared.values.items() if stated[name].system or not stated[name].readonly}
    failures = prepared.failures
    if not failures and change.previous is None:
        _require_free(unit, accessor, [values[ID]] if change.given.get(ID) is not None else [])
        failures = store.insert(values)
    elif not failures and change.previous:
        failures = store.update(change.previous, values)
    return RowResult(values.get(ID, change.id), failures, values, prepared.dropped)


def _require_free(unit: UnitOfWork, accessor: ObjectAccessor, brought: Sequence[str]) -> None:
    statements = unit.statements
    if brought:
        lock_ids(unit.tx, accessor.object.rows.layout, brought)
        named = statements.among(brought)
        if unit.scope.principal.posture is Posture.GROUP:  # where a caller names the rows of several organizations
            is_taken = statements.exists_behind_the_wall(accessor, named)
        else:
            is_taken = bool(statements.select(accessor, Purpose.UPKEEP, Sql(ID), named))
        if is_taken:
            message = f"Another {quoted(accessor.name)} record has the same id. Use another value."
            raise TenonError(Reason.UNIQUE_VIOLATION, message, object=accessor.name, field=ID)
