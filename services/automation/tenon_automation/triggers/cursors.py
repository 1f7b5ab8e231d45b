"""How far the event log has been followed: for each organization, and for all of them at the least."""

from typing import Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.records.v1.triggers_pb2 import LogCursor
from tenon_automation.tables import event_cursors
from tenon_store.queries import Query, parameter

ALL: Final = ""
"""In place of an organization: every event up to this cursor has been handled."""

_c = event_cursors.c
_GET = Query(sa.select(_c.position, _c.event_id, _c.at).where(_c.organization_id == parameter("organization")))
_MOVE = Query(
    sa.text(
        "INSERT INTO event_cursors (organization_id, position, event_id, at)"
        " VALUES (:organization, :position, :event_id, :at) ON CONFLICT (organization_id)"
        " DO UPDATE SET position = excluded.position, event_id = excluded.event_id, at = excluded.at"
        " WHERE event_cursors.event_id = :expected RETURNING position"
    ).bindparams(*map(parameter, ("organization", "position", "event_id", "at", "expected")))
)


def stored(tx: Connection, organization_id: str) -> LogCursor | None:
    rows = _GET.run(tx, organization=organization_id)
    return LogCursor(position=rows[0][0], event_id=rows[0][1], at=rows[0][2]) if rows else None


def move(tx: Connection, organization_id: str, old: LogCursor | None, new: LogCursor) -> bool:
    """False if another process has stored a cursor since `old` was read."""
    place = {"position": new.position, "event_id": new.event_id, "at": new.at}
    return bool(_MOVE.run(tx, organization=organization_id, **place, expected=None if old is None else old.event_id))
