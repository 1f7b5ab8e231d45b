"""The revision of the ledger up to which every schedule has been begun."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_automation.tables import schedule_cursor
from tenon_store.locks import lock
from tenon_store.queries import Query

_GET = Query(sa.select(schedule_cursor.c.revision))


def stored(tx: Connection) -> int | None:
    """None until automation has first looked at the ledger."""
    return next((revision for (revision,) in _GET.run(tx)), None)


def move(tx: Connection, old: int | None, new: int) -> bool:
    """False if another process has moved it since `old` was read."""
    lock(tx, schedule_cursor.name)
    if stored(tx) != old:
        return False
    tx.execute(schedule_cursor.delete())
    tx.execute(schedule_cursor.insert().values(revision=new))
    return True
