"""Has automation notify those whom comments mention. A comment lists them until that has surely happened."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from typing import Any, Final

import sqlalchemy as sa

from tenon.automation.v1.mentions_pb2 import NotifyMentionedRequest
from tenon.identity.v1.resolver_pb2 import ResolveJobStarterRequest
from tenon_model import clock, jsontext
from tenon_model.background import BackgroundWorker
from tenon_model.errors import TenonError
from tenon_records.schema.snapshots import SchemaSource
from tenon_store.database import Database
from tenon_store.events.reading import live_objects
from tenon_store.tables import row_security
from tenon_store.tables.catalog import comments

RETRY_MILLISECONDS: Final = 10_000
_POLL_SECONDS = RETRY_MILLISECONDS / 1000

_c = comments.c
_WAITING = sa.select(
    _c.organization_id, _c.id, _c.table_id, _c.record_id, _c.created_at, _c.created_by, _c.author_name, _c.unnotified
)


def request_for(comment: Mapping[Any, Any], object_name: str) -> NotifyMentionedRequest:
    return NotifyMentionedRequest(
        organization_id=comment["organization_id"],
        user_ids=jsontext.load(comment["unnotified"]),
        author_id=comment["created_by"],
        author_name=comment["author_name"],
        object=object_name,
        record_id=comment["record_id"],
        comment_key=f"{comment['id']} {comment['created_at']}",
    )


class MentionSender(BackgroundWorker):
    """The thread that repeats each write's own attempt, until one is answered. At rest it makes one indexed read."""

    def __init__(
        self, database: Database, schemas: SchemaSource, as_a_call: Callable[[], AbstractContextManager[object]]
    ) -> None:
        # A stop waits only briefly, since the thread may be waiting for a service that is away.
        super().__init__("mentions", retry_pause=_POLL_SECONDS, first_pause=_POLL_SECONDS, stop_patience=1)
        self._database, self._schemas, self._as_a_call = database, schemas, as_a_call

    def run_next(self) -> float:
        self.send_due()
        return _POLL_SECONDS

    def send_due(self) -> None:
        now = clock.now()
        while not self.stopping:
            with self._as_a_call(), self._database.read() as tx:
                row_security.admit_all(tx)
                due = _WAITING.where(_c.notify_at <= now).order_by(_c.notify_at).limit(1)
                if not (comment := tx.execute(due).mappings().first()):
                    return
                name = live_objects(tx, [comment["table_id"]]).get(comment["table_id"], "")
            self._send(comment, name)

    def _send(self, comment: Mapping[Any, Any], name: str) -> None:
        organization_id = comment["organization_id"]
        outcome: dict[str, int | None] = {"notify_at": clock.now() + RETRY_MILLISECONDS}
        with suppress(TenonError), self._as_a_call():
            # Identity refuses this while the organization is suspended or being erased.
            self._schemas.resolver.ResolveJobStarter(ResolveJobStarterRequest(organization_id=organization_id))
            self._schemas.mentions.NotifyMentioned(request_for(comment, name))
            outcome = {"notify_at": None, "unnotified": None}
        with self._as_a_call(), self._database.write() as tx:
            row_security.admit(tx, [organization_id])
            unchanged = {key: comment[key] for key in ("organization_id", "id", "unnotified")}
            tx.execute(comments.update().filter_by(**unchanged).values(outcome))
            tx.commit()
