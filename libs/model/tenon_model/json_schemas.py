"""Users' JSON schemas, read as Ajv reads them, and checked in bounded time.

Ajv takes draft 7 with `nullable`, `$defs` and keywords beside a `$ref`. Draft 2019-09 has all of that but `nullable`.
A schema is rewritten before it is compiled, so that its patterns, its formats and its recursion are Tenon's.
"""

import operator
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, Final, NoReturn
from urllib.parse import unquote, urldefrag, urljoin

import msgspec

from tenon_model import jsontext, limits, links, pattern_syntax, patterns
from tenon_model.caching import cached
from tenon_model.errors import quoted
from tenon_model.jsontext import Document
from tenon_model.patterns import TimeBudget, TooMuchWorkError

_DATA: Final = {"const", "enum", "default", "examples", "required"}
_BY_NAME: Final = {"properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas"}
_OF_TEXT: Final = {"pattern", "format", "minLength", "maxLength"}
_OF_STRUCTURES: Final = {"properties", "required", "items", "prefixItems", "additionalProperties", "minItems"}
_LINKS: Final = {"url", "uri", "uri-reference", "iri", "iri-reference"}
_BOUNDS: Final = {
    "formatMinimum": operator.ge,
    "formatMaximum": operator.le,
    "formatExclusiveMinimum": operator.gt,
    "formatExclusiveMaximum": operator.lt,
}
_CLOCK: Final = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?"
_OFFSET: Final = r"(z|[+-]([01]\d|2[0-3])(:?[0-5]\d)?)"
_TEXT_FORMATS: Final = {
    "time": rf"(?i)^{_CLOCK}{_OFFSET}$",
    "iso-time": rf"(?i)^{_CLOCK}{_OFFSET}?$",
    "date-time": rf"(?i)^\d{{4}}-\d\d-\d\d[t\s]{_CLOCK}{_OFFSET}$",
    "iso-date-time": rf"(?i)^\d{{4}}-\d\d-\d\d[t\s]{_CLOCK}{_OFFSET}?$",
    "url": r"(?i)^(https?|ftp)://(\S+@)?([^\s/:.@]+\.)+[^\s/:.@]+(:\d{2,5})?(/\S*)?$",
    "uuid": r"(?i)^(urn:uuid:)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$",
    "byte": r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
    "json-pointer-uri-fragment": r"(?i)^#(/([\w.!$&'()*+,;:=@-]|%[0-9a-f]{2}|~[01])*)*$",
}
"""Those of Ajv's formats that the library lacks, or reads more narrowly."""


class _Check(msgspec.Struct):
    budget: TimeBudget
    started: float
    gave_up: bool = False


_running: ContextVar[_Check] = ContextVar("schema check")


class JsonSchema(msgspec.Struct, frozen=True):
    """A compiled JSON schema."""

    describes_text: bool
    """Whether it is about a text itself, rather than about the JSON that a text holds."""
    _validator: Any

    def fits(self, value: Any) -> bool:
        """Raises TooMuchWorkError."""
        token = _running.set(check := _Check(TimeBudget(), time.thread_time()))
        try:
            valid = self._validator.is_valid(value)
        finally:
            _running.reset(token)
        if check.gave_up:  # under a `not`, a keyword that failed for lack of time would count as a success
            raise TooMuchWorkError
        return bool(valid)


@cached(16, per_character=50, per_entry=4_000)
def json_schema(text: str) -> JsonSchema:
    """The schema with this JSON text. Raises ValueError."""
    import jsonschema_rs

    schema = jsontext.load(text)
    references = _References(schema)
    recursive = references.recur()
    describes_text = _describes_text(schema, references)
    dialect = str(schema.get("$schema", ""))
    if dialect and "//json-schema.org/" not in dialect:
        raise ValueError(f"has the $schema {quoted(dialect)}, and Tenon fetches no schema. Leave it out")
    parts = list(_subschemas(schema))
    draft = jsonschema_rs.Draft201909Validator
    if "2020-12" in dialect or any("prefixItems" in part for part in parts):
        draft = jsonschema_rs.Draft202012Validator  # type: ignore[assignment]
    elif "draft-04" in dialect:
        draft = jsonschema_rs.Draft4Validator  # type: ignore[assignment]
    for part in parts:
        _rewrite(part, references, recursive)
    try:
        validator = draft(
            schema,
            retriever=_refuse_to_fetch,
            validate_formats=True,
            formats={name: _text_format(name) for name in _TEXT_FORMATS},
            keywords={name: _keyword(test) for name, test in _KEYWORDS.items()},
            pattern_options=jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000, syntax="engine"),
            email_options=jsonschema_rs.EmailOptions(
                require_tld=True, allow_domain_literal=False, allow_display_text=False
            ),
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"is not a usable JSON schema: {str(error).splitlines()[0][:200]}") from None
    return JsonSchema(describes_text, validator)


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise ValueError("Tenon fetches no schema")


