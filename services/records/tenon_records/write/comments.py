"""Stores the rows of `sys_comment`."""

from contextlib import suppress
from typing import Any

from tenon_model import clock, jsontext, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document
from tenon_model.objects.platform_views import USER
from tenon_model.objects.rules import FieldError
from tenon_model.objects.system_fields import AUDIT, ID, ORGANIZATION
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import not_found
from tenon_records.access.rules import Purpose
from tenon_records.query import directory
from tenon_records.write import mentions
from tenon_records.write.counted_rows import CountedRows
from tenon_records.write.unit import UnitOfWork
from tenon_rpc import deadlines
from tenon_store.backends.base.dialect import RowLock
from tenon_store.sql.fragments import bound
from tenon_store.tables import record_locks
from tenon_store.tables.catalog import comments

_KEPT = ("parent_id", "body", "mentions", "reactions", "author_name")
_NOTIFY_SECONDS = 2
_REACTIONS = "Reactions must be JSON text that gives each of at most {} short signs a list of user ids"


class Comments:
    """The store of comments. Whoever may read a record may comment on it, and react to its comments."""

    def __init__(self, unit: UnitOfWork, accessor: ObjectAccessor) -> None:
        self._unit, self._accessor, self._user_id = unit, accessor, unit.scope.principal.user_id
        self._rows = CountedRows(unit, comments)

    def insert(self, values: Document) -> list[FieldError]:
        unit, (name, _, record_id) = self._unit, values["thread_id"].partition(":")
        if not (name and record_id):
            return [FieldError("thread_id", "invalid_format", "Thread must be OBJECT:ID")]
        parent, organization = self._parent(name, record_id, values[ORGANIZATION])
        thread = {ORGANIZATION: organization, "table_id": parent.object.rows.layout.table_id, "record_id": record_id}
        answered = values.get("parent_id")
        if answered and not unit.tx.execute(comments.select().filter_by(id=answered, **thread)).first():
            return [FieldError("parent_id", "reference_not_found", "A reply must name a comment on the same record")]
        row = thread | {key: values.get(key) for key in (ID, "parent_id", "body", *AUDIT)}
        if failures := self._complete(row, values, {}):
            return failures
        if not record_locks.is_lockable(unit.tx, parent.object.rows.stored):
            record_locks.make_lockable(unit.tx, parent.object.rows.stored)
        self._rows.insert(row, _KEPT)
        self._notify(row, {}, parent.name)
        return []

    def update(self, previous: Document, values: Document) -> list[FieldError]:
        self._parent(previous["object_name"], previous["record_id"], previous[ORGANIZATION])  # for its find hooks
        changed = {key for key in ("thread_id", *_KEPT) if values.get(key, previous[key]) != previous[key]}
        if moved := sorted(changed & {"thread_id", "parent_id"}):
            return [FieldError(moved[0], "readonly", "A comment keeps its place. Add another")]
        row = {key: previous[key] for key in (ID, ORGANIZATION, "record_id", *_KEPT)}
        if changed - {"reactions"}:
            if previous["author_id"] != self._user_id:
                raise self._accessor.access.denial("Only its author may change a comment. Reply to it instead.")
            row |= {key: values[key] for key in ("body", *AUDIT) if key in values}
        if failures := self._complete(row, {key: values[key] for key in changed}, previous):
            return failures
        self._rows.update(row, _KEPT)
        self._notify(row, previous, previous["object_name"])
        return []

    def delete(self, previous: Document) -> None:
        self._rows.delete(previous)

    def _complete(self, row: Document, given: Document, previous: Document) -> list[FieldError]:
        """Adds the author's name, those of the mentioned who are members, and the caller's own reactions."""
        if "mentions" in given or not previous:
            named = _parsed(given.get("mentions"), [])
            if not (_is_texts(named) and len(named) <= limits.COMMENT_MENTIONS):
                message = f"Mentions must be JSON text that lists at most {limits.COMMENT_MENTIONS} user ids"
                return [FieldError("mentions", "invalid_format", message)]
            found = directory.rows(self._unit.scope, USER, [self._user_id, *named], within=row[ORGANIZATION])
            names = {each[ID]: each["name"] for each in found}
            row["mentions"] = jsontext.dump([each for each in dict.fromkeys(named) if each in names])
            row["author_name"] = names.get(self._user_id)
        if "reactions" in given:
            wanted, held = _parsed(given["reactions"], {}), _parsed(previous.get("reactions"), {})
            if not (isinstance(wanted, dict) and all(0 < len(key) <= 32 and _is_texts(wanted[key]) for key in wanted)):
                return [FieldError("reactions", "invalid_format", _REACTIONS.format(limits.COMMENT_REACTIONS))]
            reactions = {sign: [each for each in users if each != self._user_id] for sign, users in held.items()}
            for sign in (sign for sign, users in wanted.items() if self._user_id in users):
                reactions.setdefault(sign, []).append(self._user_id)
            if len(reactions := {sign: users for sign, users in reactions.items() if users}) > limits.COMMENT_REACTIONS:
                return [FieldError("reactions", "invalid_format", _REACTIONS.format(limits.COMMENT_REACTIONS))]
            row["reactions"] = jsontext.dump(reactions)
        return []

    def _notify(self, row: Document, previous: Document, name: str) -> None:
        told = {self._user_id, *_parsed(previous.get("mentions"), [])}
        named = _parsed(row["mentions"], [])
        if not set(named) - told:
            return
        tx, own = self._unit.tx, {key: row[key] for key in (ORGANIZATION, ID)}
        stored = dict(tx.execute(comments.select().filter_by(**own)).mappings().one())
        told -= set(_parsed(stored["unnotified"], []))
        waiting = {"unnotified": jsontext.dump([each for each in named if each not in told])}
        retry_at = clock.now() + mentions.RETRY_MILLISECONDS
        tx.execute(comments.update().filter_by(**own).values(**waiting, notify_at=retry_at))
        request, automation = mentions.request_for(stored | waiting, name), self._unit.scope.schema.mentions

        def notify() -> None:
            with suppress(TenonError), deadlines.within(_NOTIFY_SECONDS):
                automation.NotifyMentioned(request)

        self._unit.after_commit(notify)

    def _parent(self, name: str, record_id: str, organization: str) -> tuple[ObjectAccessor, str]:
        """The record stays until the transaction ends. Inside the wall, it decides the organization."""
        unit, statements = self._unit, self._unit.statements
        unit.object(name)
        parent = unit.scope.enter(name, "get")
        if not parent.object.takes_comments:
            message = f"{quoted(name)} takes no comments, because its `enable.feeds` is false."
            raise TenonError(Reason.PERMISSION_DENIED, message, object=name)
        owner = parent.object.columns[ORGANIZATION] if parent.object.definition.walled else bound(organization)
        rows = statements.select(parent, Purpose.READ, owner, statements.among([record_id]), RowLock.KEEP)
        if not rows or (parent.hooks.on_find and not unit.hooks.readable(parent, [record_id])):
            raise not_found(parent, record_id)
        return parent, rows[0][0]


def _parsed(text: str | None, empty: Any) -> Any:
    """None for what is no JSON."""
    try:
        return jsontext.parse(text, "It") if text else empty
    except TenonError:
        return None


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)
