"""Tests the rules that a field gains against the values that it holds."""

from collections import defaultdict
from typing import Any

import msgspec

from tenon_metadata.schema_changes.cycles import find_cycles
from tenon_metadata.schema_changes.lookups import Targets
from tenon_metadata.schema_changes.moving import Mover
from tenon_metadata.schema_changes.table import CatalogTable, StoredColumn
from tenon_metadata.schema_changes.work import SAMPLE, Tally, Work
from tenon_model import clock
from tenon_model.errors import counted
from tenon_model.expressions import compiled, source_of
from tenon_model.objects.field_types import MASKED, STRUCTURED, TEXTS, Kind
from tenon_model.objects.fields import Field, is_envelope
from tenon_model.objects.prepare import default_value
from tenon_model.objects.values import BadValueError, check_limits, fits_index, is_missing
from tenon_model.objects.variables import Actor
from tenon_model.structs import replace
from tenon_store.tables import bulk
from tenon_store.tables.ddl import TableIndex

_MISSING = "field_required_no_default"
_TOO_LONG_TO_INDEX = "too_long_to_index"
_DANGLING = "reference_not_found"
_TROUBLE = {
    _MISSING: "no value. Fill them in or give the field a defaultValue",
    "max_length": "a value that is too long. Change them",
    "min_length": "a value that is too short. Change them",
    "min_value": "a value below the minimum. Change them",
    "max_value": "a value above the maximum. Change them",
    "max_scale": "a value with too many decimal places. Change them",
    "invalid_option": "a value that is no longer an option. Change them",
    "value_domain": "a value outside its valueDomain. Change them",
    "invalid_url": "a link that would run as a script. Change them",
    _DANGLING: "the id of a record that no longer exists. Bring those records back",
}


class Past(msgspec.Struct, frozen=True):
    """What is known of a column's values."""

    passed: Field | None = None
    """The definition whose limits they were held to, if there is one."""
    optional: bool = False
    """Whether the field existed and was not required."""
    gaps: bool = False
    """Whether rows may lack a value even though the field was required."""
    returned: bool = False
    """Whether the column was retired, so that deleted records were not cleared out of it."""
    new: bool = False
    """Whether the field has only now been added."""


def starts_filled(field: Field) -> bool:
    """Whether a new field's default goes to the existing rows though it is optional. No one looks for a null box."""
    return field.kind is Kind.BOOLEAN and field.default is not None


def enforce(work: Work, table: CatalogTable, slot: StoredColumn, past: Past) -> None:
    field, mover = slot.field, Mover(work, table)
    required, filled = field.required and past.optional, False
    fills = (past.optional or past.gaps) if field.required else past.new and starts_filled(field)
    if fills and (default := _filling(field)) is not None:
        if rows := mover.fill(slot, default):
            work.step(table, field.name, "fill", rows)
        required, filled = False, True
    retyped = past.passed is None or past.passed.type != field.type
    if field.is_tree_of(table.object) and (retyped or filled):
        _refuse_cycles(work, table, slot)
    narrowed = _narrowed(field, past.passed)
    unkept = past.passed is not None and retyped  # an earlier version left the ids of deleted records in a tree
    lookups = (filled and field.reference) or (field.on_delete is not None and (past.returned or unkept))
    if not (required or narrowed or lookups):
        return
    found: defaultdict[str, Tally] = defaultdict(Tally)
    read, targets = mover.reader(slot), Targets(work, table, field)
    for batch in bulk.batches(work.tx, table.physical, table.layout.wall, {slot.physical: slot.type}):
        values = [(record_id, read(stored), organization_id) for record_id, stored, organization_id in batch]
        for record_id, value, organization_id in values:
            if code := _broken(value, required, narrowed):
                found[code].add((record_id, organization_id))
        outsiders = targets.outsiders([row for row in values if row[1] == default]) if filled else set()
        for key in sorted(targets.dangling(values) | outsiders) if lookups else ():
            found[_DANGLING].add(key)
    for code, tally in found.items():
        _report(work, table, field, code, tally)


