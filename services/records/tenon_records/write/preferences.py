"""Stores the rows of `sys_user_preference`."""

import sqlalchemy as sa

from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import AUDIT, ID, ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.write.counted_rows import CountedRows
from tenon_records.write.unit import UnitOfWork
from tenon_store.locks import lock
from tenon_store.tables.catalog import preferences

_KEPT = ("name", "content")
_TOO_LARGE = FieldError("value", "max_length", f"Value must be at most {limits.PREFERENCE_LENGTH:,} characters of JSON")


class Preferences:
    """The store of preferences. Each user has their own in each organization, one for each key."""

    def __init__(self, unit: UnitOfWork, accessor: ObjectAccessor) -> None:
        self._unit, self._accessor, self._rows = unit, accessor, CountedRows(unit, preferences)

    def insert(self, values: Document) -> list[FieldError]:
        tx, name, content = self._unit.tx, values["key"], jsontext.dump(values.get("value"))
        if not (user_id := self._unit.scope.principal.user_id):
            raise self._accessor.access.denial("A preference belongs to a user, and this call has none.")
        lock(tx, f"preferences {user_id}")
        own = sa.select(preferences.c.name).filter_by(created_by=user_id, organization_id=values[ORGANIZATION])
        if name in (held := tx.scalars(own).all()):
            message = f"You already have the preference {quoted(name)}. Update that record."
            raise TenonError(Reason.UNIQUE_VIOLATION, message, object=self._accessor.name, field="key")
        if len(held) >= limits.PREFERENCES:
            return [FieldError("key", "max_value", f"You have {limits.PREFERENCES} preferences, which is the limit")]
        if len(content) > limits.PREFERENCE_LENGTH:
            return [_TOO_LARGE]
        row = {key: values.get(key) for key in (ID, ORGANIZATION, *AUDIT)}
        self._rows.insert(row | {"name": name, "content": content}, _KEPT)
        return []

    def update(self, previous: Document, values: Document) -> list[FieldError]:
        if values.get("key", previous["key"]) != previous["key"]:
            return [FieldError("key", "readonly", "A preference keeps its key. Add another")]
        if len(content := jsontext.dump(values.get("value", previous["value"]))) > limits.PREFERENCE_LENGTH:
            return [_TOO_LARGE]
        row = {key: (previous | values)[key] for key in (ID, ORGANIZATION, *AUDIT)}
        self._rows.update(row | {"name": previous["key"], "content": content}, _KEPT)
        return []

    def delete(self, previous: Document) -> None:
        self._rows.delete(previous)
