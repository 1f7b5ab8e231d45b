"""An organization in the environment's database: its files, records, events and all that is kept about them."""

from collections.abc import Callable
from functools import partial

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import Reason, TenonError
from tenon_model.objects.system_fields import ID
from tenon_store.backends import backend_of
from tenon_store.erasure import dependants, stages
from tenon_store.erasure.stages import Stage
from tenon_store.events import retention
from tenon_store.events.log import SHARED
from tenon_store.events.reading import NUMBERED, UNNUMBERED
from tenon_store.files import organizations
from tenon_store.files import tables as files
from tenon_store.files.contents import FileContents
from tenon_store.jobs import tables as jobs
from tenon_store.locks import try_lock
from tenon_store.request_log import forget_contents
from tenon_store.sql.fragments import Sql, bound, sql
from tenon_store.tables import catalog, ddl, row_security
from tenon_store.tables.catalog import events, payers, usage
from tenon_store.usage.counts import NOBODY

_SCHEMAS = catalog.metadata, jobs.metadata, files.metadata
_OF_THEIR_OWN = events, payers, usage, files.blobs, files.chunks
"""The tables whose rows are not simply deleted."""


def count(tx: Connection, organization_id: str) -> dict[str, int]:
    ddl.forbid_drops(tx)
    row_security.admit_all(tx)
    run, own, records = backend_of(tx).executor.run, bound(organization_id), 0
    for _, layout, _ in dependants.tables_of(tx):
        if layout.wall:
            records += run(tx, sql(f"SELECT count(*) FROM {layout.physical} WHERE {layout.wall} = {{}}", own))[0][0]
    written = sa.select(sa.func.count()).where(events.c.organization_id == organization_id, events.c.record_id != "")
    return {
        "records": records,
        "events": sum(tx.execute(written.where(part)).scalar_one() for part in (NUMBERED, UNNUMBERED)),
        "files": stages.count(tx, files.files, organization_id),
        "jobs": stages.count(tx, jobs.jobs, organization_id),
        "shared_records": stages.count(tx, payers, organization_id),
    }


class EnvironmentErasure:
    """The stages that erase one organization, for which nothing writes any more."""

    def __init__(self, contents: FileContents, organization_id: str, *, shares_answers: bool) -> None:
        """With `shares_answers`, the stored answers of others lose what they quote of its tables, as in a purge."""
        self._contents, self._id, self._shares_answers = contents, organization_id, shares_answers

    def stages(self) -> dict[str, Stage]:
        with self._contents.database.read() as tx:
            table_ids = tx.scalars(sa.select(catalog.tables.c.id).order_by(catalog.tables.c.id)).all()
        found: dict[str, Stage] = {"contents": partial(organizations.erase_some, self._contents, self._id)}
        for table in stages.owned_tables(*_SCHEMAS, but=_OF_THEIR_OWN):
            found[table.name] = self._stage(partial(stages.delete_some, table=table, organization_id=self._id))
        found |= {f"table {each}": self._stage(partial(self._records, table_id=each)) for each in table_ids}
        found |= {"events": self._stage(self._events), "shared rows": self._stage(self._disown)}
        return found | stages.wiping(self._contents.database)

    def _stage(self, work: Callable[[Connection], bool]) -> Stage:
        def run() -> bool:
            with self._contents.database.write() as tx:
                if not try_lock(tx, "ledger", shared=True):  # a change could take a table out of the wall meanwhile
                    raise TenonError(Reason.SERVICE_UNAVAILABLE, "A change to the environment is under way.")
                row_security.admit_all(tx)
                has_more = work(tx)
                tx.commit()
            return has_more

        return run

    def _records(self, tx: Connection, table_id: int) -> bool:
        found = dependants.tables_of(tx, catalog.tables.c.id == table_id)
        if not (found and (layout := found[0].layout).wall):
            return False
        backend, own = backend_of(tx), sql(f"FROM {layout.physical} WHERE {layout.wall} = {{}}", bound(self._id))
        if ids := [row[0] for row in backend.executor.run(tx, sql(f"SELECT id {{}} LIMIT {stages.BATCH}", own))]:
            if not dependants.release_some(tx, found[0], ids):
                backend.executor.run(tx, sql("DELETE {} AND {}", own, backend.dialect.among(Sql(ID), ids)))
            return True
        has_written = sa.exists().where(usage.c.organization_id == self._id, usage.c.table_id == table_id)
        if self._shares_answers and tx.scalar(sa.select(has_written)):
            forget_contents(tx, table_id)
        return False

    def _events(self, tx: Connection) -> bool:
        own = sa.select(events.c.serial).where(events.c.organization_id == self._id).limit(stages.BATCH)
        # In this order, an event that is numbered between the two statements is not missed.
        serials = tx.scalars(own.where(UNNUMBERED)).all() or tx.scalars(own.where(NUMBERED)).all()
        if serials:
            retention.scrub_events(tx, events.c.serial.in_(serials))
        return bool(serials)

    def _disown(self, tx: Connection) -> bool:
        """What it wrote outside the wall belongs to all, and stays. It counts for nobody from here on."""
        paid = (events.c.organization_id == SHARED) & (events.c.payer_id == self._id)
        for table, which, values in (
            (events, paid & UNNUMBERED, {"payer_id": NOBODY, "chain": None}),
            (events, paid & NUMBERED, {"payer_id": NOBODY, "chain": None}),
            (payers, payers.c.organization_id == self._id, {"organization_id": NOBODY}),
        ):
            if tx.execute(table.update().where(stages.some(table, which)).values(values)).rowcount:
                return True
        counted = usage.c.organization_id == self._id
        used = dependants.tables_of(tx, catalog.tables.c.id.in_(sa.select(usage.c.table_id).where(counted)))
        shared = usage.c.table_id.in_([each.layout.table_id for each in used if not each.layout.walled])
        tx.execute(usage.update().where(counted, shared).values(organization_id=NOBODY))
        tx.execute(usage.delete().where(counted))
        return False
