"""Gives a table to its object's new name, and lets lookups follow. No row is rewritten."""

from collections.abc import Mapping

from tenon_metadata.schema_changes.table import CatalogTable
from tenon_metadata.schema_changes.work import Work
from tenon_model.structs import replace


def rename(work: Work, table: CatalogTable, name: str) -> None:
    """Its id stays, and with it its events, files, locks and jobs."""
    if table.object != name:
        former = tuple(each for each in dict.fromkeys((table.object, *table.layout.former_names)) if each != name)
        table.object, table.layout = name, replace(table.layout, former_names=former)
        work.step(table, "", "rename", work.quick_count(table))


def repoint(table: CatalogTable, new_names: Mapping[str, str]) -> None:
    """A lookup's form names its target, so it would otherwise be converted."""
    for slot in (*table.live.values(), *table.retired.values()) if new_names else ():
        field = slot.field
        if field.reference and field.reference in new_names:
            target = new_names[field.reference]
            form = field.form.replace(f":{field.reference}", f":{target}")
            slot.field = replace(field, reference=target, form=form)
