"""Holds an object's stored rows against the rules of a write, for `tenon check`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_metadata.ledger.field_history import FieldHistory
from tenon_metadata.ledger.history import History
from tenon_metadata.schema_changes.cycles import find_cycles
from tenon_metadata.schema_changes.lookups import dangling
from tenon_metadata.schema_changes.work import SAMPLE
from tenon_model import clock
from tenon_model.errors import counted, quoted
from tenon_model.objects.conditions import Scope
from tenon_model.objects.contacts import was_accepted
from tenon_model.objects.field_types import MASKED
from tenon_model.objects.fields import Field
from tenon_model.objects.layout import Layout, StoredObject
from tenon_model.objects.record_ids import is_reachable
from tenon_model.objects.rules import Write, rule_failures
from tenon_model.objects.system_fields import ID
from tenon_model.objects.values import BadValueError, check_limits, is_missing, normalised
from tenon_store.column_types import ColumnType
from tenon_store.tables import bulk, rekeying, row_security
from tenon_store.tables.encoding import decoder
from tenon_store.tables.text_keys import TextKeys

_CORRECT = "Correct or clear the value"
_EARLIER = "An earlier version took it"
_UNREACHABLE = "Create the record again under another id, and delete this one with deleteMany"


class RowFinding(NamedTuple):
    """One sentence on the records that break one rule in one field."""

    text: str
    kept: bool
    """It is no damage: a change of the definition, with `force` for one, left the values in place."""


class _Breach(NamedTuple):
    code: str
    message: str
    kept: bool = False
    remedy: str = _CORRECT
    cause: str = "A change of the definition left it so"
    """Of one that is kept."""


_DUPLICATE = _Breach(
    "duplicate", "is unique, and another record has it in another case or Unicode form", True, cause=_EARLIER
)
_STALE_KEYS = _Breach(
    "stale_keys",
    "names a row whose text was changed outside Tenon, so that searches and sorts may miss it",
    kept=True,
    cause="Its text keys are outdated",
    remedy="Delete the rows of the table storage_key_versions, and start Tenon again",
)


class _Records(msgspec.Struct):
    count: int = 0
    named: list[str] = msgspec.field(default_factory=list)
    first: _Breach | None = None


def scan_rows(tx: Connection, stored: StoredObject, layouts: Mapping[str, Layout]) -> Iterator[RowFinding]:
    """In batches. `layouts` has those of the objects that its lookups may point to."""
    row_security.admit_all(tx)
    definition, layout = stored.definition, stored.layout
    checks = [
        _FieldCheck(tx, stored, each, layouts.get(each.reference or ""))
        for each in definition.fields.values()
        if each.stored and not each.system
    ]
    found: defaultdict[tuple[str, str, bool], _Records] = defaultdict(_Records)

    def add(name: str, breach: _Breach, record_id: str, organization_id: str | None) -> None:
        records = found[name, breach.code, breach.kept]
        records.count, records.first = records.count + 1, records.first or breach
        if records.count <= SAMPLE:
            records.named.append(quoted(record_id) + (f" of {organization_id}" if organization_id else ""))

    columns = {check.column: ColumnType.of(check.field) for check in checks}
    for rows in bulk.batches(tx, layout.physical, layout.wall, columns):
        for record_id, *_, organization_id in rows:
            if not is_reachable(record_id):
                add(ID, _Breach(ID, "cannot be reached by a URL", remedy=_UNREACHABLE), record_id, organization_id)
        for position, check in enumerate(checks, 1):
            for breach, record_id, organization_id in check.breaches(
                [(row[0], row[position], row[-1]) for row in rows]
            ):
                add(check.field.name, breach, record_id, organization_id)
    for finding in chain(_cycles(tx, stored), _against_keys(tx, stored)):
        add(*finding)
    for (name, _, kept), records in found.items():
        assert records.first
        listed = ", ".join(records.named + ["..."] * (records.count > SAMPLE))
        subject = f"{quoted(f'{definition.name}.{name}')} of {counted(records.count, 'record')} ({listed})"
        cause = f" {records.first.cause}." if kept else ""
        yield RowFinding(f"{subject} {records.first.message}.{cause} {records.first.remedy}.", kept)


def _cycles(tx: Connection, stored: StoredObject) -> Iterator[tuple[str, _Breach, str, str | None]]:
    cycle = _Breach("cycle", "makes the record its own ancestor", remedy="Give the record another parent")
    for name, link in stored.definition.fields.items():
        if link.is_tree_of(stored.definition.name):
            found = find_cycles(tx, stored.layout, stored.layout.columns[name].physical)
            yield from ((name, cycle, *key) for key in found)


def _against_keys(tx: Connection, stored: StoredObject) -> Iterator[tuple[str, _Breach, str, str | None]]:
    """The rows whose text keys are wrong, and the duplicates that a unique index spares."""
    keys, layout = TextKeys.of(stored), stored.layout
    digests = {key.digest for key in keys.unique_keys}
    columns = [column for column in keys.columns if column not in digests]
    for rows in rekeying.wrong_keys(tx, layout, keys, columns) if columns else ():
        yield from ((ID, _STALE_KEYS, row[-2], row[-1]) for row in rows)
    for key in keys.unique_keys:
        index = keys.indexes[key.index_name]
        alike = "".join(f" AND other.{column} = own.{column}" for column in index.columns[:-1])
        own = "own.id = :id" + (f" AND own.{layout.wall} = :organization" if layout.wall else "")
        tables = f"{layout.physical} AS own, {layout.physical} AS other"
        collides = sa.text(f"SELECT 1 FROM {tables} WHERE {own} AND other.{key.digest} = :digest{alike}")
        for rows in rekeying.wrong_keys(tx, layout, keys, [key.digest]):
            for digest, record_id, organization_id in rows:
                if tx.scalar(collides, {"id": record_id, "organization": organization_id, "digest": digest}):
                    yield index.label, _DUPLICATE, record_id, organization_id


class _FieldCheck:
    def __init__(self, tx: Connection, stored: StoredObject, field: Field, target: Layout | None) -> None:
        self.field, self.column = field, stored.layout.columns[field.name].physical
        self._tx, self._walled, self._target = tx, stored.layout.walled, target
        self._decode = decoder(field)
        self._history = history = FieldHistory(History(tx), stored.definition, field)
        self._rules = rules = [
            rule
            for rule in stored.definition.rules
            if rule["type"] in ("format", "json_schema") and rule["field"] == field.name
        ]
        self._predates = cache(lambda position: history.predates(rules[position]))
        self._scope = Scope({}, clock.now())

    def breaches(self, rows: list[tuple[str, Any, str | None]]) -> Iterator[tuple[_Breach, str, str | None]]:
        """Of (id, column's value, organization) rows."""
        sound = []
        for record_id, stored, organization_id in rows:
            try:
                value = self._decode(stored) if self._decode and stored is not None else stored
                value = value if self.field.kind in MASKED else normalised(self.field, value)
            except BadValueError as error:
                kept = was_accepted(self.field.kind, stored)
                yield _Breach(error.code, error.message, kept, cause=_EARLIER), record_id, organization_id
            except (ValueError, TypeError, ArithmeticError):
                yield _Breach("unreadable", "cannot be read"), record_id, organization_id
            else:
                sound.append((record_id, value, organization_id))
                if breach := self._breach(value):
                    yield breach, record_id, organization_id
        if self._target and (lost := dangling(self._tx, self._target, self._walled, self.field, sound)):
            message = f"names no {quoted(self.field.reference)} record of its organization"
            breach = _Breach("reference_not_found", message, self._history.has_returned)
            yield from ((breach, key, within) for key, _, within in sound if (key, within) in lost)

    def _breach(self, value: Any) -> _Breach | None:
        if self.field.required and is_missing(value):
            return _Breach("required", "is required", self._history.was_optional, "Fill it in")
        if value is None or self.field.kind in MASKED:
            return None
        try:
            check_limits(self.field, value)
        except BadValueError as error:
            return _Breach(error.code, error.message, error.code != "invalid_url" and self._history.allowed(value))
        for position, rule in enumerate(self._rules):
            if any(rule_failures((rule,), Write({self.field.name: value}, None, self._scope, False))):
                message = f"breaks the rule {quoted(rule.get('name') or rule['type'])}"
                return _Breach(f"rule {position}", message, self._predates(position))
        return None
