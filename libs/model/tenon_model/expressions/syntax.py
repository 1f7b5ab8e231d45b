"""Parses CEL, and reads its syntax tree."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeAlias

from tenon_model.caching import cached
from tenon_model.expressions.evaluation import ExpressionError

Node: TypeAlias = Any
"""A `cel.expr.Expr` message."""

# The part of cel/expr/syntax.proto that Tenon reads, as `number name type`. The library ships no Python classes
# for it. Protobuf carries the other fields along untouched.
_MESSAGES = {
    "Envelope": ["1 type_url string", "2 parsed Parsed"],
    "Parsed": ["2 root Expr"],
    "Expr": [
        *("2 id int64", "3 constant Constant", "4 ident Ident", "5 select Select"),
        *("6 call Call", "7 list List", "8 struct Struct", "9 loop Loop"),
    ],
    "Constant": [
        "1 null int64",
        "2 truth bool",
        "3 whole int64",
        "4 unsigned uint64",
        "5 decimal double",
        "6 text string",
    ],
    "Ident": ["1 name string"],
    "Select": ["1 operand Expr", "2 field string", "3 test_only bool"],
    "Call": ["1 target Expr", "2 function string", "3 args *Expr"],
    "List": ["1 elements *Expr", "2 optional_positions *int64"],
    "Struct": ["2 entries *Entry"],
    "Entry": ["3 key Expr", "4 value Expr", "5 optional bool"],
    "Loop": [
        *("1 variable string", "2 range Expr", "3 accumulator string"),
        *("4 start Expr", "5 condition Expr", "6 step Expr", "7 result Expr"),
    ],
}
_TOO_DEEP = (
    "it is nested more than 32 levels deep, which is the limit. Each operator of a chain such as a + b + c + d is a "
    "level, so group a long one: (a + b) + (c + d)"
)
_LOCATION = re.compile(r"<input>:(\d+):(\d+): (?:Syntax error: )?(.*)")


def source_of(value: Any) -> str | None:
    """The text of a bare expression, or of a `{dialect: "cel", source}` envelope."""
    if isinstance(value, dict) and value.get("dialect") == "cel":
        value = value.get("source")
    return value if isinstance(value, str) else None


def syntax_error(source: str) -> str | None:
    try:
        _parse(source)
    except ExpressionError as error:
        return str(error)
    return None


def record_fields(source: str, variable: str = "record") -> set[str]:
    """The fields that the expression selects on `variable`. There are none if it does not parse."""
    return {field for name, field in _selections(source) if name == variable}


def tree(source: str) -> Any:
    """The parsed expression, whose root node is `.parsed.root`."""
    from google.protobuf.message import DecodeError

    try:
        return _envelope().FromString(_parse(source).serialize())
    except DecodeError:
        raise ExpressionError(_TOO_DEEP) from None


def children(node: Node) -> list[Node]:
    if node.HasField("select"):
        return [node.select.operand]
    if node.HasField("call"):
        return [node.call.target, *node.call.args] if node.call.HasField("target") else list(node.call.args)
    if node.HasField("loop"):
        return [node.loop.range, node.loop.start, node.loop.condition, node.loop.step, node.loop.result]
    return [*node.list.elements, *(part for entry in node.struct.entries for part in (entry.key, entry.value))]


def walk(node: Node, bound: frozenset[str] = frozenset()) -> Iterator[tuple[Node, frozenset[str]]]:
    """Each node, parents first, with the names that the loops around it bind."""
    yield node, bound
    for position, child in enumerate(children(node)):
        inside = node.HasField("loop") and position > 1
        yield from walk(child, bound | {node.loop.variable, node.loop.accumulator} if inside else bound)


@cached(4, per_character=10)
def _selections(source: str) -> frozenset[tuple[str, str]]:
    try:
        root = tree(source).parsed.root
    except ExpressionError:
        return frozenset()
    found = set()
    for node, bound in walk(root):
        if node.HasField("select"):
            name, field = node.select.operand.ident.name, node.select.field
        elif node.call.function in ("_[_]", "_[?_]", "_?._"):
            name, field = node.call.args[0].ident.name, node.call.args[1].constant.text
        else:
            continue
        if name and field and name not in bound:
            found.add((name, field))
    return frozenset(found)


def _parse(source: str) -> Any:
    try:
        return _parser().compile(source, disable_check=True)
    except RuntimeError as error:
        text = str(error)
    if "recursion" in text:
        raise ExpressionError(_TOO_DEEP)
    if location := _LOCATION.search(text):
        raise ExpressionError(f"{location[3][:200]} (line {location[1]}, column {location[2]})")
    raise ExpressionError(text.partition(": ")[2][:200])


@cache
def _parser() -> Any:
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_bindings, ext_optional

    return cel.NewEnv(extensions=[ext_optional.ExtOptional(), ext_bindings.ExtBindings()])


@cache
def _envelope() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    scalars = {name: getattr(kinds, f"TYPE_{name.upper()}") for name in ("string", "int64", "uint64", "bool", "double")}
    file = descriptor_pb2.FileDescriptorProto(name="syntax.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, kind in map(str.split, fields):
            message.field.add(
                name=name,
                number=int(number),
                label=kinds.LABEL_REPEATED if kind.startswith("*") else kinds.LABEL_OPTIONAL,
                type=scalars.get(kind.lstrip("*"), kinds.TYPE_MESSAGE),
                type_name=None if kind.lstrip("*") in scalars else f".{kind.lstrip('*')}",
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Envelope"))