def refuse_duplicates(work: Work, table: CatalogTable, index: TableIndex) -> None:
    listed = ", ".join(index.columns)
    present = " AND ".join(f"{column} IS NOT NULL" for column in index.columns)
    key = f"id, {table.layout.wall or 'NULL'} AS organization"
    rows = f"SELECT {key}, count(*) OVER (PARTITION BY {listed}) AS alike FROM {table.physical} WHERE {present}"
    found = work.tx.exec_driver_sql(
        f"SELECT id, organization, count(*) OVER () FROM ({rows}) AS t WHERE alike > 1 ORDER BY 1, 2 LIMIT {SAMPLE}"
    ).all()
    if found:
        tally = Tally(found[0][2], [(row[0], row[1]) for row in found])
        message = f"cannot be unique: {counted(tally.count, 'record')} share their values. Change them first."
        work.refuse("duplicate_values", table.object, index.label, message, tally)


def _refuse_cycles(work: Work, table: CatalogTable, slot: StoredColumn) -> None:
    if cycles := find_cycles(work.tx, table.layout, slot.physical):
        tally = Tally(len(cycles), cycles[:SAMPLE])
        message = (
            f"cannot be a tree: its values form {counted(tally.count, 'cycle')}. Give these records other parents."
        )
        work.refuse("cycle", table.object, slot.field.name, message, tally)


def _report(work: Work, table: CatalogTable, field: Field, code: str, tally: Tally) -> None:
    records = counted(tally.count, "record")
    if code == _TOO_LONG_TO_INDEX:
        message = f"cannot be indexed: it is longer than {field.indexed_bytes} bytes in {records}. Shorten them first."
        work.refuse(code, table.object, field.name, message, tally)
    elif work.force:
        work.step(table, field.name, "keep_invalid", tally.count)
    else:
        message = f"would leave {records} with {_TROUBLE[code]}, or use force to leave them as they are."
        work.refuse(code, table.object, field.name, message, tally)


def _broken(value: Any, required: bool, narrowed: Field | None) -> str | None:
    if narrowed and value is not None:
        if not fits_index(narrowed, value):
            return _TOO_LONG_TO_INDEX
        try:
            check_limits(narrowed, value)
        except BadValueError as error:
            return error.code
    return _MISSING if required and is_missing(value) else None


def _narrowed(field: Field, passed: Field | None) -> Field | None:
    """The field with only the limits that are new or tighter. None if there are none."""
    if field.kind in MASKED:  # a refusal would tell how long a secret is
        return None
    limits: dict[str, Any] = {}
    for name, sign in (
        ("min", -1),
        ("min_length", -1),
        ("max", 1),
        ("max_length", 1),
        ("scale", 1),
        ("indexed_bytes", 1),
    ):
        new, old = getattr(field, name), getattr(passed, name, None)
        limits[name] = new if new is not None and (old is None or sign * new < sign * old) else None
    limits["value_domain"] = None if passed and passed.value_domain == field.value_domain else field.value_domain
    is_link = field.is_link and not (passed and passed.is_link)
    if not (field.kind in TEXTS or field.kind in STRUCTURED or field.multiple):
        limits["indexed_bytes"] = None  # every other value fits any index
    fewer = passed is None or not passed.options or passed.options.keys() - field.options.keys()
    options = field.options if fewer else {}
    return (
        replace(field, options=options, is_link=is_link, **limits)
        if options or is_link or any(v is not None for v in limits.values())
        else None
    )


def _filling(field: Field) -> Any:
    """The default, if it is the same for every record."""
    if is_envelope(field.default) and compiled(source_of(field.default)).variables:
        return None
    try:
        value = default_value(field, {}, Actor(clock.now(), None, None))
    except BadValueError:
        return None  # the gaps stay, and are counted
    return None if is_missing(value) else value
