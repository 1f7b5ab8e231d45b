"""A row policy's CEL, as SQL. It may compare fields with constants, with each other and with `current_user`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from tenon_model import limits
from tenon_model.errors import TenonError
from tenon_model.expressions import ExpressionError, syntax
from tenon_model.expressions.syntax import Node
from tenon_records.comparisons import ORDERINGS, Term, comparison
from tenon_records.objects import RecordObject, is_textual
from tenon_records.sql import FALSE, TRUE, Dialect, Sql, all_of, any_of, negated, sql

_RELATIONS = {"_==_": "$eq", "_!=_": "$ne", "_<_": "$lt", "_<=_": "$lte", "_>_": "$gt", "_>=_": "$gte"}
_MIRRORED = {"$eq": "$eq", "$ne": "$ne", "$lt": "$gt", "$lte": "$gte", "$gt": "$lt", "$gte": "$lte", "$in": "$contains"}
_OPERATORS = _RELATIONS | {"@in": "$in"} | {name: f"${name}" for name in ("startsWith", "endsWith", "contains")}


def policy_condition(source: str, subject: RecordObject, user: Mapping[str, Any], dialect: Dialect) -> Sql:
    """No row passes a policy that does not compile, or that reads something which this user lacks."""
    try:
        return _Translation(subject, user, dialect).condition(_root(source), inverted=False)
    except (ExpressionError, TenonError):
        return FALSE


@lru_cache(maxsize=1024)
def _root(source: str) -> Node:
    if len(source) > limits.EXPRESSION_LENGTH:
        raise ExpressionError
    return syntax.tree(source).parsed.root


class _Translation:
    def __init__(self, subject: RecordObject, user: Mapping[str, Any], dialect: Dialect) -> None:
        self._subject, self._user, self._dialect = subject, user, dialect

    def condition(self, node: Node, *, inverted: bool) -> Sql:
        function, arguments = node.call.function, syntax.children(node)
        if function == "!_":
            return self.condition(arguments[0], inverted=not inverted)
        if function in ("_&&_", "_||_"):
            combined = any_of if (function == "_||_") != inverted else all_of
            return combined(self.condition(argument, inverted=inverted) for argument in arguments)
        if function == "@in" and arguments[1].HasField("list"):
            test = self._listed(self._side(arguments[0]), list(map(self._side, arguments[1].list.elements)))
        elif function in _OPERATORS and len(arguments) == 2:
            test = self._compared(self._side(arguments[0]), _OPERATORS[function], self._side(arguments[1]))
        else:
            flag = self._side(node)
            if not isinstance(flag, Term | bool):
                raise ExpressionError
            test = self._compared(flag, "$eq", True)
        return negated(test) if inverted else test

    def _listed(self, left: Any, elements: list[Any]) -> Sql:
        """`in` with a list that is written out, and so may hold fields."""
        values = [each for each in elements if not isinstance(each, Term)]
        by_field = [self._compared(left, "$eq", each) for each in elements if isinstance(each, Term)]
        return any_of([self._compared(left, "$in", values), *by_field])

    def _compared(self, left: Any, operator: str, right: Any) -> Sql:
        if isinstance(left, Term) and isinstance(right, Term):
            return _between_fields(left, operator, right)
        if isinstance(left, Term):
            return comparison(self._dialect, left, operator, right)
        if isinstance(right, Term):
            if operator not in _MIRRORED or (operator == "$in" and not right.field.multiple):
                raise ExpressionError
            return comparison(self._dialect, right, _MIRRORED[operator], left)
        if operator == "$in" and isinstance(right, list):
            return TRUE if left in right else FALSE
        if operator not in ("$eq", "$ne"):
            raise ExpressionError
        return TRUE if (left == right) == (operator == "$eq") else FALSE

    def _side(self, node: Node) -> Any:
        """A term or a value."""
        if node.HasField("constant"):
            kinds = node.constant.ListFields()
            if not kinds:
                raise ExpressionError
            return None if kinds[0][0].name == "null" else kinds[0][1]
        if node.HasField("list"):
            values = [self._side(element) for element in node.list.elements]
            if any(isinstance(value, Term) for value in values):
                raise ExpressionError
            return values
        holder = None if node.select.test_only else node.select.operand.ident.name
        if holder == "current_user" and self._user.get(node.select.field) is not None:
            return self._user[node.select.field]
        name = node.select.field if holder == "record" else node.ident.name
        if name not in self._subject.columns:
            raise ExpressionError
        return Term(name, self._subject.columns[name], self._subject.fields[name])


def _between_fields(left: Term, operator: str, right: Term) -> Sql:
    alike = left.field.kind is right.field.kind or (is_textual(left.field) and is_textual(right.field))
    if not (alike and left.comparable and right.comparable) or operator not in _RELATIONS.values():
        raise ExpressionError
    if operator in ORDERINGS:
        return sql(f"{{}} {ORDERINGS[operator]} {{}}", left.sql, right.sql)
    equal = sql("({} = {} OR {} IS NULL AND {} IS NULL)", left.sql, right.sql, left.sql, right.sql)
    return equal if operator == "$eq" else negated(equal)
