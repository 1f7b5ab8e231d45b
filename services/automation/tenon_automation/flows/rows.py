"""Runs as rows. Each function is part of the caller's transaction, which locks a run before its timer."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_automation import leases
from tenon_automation.flows.state import Run, State, Status
from tenon_automation.leases import LeaseLostError
from tenon_automation.store import announce_work
from tenon_automation.tables import runs
from tenon_model import clock
from tenon_store.cipher import Cipher
from tenon_store.locks import lock
from tenon_store.queries import Query, insert_query, parameter

_DECODER = msgspec.json.Decoder(State)
_PACKED_FROM = 2_000
_READ = [
    runs.c[name]
    for name in (
        *("id", "organization_id", "flow_name", "status", "created_at", "state", "finished_at"),
        *("request_digest", "lease", "attempts", "step_time"),
    )
]
_CHANGING = "status", "finished_at", "due_at", "lease", "attempts", "step_time", "table_ids", "size", "state"
_OWN = runs.c.organization_id == parameter("organization")
_NAMED = _OWN & (runs.c.id == parameter("run"))
_LEASED = _NAMED & (runs.c.lease == parameter("token"))
_INSERT = insert_query(runs)
_UPDATE = Query(runs.update().where(_LEASED).values({name: parameter(name) for name in _CHANGING}).returning(runs.c.id))
_GET = Query(sa.select(*_READ).where(_NAMED))
_LOCK = Query(sa.select(*_READ).where(_NAMED).with_for_update())
_RENEW = Query(runs.update().where(_LEASED).values(due_at=parameter("at")))
_POSTPONE = Query(runs.update().where(_LEASED).values(due_at=parameter("at"), lease="", attempts=parameter("count")))
_NEXT = Query(
    sa.select(runs.c.id)
    .where(_OWN, runs.c.due_at <= parameter("now"))
    .order_by(runs.c.due_at)
    .limit(1)
    .with_for_update(skip_locked=True)
)
_CLAIM = Query(
    runs.update()
    .where(_NAMED)
    .values(
        due_at=parameter("at"),
        lease=parameter("token"),
        attempts=runs.c.attempts + 1,
        step_time=sa.func.coalesce(runs.c.step_time, parameter("now")),
    )
    .returning(*_READ)
)


class RunRows:
    """Stores and loads runs. Their state is encrypted, since people type anything into a screen."""

    def __init__(self, cipher: Cipher) -> None:
        self._cipher = cipher
        self.written: set[tuple[str, str]] = set()
        """The organizations and flows whose runs this process has stored, until retention has looked at them."""

    def insert(self, tx: Connection, run: Run, due_at: int | None = None) -> None:
        _INSERT.run(
            tx,
            id=run.id,
            organization_id=run.organization_id,
            flow_name=run.flow_name,
            user_id=run.state.starter.user_id,
            request_digest=run.request_digest,
            created_at=run.created_at,
            **self._changing(run, due_at),
        )

    def insert_once(self, tx: Connection, run: Run, due_at: int | None) -> None:
        """Of two calls with one request id, the later loses its run to the earlier."""
        if run.request_digest:
            lock(tx, run.id)
            if _GET.run(tx, organization=run.organization_id, run=run.id):
                raise LeaseLostError
        self.insert(tx, run, due_at)

    def update(self, tx: Connection, run: Run, held: str, due_at: int | None = None) -> None:
        """`held` is the lease that the row must still have. A running run is due at once, or when its lease ends."""
        if not _UPDATE.run(tx, organization=run.organization_id, run=run.id, token=held, **self._changing(run, due_at)):
            raise LeaseLostError

    def get(self, tx: Connection, organization_id: str, run_id: str, *, locked: bool = False) -> Run | None:
        rows = (_LOCK if locked else _GET).run(tx, organization=organization_id, run=run_id)
        return self._run(rows[0]) if rows else None

    def newest(
        self, tx: Connection, which: sa.ColumnElement[bool], count: int, max_bytes: int
    ) -> tuple[list[Run], bool]:
        """Fewer than `count` if they would be too large, and whether more follow."""
        order = runs.c.created_at.desc(), runs.c.id.desc()
        found = tx.execute(sa.select(runs.c.id, runs.c.size).where(which).order_by(*order).limit(count + 1)).all()
        ids: list[str] = []
        for run_id, size in found[:count]:
            if (max_bytes := max_bytes - size) >= 0 or not ids:
                ids.append(run_id)
        page = tx.execute(sa.select(*_READ).where(runs.c.id.in_(ids)).order_by(*order))
        return [self._run(row) for row in page], len(found) > len(ids)

    def claim(self, tx: Connection, organization_id: str) -> Run | None:
        """Leases the organization's run that has been due for longest."""
        if not (due := _NEXT.run(tx, organization=organization_id, now=(now := clock.now()))):
            return None
        token, until = leases.new_token(), now + leases.MILLISECONDS
        return self._run(_CLAIM.run(tx, organization=organization_id, run=due[0][0], token=token, at=until, now=now)[0])

    def renew(self, tx: Connection, run: Run, held: str) -> None:
        _RENEW.run(tx, organization=run.organization_id, run=run.id, token=held, at=clock.now() + leases.MILLISECONDS)

    def postpone(self, tx: Connection, run: Run, held: str, due_at: int, attempts: int) -> None:
        """Gives up the lease, and leaves the state as it was last stored."""
        _POSTPONE.run(tx, organization=run.organization_id, run=run.id, token=held, at=due_at, count=attempts)
        announce_work()

    def _changing(self, run: Run, due_at: int | None) -> dict[str, Any]:
        if run.status is not Status.RUNNING:
            due_at = None
        elif run.lease:
            due_at = clock.now() + leases.MILLISECONDS
        else:
            due_at = due_at or clock.now()
            announce_work()
        data = msgspec.json.encode(run.state)
        text = data.decode() if len(data) < _PACKED_FROM else b64encode(zlib.compress(data, 1)).decode()
        self.written.add((run.organization_id, run.flow_name))
        return {
            "status": run.status.value,
            "finished_at": run.finished_at,
            "due_at": due_at,
            "lease": run.lease,
            "attempts": run.attempts,
            "step_time": run.step_time,
            "table_ids": run.state.table_tags,
            "size": len(data),
            "state": self._cipher.seal(text),
        }

    def _run(self, row: Sequence[Any]) -> Run:
        run_id, organization_id, flow_name, status, created_at, sealed, *rest = row
        text = self._cipher.unseal(sealed)
        state = _DECODER.decode(text if text[0] == "{" else zlib.decompress(b64decode(text)))
        return Run(run_id, organization_id, flow_name, Status(status), created_at, state, *rest)
