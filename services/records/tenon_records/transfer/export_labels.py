"""Labels in an export. One is written only where an import could take it for nothing else."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from tenon_model.folding import fold
from tenon_model.objects.field_types import TEXTS
from tenon_model.objects.fields import Field
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, scoped
from tenon_records.query.labels import RecordNames, option_labels
from tenon_records.transfer.cells import spelling
from tenon_records.transfer.export_formats import Piece
from tenon_records.transfer.imports.matching import Finder, keys_of
from tenon_store.sql.fragments import bound, sql
from tenon_store.sql.text import folded

_REPEATED_NAMES = 20_000
"""With more, an object's records are all written as ids."""
_COMPARED_LENGTH = 200
"""Names that begin with as much alike count as one."""


def headings(accessor: ObjectAccessor, fields: Sequence[Field]) -> list[str]:
    readable = (field for name, field in accessor.object.fields.items() if name not in accessor.access.hidden)
    labels = _distinct({field.name: field.label if isinstance(field.label, str) else field.name for field in readable})
    return [labels.get(field.name, field.name) for field in fields]


class CellLabels:
    """Replaces the options and lookups of one export."""

    def __init__(self) -> None:
        self._repeated: dict[str, set[int]] = {}
        """By object whose names are written: the hashes of those that several records have."""

    def plan_start(self, scope: RequestScope, fields: Sequence[Field]) -> Callable[[Statements], None]:
        targets = _targets(scope, fields)

        def work(statements: Statements) -> None:
            self._repeated = {}
            for name, target in targets.items():
                key = folded(scope.dialect, target.accessor.value(target.field.name).sql)
                keys = scoped(
                    target.accessor, Purpose.READ, sql(f"substr(trim({{}}), 1, {_COMPARED_LENGTH}) AS k", key)
                )
                repeats = "SELECT k FROM ({}) AS names GROUP BY k HAVING count(*) > 1 LIMIT {}"
                with statements.within_deadline():
                    rows = statements.rows(sql(repeats, keys, bound(_REPEATED_NAMES + 1)))
                if len(rows) <= _REPEATED_NAMES:
                    self._repeated[name] = {hash(row[0]) for row in rows}

        return work

    def plan_piece(self, scope: RequestScope, fields: Sequence[Field]) -> Callable[[Statements, Piece], Piece]:
        targets = _targets(scope, fields)

        def labels(statements: Statements, field: Field, values: Sequence[Any]) -> dict[str, str]:
            if field.options:
                return _distinct({value: value for value in field.options} | option_labels(field))
            if field.reference not in targets or field.reference not in self._repeated:
                return {}
            ids = {one for some in values for one in some or ()} if field.multiple else set(filter(None, values))
            repeated, target = self._repeated[field.reference], targets[field.reference]
            names = {
                record_id: name
                for record_id, name in target.of(statements, ids).items()
                if name == name.strip() and hash(fold(name)[:_COMPARED_LENGTH]) not in repeated
            }
            other_keys = keys_of(scope, field).keys() - {target.field.name}
            rivals = Finder(scope, statements, scope.passing_ids).named(
                target.accessor, other_keys, set(names.values())
            )
            return {key: name for key, name in names.items() if name not in rivals or rivals[name] == {key}}

        def relabel(statements: Statements, piece: Piece) -> Piece:
            for place, (field, values) in enumerate(zip(fields, piece, strict=True)):
                if (field.options or field.reference) and (found := labels(statements, field, values)):
                    if field.multiple:
                        piece[place] = [some and [found.get(one, one) for one in some] for some in values]
                    else:
                        piece[place] = list(map(found.get, values, values))
            return piece

        return relabel


def _targets(scope: RequestScope, fields: Sequence[Field]) -> dict[str, RecordNames]:
    """People share names and change them, so the platform's records stay ids."""
    lookups = {field.reference: field for field in fields if field.reference and not field.reference.startswith("sys_")}
    found = {name: RecordNames.behind(scope, lookup) for name, lookup in lookups.items()}
    return {name: names for name, names in found.items() if names and names.field.kind in TEXTS}


def _distinct(labels: dict[str, str]) -> dict[str, str]:
    """Those that resemble no other label and no other key."""
    uses = Counter(form for key, label in labels.items() for form in {spelling(key), spelling(label)})
    return {key: label for key, label in labels.items() if label.strip() and uses[spelling(label)] == 1}
