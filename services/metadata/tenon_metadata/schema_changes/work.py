"""What a change of tables takes, carries along and gives back."""

from collections.abc import Callable, Mapping
from datetime import UTC, tzinfo

import msgspec
from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.editor import TableEditor
from tenon_metadata.schema_changes.table import CatalogTable
from tenon_model import limits
from tenon_model.errors import Reason, TenonError, counted, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Layout
from tenon_model.objects.renames import OptionMoves
from tenon_rpc.members import MemberCheck
from tenon_store.cipher import Cipher
from tenon_store.column_types import ColumnType
from tenon_store.queries import Query, parameter
from tenon_store.tables import catalog
from tenon_store.tables.keys import RowKey

SAMPLE = 5
"""The record ids that a refusal names."""
_COUNTED_ROWS = 10_000
_LAST_ID = Query(catalog.last_id.select().with_for_update())
_SET_LAST_ID = Query(catalog.last_id.update().values(last=parameter("last")))


class VersionChange(msgspec.Struct, frozen=True):
    """A package's move to a lower version, or to one that was live before, as it concerns one object."""

    downgrade: bool
    layout: Layout | None
    """When that version was last live. It tells which field each name then stood for."""


class ObjectChange(msgspec.Struct, frozen=True):
    """An object's definition before and after an edit."""

    name: str
    before: ObjectDefinition | None
    after: ObjectDefinition | None
    layout: Layout | None
    restore: Layout | None = None
    """On rollback and revert: the layout at the revision that is brought back."""
    restored_parts: frozenset[str | None] = frozenset()
    """Whose documents are brought back: packages' extensions, and None for the object's own. `restore` binds only
    their fields, unless the whole object returns."""
    versions: Mapping[str, VersionChange] = msgspec.field(default_factory=dict)
    """By package."""
    former_name: str | None = None
    """If the object is renamed. `before` and `layout` are then those under that name."""

    def past_layout(self, after: ObjectDefinition) -> Layout | None:
        """At the revision, or in its package's version, that comes back."""
        version = self.versions.get(after.package_id)
        return self.restore or (version.layout if version else None)


class Step(msgspec.Struct, frozen=True):
    """One thing done to a table or a column, for the plan."""

    object: str
    field: str
    """Empty for a whole table."""
    action: str
    rows: int


class TableOutcome(msgspec.Struct, frozen=True):
    """The layouts and the steps that a change of tables came to."""

    layouts: dict[str, Layout | None]
    """Those that changed. None for an object that no longer has a table."""
    steps: list[Step]
    option_moves: dict[tuple[str, str], OptionMoves] = msgspec.field(default_factory=dict)
    """By object and field."""


class Tally(msgspec.Struct):
    """The rows that have some trouble."""

    count: int = 0
    keys: list[RowKey] = msgspec.field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        return [record_id for record_id, _ in self.keys]

    def add(self, key: RowKey) -> None:
        self.count += 1
        if self.count <= SAMPLE:
            self.keys.append(key)


class Work(msgspec.Struct):
    """The transaction, the options and the findings of one change of tables."""

    editor: TableEditor
    revision: int
    force: bool
    restoring: bool
    retiring: bool
    drop_storage: bool
    arriving: frozenset[str]
    cipher: Cipher
    members: MemberCheck | None = None
    zone_of: Callable[[str | None], tzinfo] = lambda _: UTC
    """Gives an organization's time zone."""
    tables: dict[str, CatalogTable | None] = msgspec.field(default_factory=dict)
    """Of the objects in the change that had a table or get one back. None where it goes away."""
    created: list[CatalogTable] = msgspec.field(default_factory=list)
    steps: list[Step] = msgspec.field(default_factory=list)
    option_moves: dict[tuple[str, str], OptionMoves] = msgspec.field(default_factory=dict)
    problems: list[Document] = msgspec.field(default_factory=list)
    _last_id: int | None = None

    @property
    def tx(self) -> Connection:
        return self.editor.tx

    def new_id(self) -> int:
        if self._last_id is None:
            self._last_id = _LAST_ID.run(self.tx)[0][0]
        self._last_id += 1
        return self._last_id

    def add_column(self, table: CatalogTable, name: str, kind: ColumnType) -> str:
        """Returns its physical name."""
        if table.columns_made >= limits.COLUMNS_PER_TABLE:
            advice = "Copy its records to a new object."
            self.refuse(
                "too_many_columns",
                table.object,
                name,
                f"has had {limits.COLUMNS_PER_TABLE} columns, which is the limit. {advice}",
                Tally(),
            )
            self.finish()
        table.columns_made += 1
        return self.editor.add_column(table.physical, name, kind, self.new_id)

    def step(self, table: CatalogTable, name: str, action: str, rows: int = 0) -> None:
        self.steps.append(Step(table.object, name, action, rows))

    def refuse(self, code: str, object_name: str, name: str, message: str, rows: Tally) -> None:
        subject = quoted(f"{object_name}.{name}" if name else object_name)
        location = {"code": code, "object": object_name, "field": name}
        # The operator reaches a record only by acting for its organization.
        sample = {"recordIds": rows.ids, "organizationIds": [organization for _, organization in rows.keys]}
        self.problems.append(location | {"message": f"{subject} {message}", "count": rows.count} | sample)

    def report_unconverted(self, table: CatalogTable, field: Field, failed: Tally) -> None:
        if failed.count and self.force:
            self.step(table, field.name, "retire", failed.count)
        elif failed.count:
            limit = f" (one change hashes at most {limits.HASHES_PER_CHANGE})" if field.kind is Kind.PASSWORD else ""
            message = (
                f"holds {counted(failed.count, 'value')} that cannot become {field.type}{limit}."
                " Change them, or use force to retire them."
            )
            self.refuse("field_type_change", table.object, field.name, message, failed)

    def tally(self, table: CatalogTable, where: str) -> Tally:
        """This reads the whole table."""
        rows = f"FROM {table.physical} WHERE {where}"
        if not (count := self.tx.exec_driver_sql(f"SELECT count(*) {rows}").scalar_one()):
            return Tally()
        first = f"SELECT id, {table.layout.wall or 'NULL'} {rows} ORDER BY 1, 2 LIMIT {SAMPLE}"
        return Tally(count, [(row[0], row[1]) for row in self.tx.exec_driver_sql(first)])

    def quick_count(self, table: CatalogTable, column: str = "id") -> int:
        """The values in the first rows alone, for steps that must take the same time at any row count."""
        first = f"SELECT {column} FROM {table.physical} LIMIT {_COUNTED_ROWS}"
        count: int = self.tx.exec_driver_sql(f"SELECT count({column}) FROM ({first}) AS head").scalar_one()
        return count

    def finish(self) -> None:
        """Raises DESTRUCTIVE_CHANGE if anything was refused."""
        if self.problems:
            more = f" ({len(self.problems) - 1} more in issues.)" if len(self.problems) > 1 else ""
            message = f"{self.problems[0]['message']}{more}"
            raise TenonError(Reason.DESTRUCTIVE_CHANGE, message, issues=self.problems[: limits.LISTED_ISSUES])
        if self._last_id is not None:
            _SET_LAST_ID.run(self.tx, last=self._last_id)
