"""`ctx.api`: what its methods take and give, whichever service holds the records."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Final, NoReturn, Protocol

from tenon_model import jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.system_fields import ID

_QUERY_KEYS = ("where", "fields", "orderBy", "limit", "offset")
_GROUP_KEYS = ("where", "groupBy", "aggregations", "having", "orderBy", "limit", "offset")


class Records(Protocol):
    """The records that one script reaches, in the transaction that it runs in. Each method raises its refusal."""

    @property
    def most_cpu_ms(self) -> int:
        """How long a script may keep that transaction busy."""

    def definition(self, name: str) -> ObjectDefinition: ...

    def select(self, name: str, query: Document) -> list[Any]:
        """Records or groups, to be written as JSON. The query has a `limit`."""

    def ids(self, name: str, where: Any, limit: int) -> list[str]: ...

    def count(self, name: str, where: Any) -> int: ...

    def insert(self, name: str, rows: Sequence[Document]) -> list[Document]: ...

    def update(self, name: str, ids: Sequence[str], patch: Document, options: Document) -> list[Document]:
        """`options` is what the records' hooks see of the call."""

    def delete(self, name: str, ids: Sequence[str], options: Document) -> None: ...

    def savepoint(self) -> AbstractContextManager[None]:
        """A TenonError undoes what the block did."""


def malformed(message: str) -> NoReturn:
    raise TenonError(Reason.INVALID_REQUEST, message)


def _find(records: Records, name: str, given: Any = None) -> list[Any]:
    return _all(records, name, _options(given, _QUERY_KEYS, "find"))


def _find_one(records: Records, name: str, given: Any = None) -> Any:
    query = _options(given, _QUERY_KEYS, "findOne")
    if not (query.get("where") or query.get("orderBy")):
        malformed("`findOne` needs `where` or `orderBy`, to say which record it means.")
    return next(iter(records.select(name, query | {"limit": 1})), None)


def _count(records: Records, name: str, given: Any = None) -> int:
    return records.count(name, _options(given, ("where",), "count").get("where"))


def _aggregate(records: Records, name: str, given: Any = None) -> list[Any]:
    query = _options(given, _GROUP_KEYS, "aggregate")
    if not (query.get("groupBy") or query.get("aggregations")):
        malformed("`aggregate` needs `groupBy` or `aggregations`.")
    return _all(records, name, query)


def _insert(records: Records, name: str, given: Any = None) -> Any:
    rows = given if isinstance(given, list) else [given]
    if not all(isinstance(row, dict) for row in rows) or len(rows) > limits.BATCH_SIZE:
        malformed(f"`insert` takes a record, or a list of at most {limits.BATCH_SIZE:,}.")
    with records.savepoint():
        stored = records.insert(name, rows)
    return stored if isinstance(given, list) else stored[0]


def _update(records: Records, name: str, patch: Any = None, given: Any = None) -> Any:
    if not isinstance(patch, dict):
        malformed("`update` takes the values to write, as an object.")
    options = _options(given, ("where", "multi"), "update")
    if patch.get(ID) is not None and "where" not in options:
        options["where"] = {ID: patch[ID]}
    with records.savepoint():
        stored = records.update(name, ids := _chosen(records, name, options, "update"), patch, options)
    return len(ids) if options.get("multi") is True else next(iter(stored), None)


def _delete(records: Records, name: str, given: Any = None) -> Any:
    options = _options(given, ("where", "multi"), "delete")
    with records.savepoint():
        records.delete(name, ids := _chosen(records, name, options, "delete"), options)
    return len(ids) if options.get("multi") is True else True


def _unserved(records: Records, name: str, *_: Any) -> NoReturn:
    malformed("There is no `upsert`, `updateMany` or `deleteMany`. Use `update` or `delete` with `multi: true`.")


METHODS: Final[dict[str, tuple[str, Callable[..., Any], int]]] = {
    "find": ("api.read", _find, 1),
    "findOne": ("api.read", _find_one, 1),
    "count": ("api.read", _count, 1),
    "aggregate": ("api.read", _aggregate, 1),
    "insert": ("api.write", _insert, 1),
    "update": ("api.write", _update, 2),
    "delete": ("api.write", _delete, 1),
    **dict.fromkeys(("upsert", "updateMany", "deleteMany"), ("api.write", _unserved, 0)),
}
"""Those of `ctx.api.object(name)`: the capability that each needs, its function, and how many arguments it takes."""


def title(records: Records, name: str, record: Document, lookup: Any) -> Any:
    """The record's display name, or that of the record which one of its lookups names."""
    definition = records.definition(name)
    if lookup is None:
        return record.get(definition.name_field or ID)
    field = definition.fields.get(lookup) if isinstance(lookup, str) else None
    if field is None or not field.reference or field.multiple:
        malformed(f"`ctx.title` takes the name of a single lookup of {quoted(name)}, and {quoted(lookup)} is none.")
    if not record.get(lookup):
        return None
    shown = records.definition(field.reference).name_field or ID
    found = records.select(field.reference, {"where": {ID: record[lookup]}, "fields": [shown], "limit": 1})
    return jsontext.load(jsontext.dump(found[0])).get(shown) if found else None


def _options(given: Any, keys: tuple[str, ...], method: str) -> Document:
    if given is None:
        return {}
    if not isinstance(given, dict):
        malformed(f"`{method}` takes an object with: {', '.join(keys)}.")
    if "filter" in given and "where" in given:
        malformed("`filter` is another name for `where`. Give only one.")
    options = {"where" if key == "filter" else key: value for key, value in given.items() if value is not None}
    for key in options.keys() - keys:
        malformed(f"`{method}` has the unknown key {quoted(key)}. It takes: {', '.join(keys)}.")
    for key in options.keys() & {"limit", "offset"}:
        if type(options[key]) is not int or not 0 <= options[key] < 2**31:
            malformed(f"`{key}` must be a whole number, and not negative.")
    return options


def _all(records: Records, name: str, query: Document) -> list[Any]:
    """Never cut short, unless by the script's own `limit`."""
    most = limits.BATCH_SIZE
    found = records.select(name, query | {"limit": min(query.get("limit", most + 1), most + 1)})
    if len(found) > most:
        malformed(f"More than {most:,} rows match, which is the limit. Narrow `where`, or use `limit` and `offset`.")
    return found


def _chosen(records: Records, name: str, options: Document, method: str) -> list[str]:
    where = options.get("where")
    if options.get("multi") is True and where is not None:
        ids = records.ids(name, where, limits.BATCH_SIZE + 1)
        if len(ids) > limits.BATCH_SIZE:
            malformed(f"More than {limits.BATCH_SIZE:,} records match, which is the limit. Narrow `where`.")
        return ids
    if not isinstance(where, dict) or type(where.get(ID)) not in (str, int) or "\0" in str(where[ID]):
        malformed(f"`{method}` needs a record's `id`, or `where` with `multi: true`.")
    if len(where) > 1 and not records.ids(name, where, 1):
        message = f"No {quoted(name)} record {quoted(where[ID])} matches `where`."
        raise TenonError(Reason.RECORD_NOT_FOUND, message, object=name)
    return [str(where[ID])]
