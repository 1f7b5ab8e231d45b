"""The one way in which a record's row changes. Apart from it, only a table change and a restore write record tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy.engine import Connection

from tenon_model.admission.interpreter import paced
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.objects.variables import Actor
from tenon_store.backends import backend_of
from tenon_store.backends.base.errors import Failure
from tenon_store.events import log
from tenon_store.events.log import Action, Cause, RecordChange
from tenon_store.failures import row_too_wide
from tenon_store.files.fields import FileFields
from tenon_store.sql.fragments import TRUE, Sql, all_of, bound, sql
from tenon_store.tables import comments, counters, record_locks, shares
from tenon_store.tables.row_changes import FileAccess, InterdependentError, References, RowChange, RowResult
from tenon_store.tables.row_rules import CheckedChange, RowRules
from tenon_store.tables.rows import RecordTable
from tenon_store.usage.counts import Quotas
from tenon_store.usage.meter import WriteMeter


class RowWriter:
    """The writer of one object's rows in one transaction, for requests, batches, cascades and seeds alike."""

    def __init__(
        self,
        tx: Connection,
        table: RecordTable,
        actor: Actor,
        references: References,
        check_time: Callable[[], object] = lambda: None,
        quotas: Quotas | None = None,
        files: FileAccess | None = None,
    ) -> None:
        """`check_time` is called between rows, and raises once the time is up."""
        self._tx, self._table, self._actor, self._backend = tx, table, actor, backend_of(tx)
        self._references, self._file_access = references, files
        self._files = FileFields(tx, table, files)
        self._rules = RowRules(tx, table, actor, references, check_time, self._files)
        self._quotas = quotas or Quotas()

    def write(self, changes: Sequence[RowChange], cause: Cause, *, keep_going: bool = False) -> list[RowResult]:
        """Applies the rules, stores the rows that pass and appends their events, in a few statements for any number.

        No row may be changed twice. The results end with the first refused change, unless `keep_going`. Raises
        UNIQUE_VIOLATION, QUOTA_EXCEEDED, RECORD_LOCKED and InterdependentError, which name no change and after which
        the writes must be rolled back.
        """
        record_locks.enforce(self._tx, self._table.stored, changes, system=self._actor.system)
        checked = self._rules.check(changes, cause, keep_going=keep_going)
        accepted: defaultdict[Action, list[CheckedChange]] = defaultdict(list)
        for row in checked:
            if not row.failures:
                accepted[row.change.action].append(row)
        inserts, updates = accepted[Action.CREATE], accepted[Action.UPDATE]
        self._require_free_ids(inserts)
        self._complete(inserts)
        if updates and len(inserts) + len(updates) > 1:
            self._require_independent([*inserts, *updates])
        meter = WriteMeter(self._tx, self._table, self._quotas)
        with self._refusals():
            deleted = self._delete(accepted[Action.DELETE], meter)
            self._update(updates, meter)
            self._insert(inserts, meter)
        if deleted:
            self._files.release(gone := [row.change for row in accepted[Action.DELETE]])
            shares.release(self._tx, self._table.stored, gone)
            comments.release(self._tx, self._table.stored, gone, self._file_access)
        if self._files.fields:
            self._files.link([(row.id, row.values, row.change.previous or {}) for row in (*updates, *inserts)])
        if events := [event for row in checked if not row.failures and (event := _event(row, deleted))]:
            actor, stored, payer = self._actor, self._table.stored, self._quotas.payer
            for appended in log.append(
                self._tx,
                stored,
                events,
                actor_id=actor.user_id,
                cause=cause,
                at=actor.now,
                payer_id=payer,
                chain=actor.chain,
                revision=actor.revision,
            ):
                meter.event(*appended)
        meter.settle(enforce=bool(inserts or updates) and cause is not Cause.CASCADE)  # a delete always works
        return [RowResult(row.id, row.failures, row.values, row.dropped) for row in checked]

    def _require_free_ids(self, rows: list[CheckedChange]) -> None:
        """The primary key keeps ids apart only within an organization. One that was just made is nobody else's."""
        if self._table.layout.walled and not self._references.ids_repeat:
            brought = [row.id for row in rows if row.change.given.get(ID) is not None]
            if brought and (len(set(brought)) < len(brought) or self._references.held_elsewhere(brought)):
                raise self._duplicate(ID)

    def _complete(self, rows: list[CheckedChange]) -> None:
        for row in paced(rows):
            row.values = dict.fromkeys(self._table.columns) | row.values
            if self._table.definition.walled and not row.values[ORGANIZATION]:
                raise TenonError(Reason.PERMISSION_DENIED, "A new record needs an organization. Make one active first.")
        if rows:
            counters.fill(self._tx, self._table.stored, [row.values for row in rows], self._actor)

    def _require_independent(self, rows: list[CheckedChange]) -> None:
        """Whether one row may take the unique value that another gives up depends on which comes first."""
        table = self._table
        for index in table.definition.indexes:
            taken, freed = set[tuple[Any, ...]](), set[tuple[Any, ...]]()
            for row in rows if index.unique else ():
                previous = row.change.previous or {}
                old, new = (
                    tuple(
                        table.operand(self._tx, name, table.identity(name, record.get(name))) for name in index.fields
                    )
                    for record in (previous, previous | row.values)
                )
                if old != new:
                    freed.add(old)
                    taken.add(new)
            if any(None not in key for key in taken & freed):
                raise InterdependentError

    def _insert(self, rows: list[CheckedChange], meter: WriteMeter) -> None:
        if encoded := [self._encoded(row) for row in paced(rows)]:
            for row, values in zip(paced(rows), encoded, strict=True):
                meter.insert(row.values[ORGANIZATION] if self._table.definition.walled else None, values)
                values |= self._table.keys.values(row.values)
            self._backend.row_writes.insert(self._tx, self._table.layout.physical, encoded)

    def _update(self, rows: list[CheckedChange], meter: WriteMeter) -> None:
        for wall, some in self._by_organization([row for row in rows if row.values]):
            changes = {row.id: self._encoded(row) for row in paced(some)}
            meter.update(some[0].change.organization, changes, wall)
            for row in some:
                changes[row.id] |= self._table.keys.changes(row.change.previous or {}, row.values)
            self._backend.row_writes.patch(self._tx, self._table.layout.physical, changes, wall)

    def _delete(self, rows: list[CheckedChange], meter: WriteMeter) -> dict[str, Document]:
        """The records as they were, by id."""
        table, deleted = self._table, dict[str, Document]()
        for wall, some in self._by_organization(rows):
            meter.delete(some[0].change.organization, [row.id for row in some], wall)
            names, listed = list(table.columns), ", ".join(column.name for column in table.columns.values())
            where = all_of([self._backend.dialect.among(Sql(ID), [row.id for row in some]), wall])
            statement = sql(f"DELETE FROM {table.layout.physical} WHERE {{}} RETURNING {listed}", where)
            deleted |= {row[0]: table.record(names, row) for row in self._backend.executor.run(self._tx, statement)}
        return deleted

    def _by_organization(self, rows: list[CheckedChange]) -> Iterator[tuple[Sql, list[CheckedChange]]]:
        groups: defaultdict[str | None, list[CheckedChange]] = defaultdict(list)
        for row in rows:
            groups[row.change.organization].append(row)
        for organization, some in groups.items():
            wall = TRUE
            if self._table.definition.walled:
                wall = sql(f"{self._table.columns[ORGANIZATION].name} = {{}}", bound(organization))
            wall = self._backend.dialect.beside_key(wall)
            if organization and (column := self._table.layout.wall) and self._references.ids_repeat:
                wall = all_of([wall, self._backend.dialect.key_hint(Sql(column), organization)])
            yield wall, some

    def _encoded(self, row: CheckedChange) -> Document:
        """The row's values by column, for the driver. It is left with them as they will be read."""
        table, given, values = self._table, row.change.given, row.values
        hashes = {name: hashed for name, hashed in row.change.hashes.items() if values.get(name) == given[name]}
        stored = table.encoded(self._tx, values | hashes)
        row.values = table.record(list(values), list(stored.values()))
        return stored

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        errors = self._backend.errors
        try:
            yield
        except errors.raised as error:
            failure = errors.classify(error)
            if failure is Failure.ROW_TOO_WIDE:
                raise row_too_wide(Reason.VALIDATION_FAILED) from None
            if failure is not Failure.UNIQUE_VIOLATION:
                raise
            raise self._duplicate(self._collided(error)) from None

    def _duplicate(self, fields: str) -> TenonError:
        name = self._table.definition.name
        message = f"Another {quoted(name)} record has the same {fields}. Use another value."
        return TenonError(Reason.UNIQUE_VIOLATION, message, object=name, field=fields)

    def _collided(self, error: Exception) -> str:
        layout = self._table.layout
        for name, index in self._table.keys.indexes.items():
            if self._backend.errors.violates(error, layout.physical, name, index.columns):
                return index.label
        return ID


def _event(row: CheckedChange, deleted: dict[str, Document]) -> RecordChange | None:
    if row.change.action is Action.DELETE:
        return RecordChange(row.id, deleted[row.id], None)
    return RecordChange(row.id, row.change.previous, row.values) if row.values else None
