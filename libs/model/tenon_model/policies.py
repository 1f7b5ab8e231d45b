"""The language of row policies: comparisons of stored fields with constants, each other and `current_user`.

The registry refuses what `parse` or `Predicate.check` refuses, and the records service turns the rest into SQL.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Final, TypeAlias

import msgspec

from tenon_model import limits
from tenon_model.caching import cached
from tenon_model.errors import quoted
from tenon_model.expressions import ExpressionError, syntax
from tenon_model.expressions.syntax import Node
from tenon_model.items.permissions import RowPolicy
from tenon_model.objects.field_types import MASKED, STRUCTURED, TEXTUAL, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.operands import operand_span
from tenon_model.objects.values import BadValueError

MEMBER_IDS: Final = "org_user_ids"
HAS: Final = "$has"
"""The operator of `value in field`. The others are those of filters."""

_USER_LISTS = ("positions", MEMBER_IDS)
_USER_KEYS = ("id", "email", "organization_id", *_USER_LISTS)
_RELATIONS = {"_==_": "$eq", "_!=_": "$ne", "_<_": "$lt", "_<=_": "$lte", "_>_": "$gt", "_>=_": "$gte"}
_MIRRORED = {"$eq": "$eq", "$ne": "$ne", "$lt": "$gt", "$lte": "$gte", "$gt": "$lt", "$gte": "$lte", "$in": HAS}
_METHODS = {name: f"${name}" for name in ("startsWith", "endsWith", "contains")}
_EQUALITIES = ("$eq", "$ne")
_SELECTORS = (".", ".?")
_GRAMMAR = "A policy joins comparisons, `in`, `startsWith`, `endsWith` and `contains` with `&&`, `||` and `!`"
_TOKEN = re.compile(
    r"""//[^\n]*|[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^']*+'|"[^"]*+")"""
    r"""|'''(?:\\.|.)*?'''|\"\"\"(?:\\.|.)*?\"\"\"|'(?:\\.|[^'\\])*+'?|"(?:\\.|[^"\\])*+"?|\w++|[<>=!]=|\.\?|\S""",
    re.DOTALL,
)


class PolicyError(ValueError):
    """Why a policy cannot be enforced."""


class MissingFieldError(PolicyError):
    """A policy names a field that the object lacks."""


class FieldValue(msgspec.Struct, frozen=True):
    """The value of a field of the row, or of one that its lookups lead to."""

    name: str
    """A path has dots."""


class UserValue(msgspec.Struct, frozen=True):
    """The value of a key of `current_user`."""

    key: str


class Comparison(msgspec.Struct, frozen=True):
    """One test. An operand is a `FieldValue`, a `UserValue` or a constant, and a lone field is on the left."""

    left: Any
    operator: str
    right: Any


class ConditionGroup(msgspec.Struct, frozen=True):
    """Conditions of which one, or else all, must hold."""

    any: bool
    parts: tuple["Condition", ...]


class Negation(msgspec.Struct, frozen=True):
    """A condition that must not hold."""

    inner: "Condition"


Condition: TypeAlias = Comparison | ConditionGroup | Negation
FieldsOf: TypeAlias = Callable[[str], Mapping[str, Field] | None]
"""The fields of an object, if it has a table."""


class Predicate(msgspec.Struct, frozen=True):
    """A policy's `using` or `check`, parsed."""

    condition: Condition
    fields: frozenset[str]
    """Names and paths."""
    user_keys: frozenset[str]

    @property
    def follows_lookups(self) -> bool:
        return any("." in name for name in self.fields)

    def check(self, own: Mapping[str, Field], fields_of: FieldsOf) -> None:
        """Raises PolicyError unless an object with the fields `own` can be tested."""
        if missing := {name.partition(".")[0] for name in self.fields} - own.keys():
            raise MissingFieldError(f"there is no field {quoted(min(missing))}")
        fields = {name: _field_at(name, own, fields_of) for name in sorted(self.fields)}
        for name in sorted(self.fields):
            if not fields[name].stored:
                raise PolicyError(f"{quoted(name)} is a {fields[name].type} field, which is not stored")
        for test in _comparisons(self.condition):
            if isinstance(test.right, FieldValue):
                _check_pair(fields[test.left.name], fields[test.right.name])
            elif isinstance(test.left, FieldValue):
                _check_test(fields[test.left.name], test.operator, test.right)


