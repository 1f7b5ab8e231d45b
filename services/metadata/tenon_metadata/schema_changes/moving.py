"""Moves values between the columns of one field: converting, restoring, filling and sealing."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from tenon_metadata.schema_changes.lookups import Targets
from tenon_metadata.schema_changes.table import CatalogTable, StoredColumn
from tenon_metadata.schema_changes.witnesses import Witness
from tenon_metadata.schema_changes.work import Tally, Work
from tenon_model import jsontext, limits
from tenon_model.admission.interpreter import paced
from tenon_model.objects.conversions import converter
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.renames import OptionMoves
from tenon_model.objects.values import BadValueError, is_missing
from tenon_store.column_types import ColumnType
from tenon_store.deadlines import check_deadline
from tenon_store.tables import bulk, counters
from tenon_store.tables.encoding import decoder, encoded, encoder, hidden

_MARK = ColumnType.BIGINT


class Mover:
    """Works on one table. A value here is decoded, but a password is still its hash and a secret still encrypted."""

    def __init__(self, work: Work, table: CatalogTable) -> None:
        self._work = work
        self._table = table
        self._mark = Witness(work.cipher).mark
        self._hashes_left = limits.HASHES_PER_CHANGE

    def reader(self, slot: StoredColumn) -> Callable[[Any], Any]:
        cipher = self._work.cipher
        decode = (lambda text: jsontext.load(cipher.unseal(text))) if slot.sealed else decoder(slot.field)
        return lambda stored: stored if stored is None or decode is None else decode(stored)

    def convert(self, source: StoredColumn, target: StoredColumn, moves: OptionMoves) -> tuple[int, Tally]:
        """Fills the new column `target`. Returns the number of values converted, and the rows that do not convert."""
        assert source.witness
        work, table, field = self._work, self._table, target.field
        if (
            field.kind is Kind.PASSWORD
            and work.tally(table, f"{source.physical} IS NOT NULL").count > self._hashes_left
        ):
            self._hashes_left = 0
        read = self.reader(source)
        batches = self._batches({source.physical: source.type})
        values = (
            [(key, read(stored), organization_id) for key, stored, organization_id in rows if stored is not None]
            for rows in batches
        )
        return self.store(values, source.field, target, source.witness, moves)

    def store(
        self,
        batches: Iterable[list[tuple[str, Any, str | None]]],
        source: Field,
        target: StoredColumn,
        witness: str = "",
        moves: Mapping[str, str] = {},
    ) -> tuple[int, Tally]:
        """As `convert`, for batches of (id, value, organization). `witness` gets the marks of what is written."""
        work, table, field = self._work, self._table, target.field
        columns = {target.physical: target.type} | ({witness: _MARK} if witness else {})
        targets, done, failed = Targets(work, table, field), 0, Tally()
        carry, encode, mark = self._carrier(source, field, moves), encoder(field), self._mark
        for rows in batches:
            carried = []
            for record_id, value, organization_id in paced(rows):
                if value is not None:
                    try:
                        carried.append((record_id, carry(value), organization_id))
                    except BadValueError:
                        failed.add((record_id, organization_id))
            outsiders = targets.outsiders(carried) if source.reference != field.reference else set()
            if dangling := targets.dangling(carried) | outsiders:
                carried = [row for row in carried if (row[0], row[2]) not in dangling]
                for key in sorted(dangling):
                    failed.add(key)
            given = {(row[0], row[2]): row[1] for row in rows} if source.form == field.form and moves else {}
            done += sum(given.get((key, within)) != value for key, value, within in carried) if given else len(carried)
            if work.force or not failed.count:  # otherwise the change is refused, and only the count is wanted
                written = [
                    (stored, mark(record_id, value), record_id, within) if witness else (stored, record_id, within)
                    for record_id, value, within in paced(carried)
                    for stored in [encode(value) if encode and value is not None else value]
                ]
                work.editor.write_new(table.layout, columns, written)
                self._pass_counters(target, carried)
        return done, failed

    def recount(self, slot: StoredColumn) -> None:
        """Moves an autonumber's counters past the values that its column holds."""
        for rows in self._batches({slot.physical: slot.type}):
            self._pass_counters(slot, rows)

    def restore(
        self, chain: list[StoredColumn], target: StoredColumn, witness: str, moves: Sequence[OptionMoves]
    ) -> tuple[int, Tally]:
        """`chain` leads from the column that comes back to the current one, and `target` is where the first goes.

        Returns the number of values edited since, and the rows whose edit does not convert; those keep their
        earlier value. `witness` gets the marks of the result. `moves` renames the options of each of `chain`.
        """
        field = target.field
        columns = {slot.physical: slot.type for slot in chain} | {str(slot.witness): _MARK for slot in chain[:-1]}
        readers, edited, failed = [self.reader(slot) for slot in chain], 0, Tally()
        carriers = [self._carrier(slot.field, field, each) for slot, each in zip(chain, moves, strict=True)]
        newest_first = list(pairwise(range(len(chain))))[::-1]
        for rows in self._batches(columns):
            results = []
            for record_id, *stored, organization_id in rows:
                values, marks = [read(one) for read, one in zip(readers, stored, strict=False)], stored[len(chain) :]
                value = values[0]
                for older, newer in newest_first:
                    if self._mark(record_id, values[newer]) != marks[older]:
                        try:
                            edit = _rejoined(values[newer], chain[newer].field, field)
                            value = None if edit is None else carriers[newer](edit)
                            edited += 1
                        except BadValueError:
                            failed.add((record_id, organization_id))
                        break
                if value is not None or any(one is not None for one in stored):
                    results.append((record_id, value, organization_id))
            written = [(encoded(field, value), self._mark(key, value), key, within) for key, value, within in results]
            self._write({target.physical: target.type, witness: _MARK}, written)
            self._pass_counters(target, results)
        return edited, failed

    def fill(self, slot: StoredColumn, value: Any) -> int:
        """Gives `value` to the rows that have none. That is no edit: a rollback still finds the earlier values."""
        work, table, read, filled = self._work, self._table, self.reader(slot), 0
        earlier = [older for older in table.retired.values() if older.successor_id == slot.id]
        columns = {slot.physical: slot.type} | {str(older.witness): _MARK for older in earlier}
        value = hidden(slot.field, value, work.cipher)
        for rows in self._batches(columns):
            written = []
            for record_id, stored, *marks, within in rows:
                if is_missing(gap := read(stored)):
                    old, new = self._mark(record_id, gap), self._mark(record_id, value)
                    written.append(
                        (
                            encoded(slot.field, value),
                            *(new if mark == old else mark for mark in marks),
                            record_id,
                            within,
                        )
                    )
            self._write(columns, written)
            filled += len(written)
        return filled

    def seal(self, slot: StoredColumn) -> None:
        """Encrypts a retired column, so that a field that is now a secret leaves no plain text behind."""
        work, table, read = self._work, self._table, self.reader(slot)
        sealed = work.add_column(table, slot.field.name, ColumnType.TEXT)
        for rows in self._batches({slot.physical: slot.type}):
            # PostgreSQL only hides a dropped column, so its values are cleared first.
            written = [
                (work.cipher.seal(jsontext.dump(read(value))), None, key, within)
                for key, value, within in rows
                if value is not None
            ]
            self._write({sealed: ColumnType.TEXT, slot.physical: slot.type}, written)
        work.editor.drop_column(table.physical, slot.physical)
        slot.physical, slot.sealed = sealed, True

    def _batches(self, columns: Mapping[str, ColumnType]) -> Iterator[list[Any]]:
        return bulk.batches(self._work.tx, self._table.physical, self._table.layout.wall, columns)

    def _write(self, columns: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]) -> None:
        self._work.editor.write(self._table.layout, columns, rows)

    def _carrier(self, source: Field, target: Field, moves: Mapping[str, str]) -> Callable[[Any], Any]:
        """For values that are not null."""
        if source.kind in MASKED and source.kind is target.kind:
            return lambda value: value
        convert = converter(source, target, moves)
        if target.kind not in MASKED:
            return convert
        if source.kind is Kind.SECRET:
            return lambda value: self._hide(target, convert(self._work.cipher.unseal(value)))
        return lambda value: self._hide(target, convert(value))

    def _hide(self, target: Field, value: Any) -> Any:
        if value is None:
            return None
        if target.kind is Kind.PASSWORD:
            if not self._hashes_left:
                raise BadValueError("limit", "is one too many to hash")
            check_deadline()
            self._hashes_left -= 1
        return hidden(target, value, self._work.cipher)

    def _pass_counters(self, slot: StoredColumn, rows: list[tuple[str, Any, str | None]]) -> None:
        if slot.field.autonumber:
            values = [(organization_id, value) for _, value, organization_id in rows if value is not None]
            counters.pass_by(self._work.tx, slot.field, slot.field_id, values)


def _rejoined(value: Any, source: Field, target: Field) -> Any:
    """Options that were split from a text are joined again."""
    if value and source.multiple and source.options and target.kind is Kind.TEXT and not target.multiple:
        return [", ".join(value)]
    return value
