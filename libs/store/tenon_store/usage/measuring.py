"""Measures what is stored, to correct or verify the running counts. `tx` must admit all organizations."""

import operator
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import quoted
from tenon_model.objects.layout import Layout
from tenon_model.objects.system_fields import ORGANIZATION
from tenon_store.backends import backend_of
from tenon_store.database import Database
from tenon_store.files.entries import FILES
from tenon_store.files.entries import measure as measure_files
from tenon_store.jobs.tables import chunks
from tenon_store.locks import lock
from tenon_store.sql.fragments import Sql
from tenon_store.tables import comments, ddl, row_security
from tenon_store.tables.catalog import events, payers, requests, tables, uncounted, usage
from tenon_store.usage import counts, sizes
from tenon_store.usage.counts import ENTRY_BYTES, NO_TABLE, NOBODY, Usage

ANSWER_SIZE = (
    ENTRY_BYTES + sa.func.length(requests.c.outline) + sa.func.length(sa.func.coalesce(requests.c.contents, ""))
)


def count_events(tx: Connection, which: sa.ColumnElement[bool], sign: int) -> None:
    """With -1 before those events are removed or rewritten, and with 1 after a rewrite."""
    for payer, table_id, size in _events(tx, which):
        counts.add(tx, payer, table_id, Usage(events=sign * int(size)))


def recount_records(tx: Connection, layout: Layout, columns: Collection[str]) -> None:
    """After a table change, whose guard keeps writers away. `columns` are those that it does not drop."""
    measured, counted = _records(tx, layout, columns), counts.of_table(tx, layout.table_id)
    for owner in measured.keys() | counted.keys():
        counts.add(tx, owner, layout.table_id, Usage(measured.get(owner, 0) - counted.get(owner, Usage()).records))


def forget_table(tx: Connection, table_id: int) -> None:
    """For a table that is dropped, once its events are blank."""
    for table in (usage, payers):
        tx.execute(table.delete().where(table.c.table_id == table_id))


def recount_all(tx: Connection) -> None:
    """Nothing else may be writing."""
    row_security.admit_all(tx)
    tx.execute(usage.delete())
    tx.execute(uncounted.delete())
    for table_id in _table_ids(tx):
        for owner, measured in _measure(tx, table_id).items():
            counts.add(tx, owner, table_id, measured)


def count_once(database: Database) -> None:
    """Counts what was stored by a version that kept no counts."""
    with database.write() as tx:
        lock(tx, "usage")  # replicas may start together
        if tx.execute(uncounted.select()).first():
            recount_all(tx)
            tx.commit()


def correct_usage(database: Database) -> int:
    """Mends the wrong counts while Tenon serves, and returns how many there were.

    A writer changes a count and what it counts together, so an error seen in a snapshot is still the error afterwards.
    """
    corrected = 0
    for table_id in _counted_table_ids(database):
        if not _errors(database, table_id):
            continue
        with database.write() as tx:
            lock(tx, "usage")  # or two callers would both mend the same error
            for owner, error in _errors(database, table_id).items():
                counts.add(tx, owner, table_id, error)
                corrected += sum(map(bool, error))
            tx.commit()
    return corrected


def verify_usage(database: Database) -> Iterator[str]:
    """One sentence for each wrong count. Each table is read in a snapshot of its own, so that writers go on."""
    for table_id in _counted_table_ids(database):
        with database.read() as tx:
            measured, counted = _measured_and_counted(tx, table_id)
            name = tx.scalar(sa.select(tables.c.object).filter_by(id=table_id))
        name = {FILES: "sys_file", comments.USAGE: "sys_comment"}.get(table_id, name)
        for owner in sorted(measured.keys() | counted.keys()):
            for kind, real, kept in zip(
                Usage._fields, measured.get(owner, Usage()), counted.get(owner, Usage()), strict=True
            ):
                if real != kept:
                    yield (
                        f"The {kind}{f' of {quoted(name)}' if name else ''} in the organization {quoted(owner)} take "
                        f"{real:,} bytes, and are counted as {kept:,}. Run `tenon orgs recount`."
                    )


def _errors(database: Database, table_id: int) -> dict[str, Usage]:
    """By organization, what must be added to each wrong count."""
    with database.read() as tx:
        measured, counted = _measured_and_counted(tx, table_id)
    return {
        owner: error
        for owner in measured.keys() | counted.keys()
        if any(error := Usage(*map(operator.sub, measured.get(owner, Usage()), counted.get(owner, Usage()))))
    }


def _measured_and_counted(tx: Connection, table_id: int) -> tuple[dict[str, Usage], dict[str, Usage]]:
    ddl.forbid_drops(tx)
    row_security.admit_all(tx)
    return _measure(tx, table_id), counts.of_table(tx, table_id)


def _counted_table_ids(database: Database) -> list[int]:
    with database.read() as tx:
        return sorted({*_table_ids(tx), *tx.scalars(sa.select(usage.c.table_id).distinct())})


def _table_ids(tx: Connection) -> list[int]:
    return [FILES, comments.USAGE, NO_TABLE, *tx.scalars(sa.select(tables.c.id))]


def _measure(tx: Connection, table_id: int) -> dict[str, Usage]:
    if table_id == FILES:
        return measure_files(tx)
    if table_id == comments.USAGE:
        return comments.measure(tx)
    found: dict[str, Mapping[str, int]] = {}
    if table_id == NO_TABLE:
        found["answers"] = _totals(tx, sa.select(requests.c.organization_id, sa.func.sum(ANSWER_SIZE)))
        found["jobs"] = _totals(tx, sa.select(chunks.c.organization_id, sa.func.sum(chunks.c.size)))
    elif layout := tx.scalar(sa.select(tables.c.layout).filter_by(id=table_id)):
        found["records"] = _records(tx, Layout.load(layout))
        found["events"] = {payer: int(size) for payer, _, size in _events(tx, events.c.table_id == table_id)}
    owners = {owner for totals in found.values() for owner in totals}
    return {owner: Usage(**{kind: totals.get(owner, 0) for kind, totals in found.items()}) for owner in owners}


def _totals(tx: Connection, query: sa.Select[Any, Any]) -> dict[str, int]:
    return {owner: int(size) for owner, size in tx.execute(query.group_by(query.selected_columns[0]))}


def _records(tx: Connection, layout: Layout, columns: Collection[str] | None = None) -> dict[str, int]:
    source = layout.physical
    if layout.walled:
        owner = layout.columns[ORGANIZATION].physical
    else:
        owner = "organization_id"
        source += f" LEFT JOIN {payers.name} ON table_id = {layout.table_id} AND record_id = id"
    row_size = sizes.of_row(tx, layout.physical, columns)
    query = f"SELECT coalesce({owner}, '{NOBODY}'), sum({row_size}) FROM {source} GROUP BY 1"
    return {payer: int(size) for payer, size in tx.exec_driver_sql(query)}


def _events(tx: Connection, which: sa.ColumnElement[bool]) -> list[Any]:
    """By payer and table. A blank event counts for nothing."""
    c, length = events.c, backend_of(tx).dialect.byte_length(Sql("changes")).text
    payer = sa.func.coalesce(c.payer_id, c.organization_id)
    query = sa.select(payer, c.table_id, sa.func.sum(sa.literal_column(f"{ENTRY_BYTES} + {length}", sa.BigInteger)))
    return list(tx.execute(query.where(which, c.record_id != "").group_by(payer, c.table_id)))
