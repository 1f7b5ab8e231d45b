"""Keeps organizations' storage counts right through a change of a table's values."""

from tenon_metadata.schema_changes.editor import TableEditor
from tenon_metadata.schema_changes.table import CatalogTable
from tenon_store.usage import counts
from tenon_store.usage.measuring import recount_records


def recount(editor: TableEditor, table: CatalogTable) -> None:
    """It reads the table only if values were replaced, and precedes the drops, since those keep readers waiting."""
    if table.physical in editor.resized:
        slots = (*table.live.values(), *table.retired.values())
        kept = {name for slot in slots for name in (slot.physical, slot.witness) if name}
        recount_records(editor.tx, table.layout, kept)
    else:
        for organization_id, size in editor.grown[table.physical].items():
            counts.add(editor.tx, organization_id, table.layout.table_id, counts.Usage(size))
