"""Formulas as SQL, for those that a database can compute to exactly the values that a read shows.

An expression has a value, is null, or fails. In SQL the last two are both NULL, so each carries a condition that tells
them apart. `&&`, `||` and `!` treat a failure as SQL treats NULL.
"""

import math
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, tzinfo
from typing import Any

import msgspec

from tenon_model import clock, numbers
from tenon_model.caching import cached
from tenon_model.expressions import ExpressionError, syntax
from tenon_model.expressions.functions import DATABASE_FUNCTIONS
from tenon_model.expressions.operators import instant_if_dated, is_temporal
from tenon_model.expressions.syntax import Node
from tenon_model.objects.field_types import TEXTUAL, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.variables import USER_VARIABLES
from tenon_model.structs import replace
from tenon_store.backends.base.dialect import Dialect
from tenon_store.sql.comparisons import Term
from tenon_store.sql.fragments import FALSE, TRUE, Sql, any_of, joined, sql

_DEPTH = 45
"""Entries of the stack of SQLite's parser, which has 100 for the whole statement."""
_FIRST, _LATER = 3, 5
"""What an operand takes of it."""
_SIZE = 300
"""Operations in the SQL, where some operands stand twice."""
_RELATIONS = {"_<_": "<", "_<=_": "<=", "_>_": ">", "_>=_": ">="}
_TYPED = (Kind.NUMBER, Kind.BOOLEAN, Kind.DATE, Kind.DATETIME, Kind.TIME)
_MOMENTS = {Kind.DATE, Kind.DATETIME}
_TEXTS = {Kind.TEXT, Kind.DATE}
_OF_DAYS = ("today", "daysFromNow", "daysAgo", "date", "addDays")
_NULL = Sql("NULL")


class _UntranslatableError(Exception):
    """The database cannot be trusted to give the same values."""


class _Value(msgspec.Struct, frozen=True):
    sql: Sql
    """A boolean is a condition."""
    kind: Kind | None
    """None for the constant null, and JSON for what can only be tested for null."""
    blank: Sql = FALSE
    """Whether it is null, rather than a failure."""
    fallible: bool = True
    size: int = 1
    text: str | None = None
    """Of a constant."""


def formula_term(
    dialect: Dialect,
    formula: Field,
    fields: Mapping[str, Field],
    term_of: Callable[[str], Term],
    evaluate: Callable[[str], Any],
    zone: Callable[[], tzinfo],
) -> Term | None:
    """None if the database cannot compute it.

    `term_of` gives the record's other fields. `evaluate` gives a part that reads only the clock or the caller.
    """
    try:
        value = _Translation(dialect, fields, term_of, evaluate, zone).formula(formula, 0)
    except (_UntranslatableError, ExpressionError):
        return None
    if value.kind in (None, Kind.JSON):
        return None
    result = sql("CAST({} AS INTEGER)", value.sql) if value.kind is Kind.BOOLEAN else sql("{}", value.sql)
    return Term(formula.name, result, field_of(formula.name, value.kind), computed=value.kind is Kind.NUMBER)


def field_of(name: str, kind: Kind | None) -> Field:
    """A plain field for values of that kind."""
    return Field.of(name, {"type": str(kind)}, "")


@cached(4, per_character=100, per_entry=2_000)
def _tree(source: str) -> Any:
    return syntax.tree(source)


def _require(holds: object) -> None:
    if not holds:
        raise _UntranslatableError


def _made(kind: Kind | None, text: Sql, *operands: _Value, blank: Sql = FALSE) -> _Value:
    """`operands` names each as often as it stands in the SQL."""
    size = 1 + sum(operand.size for operand in operands)
    _require(size <= _SIZE)
    return _Value(text, kind, blank, size=size)


def _common_kind(left: _Value, right: _Value) -> Kind | None:
    kinds = {left.kind, right.kind} - {None}
    _require(len(kinds) == 1)
    return kinds.pop()


def _is_null(value: _Value) -> Sql:
    if not value.fallible:
        return value.blank
    return sql("CASE WHEN {} THEN TRUE WHEN {} IS NOT NULL THEN FALSE END", value.blank, value.sql)


def _if_blank(value: _Value, then: Sql, otherwise: Sql) -> Sql:
    if value.blank in (TRUE, FALSE):
        return then if value.blank is TRUE else otherwise
    return sql("CASE WHEN {} THEN {} ELSE {} END", value.blank, then, otherwise)