def _field_at(path: str, fields: Mapping[str, Field], fields_of: FieldsOf) -> Field:
    *lookups, last = path.split(".")
    for name in lookups:
        if name not in fields:
            raise MissingFieldError(f"there is no field {quoted(path)}")
        link = fields[name]
        if link.multiple or not link.reference:
            raise _unfit(link, "a policy cannot follow: it points to no single record")
        if (found := None if link.reference.startswith("sys_") else fields_of(link.reference)) is None:
            raise _unfit(link, f"a policy cannot follow: Tenon keeps no {quoted(link.reference)} records")
        fields = found
    if last not in fields:
        raise MissingFieldError(f"there is no field {quoted(path)}")
    return fields[last]


@cached(4, per_character=30)
def parse(source: str) -> Predicate:
    """Raises PolicyError."""
    if len(source) > limits.EXPRESSION_LENGTH:
        raise PolicyError(f"it is longer than {limits.EXPRESSION_LENGTH} characters, which is the limit")
    try:
        root = syntax.tree("".join(_as_cel(source))).parsed.root
    except ExpressionError as error:
        raise PolicyError(f"it is not valid CEL: {error}. {_GRAMMAR}") from None
    condition = _condition(root)
    operands = [operand for test in _comparisons(condition) for operand in (test.left, test.right)]
    return Predicate(
        condition,
        frozenset(each.name for each in operands if isinstance(each, FieldValue)),
        frozenset(each.key for each in operands if isinstance(each, UserValue)),
    )


def readable(source: str) -> Predicate | None:
    """None for a source that `parse` refuses."""
    try:
        return parse(source)
    except PolicyError:
        return None


def tests_nothing(policy: RowPolicy) -> bool:
    """Whether it lacks every clause that its operation reads."""
    return not policy.using and (not policy.check or policy.operation in ("select", "delete"))


def field_spans(source: str) -> Iterator[tuple[tuple[str, ...], tuple[int, int]]]:
    """Each field that the source names, after the lookups that lead to it, and where."""
    if predicate := readable(source):
        tokens = [token for token in _TOKEN.finditer(source) if not token[0].startswith("//")]
        texts = ["", *(token[0] for token in tokens), ""]
        paths = [tuple(name.split(".")) for name in predicate.fields]
        named = {path[: length + 1] for path in paths for length in range(len(path))}
        chain: tuple[str, ...] = ()
        for token, before, after in zip(tokens, texts, texts[2:], strict=False):
            if token[0] in (*_SELECTORS, ")"):
                continue
            chain = (*chain, token[0]) if before in _SELECTORS else (token[0],)
            path = chain[1:] if chain[0] == "record" and (chain[1:] or after in _SELECTORS) else chain
            if path in named and after != "(":
                yield path, token.span()


def _as_cel(source: str) -> Iterator[str]:
    """Respells SQL's `=` and `IN (...)`."""
    closers, position, previous = [], 0, ""
    for token in _TOKEN.finditer(source):
        text = token[0]
        if text == "=":
            text = "=="
        elif text.lower() == "in":
            text = "in"
        elif text == "(":
            text, closer = "[]" if previous == "in" else "()"
            closers.append(closer)
        elif text == ")" and closers:
            text = closers.pop()
        yield source[position : token.start()] + text
        position, previous = token.end(), text


def _condition(node: Node) -> Condition:
    function, arguments = node.call.function, syntax.children(node)
    if function == "!_":
        return Negation(_condition(arguments[0]))
    if function in ("_&&_", "_||_"):
        return ConditionGroup(function == "_||_", tuple(map(_condition, arguments)))
    if function == "@in":
        return _membership(_operand(arguments[0]), arguments[1])
    if (operator := _RELATIONS.get(function) or _METHODS.get(function)) and len(arguments) == 2:
        return _comparison(_operand(arguments[0]), operator, _operand(arguments[1]))
    if not isinstance(flag := _operand(node), FieldValue | bool):
        raise PolicyError(f"a value stands where a condition is needed. {_GRAMMAR}")
    return Comparison(flag, "$eq", True)


def _membership(left: Any, container: Node) -> Condition:
    if not container.HasField("list"):
        return _comparison(left, "$in", _operand(container))
    elements = [_operand(element) for element in container.list.elements]
    if len(elements) == 1 and _is_list(elements[0]):  # as in `IN (current_user.positions)`
        return _comparison(left, "$in", elements[0])
    varying = [_comparison(left, "$eq", each) for each in elements if isinstance(each, FieldValue | UserValue)]
    constants = [each for each in elements if not isinstance(each, FieldValue | UserValue)]
    return ConditionGroup(True, (_comparison(left, "$in", constants), *varying))


