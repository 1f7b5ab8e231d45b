"""Finds the records that cells name: those that rows update, and those that their lookups point to."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, Final, TypeAlias

from tenon.identity.v1.tenants_pb2 import FindMembersRequest, MemberSelector
from tenon.identity.v1.tenants_pb2_grpc import TenantServiceStub
from tenon_model.folding import fold, unique_form
from tenon_model.objects.field_types import TEXTS, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID, ORGANIZATION
from tenon_model.objects.values import BadValueError, normalised
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.rules import Purpose
from tenon_records.access.statements import Statements, scoped
from tenon_rpc.members import USERS
from tenon_store.queries import chunks
from tenon_store.sql.filters import Filters
from tenon_store.sql.fragments import TRUE, Sql, all_of, bound, joined, sql
from tenon_store.sql.text import folded
from tenon_store.tables.encoding import reader
from tenon_store.tables.text_keys import TextColumn

SEVERAL: Final = "\0"
"""Among ids, it stands for further records."""

Found: TypeAlias = dict[Any, set[str]]

_KEY_KINDS = TEXTS | {Kind.NUMBER}
_ROLES = ("owner", "admin", "delegated_admin", "member")


def keys_of(scope: RequestScope, lookup: Field) -> dict[str, str]:
    """The fields by which the caller may name a lookup's record, with their labels. Empty for any other field."""
    if lookup.reference == USERS:
        return {ID: ID, "email": "email", "name": "name"}
    if not lookup.reference or (target := scope.open(lookup.reference)) is None:
        return {}
    definition, closed = target.object.definition, target.access.hidden | target.access.withheld
    unique = [[name for name in each.fields if name != ORGANIZATION] for each in definition.indexes if each.unique]
    names = [ID, definition.name_field or "name", *(names[0] for names in unique if len(names) == 1)]
    fields = [definition.fields[name] for name in names if name in definition.fields and name not in closed]
    usable = [field for field in fields if field.kind in _KEY_KINDS and not field.multiple]
    return {field.name: field.label for field in usable} if target.object.is_served else {ID: ID}


def identity(field: Field, value: Any) -> Any:
    """Equal for two values that a unique field could not both hold. None for what the field cannot hold."""
    with suppress(BadValueError):
        value = normalised(field, value)
        if field.kind in TEXTS and field.name != ID and value is not None:
            return unique_form(value, ignore_case=field.kind is Kind.EMAIL)
        return value
    return None


def members(tenants: TenantServiceStub, organization_id: str) -> dict[str, Found]:
    """The ids of an organization's members, by each key and its folded value."""
    request = FindMembersRequest(organization_id=organization_id, selectors=[MemberSelector(role=r) for r in _ROLES])
    found: dict[str, Found] = {key: defaultdict(set) for key in (ID, "email", "name")}
    for group in tenants.FindMembers(request).found:
        for member in group.members:
            found[ID][member.user_id].add(member.user_id)
            found["email"][member.email.lower()].add(member.user_id)
            found["name"][fold(member.name)].add(member.user_id)
    return found


class Finder:
    """The searches of one transaction, among what its caller may read in the active organization."""

    def __init__(
        self, scope: RequestScope, statements: Statements, passing: Callable[[ObjectAccessor, list[str]], set[str]]
    ) -> None:
        """`passing` gives those of some records that no find hook keeps back."""
        self._scope, self._statements, self._passing, self._dialect = scope, statements, passing, scope.dialect

    def matching(self, accessor: ObjectAccessor, names: Sequence[str], keys: Collection[tuple[Any, ...]]) -> Found:
        """By key, which is the `identity` of each named field's value."""
        fields, found = [accessor.readable_field(name) for name in names], defaultdict[Any, set[str]](set)
        for values, ids in self._groups(accessor, fields, keys):
            found[tuple(map(identity, fields, values))] |= ids
        return found

    def named(self, target: ObjectAccessor, keys: Collection[str], texts: set[str]) -> Found:
        """By text. An id counts first, then an exact name or unique value, and then one that folds alike."""
        found: Found = {}
        if ID in keys:
            rows = self._groups(target, [target.field(ID)], [(text,) for text in texts if "\0" not in text])
            found = {record_id: ids for (record_id,), ids in rows}
        exact, loose, texts = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set), texts - found.keys()
        for field in (target.field(key) for key in keys if key != ID):
            wanted = {text: key for text in texts if (key := identity(field, text)) is not None}
            by_key, by_folded = defaultdict[Any, set[str]](set), defaultdict[str, set[str]](set)
            for (value,), ids in self._groups(target, [field], {(key,) for key in wanted.values()}):
                by_key[identity(field, value)] |= ids
                by_folded[fold(str(value))] |= ids
            for text, key in wanted.items():
                exact[text] |= by_key[key]
                loose[text] |= by_folded[fold(str(key))]
        return found | {text: exact[text] or ids for text, ids in loose.items() if exact[text] or ids}

    def _groups(
        self, accessor: ObjectAccessor, fields: Sequence[Field], keys: Collection[tuple[Any, ...]]
    ) -> Iterator[tuple[list[Any], set[str]]]:
        """The stored values that are like some key, each with one of its records and whether it has `SEVERAL`."""
        statements, own = self._statements, TRUE
        columns = joined(", ", [accessor.object.columns[field.name] for field in fields])
        if accessor.object.definition.walled:
            own = sql("{} = {}", accessor.object.columns[ORGANIZATION], bound(self._scope.actor.organization_id))
        readers = [reader(field) for field in fields]
        for some in chunks(list(keys)):
            tests = [self._among(accessor, field, {key[at] for key in some}) for at, field in enumerate(fields)]
            selected = scoped(accessor, Purpose.READ, sql("min(id), count(*), {}", columns), all_of([own, *tests]))
            with statements.within_deadline():
                rows = statements.rows(sql("{} GROUP BY {}", selected, columns))
            shown = self._passing(accessor, [row[0] for row in rows]) if rows else set()
            for record_id, count, *values in rows:
                if record_id in shown:
                    values = [read(value) if read else value for read, value in zip(readers, values, strict=True)]
                    yield values, {record_id, SEVERAL} if count > 1 else {record_id}

    def _among(self, accessor: ObjectAccessor, field: Field, values: set[Any]) -> Sql:
        column = accessor.object.columns[field.name]
        if field.kind in (Kind.NUMBER, Kind.BOOLEAN):
            filters = Filters(self._dialect, self._scope.tokens)
            return filters.condition({field.name: {"$in": sorted(values)}}, accessor.term)
        if field.kind not in TEXTS or not isinstance(column, TextColumn):
            return self._dialect.among(column, sorted(values))
        key_of = column.sort_key.of if column.sort_key else fold
        return self._dialect.among(folded(self._dialect, column), sorted({key_of(each) or each for each in values}))
