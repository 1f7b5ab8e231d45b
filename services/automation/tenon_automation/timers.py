"""Durable timers. One is a row, named by its organization, kind and key, and set in its cause's own transaction."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_automation import leases
from tenon_automation.background import backoff
from tenon_automation.leases import LeaseKeeper, LeaseLostError
from tenon_automation.store import Store, announce_work
from tenon_automation.tables import timers
from tenon_model import clock
from tenon_model.background import log_fault
from tenon_rpc import deadlines
from tenon_store.queries import Query, parameter


class Timer(NamedTuple):
    """A timer that has come due, and is leased to this process."""

    organization_id: str
    """Empty for one of the environment's own."""
    kind: str
    key: str
    fires_at: int
    """The instant that it was set for."""
    lease: str
    attempts: int
    """How often it has been claimed since it was set, this time included."""


Handler = Callable[[Timer], None]
"""Is called outside any transaction, and may take long. It calls `finish` in the transaction of its effects.

If it raises, or its process dies, it is called again later.
"""

_OWN = timers.c.organization_id == parameter("organization")
_NAMED = _OWN & (timers.c.kind == parameter("its_kind")) & (timers.c.key == parameter("its_key"))
_LEASED = _NAMED & (timers.c.lease == parameter("token"))
_SET = Query(
    sa.text(
        'INSERT INTO timers (organization_id, kind, "key", fires_at, due_at, lease, attempts)'
        " VALUES (:organization, :its_kind, :its_key, :at, :at, '', 0) ON CONFLICT (organization_id, kind, \"key\")"
        " DO UPDATE SET fires_at = excluded.fires_at, due_at = excluded.due_at, lease = '', attempts = 0"
    ).bindparams(*map(parameter, ("organization", "its_kind", "its_key", "at")))
)
_CANCEL = Query(timers.delete().where(_NAMED))
_FINISH = Query(timers.delete().where(_LEASED).returning(timers.c.kind))
_RENEW = Query(timers.update().where(_LEASED).values(due_at=parameter("at")))
_RELEASE = Query(timers.update().where(_LEASED).values(due_at=parameter("at"), lease=""))
_NEXT = Query(
    sa.select(timers.c.kind, timers.c.key)
    .where(_OWN, timers.c.due_at <= parameter("now"))
    .order_by(timers.c.due_at)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_CLAIM = Query(
    timers.update()
    .where(_NAMED)
    .values(due_at=parameter("at"), lease=parameter("token"), attempts=timers.c.attempts + 1)
    .returning(*(timers.c[name] for name in Timer._fields))
)


def schedule(tx: Connection, organization_id: str, kind: str, key: str, at: int) -> None:
    """Sets the timer, or moves it. A handler that is running for its earlier time can then no longer `finish`."""
    _SET.run(tx, organization=organization_id, its_kind=kind, its_key=key, at=at)
    announce_work()


def cancel(tx: Connection, organization_id: str, kind: str, key: str) -> None:
    _CANCEL.run(tx, organization=organization_id, its_kind=kind, its_key=key)


def finish(tx: Connection, timer: Timer) -> None:
    """Removes the timer, or raises LeaseLostError, so that `tx` commits once for it. `schedule` may follow."""
    if not _FINISH.run(tx, **_leased(timer)):
        raise LeaseLostError


class TimerQueue:
    """Hands each due timer to the handler of its kind."""

    table = timers

    def __init__(self, store: Store, keeper: LeaseKeeper) -> None:
        self._store, self._keeper = store, keeper
        self._handlers: dict[str, Handler] = {}

    def register(self, kind: str, handler: Handler) -> None:
        self._handlers[kind] = handler

    def claim(self, organization_id: str) -> Callable[[], None] | None:
        with self._store.write(organization_id) as tx:
            if not (due := _NEXT.run(tx, organization=organization_id, now=clock.now())):
                return None
            [(kind, key)], token, until = due, leases.new_token(), clock.now() + leases.MILLISECONDS
            [row] = _CLAIM.run(tx, organization=organization_id, its_kind=kind, its_key=key, token=token, at=until)
        return partial(self._fire, Timer(*row))

    def _fire(self, timer: Timer) -> None:
        def renew(tx: Connection) -> None:
            _RENEW.run(tx, at=clock.now() + leases.MILLISECONDS, **_leased(timer))

        try:
            with self._keeper.keeping(renew), suppress(LeaseLostError):
                self._handlers[timer.kind](timer)
        except Exception as error:  # noqa: BLE001
            log_fault(error, f"A timer of kind {timer.kind}")
            with deadlines.afresh(5), self._store.write(timer.organization_id) as tx:
                _RELEASE.run(tx, at=clock.now() + backoff(timer.attempts), **_leased(timer))
                announce_work()


def _leased(timer: Timer) -> dict[str, str]:
    return {"organization": timer.organization_id, "its_kind": timer.kind, "its_key": timer.key, "token": timer.lease}
