"""Decides which stored values each field of the new definition takes."""

from collections.abc import Iterator
from operator import attrgetter

from tenon_metadata.schema_changes.options import with_option_moves
from tenon_metadata.schema_changes.table import CatalogTable, Match, StoredColumn
from tenon_metadata.schema_changes.work import ObjectChange
from tenon_model.objects.field_types import COMPUTED
from tenon_model.objects.fields import Field
from tenon_model.objects.renames import option_names
from tenon_model.objects.system_fields import ID, ORGANIZATION


def stored_fields(change: ObjectChange) -> dict[str, Field]:
    assert change.after
    return {name: field for name, field in change.after.fields.items() if field.stored and name != ID}


def match(table: CatalogTable, change: ObjectChange, arriving: frozenset[str]) -> tuple[dict[str, Match], list[str]]:
    """The fields that have a past, and the names of those whose column at the restored revision has been purged."""
    fields = stored_fields(change)
    matches, purged = _restored(table, change, fields)
    taken = {found.current.field_id for found in matches.values()}

    def claim(name: str, candidates: list[StoredColumn]) -> None:
        for slot in candidates:
            if name not in matches and slot.field_id not in taken:
                matches[name] = Match(slot)
                taken.add(slot.field_id)

    for name, slots in _in_another_version(table, change, fields):
        claim(name, slots)
    for name, field in fields.items():
        if name not in table.live:
            # Of several earlier names, one that has gone is likelier meant than one that is in use again.
            earlier = sorted(field.renamed_from, key=lambda old: old in fields)
            claim(
                name,
                [
                    table.live[old]
                    for old in earlier
                    if old in table.live and _may_rename(table.live[old], field, fields)
                ],
            )
    for name, field in fields.items():
        if (slot := table.live.get(name)) and _may_inherit(slot.field, field):
            claim(name, [slot])
    waiting = sorted(
        (slot for slot in table.retired.values() if slot.returns), key=lambda slot: -(slot.retired_at or 0)
    )
    for name, field in fields.items():
        if field.extension in arriving:
            names = (name, *field.renamed_from)
            claim(
                name, [slot for slot in waiting if slot.field.extension == field.extension and slot.field.name in names]
            )
    return {name: with_option_moves(table, change, fields[name], found) for name, found in matches.items()}, purged


def computed_before(change: ObjectChange) -> dict[str, Field]:
    """The formulas and summaries that become stored fields, by the name of the stored field."""
    before, found = change.before.fields if change.before and change.after else {}, {}
    if COMPUTED.isdisjoint(map(attrgetter("kind"), before.values())):
        return {}
    for name, field in stored_fields(change).items():
        if name in before:
            source = before[name] if _may_inherit(before[name], field) else None
        else:
            earlier = (before[old] for old in field.renamed_from if old in before)
            source = next((each for each in earlier if each.extension == field.extension), None)
        if source and not source.stored:
            found[name] = source
    return found


def _in_another_version(
    table: CatalogTable, change: ObjectChange, fields: dict[str, Field]
) -> Iterator[tuple[str, list[StoredColumn]]]:
    """Undoes the renames between two versions of a package: by the fields' ids, or else by `renamedFrom`."""
    assert change.after
    by_id = {slot.field_id: slot for slot in table.live.values()}
    guessed = []
    for name, field in fields.items():
        if field.system or (version := change.versions.get(holder := change.after.holder(field))) is None:
            continue
        if version.layout and version.layout.table_id == table.layout.table_id:
            slot = by_id.get(column.field_id) if (column := version.layout.columns.get(name)) else None
            yield name, [slot] if slot and slot.package_id == holder else []
        elif version.downgrade:
            candidates = [
                slot for slot in table.live.values() if slot.package_id == holder and slot.field.name not in fields
            ]
            guessed.append((field, candidates))
    for field, candidates in guessed:
        yield field.name, [slot for slot in candidates if field.name in slot.field.renamed_from]
    for field, candidates in guessed:  # both versions renamed it, from the same name
        if field.name not in table.live:
            yield field.name, [slot for slot in candidates if set(field.renamed_from) & set(slot.field.renamed_from)]


def _may_inherit(earlier: Field, field: Field) -> bool:
    """A field may pass between an object and an extension, but not from one package's extension to another's."""
    return None in (earlier.extension, field.extension) or earlier.extension == field.extension


def _may_rename(slot: StoredColumn, field: Field, fields: dict[str, Field]) -> bool:
    """No package takes another's values by naming them, and none takes a system field's."""
    still_there = fields.get(slot.field.name)
    return slot.field.extension == field.extension and not (still_there and still_there.system)


def _restored(
    table: CatalogTable, change: ObjectChange, fields: dict[str, Field]
) -> tuple[dict[str, Match], list[str]]:
    matches: dict[str, Match] = {}
    purged: list[str] = []
    if change.restore is None or change.restore.table_id != table.layout.table_id:
        return matches, purged
    parts = change.restored_parts if change.before else {field.extension for field in fields.values()}
    slots = {slot.id: slot for slot in (*table.live.values(), *table.retired.values())}
    roots = {slot.field_id: slot for slot in slots.values() if slot.successor_id is None}
    for name, field in fields.items():
        column = change.restore.columns.get(name)
        if column is None or field.extension not in parts or (name == ORGANIZATION and table.layout.walled):
            continue
        live = table.live.get(name) if field.body.get("picklist") else None
        if live and live.field_id == column.field_id and live.field.options == field.options and live.former:
            same = option_names(live.field.body) == option_names(field.body) and live.field.form == field.form
            column = live.column() if same else column  # the picklist stays, with the renames that it has had since
        if column.id not in slots:
            purged.append(name)
        if current := roots.get(column.field_id):
            wanted = slots.get(column.id) if column.form == field.form else None
            matches[name] = Match(current, None if wanted is current else wanted)
    return matches, purged
