"""Compiles and evaluates an expression. Its tree is rewritten first, so that it calls Tenon's functions."""

import inspect
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

from tenon_model import clock, limits, numbers
from tenon_model.errors import quoted
from tenon_model.expressions import functions, syntax
from tenon_model.expressions.functions import ExpressionError
from tenon_model.expressions.syntax import Node

_DATE = re.compile(r"\d{4}-\d\d-\d\d(T|$)")
_TYPES = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}
_STANDARD = _TYPES | {
    *("size", "dyn", "timestamp", "duration", "orValue", "or", "hasValue", "value", "getFullYear", "getMonth"),
    *("getDate", "getDayOfMonth", "getDayOfWeek", "getDayOfYear", "getHours", "getMinutes", "getSeconds"),
    "getMilliseconds",
}
_OURS = functions.FUNCTIONS | functions.OPERATORS | functions.DATE_COMPARISONS | {"@charged": functions.charged}
_ARITY = {name: len(inspect.signature(function).parameters) for name, function in _OURS.items()}
_ALIAS = {name: f"tenon_{number}" for number, name in enumerate(_OURS)}


@dataclass(frozen=True, slots=True)
class Program:
    source: str
    variables: frozenset[str]
    """Those that it reads."""
    _selected: dict[str, set[str]]
    """For each variable of which it only selects fields, those fields. The others need not be handed over."""
    _expression: Any

    def evaluate(self, variables: Mapping[str, Any], now: int) -> Any:
        """Variables and the result are JSON values and datetimes. `now` is an instant. Raises ExpressionError."""
        token = functions.running.set(functions.Evaluation(clock.datetime_of(now)))
        try:
            data = {name: _for_cel(self._needed(name, variables[name])) for name in self.variables if name in variables}
            result = self._expression.eval(data=data)
            if result.type().name() == "ERROR":
                raise ExpressionError(_cause(result.value()))
            return result.plain_value()
        except (RuntimeError, ValueError, OverflowError) as error:
            raise ExpressionError(_cause(error)) from None
        finally:
            functions.running.reset(token)

    def holds(self, variables: Mapping[str, Any], now: int) -> bool:
        """Whether the value is `true`. An expression that fails does not hold."""
        try:
            return self.evaluate(variables, now) is True
        except ExpressionError:
            return False

    def may_read(self, variable: str, field: str) -> bool:
        return variable in self.variables and field in self._selected.get(variable, (field,))

    def _needed(self, name: str, value: Any) -> Any:
        if name in self._selected and isinstance(value, dict):
            return {field: value[field] for field in self._selected[name] if field in value}
        return value


@lru_cache(maxsize=4096)
def compiled(source: str) -> Program:
    """Raises ExpressionError."""
    if len(source) > limits.EXPRESSION_LENGTH:
        raise ExpressionError(f"it is longer than {limits.EXPRESSION_LENGTH} characters, which is the limit")
    tree = syntax.tree(source)
    nodes = list(syntax.walk(tree.parsed.root))
    variables = {node.ident.name for node, bound in nodes if node.HasField("ident") and node.ident.name not in bound}
    operands = {node.select.operand.id for node, _ in nodes if node.HasField("select")}
    read_whole = {node.ident.name for node, _ in nodes if node.id not in operands}
    selected = {name: syntax.record_fields(source, name) for name in variables - read_whole}
    _rewrite(tree.parsed.root, False, itertools.count(max(node.id for node, _ in nodes) + 10_000))
    try:
        return Program(
            source, frozenset(variables - _TYPES), selected, _runtime().deserialize(tree.SerializeToString())
        )
    except RuntimeError as error:
        raise ExpressionError(_cause(error)) from None


def _rewrite(node: Node, in_loop: bool, ids: Iterator[int]) -> None:
    if name := _variable_read(node):
        if in_loop and not name.startswith("@") and name not in _TYPES and not node.select.test_only:
            _replace_by_call(node, "@charged", [node], ids)
        return
    for position, child in enumerate(syntax.children(node)):
        _rewrite(child, in_loop or (node.HasField("loop") and position > 1), ids)
    if node.HasField("call"):
        _redirect(node, ids)


def _variable_read(node: Node) -> str:
    """The variable of `a` or `a.b.c`, and "" for any other node."""
    while node.HasField("select"):
        node = node.select.operand
    return str(node.ident.name)


def _redirect(node: Node, ids: Iterator[int]) -> None:
    name, arguments = node.call.function, syntax.children(node)
    if name in functions.FUNCTIONS:
        if len(arguments) != _ARITY[name]:
            raise ExpressionError(f"{name}() takes {_ARITY[name]} arguments, not {len(arguments)}")
    elif name in functions.OPERATORS:
        if arguments[0].ident.name.startswith("@"):  # a macro adding to its own accumulator
            return
    elif name not in functions.DATE_COMPARISONS or not any(_DATE.match(side.constant.text) for side in arguments):
        if name[0].isalpha() and name not in _STANDARD:
            raise ExpressionError(f"there is no function {quoted(name)}")
        return
    _replace_by_call(node, name, arguments, ids)


def _replace_by_call(node: Node, name: str, arguments: list[Node], ids: Iterator[int]) -> None:
    call = type(node)(id=next(ids))
    call.call.function = _ALIAS[name]
    call.call.args.extend(arguments)
    node.CopyFrom(call)


def _for_cel(value: Any) -> Any:
    kind = type(value)
    if kind is dict:
        return {key: _for_cel(inner) for key, inner in value.items()}
    if kind is list:
        return [_for_cel(inner) for inner in value]
    if kind is datetime or kind is timedelta:  # the library takes these only as protobuf messages
        message = _messages()[kind]()
        (message.FromDatetime if kind is datetime else message.FromTimedelta)(value)
        return message
    return float(value) if kind is int and not numbers.is_integer(value) else value


def _cause(error: object) -> str:
    return re.sub(r"^([A-Z_]+: )+|\w+Error: | \[[A-Z_]+\]$", "", str(error).partition("\n")[0])[:200]


def _guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return _for_cel(function(*arguments))
        except ArithmeticError:
            raise ExpressionError("it divides by zero, or a value is out of range") from None
        except (TypeError, AttributeError):
            raise ExpressionError("a value is null or of the wrong type") from None

    return call


@cache
def _messages() -> dict[type, Any]:
    from google.protobuf.duration_pb2 import Duration
    from google.protobuf.timestamp_pb2 import Timestamp

    return {datetime: Timestamp, timedelta: Duration}


@cache
def _runtime() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_optional

    _messages()  # registers their descriptors
    dyn = cel.Type.DYN
    declared = [
        cel.FunctionDecl(alias, [cel.Overload(alias, dyn, [dyn] * _ARITY[name], impl=_guarded(_OURS[name]))])
        for name, alias in _ALIAS.items()
    ]
    return cel.NewEnv(extensions=[ext_optional.ExtOptional(), cel.CelExtension("tenon", declared)])
