"""Renames a field's options.

It is a conversion into a new column, so that a rollback finds each record's earlier value, also after a merge.
"""

from tenon_metadata.schema_changes.table import CatalogTable, Match, StoredColumn
from tenon_metadata.schema_changes.work import ObjectChange
from tenon_model.objects.field_types import Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Column, FormerColumn
from tenon_model.objects.renames import OptionMoves, composed, inverted, option_moves, option_moves_back, option_names
from tenon_model.structs import replace


def with_option_moves(table: CatalogTable, change: ObjectChange, field: Field, found: Match) -> Match:
    """Adds what becomes of the options. Going back over a rename, it also finds the column from before."""
    current = found.current
    if Kind.OPTION not in (field.kind, current.field.kind):
        return found
    past = _past_column(table, change, field, found)
    if past is None or not (past.id in current.former or current.id in past.former):
        if found.earlier:
            return found
        if past and past.id == current.id:
            return found
        version = change.after and change.versions.get(change.after.holder(field))
        rule = option_moves_back if version and version.downgrade else option_moves
        return replace(found, moves=rule(current.field.body, field.body) if field.kind is Kind.OPTION else {})
    earlier = table.retired.get(past.id) if past.form == field.form else None
    return Match(current, earlier, moves_between(current, current, past, field), past)


def moves_between(source: StoredColumn, current: StoredColumn, past: Column | None, field: Field) -> OptionMoves:
    """From one of the field's columns to the one that comes back."""
    if past is None:
        return {}
    if source.id in past.former:
        return past.former[source.id].moves
    to_current = {each: former.moves for each, former in current.former.items()}
    return composed(to_current.get(source.id, {}), inverted(to_current.get(past.id, {}), field.options))


def former_columns(found: Match, column_id: int) -> dict[int, FormerColumn]:
    """For the column that takes the place of the current one."""
    current = found.current
    if not (found.moves or found.past or current.former):
        return {}
    former = {
        each: FormerColumn(earlier.form, composed(earlier.moves, found.moves))
        for each, earlier in current.former.items()
    }
    former[current.id] = FormerColumn(current.field.form, found.moves)
    former |= found.past.former if found.past else {}
    former.pop(column_id, None)
    return former


def _past_column(table: CatalogTable, change: ObjectChange, field: Field, found: Match) -> Column | None:
    """The field's column at the revision, or in the version, that comes back."""
    assert change.after
    version, before = change.versions.get(change.after.holder(field)), found.current.field
    layout = change.restore or (version.layout if version else None)
    column = layout.columns.get(field.name) if layout and layout.table_id == table.layout.table_id else None
    if column is None or column.field_id != found.current.field_id:
        return None
    if field.body.get("picklist") and before.form == field.form:  # another item has its options
        was, now = option_names(before.body), option_names(field.body)
        is_renamed = {each: was[each] for each in was if was[each]} != {each: now[each] for each in now if now[each]}
        return column if is_renamed or was.keys() - now.keys() else found.current.column()
    return column if version or not change.before or field.extension in change.restored_parts else None
