"""One write of one record, and what can be done for it before the transaction begins."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import msgspec

from tenon_model import limits
from tenon_model.errors import Reason, TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import Kind
from tenon_model.objects.platform_views import VIEWS
from tenon_model.objects.system_fields import ID
from tenon_model.objects.values import MASK, READERS, BadValueError, is_missing
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.query.parameters import malformed
from tenon_records.write.cascades import open_dependants
from tenon_rpc import deadlines
from tenon_store.passwords import hash_password
from tenon_store.tables import guards
from tenon_store.tables.encoding import Hashed
from tenon_store.tables.row_changes import RowChange

Action: TypeAlias = Literal["create", "update", "upsert", "delete"]


class Operation(msgspec.Struct):
    """One create, update, upsert or delete, as the request gave it."""

    accessor: ObjectAccessor
    action: Action
    id: str = ""
    data: Document = msgspec.field(default_factory=dict)
    if_match: str = ""
    hashes: dict[str, Hashed] = msgspec.field(default_factory=dict)
    """Of the passwords in `data`."""
    new_id: str = ""
    """For a new record that brings no id, if a batch needs to know it beforehand."""
    early: RowChange | TenonError | None = None
    """Of a create that was admitted, and has passed its before-hooks, before the transaction began."""

    def __post_init__(self) -> None:
        if type(self.data.get(ID)) is int:
            self.data[ID] = str(self.data[ID])
        if (
            self.action == "upsert"
            and not self.id
            and isinstance(inner := self.data.get(ID), str)
            and "\0" not in inner
        ):
            self.id = inner
        version = self.data.pop("expectedVersion", None)
        if not isinstance(version, str | None):
            malformed("`expectedVersion` must be text: the record's `updated_at`, as it was read.")
        self.if_match = version or self.if_match
        if self.if_match and self.action == "create":
            malformed("A new record has no version yet. Leave `expectedVersion` out.")

    @property
    def record_id(self) -> str:
        return self.new_id or as_id(self.id or self.data.get(ID))


def as_id(value: Any) -> str:
    """As a lookup stores it. It is empty for what is no id, which validation refuses."""
    try:
        return str(READERS[Kind.REFERENCE](value))
    except BadValueError:
        return ""


def enter(scope: RequestScope, name: str, action: Action, *, bulk: bool = False) -> ObjectAccessor:
    if name == "sys_metadata":
        message = "Definitions cannot be written as records. Save them through /meta, which checks them."
        raise TenonError(Reason.METHOD_NOT_ALLOWED, message, object=name)
    if name in VIEWS:
        raise TenonError(Reason.METHOD_NOT_ALLOWED, f"`{name}` can only be read.", object=name)
    methods = ["create", "update"] if action == "upsert" else [action]
    return scope.enter(name, *methods, *(["bulk"] if bulk else []))


def check_count(count: int) -> None:
    if count > limits.BATCH_SIZE:
        malformed(f"A batch holds at most {limits.BATCH_SIZE} records, which is the limit, and not {count}.")


def make_ready(scope: RequestScope, operations: Sequence[Operation]) -> None:
    """Opens every accessor that the operations may need, and does their slow work while no lock is held."""
    for accessor, deletes in dict.fromkeys(
        (operation.accessor, operation.action == "delete") for operation in operations
    ):
        scope.needed_guards |= guards.for_writing(accessor.name, deletes=deletes)
        if deletes:
            open_dependants(scope, accessor)
        for lookup in () if deletes else accessor.object.lookups:
            scope.open(lookup.reference or "")
        if len(operations) > 1:
            scope.exclusive.add(accessor.name)
    _hash_passwords(operations)


def _hash_passwords(operations: Sequence[Operation]) -> None:
    passwords = [
        (operation, name, value)
        for operation in operations
        for name, value in operation.data.items()
        if (given := operation.accessor.object.fields.get(name)) and given.kind is Kind.PASSWORD
        if isinstance(value, str) and value != MASK and not is_missing(value)
    ]
    if len(passwords) > limits.HASHES_PER_CHANGE:
        malformed(f"One request sets at most {limits.HASHES_PER_CHANGE} passwords, which is the limit. Split it.")
    for operation, name, value in passwords:
        deadlines.remaining()
        operation.hashes[name] = Hashed(hash_password(value))
