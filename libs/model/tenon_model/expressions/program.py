"""Compiles and evaluates an expression."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from typing import Any, Final

import msgspec

from tenon_model import clock, limits, numbers
from tenon_model.caching import cached
from tenon_model.expressions import syntax
from tenon_model.expressions.evaluation import BLANK, WRONG_TYPE, Evaluation, ExpressionError, running
from tenon_model.expressions.rewriting import NAMESPACES, OVERLOADS, TYPES, Rewriter

_OUR_CAUSE = re.compile(r"[A-Z_]+: tenon: (.*)")
_LIBRARY_CAUSES: Final = {
    "Key not found": "a key is missing",
    "Index error": "a position is out of range",
    "No matching overloads": WRONG_TYPE,
    "Applying SELECT": WRONG_TYPE,
    "Iteration budget": "it takes too much work",
    "timezone": "a time zone is unknown",
    "conver": "a value does not convert",
}
"""The library's own messages quote values, which the caller may not be allowed to read."""


class Program(msgspec.Struct, frozen=True):
    """A compiled expression."""

    source: str
    variables: frozenset[str]
    """Those that it reads."""
    _selected: dict[str, set[str]]
    """For each variable of which it only selects fields, those fields. The others need not be handed over."""
    _expression: Any

    def evaluate(self, variables: Mapping[str, Any], now: int, zone: tzinfo = UTC) -> Any:
        """Variables and the result are JSON values and datetimes. `now` is an instant. Raises ExpressionError."""
        return self._run(self._expression, variables, now, zone)

    def blank_cause(self, variables: Mapping[str, Any], now: int, zone: tzinfo = UTC) -> str | None:
        """What is blank, if a blank makes it fail or is its result: `record.discount`, or "" if that has no name."""
        try:
            if self._run(_naming_blanks(self.source), variables, now, zone) is not None:
                return None
        except ExpressionError as error:
            cause, _, path = str(error).partition(": ")
            if cause != BLANK:
                return None
            if path.partition(".")[0] in self.variables:
                return path
        for name in sorted(self.variables):
            value = variables.get(name)
            for field in sorted(syntax.record_fields(self.source, name)) if isinstance(value, dict) else ():
                if variables[name].get(field) is None:
                    return f"{name}.{field}"
        return ""

    def may_read(self, variable: str, field: str) -> bool:
        return variable in self.variables and field in self._selected.get(variable, (field,))

    def _run(self, expression: Any, variables: Mapping[str, Any], now: int, zone: tzinfo) -> Any:
        token = running.set(Evaluation(clock.datetime_of(now), zone))
        try:
            data = {name: _for_cel(self._needed(name, variables[name])) for name in self.variables if name in variables}
            result = expression.eval(data=data)
            if result.type().name() == "ERROR":
                raise ExpressionError(_cause(result.value()))
            return result.plain_value()
        except (RuntimeError, ValueError, OverflowError) as error:
            raise ExpressionError(_cause(error)) from None
        finally:
            running.reset(token)

    def _needed(self, name: str, value: Any) -> Any:
        if name in self._selected and isinstance(value, dict):
            return {field: value[field] for field in self._selected[name] if field in value}
        return value


@cached(24, per_character=120, per_entry=8_000)
def compiled(source: str | None) -> Program:
    """Raises ExpressionError."""
    if source is None:
        raise ExpressionError("it has no source")
    if len(source) > limits.EXPRESSION_LENGTH:
        raise ExpressionError(f"it is longer than {limits.EXPRESSION_LENGTH} characters, which is the limit")
    tree = syntax.tree(source)
    nodes = list(syntax.walk(tree.parsed.root))
    variables = {node.ident.name for node, bound in nodes if node.HasField("ident") and node.ident.name not in bound}
    operands = {node.select.operand.id for node, _ in nodes if node.HasField("select")}
    read_whole = {node.ident.name for node, _ in nodes if node.id not in operands}
    selected = {name: syntax.record_fields(source, name) for name in variables - read_whole}
    Rewriter(tree.parsed.root).redirect_calls()
    return Program(source, frozenset(variables - TYPES - NAMESPACES), selected, _loaded(tree))


@cached(4, per_character=200, per_entry=8_000)
def _naming_blanks(source: str) -> Any:
    """A slower form of the expression, which runs only to explain a failure."""
    tree = syntax.tree(source)
    rewriter = Rewriter(tree.parsed.root)
    rewriter.name_blanks()
    rewriter.redirect_calls()
    return _loaded(tree)


def _loaded(tree: Any) -> Any:
    try:
        return _runtime().deserialize(tree.SerializeToString())
    except RuntimeError as error:
        raise ExpressionError(re.sub(r"^([A-Z_]+: )+| \[[A-Z_]+\]$", "", str(error).partition("\n")[0])[:200]) from None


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
    text = str(error)
    if ours := _OUR_CAUSE.match(text):
        return ours[1]
    return next((cause for sign, cause in _LIBRARY_CAUSES.items() if sign in text[:80]), "a value cannot be used")


def _guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return _for_cel(function(*arguments))
        except ExpressionError as error:
            cause = str(error)
        except (ArithmeticError, ValueError):
            cause = "it divides by zero, or a value is out of range"
        except (TypeError, AttributeError):
            cause = WRONG_TYPE
        raise ExpressionError(f"tenon: {cause}")  # the library passes on only its text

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
        cel.FunctionDecl(
            name, [cel.Overload(f"{name}_{count}", dyn, [dyn] * count, impl=_guarded(function)) for count in arities]
        )
        for name, function, arities in OVERLOADS
    ]
    return cel.NewEnv(extensions=[ext_optional.ExtOptional(), cel.CelExtension("tenon", declared)])
