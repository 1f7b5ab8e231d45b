"""Templates: the `{...}` in a node's config. They are parsed here, and no text is ever run as code."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, Final, NoReturn, Protocol, TypeAlias
from urllib.parse import quote

from tenon_automation.flows import operators
from tenon_automation.flows.failures import FlowError
from tenon_automation.flows.values import UNBOUND, as_json, as_text, too_large
from tenon_model import clock, limits
from tenon_model.caching import cached
from tenon_model.errors import counted, quoted

TOKEN: Final = re.compile(r'\{(?!\s*+"[^"{}]*+"\s*+:)([^{}]++)\}')
"""What begins like a JSON object is none."""

_PATH = re.compile(r"[\w$]+(?:\.[\w$]+)*")
_DATE = re.compile(r"(NOW|TODAY)\s*\(\s*\)\s*([+-].*)?", re.DOTALL)
_WORD = re.compile(r"""\d+(?:\.\d+)?(?![\w$])|[\w$]+(?:\.[\w$]+)*|"[^"]*"|'[^']*'|[=!]==?|[<>]=|&&|\|\||\?\?|\*\*|\S""")
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_WORDS = 200


class Scope(Protocol):
    """What a template may read."""

    def lookup(self, name: str) -> Any:
        """Its value, or UNBOUND."""

    def local_time(self) -> datetime: ...


Expression: TypeAlias = Callable[[Scope], Any]


def render(template: Any, scope: Scope) -> Any:
    """Text that is one token keeps its value's type, and may be UNBOUND. An object leaves such keys out."""
    if isinstance(template, str):
        if "{" not in template:
            return template
        if whole := TOKEN.fullmatch(template):
            return resolve(whole[1], scope)
        return fill(template, lambda token: resolve(token, scope))
    if isinstance(template, list):
        return [None if (value := render(each, scope)) is UNBOUND else value for each in template]
    if isinstance(template, dict):
        return {key: value for key, each in template.items() if (value := render(each, scope)) is not UNBOUND}
    return template


def fill(text: str, value_of: Callable[[str], Any]) -> str:
    size = 0

    def replacement(token: re.Match[str]) -> str:
        nonlocal size
        size += len(part := as_text(value_of(token[1])))
        if size > limits.RUN_BYTES:
            raise too_large()
        return part

    return TOKEN.sub(replacement, text)


def fill_url(template: str, scope: Scope) -> tuple[str, str, str]:
    """The value that begins a URL, and the rest as written and as filled in. There, each value stays one part."""
    first = TOKEN.match(template := template.strip())
    start, rest = (as_text(resolve(first[1], scope)), template[first.end() :]) if first else ("", template)
    return start, rest, fill(rest, lambda token: quote(as_text(resolve(token, scope)), safe=""))


def resolve(token: str, scope: Scope) -> Any:
    return _compiled(token.strip())(scope)


@cached(4, per_character=200)
def _compiled(token: str) -> Expression:
    if date := _DATE.fullmatch(token):
        return _date(date[1], _Parser(date[2] or "0").whole())
    if _PATH.fullmatch(token) and token not in _CONSTANTS and not _NUMBER.fullmatch(token):
        return _path(token)
    expression = _Parser(token).whole()
    return lambda scope: as_json(expression(scope))


def _date(function: str, offset: Expression) -> Expression:
    def moved(scope: Scope) -> str:
        try:
            instant = scope.local_time() + timedelta(days=operators.number(offset(scope)))
            return clock.instant_text(instant) if function == "NOW" else instant.date().isoformat()
        except (OverflowError, ValueError):
            raise FlowError(f"What is added to {function}() must be a number of days, within the calendar.") from None

    return moved


def _path(path: str) -> Expression:
    head, *steps = path.split(".")

    def follow(scope: Scope) -> Any:
        if (value := scope.lookup(head)) is UNBOUND:
            return scope.lookup(path)
        for step in steps:
            if isinstance(value, dict):
                value = value.get(step, UNBOUND)
            elif isinstance(value, list | str) and step == "length":
                value = len(value)
            elif isinstance(value, list) and step.isdecimal() and len(step) < 10 and int(step) < len(value):
                value = value[int(step)]
            else:
                return UNBOUND
        return value

    return follow


def _applied(function: Callable[..., Any], *operands: Expression) -> Expression:
    return lambda scope: function(*(operand(scope) for operand in operands))


class _Parser:
    """Precedence climbing."""

    def __init__(self, source: str) -> None:
        self._source, self._words = source, _WORD.findall(source)[::-1]
        if len(self._words) > _WORDS:
            self._refuse(f"it has more than {_WORDS} parts, which is the limit")

    def whole(self) -> Expression:
        expression = self._conditional()
        if self._words:
            self._refuse(f"{quoted(self._words[-1])} is out of place")
        return expression

    def _conditional(self) -> Expression:
        test = self._binary(1)
        if not self._takes("?"):
            return test
        then = self._conditional()
        self._expect(":")
        otherwise = self._conditional()
        return lambda scope: then(scope) if operators.is_true(test(scope)) else otherwise(scope)

    def _binary(self, lowest: int) -> Expression:
        left = self._operand()
        while self._words and (found := operators.BINARY.get(self._words[-1])) and found[0] >= lowest:
            binds_left = self._words.pop() != "**"
            left = _applied(found[1], left, self._binary(found[0] + binds_left))
        return left

    def _operand(self) -> Expression:
        if not self._words:
            self._refuse("it ends too early")
        word = self._words.pop()
        if word in operators.UNARY:
            return _applied(operators.UNARY[word], self._operand())
        if word == "(":
            inner = self._conditional()
            self._expect(")")
            return inner
        if word in _CONSTANTS or _NUMBER.fullmatch(word) or (word[0] in "'\"" and len(word) > 1):
            value = _CONSTANTS[word] if word in _CONSTANTS else word[1:-1] if word[0] in "'\"" else float(word)
            return lambda _: value
        if not _PATH.fullmatch(word):
            self._refuse(f"{quoted(word)} is out of place")
        if self._takes("("):
            return self._call(word)
        return _applied(lambda value: None if value is UNBOUND else value, _path(word))

    def _call(self, name: str) -> Expression:
        if name not in operators.FUNCTIONS:
            known = ", ".join(operators.FUNCTIONS)
            self._refuse(f"{quoted(name)} is none of its functions ({known}), and NOW() or TODAY() must come first")
        arguments = [self._conditional()]
        while self._takes(","):
            arguments.append(self._conditional())
        self._expect(")")
        count, function = operators.FUNCTIONS[name]
        if len(arguments) != count:
            self._refuse(f"{name}() takes {counted(count, 'argument')}")
        return _applied(function, *arguments)

    def _takes(self, word: str) -> bool:
        return self._words[-1:] == [word] and bool(self._words.pop())

    def _expect(self, word: str) -> None:
        if not self._takes(word):
            self._refuse(f"{quoted(word)} is missing")

    def _refuse(self, problem: str) -> NoReturn:
        raise FlowError(f"The template {quoted('{' + self._source + '}')} cannot be read: {problem}.")
