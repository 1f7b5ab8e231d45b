"""Row policies as SQL. `tenon_model.policies` says what they may contain."""

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from tenon_model import policies
from tenon_model.errors import TenonError
from tenon_model.objects.fields import Field
from tenon_model.policies import (
    Comparison,
    Condition,
    ConditionGroup,
    FieldValue,
    Negation,
    PolicyError,
    Predicate,
    UserValue,
)
from tenon_records.schema.objects import RecordObject
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import Term
from tenon_store.sql.field_comparisons import field_comparison
from tenon_store.sql.filters import path_comparison
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, negated
from tenon_store.sql.lookups import Lookup, Path

_BETWEEN_VALUES: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$lt": operator.lt,
    "$lte": operator.le,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$in": lambda value, values: value in values,
}


class PolicySubject(msgspec.Struct, frozen=True):
    """The object that a policy tests, and what its lookups reach: any row inside the caller's wall."""

    object: RecordObject
    find: Callable[[str], RecordObject | None]
    wall: Callable[[RecordObject], Sql]

    def fields_of(self, name: str) -> Mapping[str, Field] | None:
        return found.fields if (found := self.find(name)) else None

    def path(self, name: str) -> Path:
        """Of a predicate that fits the object."""
        *links, last = name.split(".")
        current, lookups = self.object, []
        for link in links:
            target = self.find(current.fields[link].reference or "")
            assert target
            lookups.append(Lookup(_term(current, link), target.table, self.wall(target), target.name == current.name))
            current = target
        return Path(tuple(lookups), _term(current, last))


def lookups_followed(
    predicates: Iterable[Predicate], subject: RecordObject, find: Callable[[str], RecordObject | None]
) -> dict[tuple[str, ...], str]:
    """Each row of lookups that the predicates follow, with the object that it leads to."""
    found = {}
    for path in {tuple(name.split(".")[:-1]) for predicate in predicates for name in predicate.fields}:
        current = subject
        for length, link in enumerate(path, 1):
            field = current.fields.get(link)
            if not (field and field.reference and not field.multiple and (target := find(field.reference))):
                break
            found[path[:length]], current = target.name, target
    return found


def policy_condition(source: str, subject: PolicySubject, user: Mapping[str, Any], dialect: Dialect) -> Sql:
    """No row passes a policy that does not fit the object, or that reads something which this user lacks."""
    try:
        predicate = policies.parse(source)
        predicate.check(subject.object.fields, subject.fields_of)
        if any(user[key] is None for key in predicate.user_keys):
            return FALSE
        return _Translation(subject, user, dialect).condition(predicate.condition, inverted=False)
    except (PolicyError, TenonError):
        return FALSE


def _term(subject: RecordObject, name: str) -> Term:
    return Term(name, subject.columns[name], subject.fields[name])


class _Translation:
    def __init__(self, subject: PolicySubject, user: Mapping[str, Any], dialect: Dialect) -> None:
        self._subject, self._user, self._dialect = subject, user, dialect

    def condition(self, condition: Condition, *, inverted: bool) -> Sql:
        if isinstance(condition, Negation):
            return self.condition(condition.inner, inverted=not inverted)
        if isinstance(condition, ConditionGroup):
            combined = any_of if condition.any != inverted else all_of
            return combined(self.condition(part, inverted=inverted) for part in condition.parts)
        test = self._compared(condition)
        return negated(test) if inverted else test

    def _compared(self, test: Comparison) -> Sql:
        left, right = self._operand(test.left), self._operand(test.right)
        dialect = self._dialect
        if isinstance(right, Path):
            return field_comparison(dialect, left.value(dialect), test.operator, right.value(dialect), None)
        if isinstance(left, Path):
            return path_comparison(
                dialect, left, "$contains" if test.operator == policies.HAS else test.operator, right
            )
        return TRUE if _BETWEEN_VALUES[test.operator](left, right) else FALSE

    def _operand(self, operand: Any) -> Any:
        if isinstance(operand, FieldValue):
            return self._subject.path(operand.name)
        return self._user[operand.key] if isinstance(operand, UserValue) else operand