class _Translation:
    def __init__(
        self,
        dialect: Dialect,
        fields: Mapping[str, Field],
        term_of: Callable[[str], Term],
        evaluate: Callable[[str], Any],
        zone: Callable[[], tzinfo],
    ) -> None:
        self._dialect, self._zone = dialect, zone
        self._spelling, self._fields, self._term_of, self._evaluate = dialect.formulas, fields, term_of, evaluate

    def formula(self, field: Field, depth: int) -> _Value:
        """As it is served, and as other formulas see it: a failure is null."""
        value = self._node(_tree(field.formula or "").parsed.root, depth)
        if field.body.get("returnType") == "date":
            if value.kind is Kind.DATETIME:
                value = _made(Kind.DATE, self._day(value.sql), value, value)
        elif value.kind is Kind.NUMBER and field.scale is not None:
            value = _made(Kind.NUMBER, self._spelling.rounded(value.sql, field.scale), value)
        return replace(value, blank=sql("({} IS NULL)", value.sql), fallible=False)

    def _day(self, instant: Sql) -> Sql:
        """A midnight in UTC is a date already."""
        day = sql("substr({}, 1, 10)", instant)
        if (zone := self._zone()) is UTC:
            return day
        local = self._dialect.local_day(instant, zone)
        return sql("CASE WHEN substr({}, 11) = 'T00:00:00.000Z' THEN {} ELSE {} END", instant, day, local)

    def _node(self, node: Node, depth: int) -> _Value:
        _require(depth <= _DEPTH)
        if node.HasField("constant"):
            name, value = next(((kind.name, value) for kind, value in node.constant.ListFields()), ("bytes", None))
            _require(name not in ("bytes", "unsigned"))
            return self._constant(None if name == "null" else value)
        if node.HasField("select"):
            return self._selection(node, depth)
        _require(node.HasField("call"))
        name, children = node.call.function, syntax.children(node)
        _require(name in DATABASE_FUNCTIONS or not name[0].isalpha())
        if name in ("now", "today", "daysFromNow", "daysAgo") and all(
            each.constant.HasField("whole") for each in children
        ):
            return self._constant(self._evaluate(f"{name}({', '.join(str(each.constant.whole) for each in children)})"))
        if name == "@in":
            _require(children[1].HasField("list") and not children[1].list.optional_positions)
            return self._among(
                *(self._node(each, depth + 2 * _LATER) for each in (children[0], *children[1].list.elements))
            )
        _require(name != "_+_" or not any(each.call.function in _OF_DAYS for each in children))
        operands = [self._node(each, depth + (_LATER if at else _FIRST)) for at, each in enumerate(children)]
        return self._call(name, operands)

    def _constant(self, value: Any) -> _Value:
        if value is None:
            return _Value(_NULL, None, TRUE, fallible=False)
        if isinstance(value, bool):
            return _Value(TRUE if value else FALSE, Kind.BOOLEAN, fallible=False)
        if isinstance(value, datetime):
            _require(value.microsecond % 1_000 == 0)
            return _Value(self._spelling.text(clock.instant_text(value)), Kind.DATETIME, fallible=False)
        if isinstance(value, str):
            _require("\0" not in value)
            return _Value(self._spelling.text(value), Kind.TEXT, fallible=False, text=value)
        _require(isinstance(value, int | float) and math.isfinite(value))
        return _Value(self._spelling.number(numbers.nearest(numbers.decimal_of(value))), Kind.NUMBER, fallible=False)

    def _selection(self, node: Node, depth: int) -> _Value:
        path: list[str] = []
        while node.HasField("select"):
            _require(not node.select.test_only and node.select.field.isidentifier())
            path, node = [node.select.field, *path], node.select.operand
        if node.ident.name in USER_VARIABLES:
            return self._constant(self._evaluate(".".join([node.ident.name, *path])))
        _require(node.ident.name == "record" and len(path) == 1 and path[0] in self._fields)
        if (field := self._fields[path[0]]).formula:
            return self.formula(field, depth + _LATER)
        term = self._term_of(field.name)
        value, kind = term.sql, Kind.TEXT if term.field.kind in TEXTUAL else term.field.kind
        if not term.comparable or kind not in (Kind.TEXT, *_TYPED):
            kind = Kind.JSON
        elif kind is Kind.BOOLEAN:
            value = sql("({} = 1)", value)
        elif kind is Kind.NUMBER and not term.computed:
            value = self._spelling.stored_number(value)
        blank = sql("({} IS NULL)", term.sql)
        return _Value(value, kind, blank, fallible=False, size=10 if field.summary else 1)

    def _call(self, name: str, values: list[_Value]) -> _Value:  # noqa: C901
        spelling, kinds, parts = self._spelling, [each.kind for each in values], [each.sql for each in values]
        match name, kinds:
            case "_+_" | "_-_" | "_*_" | "_/_" | "_%_", [Kind.NUMBER, Kind.NUMBER]:
                return _made(Kind.NUMBER, spelling.arithmetic(name[1], *parts), *values)
            case "-_", [Kind.NUMBER]:
                return self._call("_-_", [self._constant(0), *values])
            case "abs" | "round" | "floor" | "ceil", [Kind.NUMBER]:
                return _made(Kind.NUMBER, spelling.function(name, *parts), *values)
            case "_+_", [_, _] if set(kinds) <= _TEXTS | _MOMENTS and set(kinds) & _TEXTS:
                return _made(Kind.TEXT, sql("({} || {})", *parts), *values)
            case "_&&_" | "_||_", [Kind.BOOLEAN, Kind.BOOLEAN]:
                return _made(Kind.BOOLEAN, sql("({} AND {})" if name == "_&&_" else "({} OR {})", *parts), *values)
            case "!_", [Kind.BOOLEAN]:
                return _made(Kind.BOOLEAN, sql("(NOT {})", *parts), *values)
            case "_==_", [_, _]:
                return self._equal(*values)
            case "_!=_", [_, _]:
                return self._call("!_", [self._equal(*values)])
            case "_<_" | "_<=_" | "_>_" | "_>=_", [_, _] if Kind.BOOLEAN not in kinds:
                return _made(Kind.BOOLEAN, sql(f"({{}} {_RELATIONS[name]} {{}})", *self._alike(*values)), *values)
            case "_?_:_", [Kind.BOOLEAN, _, _]:
                return self._choice(*values)
            case "coalesce", [_, _]:
                return self._coalesce(*values)
            case "min" | "max", [first, second] if first is second and first in (Kind.NUMBER, *_MOMENTS):
                return self._extreme("<=" if name == "min" else ">=", *values)
            case "isBlank", [Kind.TEXT]:
                return _made(Kind.BOOLEAN, _if_blank(values[0], TRUE, sql("({} = '')", *parts)), *values, *values)
            case "isBlank", [kind] if kind in _TYPED:
                return self._equal(values[0], self._constant(None))
            case "date" | "datetime", [_]:
                return _made(Kind.DATETIME, self._instant(*values), *values)
            case "addDays", [_, Kind.NUMBER]:
                return _made(Kind.DATETIME, spelling.add_days(self._instant(values[0]), parts[1]), *values)
            case "daysBetween", [_, _]:
                return _made(Kind.NUMBER, spelling.days_between(*map(self._instant, values)), *values)
        raise _UntranslatableError

    def _instant(self, value: _Value) -> Sql:
        if isinstance(moment := instant_if_dated(value.text), datetime):
            return self._constant(moment).sql
        _require(value.kind in _MOMENTS)
        return sql("({} || 'T00:00:00.000Z')", value.sql) if value.kind is Kind.DATE else value.sql

    def _alike(self, left: _Value, right: _Value) -> tuple[Sql, Sql]:
        """Both in a form that compares as they do. Two texts compare as instants if both look like one."""
        kinds = {left.kind, right.kind}
        is_plain_text = kinds <= _TEXTS and any(v.text is not None and not is_temporal(v.text) for v in (left, right))
        if is_plain_text or kinds in ({Kind.NUMBER}, {Kind.BOOLEAN}, {Kind.DATE}):
            return left.sql, right.sql
        return self._instant(left), self._instant(right)

    def _equal(self, left: _Value, right: _Value) -> _Value:
        if left.kind is None or right.kind is None:
            other = right if left.kind is None else left
            return _made(Kind.BOOLEAN, _is_null(other), other, other)
        equal = _if_blank(right, _is_null(left), sql("({} = {})", *self._alike(left, right)))
        return _made(Kind.BOOLEAN, _if_blank(left, _is_null(right), equal), *[left, right] * 3)

    def _among(self, value: _Value, *members: _Value) -> _Value:
        _require(members and not any(member.fallible for member in members))
        tests = [self._equal(value, member) for member in members]
        return _made(Kind.BOOLEAN, sql("({})", joined(" OR ", [test.sql for test in tests])), *tests)

    def _choice(self, condition: _Value, then: _Value, otherwise: _Value) -> _Value:
        choose = "CASE {} WHEN TRUE THEN {} WHEN FALSE THEN {} END"
        is_never_null = then.blank is FALSE and otherwise.blank is FALSE
        blank = FALSE if is_never_null else sql(f"({choose} IS TRUE)", condition.sql, then.blank, otherwise.blank)
        chosen = sql(choose, condition.sql, then.sql, otherwise.sql)
        return _made(_common_kind(then, otherwise), chosen, condition, then, otherwise, blank=blank)

    def _coalesce(self, value: _Value, fallback: _Value) -> _Value:
        """A function fails if any of its arguments does."""
        kind = _common_kind(value, fallback)
        chosen = _if_blank(value, fallback.sql, value.sql)
        if fallback.fallible:
            chosen = sql(
                "CASE WHEN {} THEN {} END", any_of([fallback.blank, sql("{} IS NOT NULL", fallback.sql)]), chosen
            )
        blank = FALSE if fallback.blank is FALSE else sql("({} AND {})", value.blank, fallback.blank)
        return _made(kind, chosen, value, value, *[fallback] * 3, blank=blank)

    def _extreme(self, wins: str, left: _Value, right: _Value) -> _Value:
        """Null loses to any value."""
        both = sql(f"CASE {{}} {wins} {{}} WHEN TRUE THEN {{}} WHEN FALSE THEN {{}} END", *[left.sql, right.sql] * 2)
        chosen = _if_blank(right, left.sql, _if_blank(left, right.sql, both))
        blank = FALSE if FALSE in (left.blank, right.blank) else sql("({} AND {})", left.blank, right.blank)
        return _made(left.kind, chosen, *[left, right] * 4, blank=blank)
