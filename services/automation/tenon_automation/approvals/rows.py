"""Requests as rows. Each function is part of the caller's transaction, which locks a run before its request."""

from collections.abc import Iterable
from typing import Final

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_automation.approvals.state import Action, Request, Status
from tenon_automation.tables import approval_actions, approval_participants, approval_requests
from tenon_model import clock
from tenon_store.cipher import Cipher

_r, _p, _a = approval_requests.c, approval_participants.c, approval_actions.c
_ROW_BYTES = 256

NEWEST_FIRST: Final = (_r.created_at.desc(), _r.id.desc())
IS_SHOWN: Final = _r.status.not_in([Status.OPENING.value, Status.DISCARDED.value])
HOLDS_RECORD: Final = _r.status.in_([Status.OPENING.value, Status.PENDING.value])


def of_record(organization_id: str, table_id: int, record_id: str) -> sa.ColumnElement[bool]:
    return (_r.organization_id == organization_id) & (_r.record_id == record_id) & (_r.table_id == table_id)


def involving(organization_id: str, participants: Iterable[str], *, pending: bool = False) -> sa.ColumnElement[bool]:
    theirs = sa.select(_p.request_id).where(_p.organization_id == organization_id, _p.participant.in_(participants))
    return _r.id.in_(theirs.where(_p.is_pending) if pending else theirs)


class RequestRows:
    """Stores and loads requests, and their histories. Both are encrypted."""

    def __init__(self, cipher: Cipher) -> None:
        self._cipher = cipher
        self.written: set[str] = set()
        """The organizations whose requests this process has opened, until retention has looked at them."""

    def insert(self, tx: Connection, request: Request) -> None:
        fixed = "id", "organization_id", "flow_name", "run_id", "object", "table_id", "record_id", "submitter_id"
        row = {name: getattr(request, name) for name in (*fixed, "created_at")}
        tx.execute(approval_requests.insert(), row | self._changing(request))
        self.written.add(request.organization_id)

    def update(self, tx: Connection, request: Request) -> None:
        tx.execute(approval_requests.update().where(_r.id == request.id).values(self._changing(request)))

    def index_participants(self, tx: Connection, request: Request, actor_id: str = "") -> None:
        """Whoever has once taken part goes on seeing the request."""
        own = _p.request_id == request.id
        everyone = {*tx.scalars(sa.select(_p.participant).where(own)), *request.slate, request.submitter_id, actor_id}
        pending, row = set(request.pending), {"request_id": request.id, "organization_id": request.organization_id}
        tx.execute(approval_participants.delete().where(own))
        if listed := [row | {"participant": each, "is_pending": each in pending} for each in everyone if each]:
            tx.execute(approval_participants.insert(), listed)

    def get(self, tx: Connection, organization_id: str, request_id: str, *, locked: bool = False) -> Request | None:
        found = self.find(tx, (_r.organization_id == organization_id) & (_r.id == request_id), locked=locked)
        return found[0] if found else None

    def find(self, tx: Connection, which: sa.ColumnElement[bool], *, locked: bool = False) -> list[Request]:
        wanted = sa.select(_r.state).where(which).order_by(*NEWEST_FIRST)
        sealed = tx.scalars(wanted.with_for_update() if locked else wanted)
        return [msgspec.json.decode(self._cipher.unseal(each), type=Request) for each in sealed]

    def log(self, tx: Connection, request: Request, action: Action) -> None:
        """`update` must follow."""
        request.updated_at = action.at = clock.now()
        entry = self._cipher.seal(msgspec.json.encode(action).decode())
        request.actions, request.action_bytes = request.actions + 1, request.action_bytes + _ROW_BYTES + len(entry)
        own = {"request_id": request.id, "organization_id": request.organization_id}
        tx.execute(approval_actions.insert(), own | {"number": request.actions, "entry": entry})

    def actions(self, tx: Connection, request: Request) -> list[Action]:
        sealed = tx.scalars(sa.select(_a.entry).where(_a.request_id == request.id).order_by(_a.number))
        return [msgspec.json.decode(self._cipher.unseal(each), type=Action) for each in sealed]

    def delete(self, tx: Connection, ids: list[str]) -> None:
        for column in _r.id, _p.request_id, _a.request_id:
            tx.execute(column.table.delete().where(column.in_(ids)))

    def _changing(self, request: Request) -> dict[str, object]:
        state = self._cipher.seal(msgspec.json.encode(request).decode())
        return {
            "status": request.status.value,
            "watched_object": request.object if request.status.holds_record or request.awaits_resubmission else None,
            "is_released": request.is_released,
            "size": len(state) + request.action_bytes + _ROW_BYTES * (1 + len(request.slate)),
            "state": state,
        }
