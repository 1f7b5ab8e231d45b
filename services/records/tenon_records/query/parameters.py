"""The parts of a query, read from the several forms in which clients send them."""

import re
from collections.abc import Collection
from datetime import tzinfo
from typing import Any, NoReturn

import msgspec

from tenon_model import jsontext, limits, time_zones
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.pages import check_page

_SORT_KEY = re.compile(r"\s*([-+]?)([^\s+-]\S*)(?:\s+(asc|desc))?\s*", re.IGNORECASE)


class Projection(msgspec.Struct):
    """Which fields to serve, and which of them as records in place of ids."""

    fields: list[str] = msgspec.field(default_factory=list)
    """Empty: all."""
    expand: dict[str, "Projection"] = msgspec.field(default_factory=dict)
    where: Any = None
    """Of an expansion: the filter that a record must pass to take the place of its id."""


class Search(msgspec.Struct, frozen=True):
    """The words to search for, and the fields to search in."""

    words: list[str]
    fields: list[str]


class RecordQuery(msgspec.Struct, frozen=True):
    """A parsed query on one object's records."""

    where: list[Any]
    """Filters, all of which a record must pass."""
    search: Search
    shape: Projection
    order: list[tuple[str, bool]]
    """Each name, and whether it descends."""
    limit: int
    offset: int
    count: bool
    group_by: Any = None
    aggregations: Any = None
    having: Any = None
    may_shorten: bool = False
    """Whether a page that would be too large ends early, rather than be refused."""
    zone: tzinfo | None = None
    """Of its filters and groups, if it is not the organization's."""


def malformed(message: str) -> NoReturn:
    raise TenonError(Reason.INVALID_REQUEST, message)


def json_part(text: str, name: str, reason: Reason = Reason.INVALID_REQUEST) -> Any:
    try:
        return jsontext.parse(text, f"`{name}`") if text else None
    except TenonError as error:
        raise TenonError(reason, error.message) from None


def text_or_json(text: str, name: str, reason: Reason = Reason.INVALID_REQUEST) -> Any:
    return json_part(text, name, reason) if text.lstrip().startswith(("[", "{")) else text


def window(limit: int | None, offset: int) -> tuple[int, int]:
    size = limits.PAGE_SIZE if limit is None else limit
    check_page(size, offset)
    return size, offset


def zone(name: str) -> tzinfo | None:
    return time_zones.zone(time_zones.checked_name(name, Reason.INVALID_REQUEST)) if name else None


def equalities(given: dict[str, str]) -> Document:
    for name, text in given.items():
        if "[object Object]" in text:
            message = (
                f"The parameter {quoted(name)} is '[object Object]': the client turned an operator into text. "
                'Use `query`, or a filter such as ["score", ">", 4].'
            )
            raise TenonError(Reason.INVALID_FILTER, message)
    return given


def search(given: Any, fields: Collection[str]) -> Search:
    if isinstance(given, dict):
        only_keys(given, ("query", "fields"), "`search`")
        given, fields = given.get("query"), fields or names(given.get("fields"), "`search.fields`")
    if not isinstance(given, str | None):
        malformed("`search` must be text, or {query, fields}.")
    words = (given or "").split(maxsplit=limits.SEARCH_WORDS)
    if len(words) > limits.SEARCH_WORDS or len(given or "") > limits.PATTERN_LENGTH:
        malformed(f"A search has at most {limits.SEARCH_WORDS} words and {limits.PATTERN_LENGTH} characters.")
    return Search(words, names(list(fields), "`searchFields`"))


def order(given: Any) -> list[tuple[str, bool]]:
    """From `-score,name`, `score desc`, `[{field, order}]` or `{field: order}`."""
    if isinstance(given, str):
        given = given.split(",") if given.strip() else []
    elif isinstance(given, dict):
        is_key = "field" in given and given.keys() <= {"field", "order"}
        given = [given] if is_key else [{"field": name, "order": way} for name, way in given.items()]
    return [_sort_key(key) for key in few(given, "sort keys", Reason.INVALID_SORT)]


def shape(fields: Any, expand: Any) -> Projection:
    """`expand` is `a,b.c`, a list of such paths, or `{a: {fields, where, expand}}`."""
    whole = Projection(names(fields, "`select`"))
    _add_expansions(whole, expand, 1, [0])
    return whole


def names(given: Any, what: str) -> list[str]:
    listed = given.split(",") if isinstance(given, str) else [] if given is None else given
    if not isinstance(listed, list) or not all(isinstance(name, str) for name in listed):
        malformed(f"{what} must be a list of field names.")
    return list(dict.fromkeys(name.strip() for name in listed if name.strip()))


def few(given: Any, what: str, reason: Reason = Reason.INVALID_REQUEST) -> list[Any]:
    if given is not None and not (isinstance(given, list) and len(given) <= limits.QUERY_TERMS):
        raise TenonError(reason, f"The {what} must be a list of at most {limits.QUERY_TERMS}, which is the limit.")
    return given or []


def only_keys(given: Any, keys: tuple[str, ...], what: str) -> None:
    if not isinstance(given, dict):
        malformed(f"{what} must be an object with: {', '.join(keys)}.")
    for key in given:
        if key not in keys:
            malformed(f"{what} has the unknown key {quoted(key)}. It takes: {', '.join(keys)}.")


def _sort_key(key: Any) -> tuple[str, bool]:
    if isinstance(key, str) and (match := _SORT_KEY.fullmatch(key)) and not (match[1] and match[3]):
        return match[2], match[1] == "-" or (match[3] or "").lower() == "desc"
    if isinstance(key, dict) and isinstance(key.get("field"), str) and key.keys() <= {"field", "order"}:
        way = str(key.get("order", "asc")).lower()
        if way in ("asc", "desc"):
            return key["field"], way == "desc"
    message = f'{quoted(key)} is no sort key. Write `-score`, `score desc` or {{"field": "score", "order": "desc"}}.'
    raise TenonError(Reason.INVALID_SORT, message)


def _add_expansions(holder: Projection, given: Any, depth: int, count: list[int]) -> None:
    for path, inner in (given if isinstance(given, dict) else dict.fromkeys(names(given, "`expand`"))).items():
        steps, current = path.split(".", limits.EXPAND_DEPTH), holder
        if depth + len(steps) - 1 > limits.EXPAND_DEPTH:
            malformed(f"`expand` goes more than {limits.EXPAND_DEPTH} lookups deep, which is the limit.")
        for step in steps:
            count[0] += step not in current.expand
            current = current.expand.setdefault(step, Projection())
        if count[0] > limits.QUERY_TERMS:
            malformed(f"`expand` names more than {limits.QUERY_TERMS} lookups, which is the limit.")
        if inner is not None and inner is not True:
            only_keys(inner, ("object", "fields", "where", "expand"), f"The expansion of {quoted(path)}")
            current.fields, current.where = names(inner.get("fields"), "`fields`"), inner.get("where")
            _add_expansions(current, inner.get("expand"), depth + len(steps), count)
