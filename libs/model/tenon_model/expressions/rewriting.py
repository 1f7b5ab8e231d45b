"""Rewrites an expression's tree, so that it calls Tenon's functions and operators."""

import inspect
import itertools
from collections.abc import Callable
from datetime import datetime, time
from typing import Any, Final

from tenon_model.errors import quoted
from tenon_model.expressions import optionals, syntax
from tenon_model.expressions.evaluation import BLANK, ExpressionError, charged
from tenon_model.expressions.functions import FUNCTIONS
from tenon_model.expressions.operators import EQUALITIES, OPERATORS, instant_if_dated, is_temporal
from tenon_model.expressions.syntax import Node

TYPES: Final = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}
NAMESPACES: Final = {"google", "optional"}

_OF_INSTANTS = {
    *("int", "timestamp", "getFullYear", "getMonth", "getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear"),
    *("getHours", "getMinutes", "getSeconds"),
}
_STANDARD = TYPES | _OF_INSTANTS | {"size", "dyn", "duration", "of", "none", "or", "orValue", "hasValue", "value"}
_OF_DAYS = {"today", "daysFromNow", "daysAgo", "date", "addDays", "addMonths"}
_TAKE_NULL = {
    *("_==_", "_!=_", "upper", "lower", "trim", "contains", "startsWith", "endsWith", "matches", "min", "max"),
    *("isBlank", "isEmpty", "coalesce", "len", "type", "dyn", "of", "orValue", "_?._", "_[?_]"),
}


def _day(value: Any) -> Any:
    """A computed day is written as a date field's is."""
    return value.date().isoformat() if isinstance(value, datetime) and value.time() == time() else value


def _present(value: Any, name: str) -> Any:
    if value is None:
        raise ExpressionError(f"{BLANK}: {name}")
    return value


_OURS: Final[dict[str, Callable[..., Any]]] = {
    **FUNCTIONS,
    **OPERATORS,
    **EQUALITIES,
    "@charged": charged,
    "@instant": instant_if_dated,
    "@day": _day,
    "@present": _present,
}


def _arities(function: Callable[..., Any]) -> range:
    parameters = inspect.signature(function).parameters.values()
    return range(sum(each.default is each.empty for each in parameters), len(parameters) + 1)


_ARITIES = {name: _arities(function) for name, function in _OURS.items()}
_ALIAS = {name: f"tenon_{number}" for number, name in enumerate(_OURS)}

OVERLOADS: Final = [(_ALIAS[name], _OURS[name], _ARITIES[name]) for name in _OURS]
"""What a rewritten tree calls: each name, its function, and the numbers of arguments that it takes."""


class Rewriter:
    """Rewrites one tree in place. Raises ExpressionError if it calls what does not exist."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._ids = itertools.count(max(node.id for node, _ in syntax.walk(root)) + 10_000)
        self._optional = optionals.confine(root, self._ids)

    def redirect_calls(self) -> None:
        self._rewrite(self._root, False)

    def name_blanks(self) -> None:
        """Makes a null fail under its variable's name, wherever it would fail anyway. Comes before the redirection."""
        strict = [self._root]
        for node, _ in syntax.walk(self._root):
            operands = syntax.children(node)
            if node.HasField("select") or node.HasField("loop") or node.call.function == "_?_:_":
                strict.append(operands[0])
            elif node.call.function == "@in":
                strict.append(operands[1])
            elif node.HasField("call") and node.call.function not in _TAKE_NULL:
                strict += operands
        paths = [(node, _path(node)) for node in strict if node.id not in self._optional]
        named = [(node, path) for node, path in paths if path and _is_variable(path.partition(".")[0])]
        for node, path in reversed(named):  # the innermost first, since wrapping a node copies it
            name = type(node)(id=next(self._ids))
            name.constant.text = path
            self._replace(node, "@present", [node, name])

    def _rewrite(self, node: Node, multiplied: bool) -> None:
        """A loop, a list or a map can hold many copies of a variable, so there each read is charged."""
        chargeable = multiplied and node.id not in self._optional
        if name := _variable_read(node):
            if chargeable and _is_variable(name) and not node.select.test_only:
                self._call(node, "@charged", [node])
            return
        name, operands = node.call.function, syntax.children(node)
        opens_optional = any(operand.id in self._optional for operand in operands)
        native = name in EQUALITIES and (opens_optional or any(map(_is_never_temporal, operands)))
        days = [side for side in operands if name in ("_+_", "string") and side.call.function in _OF_DAYS]
        multiplied = multiplied or node.HasField("list") or node.HasField("struct")
        for position, child in enumerate(operands):
            self._rewrite(child, multiplied or (node.HasField("loop") and position > 1))
        for day in days:
            self._call(day, "@day", [day])
        if node.HasField("call") and not native:
            self._redirect(node, name, operands)
        if chargeable and opens_optional:
            self._call(node, "@charged", [node])

    def _redirect(self, node: Node, name: str, arguments: list[Node]) -> None:
        if name in _OURS:
            if len(arguments) not in _ARITIES[name]:
                counts = " or ".join(map(str, _ARITIES[name]))
                raise ExpressionError(f"{name}() takes {counts} arguments, not {len(arguments)}")
            if not (arguments and arguments[0].ident.name.startswith("@")):  # a macro adds to its own accumulator
                self._call(node, name, arguments)
        elif name in _OF_INSTANTS and arguments:
            self._call(arguments[0], "@instant", [arguments[0]])
        elif name[0].isalpha() and name not in _STANDARD:
            raise ExpressionError(f"there is no function {quoted(name)}")

    def _call(self, node: Node, name: str, arguments: list[Node]) -> None:
        self._replace(node, _ALIAS[name], arguments)

    def _replace(self, node: Node, function: str, arguments: list[Node]) -> None:
        call = type(node)(id=next(self._ids))
        call.call.function = function
        call.call.args.extend(arguments)
        node.CopyFrom(call)


def _is_variable(name: str) -> bool:
    return not name.startswith("@") and name not in TYPES and name not in NAMESPACES


def _variable_read(node: Node) -> str:
    """The variable of `a` or `a.b.c`, and "" for any other node."""
    while node.HasField("select"):
        node = node.select.operand
    return str(node.ident.name)


def _path(node: Node) -> str:
    """`a.b.c` for that or for `a['b'].c`, and "" for any other node."""
    if node.HasField("select") and not node.select.test_only:
        operand, field = node.select.operand, node.select.field
    elif node.call.function == "_[_]":
        operand, field = node.call.args[0], node.call.args[1].constant.text
    else:
        return str(node.ident.name)
    return f"{start}.{field}" if field and (start := _path(operand)) else ""


def _is_never_temporal(node: Node) -> bool:
    """True of a type too, which cannot pass through Python."""
    if node.HasField("list"):
        return all(map(_is_never_temporal, node.list.elements))
    if node.HasField("constant"):
        return not is_temporal(node.constant.text)
    return node.call.function == "type" or _variable_read(node) in TYPES | NAMESPACES
