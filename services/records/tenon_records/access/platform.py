"""Access to the platform's objects. No permission set decides it: a row follows its record, or else its author."""

from collections.abc import Callable

from tenon_model.filter_tokens import FilterTokens
from tenon_model.items.permissions import RowPolicy
from tenon_model.objects.field_types import Kind
from tenon_model.objects.platform import COMMENT, PARENT_SWITCHES
from tenon_model.objects.platform_views import VIEWS
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_model.objects.variables import Actor
from tenon_model.structs import replace
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.context import AccessContext
from tenon_records.access.rules import Layer, ObjectAccess, Purpose
from tenon_records.schema.snapshots import ResolvedObject
from tenon_store.sql.fragments import FALSE, Sql, all_of, any_of, sql


class PlatformAccess(ObjectAccess):
    """One caller's access to the rows of one of the platform's objects."""

    def __init__(
        self, resolved: ResolvedObject, reader: AccessContext, access_to: Callable[[str], ObjectAccess | None]
    ) -> None:
        super().__init__(resolved, reader, lambda _: None)
        found = filter(None, map(access_to, resolved.parents))
        self.parents = [parent for parent in found if parent.object.is_served or reader.principal.system]
        """The objects whose records its rows may belong to."""
        self.objects = self.objects.union(*(parent.objects for parent in self.parents))

    def _permits(self, operation: str) -> bool:
        return True

    def _policies(self, operation: str | None = None, *, floor: bool = False) -> list[RowPolicy]:
        return []

    def _layers(self, purpose: Purpose) -> list[tuple[Layer, Sql]]:
        return [(Layer.SHARING, rows) for rows in self._narrowing(purpose)]

    def _narrowing(self, purpose: Purpose) -> list[Sql]:
        """Whoever reads the record reads the row. Its author, and whoever may update the record, may change it.

        Any reader may react to a comment, and only modify-all deletes another's. A view has only the caller's rows.
        """
        if purpose is Purpose.UPKEEP or self.name in VIEWS:
            return []
        mine = self._mine(self.object.owner)
        if self.name not in PARENT_SWITCHES:
            return [mine]
        if self.name == COMMENT and purpose is Purpose.DELETE:
            moderated = self._by_parent(Purpose.UPDATE, lambda parent: parent.permission.modify_all_records)
            return [self._by_parent(Purpose.READ), any_of([mine, moderated])]
        if self.name != COMMENT and purpose in (Purpose.UPDATE, Purpose.DELETE):
            return [self._by_parent(Purpose.READ), any_of([mine, self._by_parent(Purpose.UPDATE)])]
        return [self._by_parent(Purpose.READ)]

    def grounds(self, purpose: Purpose) -> None:
        return None

    def _by_parent(self, purpose: Purpose, counts: Callable[[ObjectAccess], bool] | None = None) -> Sql:
        """A record table's columns end in numbers, so inside the subquery the plain names are the outer row's."""
        cases = []
        for parent in filter(counts, self.parents):
            if (scope := parent.scope(purpose)) is not FALSE:
                subject, tests = parent.object, [Sql("id = parent_record"), parent.beside_key(scope)]
                if subject.definition.walled:
                    tests.append(sql("{} = organization_id", subject.columns[ORGANIZATION]))
                exists = f"parent_table = {subject.rows.layout.table_id} AND EXISTS (SELECT 1 FROM {{}} WHERE {{}})"
                cases.append(sql(f"({exists})", subject.table, all_of(tests)))
        return any_of(cases)


class PlatformAccessor(ObjectAccessor):
    """The fields and rows of one of the platform's objects, as one caller may read them."""

    def __init__(
        self,
        access: PlatformAccess,
        access_to: Callable[[str], ObjectAccess | None],
        tokens: FilterTokens,
        actor: Actor,
    ) -> None:
        super().__init__(access, access_to, tokens, actor)
        for name, term in self._terms.items():
            self._terms[name] = replace(term, computed=term.field.kind is Kind.NUMBER)
        # As a summary does, it draws on those objects: their find hooks apply, and a batch keeps its order with them.
        self.summarised |= {parent.name for parent in access.parents}
        self.summarises_by_text = True
