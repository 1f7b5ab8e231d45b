"""Finds the stored references to users and organizations that a write would refuse."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.work import Tally
from tenon_model.errors import counted, quoted
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import StoredObject
from tenon_model.objects.system_fields import AUDIT
from tenon_rpc.members import USERS, MemberCheck, identity_fields, ids_in
from tenon_store.column_types import ColumnType
from tenon_store.tables import bulk, row_security
from tenon_store.tables.encoding import decoder
from tenon_store.tables.keys import RowKey


def naming_outsiders(members: MemberCheck, field: Field, rows: Sequence[tuple[str, Any, str | None]]) -> set[RowKey]:
    """Of (id, value, organization) rows, the keys of those whose value the field may not take."""
    named: defaultdict[str | None, set[str]] = defaultdict(set)
    for _, value, organization in rows:
        named[organization] |= ids_in(value)
    outsiders = {organization: members.outsiders(field, ids, organization) for organization, ids in named.items()}
    return {
        (record_id, organization) for record_id, value, organization in rows if outsiders[organization] & ids_in(value)
    }


def stored_outsiders(tx: Connection, objects: Sequence[StoredObject], members: MemberCheck) -> Iterator[str]:
    """One sentence for each field that has any. No request can change who made or changed a record."""
    row_security.admit_all(tx)
    for stored in objects:
        for field in identity_fields(stored.definition):
            if not (field.system and field.name in AUDIT) and (found := _tally(tx, stored, field, members)).count:
                what = "someone who was never a member of their" if field.reference == USERS else "another than their"
                yield (
                    f"{quoted(f'{stored.definition.name}.{field.name}')} of {counted(found.count, 'record')} "
                    f"({', '.join(found.ids)}) names {what} organization. Correct or clear the value."
                )


def _tally(tx: Connection, stored: StoredObject, field: Field, members: MemberCheck) -> Tally:
    layout, decode, found = stored.layout, decoder(field), Tally()
    for batch in bulk.batches(tx, layout.physical, layout.wall, {layout.columns[field.name].physical: ColumnType.TEXT}):
        rows = [(key, decode(value) if decode else value, within) for key, value, within in batch if value]
        for key in sorted(naming_outsiders(members, field, rows)):
            found.add(key)
    return found
