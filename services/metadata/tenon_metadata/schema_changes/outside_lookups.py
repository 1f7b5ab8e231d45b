"""Lookups from outside the wall to inside it.

Their rows have no organization, so the id alone must name the record: the target's ids do not repeat across
organizations.
"""

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes import table as catalog
from tenon_metadata.schema_changes.work import Work
from tenon_model import jsontext
from tenon_model.errors import counted, quoted
from tenon_model.objects.fields import Field
from tenon_store.tables.catalog import tables


def outside_lookups(tx: Connection) -> dict[str, str]:
    """For each object that a live one outside the wall points to, one such lookup, as OBJECT.FIELD."""
    return {
        field.reference: f"{row.object}.{name}"
        for row in catalog.find(tx, tables.c.retired_at.is_(None), tables.c.layout.contains('"walled":false'))
        for name, body in jsontext.load(row.fields).items()
        if (field := Field.of(name, body, row.object)).reference
    }


def refuse_repeated_ids(work: Work, names: set[str]) -> None:
    """Of the objects that may have gained such a lookup, or whose rows have come back."""
    lookups = outside_lookups(work.tx) if names else {}
    for name in sorted(names & lookups.keys()):
        if (row := catalog.find_live(work.tx, name)) and (table := catalog.load(work.tx, row)).layout.walled:
            rows = work.tally(table, f"id IN (SELECT id FROM {table.physical} GROUP BY id HAVING count(*) > 1)")
            if rows.count:
                message = (
                    f"has {counted(rows.count, 'record')} whose ids repeat across organizations, and"
                    f" {quoted(lookups[name])} could not tell them apart from outside the wall. Put the lookup on an"
                    " object inside it."
                )
                work.refuse("duplicate_values", name, "id", message, rows)
