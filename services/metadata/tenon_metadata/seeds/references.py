"""What a seed's rows may refer to, and the summaries that their rules read."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import cache

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes import table as catalog
from tenon_metadata.schema_changes.summaries import NotComputableError, SummaryValues
from tenon_metadata.seeds.rows import SeedTarget
from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field
from tenon_model.objects.prepare import needed_of_parent, reads_parent
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import ID
from tenon_model.objects.variables import Actor, record_variable
from tenon_rpc.members import MemberCheck, identity_fields
from tenon_store.backends import backend_of
from tenon_store.tables.keys import lock_ids
from tenon_store.tables.row_changes import RowChange


class SeedReferences:
    """What one object's seed rows may refer to: any record of the organization, and any that the load will make."""

    sees_new_rows = True

    def __init__(
        self,
        tx: Connection,
        target: SeedTarget,
        actor: Actor,
        target_of: Callable[[str], SeedTarget | None],
        members: MemberCheck | None,
    ) -> None:
        self._tx, self._target, self._actor, self._target_of, self._members = tx, target, actor, target_of, members
        self.reads_parent = reads_parent(target.definition)
        self.ids_repeat = target.ids_repeat
        self._identity_fields = identity_fields(target.definition)
        self._summaries = cache(self._summaries_of)
        self._planned = cache(lambda other: {row.record_id for row in other.rows if row.is_new})
        if members:
            for row in target.rows:
                members.expect(self._identity_fields, row.values)

    def held_elsewhere(self, ids: list[str]) -> bool:
        table = self._target.table
        lock_ids(self._tx, table.layout, ids)
        return bool(table.pin(self._tx, ids, table.within(None)))

    def usable(self, lookup: Field, ids: set[str], organization: str | None) -> set[str]:
        if (other := self._target_of(lookup.reference or "")) is None:
            return ids
        planned = ids & self._planned(other)
        return planned | other.table.pin(self._tx, ids - planned, other.wall)

    def member_failures(self, values: Document, known: Document, organization: str | None) -> Iterable[FieldError]:
        return self._members.failures(self._identity_fields, values, known, organization) if self._members else ()

    def parents(self, changes: Sequence[RowChange]) -> Sequence[Document | None]:
        return [self._parent((each.previous or {}) | each.given) if self.reads_parent else None for each in changes]

    def with_summaries(self, target: SeedTarget, record: Document, names: Collection[str]) -> Document:
        """Rules and conditions see them in a request too."""
        summaries = ((name, summary) for name, summary in self._summaries(target).items() if name in names)
        key = record[ID], target.organization
        return record | {name: summary.of(self._tx, [key])[key] for name, summary in summaries}

    def _parent(self, values: Document) -> Document | None:
        definition = self._target.definition
        assert definition.master
        other = self._target_of(definition.master.reference or "")
        parent_id = values.get(definition.master.name) or definition.master.default
        if other is None or not isinstance(parent_id, str):
            return None
        if not (found := other.table.find(self._tx, ID, [parent_id], other.wall)):
            return None
        parent = self.with_summaries(other, found[0], needed_of_parent(definition, other.definition))
        return record_variable(other.definition, parent, self._actor)

    def _summaries_of(self, target: SeedTarget) -> dict[str, SummaryValues]:
        def table(name: str) -> catalog.CatalogTable | None:
            return catalog.load(self._tx, row) if (row := catalog.find_live(self._tx, name)) else None

        summaries, dialect = {}, backend_of(self._tx).dialect
        for name, field in target.definition.fields.items():
            if field.summary and (parent := table(target.definition.name)):
                children = self._target_of(field.summary.object)
                fields = children.definition.fields if children else {}
                with suppress(NotComputableError):  # it reads as null
                    summaries[name] = SummaryValues(dialect, field.summary, parent, table(field.summary.object), fields)
        return summaries