def _subschemas(node: Any, path: str = "#") -> Iterator[Document]:
    return (part for _, part in _located(node, path))


def _located(node: Any, path: str) -> Iterator[tuple[str, Document]]:
    """Each schema with its pointer. Those under unknown keys count, since a `$ref` may point there."""
    if isinstance(node, list):
        for position, inner in enumerate(node):
            yield from _located(inner, f"{path}/{position}")
    elif isinstance(node, dict):
        yield path, node
        for key, inner in node.items():
            if key in _BY_NAME and isinstance(inner, dict):
                for name, named in inner.items():
                    yield from _located(named, f"{path}/{key}/{_step(name)}")
            elif key not in _DATA:
                yield from _located(inner, f"{path}/{_step(key)}")


def _step(key: str) -> str:
    return "".join(f"%{byte:02X}" for byte in key.replace("~", "~0").replace("/", "~1").encode())


class _References:
    """Where each `$ref` of one schema leads."""

    def __init__(self, schema: Document) -> None:
        self._schema = schema
        self._named: dict[str, str] = {}
        self._bases: dict[int, str] = {}
        around = [("#", "")]
        for path, part in _located(schema, "#"):
            if key := next((key for key in ("$dynamicRef", "$recursiveRef") if key in part), None):
                raise ValueError(f"uses {key}. Use a $ref such as '#/$defs/name'")
            while not f"{path}/".startswith(f"{around[-1][0]}/"):
                around.pop()
            name = part.get("$id")
            base = urljoin(around[-1][1], name) if isinstance(name, str) else around[-1][1]
            self._named.setdefault(base.removesuffix("#"), path)
            around.append((path, urldefrag(base).url))
            self._bases[id(part)] = around[-1][1]

    def pointer(self, part: Document) -> str:
        """Its `$ref`, as a pointer from the root."""
        reference, base = part["$ref"], self._bases.get(id(part), "")
        whole = base + reference if reference.startswith("#") else urljoin(base, reference)
        document, _, fragment = whole.partition("#")
        name, rest = (document, fragment) if fragment[:1] in ("", "/") else (whole, "")
        return self._named[name] + rest if name in self._named else ""

    def target(self, part: Document) -> Any:
        start, *steps = unquote(self.pointer(part)).split("/")
        node: Any = self._schema
        try:
            if start != "#":
                raise LookupError
            for step in steps:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"has the $ref {quoted(part['$ref'])}, which must point into the schema itself") from None
        return node

    def recur(self) -> bool:
        """Walks the schema as if each `$ref` were written out once, and refuses one that is then too large.

        A schema may refer to itself only for a part of the value: otherwise its check would have no end.
        """
        found = False
        pending: list[tuple[Any, frozenset[int], frozenset[int]]] = [(self._schema, frozenset(), frozenset())]
        for _ in range(limits.JSON_SCHEMA_SIZE + 1):
            if not pending:
                return found
            node, above, in_place = pending.pop()
            if id(node) in in_place:
                raise ValueError("refers to itself without end. Refer to it from `properties` or `items`")
            if id(node) in above:
                found = True
            elif isinstance(node, list):
                pending += ((inner, above, in_place) for inner in node)
            elif isinstance(node, dict):
                above, in_place = above | {id(node)}, in_place | {id(node)}
                same = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
                pending += ((inner, above, in_place if key in same else frozenset()) for key, inner in node.items())
                if id(node) in self._bases and isinstance(node.get("$ref"), str):
                    pending.append((self.target(node), above, in_place))
        raise ValueError(f"holds more than {limits.JSON_SCHEMA_SIZE} values, which is the limit")


