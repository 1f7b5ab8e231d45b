"""Row policies as SQL. `tenon_model.policies` says what they may contain."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from tenon_model import policies
from tenon_model.errors import TenonError
from tenon_model.policies import Comparison, Condition, ConditionGroup, FieldValue, Negation, PolicyError, UserValue
from tenon_records.schema.objects import RecordObject
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import ORDERINGS, Term, comparison
from tenon_store.sql.fragments import FALSE, TRUE, Sql, all_of, any_of, negated, sql

_BETWEEN_VALUES: dict[str, Callable[[Any, Any], bool]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$lt": operator.lt,
    "$lte": operator.le,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$in": lambda value, values: value in values,
}


def policy_condition(source: str, subject: RecordObject, user: Mapping[str, Any], dialect: Dialect) -> Sql:
    """No row passes a policy that does not fit the object, or that reads something which this user lacks."""
    try:
        predicate = policies.parse(source)
        predicate.check(subject.fields)
        if any(user[key] is None for key in predicate.user_keys):
            return FALSE
        return _Translation(subject, user, dialect).condition(predicate.condition, inverted=False)
    except (PolicyError, TenonError):
        return FALSE


class _Translation:
    def __init__(self, subject: RecordObject, user: Mapping[str, Any], dialect: Dialect) -> None:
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
        if isinstance(right, Term):
            return _between_fields(left, test.operator, right)
        if isinstance(left, Term):
            return comparison(
                self._dialect, left, "$contains" if test.operator == policies.HAS else test.operator, right
            )
        return TRUE if _BETWEEN_VALUES[test.operator](left, right) else FALSE

    def _operand(self, operand: Any) -> Any:
        if isinstance(operand, FieldValue):
            return Term(operand.name, self._subject.columns[operand.name], self._subject.fields[operand.name])
        return self._user[operand.key] if isinstance(operand, UserValue) else operand


def _between_fields(left: Term, relation: str, right: Term) -> Sql:
    if relation in ORDERINGS:
        return sql(f"{{}} {ORDERINGS[relation]} {{}}", left.sql, right.sql)
    equal = sql("({} = {} OR {} IS NULL AND {} IS NULL)", left.sql, right.sql, left.sql, right.sql)
    return equal if relation == "$eq" else negated(equal)
