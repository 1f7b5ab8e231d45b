"""The files that a request's writes may use."""

from collections.abc import Collection
from contextlib import AbstractContextManager

from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.files import FileVisibility, places_of
from tenon_records.write.unit import UnitOfWork
from tenon_store.files import holders
from tenon_store.files.entries import File


class CallerFiles:
    """What one object's records may hold in a request: the files that the caller may read, from inside their wall."""

    def __init__(self, unit: UnitOfWork, accessor: ObjectAccessor) -> None:
        self._unit, self._accessor = unit, accessor

    def usable(self, ids: Collection[str]) -> dict[str, File]:
        unit = self._unit
        with self.across_the_wall():
            places = places_of(unit.tx, ids)
        for name, _, _ in places:
            unit.object(name)
        visibility = FileVisibility(unit.scope, unit.statements, lambda *record: unit.hooks.readable(*record))
        found = visibility.readable(ids, places, lock=True)
        return {file.id: file for file in found.values() if file.organization_id in unit.scope.principal.wall}

    def may_be_held(self) -> bool:
        """An object that takes no files gains none at this position, so one look serves every later delete."""
        definition, known = self._accessor.object.definition, self._unit.scope.schema.holds_files
        if definition.file_fields or definition.takes_attachments:
            return True
        if definition.name not in known:
            with self.across_the_wall():
                known[definition.name] = holders.has_any(self._unit.tx, self._accessor.object.rows.layout.table_id)
        return known[definition.name]

    def across_the_wall(self) -> AbstractContextManager[None]:
        return self._unit.statements.across_the_wall()