def _describes_text(schema: Any, references: _References, depth: int = 0) -> bool:
    if not isinstance(schema, dict) or depth > limits.NESTING:
        return False
    if "type" in schema:
        return schema["type"] in ("string", ["string"], ["string", "null"], ["null", "string"])
    if isinstance(values := [schema["const"]] if "const" in schema else schema.get("enum"), list):
        return all(value is None or isinstance(value, str) for value in values)
    if schema.keys() & _OF_STRUCTURES:
        return False
    inner = [references.target(schema)] if isinstance(schema.get("$ref"), str) else [schema.get("not")]
    inner += (one for key in ("allOf", "anyOf", "oneOf") if isinstance(schema.get(key), list) for one in schema[key])
    return bool(schema.keys() & _OF_TEXT) or any(_describes_text(one, references, depth + 1) for one in inner)


def _rewrite(part: Document, references: _References, recursive: bool) -> None:
    for key in ("$id", "$schema", *_KEYWORDS):
        part.pop(key, None)
    if part.get("nullable") is True and "type" in part:
        types = part["type"] if isinstance(part["type"], list) else [part["type"]]
        part["type"] = types if "null" in types else [*types, "null"]
    if isinstance(part.get("pattern"), str):
        patterns.regex(part["pattern"])
        part["tenon:pattern"] = part.pop("pattern")
    if isinstance(part.get("patternProperties"), dict):
        part["patternProperties"] = {_for_names(key): inner for key, inner in part["patternProperties"].items()}
    if isinstance(part.get("format"), str):
        part["tenon:format"] = {key: part[key] for key in ("format", *_BOUNDS) if key in part}
    if isinstance(part.get("$ref"), str):
        part["$ref"] = references.pointer(part)
        if recursive and isinstance(beside := part.setdefault("allOf", []), list):
            beside += [{"tenon:recursion": True}, {"$ref": part.pop("$ref")}]


def _for_names(pattern: str) -> str:
    patterns.regex(pattern)
    return pattern_syntax.translated(pattern, pattern_syntax.RUST)


def _text_format(name: str) -> Callable[[str], bool]:
    def fits(text: str) -> bool:
        dated = not name.endswith("date-time") or _moment(text[:10]) is not None
        return dated and patterns.regex(_TEXT_FORMATS[name]).is_in(text, TimeBudget())

    return fits


def _moment(text: Any) -> datetime | None:
    """Of a date, a time or both."""
    try:
        moment = datetime.fromisoformat(f"2000-01-01T{text}".upper() if text[2:3] == ":" else text.upper())
    except (ValueError, TypeError, AttributeError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _fits_pattern(source: str, value: Any) -> bool:
    return not isinstance(value, str) or patterns.regex(source).is_in(value, _running.get().budget)


def _fits_format(keys: Document, value: Any) -> bool:
    """What a format asks beyond the form of a text."""
    name = keys["format"]
    if name in ("int32", "int64") and type(value) in (int, float):
        size = 2 ** (int(name[3:]) - 1)
        return bool(value == int(value) and -size <= value < size)
    if not isinstance(value, str):
        return True
    if name in _LINKS:
        return not links.runs_script(value)
    bounds = [(holds, _moment(keys[key])) for key, holds in _BOUNDS.items() if key in keys]
    return all((moment := _moment(value)) and bound and holds(moment, bound) for holds, bound in bounds)


def _has_time(_: Any, __: Any) -> bool:
    """Two ways into the same recursion double the work at each level of a value."""
    check = _running.get()
    if check.gave_up or time.thread_time() - check.started > limits.RECURSION_SECONDS:
        raise TooMuchWorkError
    return True


_KEYWORDS: Final[dict[str, Callable[[Any, Any], bool]]] = {
    "tenon:pattern": _fits_pattern,
    "tenon:format": _fits_format,
    "tenon:recursion": _has_time,
}


def _keyword(test: Callable[[Any, Any], bool]) -> Any:
    class Keyword:
        """A JSON schema keyword that Tenon checks itself."""

        def __init__(self, parent: Any, argument: Any, path: Any) -> None:
            self._argument = argument

        def validate(self, value: Any) -> None:
            try:
                fits = test(self._argument, value)
            except TooMuchWorkError:
                _running.get().gave_up = True
                raise
            if not fits:
                raise ValueError

    return Keyword
