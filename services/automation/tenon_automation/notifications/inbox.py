"""Notifications as rows: one for the text, and an entry in each recipient's inbox."""

import uuid
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.metadata.v1.ledger_pb2 import PurgedValues
from tenon_automation.notifications.subjects import Subject
from tenon_automation.purge_tags import ANY, field_tag, table_tag
from tenon_automation.store import Store
from tenon_automation.tables import inbox_entries, notifications
from tenon_model import clock, limits
from tenon_store.queries import chunks

_ROW_BYTES = 256
_AT_ONCE = 1_000
_n, _e = notifications.c, inbox_entries.c


class Content(msgspec.Struct, omit_defaults=True):
    """What a notification shows. It is stored as JSON."""

    title: str
    body: str = ""
    action_url: str = ""
    severity: str = "info"


class Entry(NamedTuple):
    """A notification in one inbox, without its content."""

    id: str
    created_at: int
    is_read: bool
    topic: str
    size: int
    subjects: list[Subject]


def new_id() -> str:
    return f"ntf_{uuid.uuid4()}"


class Inboxes:
    """The inboxes of all members."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._written: set[str] = set()
        """The organizations that this process has notified, until a sweep has looked at them."""

    def deliver(
        self,
        tx: Connection,
        organization_id: str,
        user_ids: Collection[str],
        topic: str,
        content: Content,
        *,
        notification_id: str = "",
        subjects: Sequence[Subject] = (),
        purge_tags: str = "",
    ) -> None:
        if not user_ids:
            return
        sealed = self._store.cipher.seal(msgspec.json.encode(content).decode())
        about, notification_id = msgspec.json.encode(subjects).decode(), notification_id or new_id()
        own = {"organization_id": organization_id, "created_at": clock.now()}
        size = len(sealed) + len(about) + _ROW_BYTES * (1 + len(user_ids))
        row = {"id": notification_id, "topic": topic, "subjects": about, "mentions": purge_tags, "size": size}
        tx.execute(notifications.insert(), own | row | {"content": sealed})
        entry = own | {"notification_id": notification_id, "is_read": False}
        tx.execute(inbox_entries.insert(), [entry | {"user_id": user_id} for user_id in user_ids])
        self._written.add(organization_id)

    def existing(self, tx: Connection, ids: Sequence[str]) -> set[str]:
        return set(tx.scalars(sa.select(_n.id).where(_n.id.in_(ids))))

    def entries(self, organization_id: str, user_id: str) -> list[Entry]:
        """The whole inbox, the newest first."""
        wanted = (
            sa.select(_n.id, _e.created_at, _e.is_read, _n.topic, _n.size, _n.subjects)
            .join_from(inbox_entries, notifications, _n.id == _e.notification_id)
            .where(_e.organization_id == organization_id, _e.user_id == user_id)
            .order_by(_e.created_at.desc(), _e.notification_id.desc())
        )
        with self._store.read(organization_id) as tx:
            rows = tx.execute(wanted.limit(limits.INBOX_NOTIFICATIONS)).all()
        return [
            Entry(row.id, row.created_at, row.is_read, row.topic, row.size, _SUBJECTS.decode(row.subjects))
            for row in rows
        ]

    def contents(self, organization_id: str, ids: Sequence[str]) -> dict[str, Content]:
        with self._store.read(organization_id) as tx:
            rows = tx.execute(sa.select(_n.id, _n.content).where(_n.id.in_(ids))).all()
        return {each: msgspec.json.decode(self._store.cipher.unseal(sealed), type=Content) for each, sealed in rows}

    def mark_read(self, organization_id: str, user_id: str, ids: Sequence[str]) -> int:
        own = (_e.organization_id == organization_id) & (_e.user_id == user_id) & ~_e.is_read
        with self._store.write(organization_id) as tx:
            marked = inbox_entries.update().where(own, _e.notification_id.in_(ids)).values(is_read=True)
            return tx.execute(marked).rowcount

    def scrub(self, purge: PurgedValues) -> None:
        table_id = purge.table_id
        fields = [field_tag(table_id, ANY), *(field_tag(table_id, each) for each in purge.fields.values())]
        self.delete_tagged([table_tag(ANY), *(fields if purge.fields else [table_tag(table_id)])])

    def delete_tagged(self, wanted: list[str]) -> None:
        for some in chunks(wanted):
            self._delete(None, sa.or_(*map(_n.mentions.contains, some)))

    def sweep(self) -> None:
        """While nobody is notified and nothing has expired, it makes one indexed read."""
        self._delete(None, _n.created_at < clock.now() - limits.NOTIFICATION_DAYS * 86_400_000)
        for organization_id in [self._written.pop() for _ in range(len(self._written))]:
            self._trim_inboxes(organization_id)
            own = _n.organization_id == organization_id
            held = sa.func.sum(_n.size).over(order_by=(_n.created_at.desc(), _n.id)).label("held")
            ranked = sa.select(_n.id, held).where(own).subquery()
            excess = sa.select(ranked.c.id).where(ranked.c.held > limits.STORED_NOTIFICATION_BYTES)
            self._delete(organization_id, _n.id.in_(excess))

    def _trim_inboxes(self, organization_id: str) -> None:
        own, kept = _e.organization_id == organization_id, limits.INBOX_NOTIFICATIONS
        with self._store.read(organization_id) as tx:
            full = tx.scalars(
                sa.select(_e.user_id).where(own).group_by(_e.user_id).having(sa.func.count() > kept)
            ).all()
        for user_id in full:
            inbox = own & (_e.user_id == user_id)
            older = sa.select(_e.notification_id).where(inbox).order_by(_e.created_at.desc(), _e.notification_id.desc())
            with self._store.write(organization_id) as tx:
                tx.execute(inbox_entries.delete().where(inbox, _e.notification_id.in_(older.offset(kept))))
        if full:
            is_listed = sa.exists().where(_e.notification_id == _n.id)
            self._delete(organization_id, (_n.organization_id == organization_id) & ~is_listed)

    def _delete(self, organization_id: str | None, which: sa.ColumnElement[bool]) -> None:
        while True:
            with self._store.read(organization_id) as tx:
                ids = tx.scalars(sa.select(_n.id).where(which).limit(_AT_ONCE)).all()
            if not ids:
                return
            with self._store.write(organization_id) as tx:
                tx.execute(inbox_entries.delete().where(_e.notification_id.in_(ids)))
                tx.execute(notifications.delete().where(_n.id.in_(ids)))


_SUBJECTS = msgspec.json.Decoder(list[Subject])
