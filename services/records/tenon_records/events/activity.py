"""The newest events that a caller may see, as the rows of `sys_activity` and `sys_audit_log`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from tenon.identity.v1.resolver_pb2 import Caller
from tenon.records.v1 import events_pb2 as pb
from tenon_model import clock, jsontext
from tenon_model.errors import TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.platform_views import ACTIVITY, USER
from tenon_records.access.accessors import ObjectAccessor
from tenon_records.access.request_scope import RequestScope
from tenon_records.access.statements import Statements
from tenon_records.access.transactions import Transactions
from tenon_records.events.feed import readable
from tenon_records.events.history import HistoryRead
from tenon_records.events.messages import EventPresenter, PageBudget
from tenon_records.events.tokens import Tokens
from tenon_records.events.visibility import organizations_of
from tenon_records.query import directory
from tenon_records.query.labels import RecordNames
from tenon_store.events import reading
from tenon_store.events.reading import EventHeader
from tenon_store.events.retention import has_expired

_LABEL_LENGTH, _NAMED_FIELDS = 200, 3


class ViewRows(NamedTuple):
    """What one query has read of a view."""

    rows: list[Document]
    is_whole: bool = True
    """If not, they are the newest, and older ones may exist."""


Work = Callable[[Statements], ViewRows]


class ActivityLog:
    """The source of both objects' rows. They show what a record's history would."""

    def __init__(self, transactions: Transactions, tokens: Tokens) -> None:
        self._transactions, self._tokens = transactions, tokens

    def rows(self, caller: Caller, view: str, name: str | None, record_id: str | None, most: int) -> ViewRows:
        """From among the `most` latest events of one record, or else of the caller's organizations."""
        if name and record_id:
            try:
                return self._transactions.read(caller, partial(self._of_record, view, name, record_id, most))
            except TenonError as error:
                if error.reason.http_status in (403, 404, 405):
                    return ViewRows([])
                raise
        events, objects, is_whole = self._transactions.read(caller, partial(_latest, most))
        objects = {table_id: each for table_id, each in objects.items() if name in (None, each)}
        found = self._transactions.read(caller, partial(_of_many, view, events, objects))
        return ViewRows(found.rows, is_whole and found.is_whole)

    def _of_record(self, view: str, name: str, record_id: str, most: int, scope: RequestScope) -> Work:
        history = HistoryRead(pb.ListRecordHistoryRequest(object=name, id=record_id), most, self._tokens, scope)
        if view == ACTIVITY and not scope.enter(name).object.shows_activity:
            return lambda _: ViewRows([])

        def work(statements: Statements) -> ViewRows:
            page = history(statements)
            return ViewRows(_rows(view, scope, statements, page.entries), not page.next_page_token)

        return work


def _latest(most: int, scope: RequestScope) -> Callable[[Statements], tuple[list[EventHeader], dict[int, str], bool]]:
    def scan(statements: Statements) -> tuple[list[EventHeader], dict[int, str], bool]:
        found = reading.latest(statements.tx, organizations_of(scope.principal), most + 1)
        events = [event for event in found[:most] if not has_expired(event, scope.actor.now)]
        return events, reading.live_objects(statements.tx, {event.table_id for event in events}), len(found) <= most

    return scan


def _of_many(view: str, events: list[EventHeader], objects: dict[int, str], scope: RequestScope) -> Work:
    judges = {
        table_id: judge
        for table_id, judge in readable(scope, objects)
        if view != ACTIVITY or judge.accessor.object.shows_activity
    }

    def work(statements: Statements) -> ViewRows:
        visible = set[EventHeader]()
        for table_id, judge in judges.items():
            visible.update(judge.visible(statements, [event for event in events if event.table_id == table_id]))
        presenters = {table_id: EventPresenter(judge.accessor) for table_id, judge in judges.items()}
        budget, messages, is_whole = PageBudget(len(events)), [], True
        for event, changes in reading.with_changes(statements.tx, [event for event in events if event in visible]):
            if message := presenters[event.table_id].message(event, changes):
                if not (is_whole := budget.takes(message)):
                    break
                messages.append(message)
        return ViewRows(_rows(view, scope, statements, messages), is_whole)

    return work


def _rows(view: str, scope: RequestScope, statements: Statements, events: Sequence[pb.Event]) -> list[Document]:
    if view != ACTIVITY:
        return [_audit_row(event) for event in events]
    people = {each["id"]: each["name"] for each in directory.rows(scope, USER, {event.actor_id for event in events})}
    ids = defaultdict(set)
    for event in events:
        ids[event.object].add(event.record_id)
    accessors = {name: scope.enter(name) for name in ids}
    finders = {name: RecordNames.of_object(scope, accessor) for name, accessor in accessors.items()}
    names = {name: finder.of(statements, ids[name]) if finder else {} for name, finder in finders.items()}
    return [
        _activity_row(event, accessors[event.object], names[event.object].get(event.record_id), people)
        for event in events
    ]


def _audit_row(event: pb.Event) -> Document:
    before, after = _sides(event)
    return _common(event) | {
        "created_at": _instant(event),
        "action": _action(event),
        "user_id": event.actor_id or None,
        "actor": event.actor_id or "svc:tenon",  # which the console calls "System"
        "old_value": None if before is None else jsontext.dump(before),
        "new_value": None if after is None else jsontext.dump(after),
    }


def _activity_row(event: pb.Event, accessor: ObjectAccessor, name: str | None, people: dict[str, str]) -> Document:
    subject, (before, after), kind = accessor.object, _sides(event), f"{_action(event)}d"
    stated = (after or before or {}).get(subject.definition.name_field or "")
    label = (name or (stated if isinstance(stated, str) else ""))[:_LABEL_LENGTH]
    summary = f"{kind.capitalize()} {subject.label}" + (f' "{label}"' if label else "")
    if kind == "updated" and (
        changed := [field.label for key, field in subject.fields.items() if key in event.changes]
    ):
        more = len(changed) - _NAMED_FIELDS
        summary += f": {', '.join(changed[:_NAMED_FIELDS])}" + (f" and {more} more" if more > 0 else "")
    return _common(event) | {
        "timestamp": _instant(event),
        "type": kind,
        "summary": summary,
        "actor_id": event.actor_id or None,
        "actor_name": people.get(event.actor_id, "Another user") if event.actor_id else None,
        "record_label": label or None,
        "metadata": jsontext.dump({"old": before, "new": after}),
    }


def _common(event: pb.Event) -> Document:
    return {"id": event.id, "object_name": event.object, "record_id": event.record_id}


def _sides(event: pb.Event) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    changes = sorted((name, change) for name, change in event.changes.items() if not change.too_large)
    before = {name: jsontext.load(change.before.text) for name, change in changes}
    after = {name: jsontext.load(change.after.text) for name, change in changes}
    return None if event.action == pb.ACTION_CREATE else before, None if event.action == pb.ACTION_DELETE else after


def _action(event: pb.Event) -> str:
    return str(pb.Action.Name(event.action)).removeprefix("ACTION_").lower()


def _instant(event: pb.Event) -> str | None:
    return clock.iso(event.at.ToMilliseconds()) if event.HasField("at") else None
