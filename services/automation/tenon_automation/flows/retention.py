"""Bounds what runs take of the database."""

import sqlalchemy as sa

from tenon_automation.flows.rows import RunRows
from tenon_automation.flows.state import Status
from tenon_automation.store import Store
from tenon_automation.tables import runs
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError

_AT_ONCE = 1_000
_ROW_BYTES = 500
_HOUR = 3_600_000


class Retention:
    """Deletes old finished runs, and knows the organizations that have no room for more."""

    def __init__(self, store: Store, rows: RunRows) -> None:
        self._store, self._rows = store, rows
        self._full: set[str] = set()

    def require_room(self, organization_id: str) -> None:
        if organization_id in self._full:
            message = (
                f"The organization's runs take {limits.STORED_RUN_BYTES // 2**30} GB, which is the limit. "
                "Let some of them end, or cancel them."
            )
            raise TenonError(Reason.QUOTA_EXCEEDED, message)

    def sweep(self) -> None:
        """While no run is stored or has expired, it makes one indexed read."""
        self._delete(None, runs.c.finished_at < clock.now() - limits.RUN_DAYS * 24 * _HOUR)
        written = {self._rows.written.pop() for _ in range(len(self._rows.written))}
        for organization_id, flow_name in written:
            for status in Status.COMPLETED, Status.FAILED, Status.CANCELLED:  # so that successes push out no failure
                self._trim(
                    organization_id,
                    (runs.c.flow_name == flow_name) & (runs.c.status == status.value),
                    limits.FINISHED_RUNS,
                )
        for organization_id in {organization_id for organization_id, _ in written} | self._full:
            if self._is_full(organization_id):
                self._trim(organization_id, runs.c.finished_at.is_not(None), kept=10)
                if self._is_full(organization_id):
                    self._full.add(organization_id)
                    continue
            self._full.discard(organization_id)

    def _trim(self, organization_id: str, which: sa.ColumnElement[bool], kept: int) -> None:
        which &= runs.c.organization_id == organization_id
        with self._store.read(organization_id) as tx:
            ended = sa.select(runs.c.finished_at).where(which).order_by(runs.c.finished_at.desc())
            last = tx.scalar(ended.offset(kept - 1).limit(1))
        if last is not None:
            # A run that was started under a request id is that id's answer.
            forgotten = runs.c.created_at < clock.now() - limits.REQUEST_ID_HOURS * _HOUR
            self._delete(
                organization_id, which & (runs.c.finished_at < last) & ((runs.c.request_digest == "") | forgotten)
            )

    def _delete(self, organization_id: str | None, which: sa.ColumnElement[bool]) -> None:
        while True:
            with self._store.read(organization_id) as tx:
                ids = tx.scalars(sa.select(runs.c.id).where(which).limit(_AT_ONCE)).all()
            if not ids:
                return
            with self._store.write(organization_id) as tx:
                tx.execute(runs.delete().where(runs.c.id.in_(ids), runs.c.finished_at.is_not(None)))

    def _is_full(self, organization_id: str) -> bool:
        used = sa.select(sa.func.sum(runs.c.size + _ROW_BYTES)).where(runs.c.organization_id == organization_id)
        with self._store.read(organization_id) as tx:
            return (tx.scalar(used) or 0) >= limits.STORED_RUN_BYTES