def _comparison(left: Any, operator: str, right: Any) -> Comparison:
    if operator in _METHODS.values() and (not isinstance(left, FieldValue) or isinstance(right, FieldValue)):
        raise PolicyError(f"`{operator[1:]}` must be called on a field, with a constant or a key of current_user")
    if isinstance(right, FieldValue) and not isinstance(left, FieldValue):
        left, operator, right = right, _MIRRORED[operator], left
    if operator == "$in" and not _is_list(right):
        raise PolicyError("`in` needs a list on its right, such as ['a', 'b']")
    if _is_list(left) or (operator != "$in" and _is_list(right)):
        raise PolicyError("a list can only stand on the right of `in`")
    if not isinstance(left, FieldValue) and operator not in (*_EQUALITIES, "$in"):
        kinds = {str if isinstance(each, UserValue) else type(each) for each in (left, right)}
        if kinds != {str} and not kinds <= {int, float}:
            raise PolicyError("only two numbers or two texts have an order")
    return Comparison(left, operator, right)


def _is_list(operand: Any) -> bool:
    return isinstance(operand, list) or (isinstance(operand, UserValue) and operand.key in _USER_LISTS)


def _operand(node: Node) -> Any:
    if node.HasField("constant") and (kinds := node.constant.ListFields()) and not isinstance(kinds[0][1], bytes):
        return None if kinds[0][0].name == "null" else kinds[0][1]
    if node.HasField("list"):
        values = [_operand(element) for element in node.list.elements]
        if any(isinstance(value, FieldValue | UserValue | list) for value in values):
            raise PolicyError("a list can only stand on the right of `in`")
        return values
    if node.HasField("ident") and node.ident.name != "current_user":
        return FieldValue(node.ident.name)
    if node.HasField("select") and not node.select.test_only:
        return _member(node.select.operand, node.select.field)
    if node.call.function == "_?._":
        return _member(node.call.args[0], node.call.args[1].constant.text)
    what = quoted(node.call.function.strip("_")) if node.HasField("call") else "this kind of value"
    raise PolicyError(f"it uses {what}, where a field, a constant or a key of current_user is needed. {_GRAMMAR}")


def _member(holder: Node, name: str) -> FieldValue | UserValue:
    if holder.ident.name == "record":
        return FieldValue(name)
    if holder.ident.name != "current_user":
        if not isinstance(lookup := _operand(holder), FieldValue):
            raise PolicyError(f"it reads {quoted(name)} of something other than a lookup, `record` or `current_user`")
        if lookup.name.count(".") >= limits.LOOKUP_DEPTH:
            raise PolicyError(f"it follows more than {limits.LOOKUP_DEPTH} lookups in a row, which is the limit")
        return FieldValue(f"{lookup.name}.{name}")
    if (key := "organization_id" if name == "organizationId" else name) not in _USER_KEYS:
        raise PolicyError(f"current_user has no {quoted(name)}. It has: {', '.join(_USER_KEYS)}")
    return UserValue(key)


def _comparisons(condition: Condition) -> Iterator[Comparison]:
    if isinstance(condition, Comparison):
        yield condition
    else:
        for part in condition.parts if isinstance(condition, ConditionGroup) else [condition.inner]:
            yield from _comparisons(part)


def _check_pair(left: Field, right: Field) -> None:
    alike = left.kind is right.kind or {left.kind, right.kind} <= TEXTUAL
    if not alike or any(field.structured or field.kind in MASKED for field in (left, right)):
        raise _unfit(left, f"cannot be compared with the {right.type} field {quoted(right.name)}")


def _check_test(field: Field, operator: str, operand: Any) -> None:
    if operand is None and operator in _EQUALITIES:
        return
    if field.kind in MASKED or field.kind in STRUCTURED:
        raise _unfit(field, "can only be compared with null")
    if operator == HAS and not field.multiple:
        raise _unfit(field, "holds no list")
    if operator in _RELATIONS.values() and operator not in _EQUALITIES:
        if field.multiple:
            raise _unfit(field, "holds a list, and so has no order")
        if field.kind in TEXTUAL and type(operand) in (int, float):
            raise _unfit(field, "holds text, in whose order 10 comes before 9")
    if field.kind not in TEXTUAL and (operator in _METHODS.values() or isinstance(operand, UserValue)):
        raise _unfit(field, "holds no text")
    if isinstance(operand, UserValue):
        return
    for value in [each for each in operand if each is not None] if operator == "$in" else [operand]:
        if field.kind in (Kind.DATE, Kind.DATETIME) and not isinstance(value, str):
            raise _unfit(field, "must be compared with text, such as '2026-04-08'")
        try:
            operand_span(field, value)
        except BadValueError:
            raise _unfit(field, f"cannot be compared with {quoted(value)}") from None


def _unfit(field: Field, trouble: str) -> PolicyError:
    return PolicyError(f"{quoted(field.name)} is a {field.type} field, which {trouble}")
