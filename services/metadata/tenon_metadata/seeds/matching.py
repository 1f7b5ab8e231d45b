"""Finds the record that a seed's row stands for, and those that its lookups name."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable
from typing import Any

from sqlalchemy.engine import Connection

from tenon_metadata.seeds.rows import Seed, SeededRecord, SeedRow, SeedTarget
from tenon_model import jsontext
from tenon_model.objects.field_types import MASKED, Kind
from tenon_model.objects.system_fields import ID
from tenon_model.objects.values import READERS, BadValueError, is_missing, normalised


def distinct_rows(seed: Seed) -> list[SeedRow]:
    """Records with one key are one row, except in mode insert."""
    rows: dict[object, SeedRow] = {}
    for position, given in enumerate(seed.body["records"]):
        keyed = seed.mode != "insert" and _has_key(seed, given)
        identity = jsontext.dump([given[name] for name in seed.key]) if keyed else position
        if identity not in rows:
            rows[identity] = SeedRow(seed, position, given)
        elif seed.mode != "ignore":
            rows[identity].given = rows[identity].given | given
    return list(rows.values())


def recall(target: SeedTarget, package_id: str) -> None:
    """Pairs the package's rows with what it seeded before, by the surest sign first."""
    rows = [row for row in target.rows if row.seed.package_id == package_id]
    free = dict(enumerate(target.memory[package_id]))
    given = {row: target.fingerprints(row.given) for row in rows} if free else {}

    def pair(candidates: list[SeedRow], sign: Callable[[str, int, dict[int, str]], Hashable]) -> None:
        by_sign: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for number, entry in free.items():
            by_sign[sign(entry.seed, entry.position, entry.given)].append(number)
        for row in candidates if free else ():
            if row.entry is None and (found := by_sign[sign(row.seed.name, row.position, given[row])]):
                row.entry = free.pop(found.popleft())

    pair(rows, lambda seed, _, values: (seed, frozenset(values.items())))
    by_key: defaultdict[tuple[int, ...], list[SeedRow]] = defaultdict(list)
    for row in rows:
        names = row.seed.key if _has_key(row.seed, row.given) else (ID,) if row.given.get(ID) else ()
        by_key[tuple(target.field_ids.get(name, -1) for name in names)].append(row)
    keyless = by_key.pop((), [])
    for in_seed in (True, False):
        for key, keyed in by_key.items():
            pair(keyed, lambda seed, _, values: (in_seed and seed, *map(values.get, key)))  # noqa: B023
    pair([row for row in rows if row.given.get(ID)], lambda _, __, values: values.get(target.field_ids[ID]))
    pair(keyless, lambda _, __, values: frozenset(values.items()))
    pair(keyless, lambda seed, position, _: (seed, position))


def existing_ids(tx: Connection, target: SeedTarget, seed: Seed, rows: list[SeedRow]) -> dict[SeedRow, str]:
    """The stored or planned record that has each row's natural key."""
    keys = {row: key for row in rows if (key := _key_of(target, seed, row.values))}
    if not keys:
        return {}
    first = {jsontext.dump(key[0]): key[0] for key in keys.values()}.values()
    stored = target.table.find(tx, seed.key[0], first, target.wall, list(dict.fromkeys([ID, *seed.key])))
    planned = [row.values | {ID: row.record_id} for row in target.rows if row.is_new]
    ids = {jsontext.dump(_key_of(target, seed, record)): record[ID] for record in reversed(stored + planned)}
    return {row: found for row, key in keys.items() if (found := ids.get(jsontext.dump(key)))}


def resolve(tx: Connection, target: SeedTarget, wanted: Collection[Any]) -> dict[Any, str | None]:
    """The id for each natural key that is known. It is None for a seeded record that a user has deleted."""
    found: dict[Any, str | None] = {}
    entries = [entry for entries in target.memory.values() for entry in entries]
    remembered = {entry.key[0] for entry in entries if len(entry.key) == 1}
    keys = [row.seed.key[0] for row in target.rows if len(row.seed.key) == 1]
    keys += [name for name, field_id in target.field_ids.items() if field_id in remembered]
    for name in dict.fromkeys([*keys, "name", ID]):
        for row in target.rows:
            value = row.values.get(name)
            if type(value) in (str, int) and (row.record_id or row.entry) and not found.get(value):
                found[value] = row.record_id
        if name == ID:  # an integer stands for its text
            found |= {key: found[str(key)] for key in wanted if not found.get(key) and str(key) in found}
        found |= _by_field(tx, target, name, [value for value in wanted if not found.get(value)])
    return _by_memory(tx, target, entries, [value for value in wanted if value not in found]) | found


def _by_field(tx: Connection, target: SeedTarget, name: str, wanted: list[Any]) -> dict[Any, str]:
    if name not in target.field_ids or target.definition.fields[name].structured:
        return {}
    forms = {value: form for value in wanted if (form := _comparable(target, name, value)) is not None}
    records = target.table.find(tx, name, set(forms.values()), target.wall, list({ID, name}))
    ids = {target.table.identity(name, record[name]): record[ID] for record in reversed(records)}
    return {value: ids[form] for value, form in forms.items() if form in ids}


def _by_memory(
    tx: Connection, target: SeedTarget, entries: list[SeededRecord], wanted: list[Any]
) -> dict[Any, str | None]:
    """Finds a seeded record whose key a user has changed since."""
    if not wanted:
        return {}
    known = {
        entry.given.get(field_id): entry.record_id
        for entry in entries
        for field_id in [target.field_ids[ID], *(entry.key if len(entry.key) == 1 else ())]
    }
    ids = {value: found for value in wanted if (found := known.get(target.fingerprint(value)))}
    present = target.table.pin(tx, set(ids.values()), target.wall)
    return {value: record_id if record_id in present else None for value, record_id in ids.items()}


def _has_key(seed: Seed, values: dict[str, Any]) -> bool:
    return not any(is_missing(values.get(name)) for name in seed.key)


def _key_of(target: SeedTarget, seed: Seed, values: dict[str, Any]) -> list[Any] | None:
    key = [_comparable(target, name, values.get(name)) if name in target.field_ids else None for name in seed.key]
    return None if any(map(is_missing, key)) else key


def _comparable(target: SeedTarget, name: str, value: Any) -> Any:
    field = target.definition.fields[name]
    try:
        if name == ID:
            return READERS[Kind.REFERENCE](value)
        return None if field.kind in MASKED else target.table.identity(name, normalised(field, value))
    except BadValueError:
        return None  # it matches no record, and is refused when it is written
