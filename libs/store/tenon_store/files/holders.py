"""Which records hold which files, in a field or as an attachment. Each `tx` must admit the files' organizations."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import clock
from tenon_store.files.entries import DESCRIPTION_BYTES, FILES, State
from tenon_store.files.tables import attachments, files, links
from tenon_store.queries import chunks
from tenon_store.usage import counts
from tenon_store.usage.counts import Usage


class Link(NamedTuple):
    """One file in one field of one record."""

    table_id: int
    record_id: str
    field_id: int
    file_id: str
    organization_id: str


def is_held(file_id: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    return sa.or_(*(sa.exists().where(table.c.file_id == file_id) for table in (links, attachments)))


def has_any(tx: Connection, table_id: int) -> bool:
    """Whether a record of the table holds a file, be it in a retired field."""
    held = sa.or_(*(sa.exists().where(table.c.table_id == table_id) for table in (links, attachments)))
    return bool(tx.scalar(sa.select(held)))


def claim(tx: Connection, file_ids: Collection[str]) -> None:
    """For locked files that are given a holder."""
    for some in chunks(sorted(file_ids)):
        tx.execute(files.update().where(files.c.id.in_(some)).values(state=State.CLAIMED, due_at=None))


def relink(tx: Connection, removed: Collection[tuple[int, str, int, str]], added: Collection[Link]) -> None:
    """`removed` are the keys of links, which need not exist."""
    for some in chunks(sorted({*removed, *(link[:4] for link in added)})):
        of_records = (links.c.table_id == some[0][0]) & links.c.record_id.in_({key[1] for key in some})
        _unlink(tx, of_records & sa.tuple_(*links.primary_key).in_(some))
    if added:
        tx.execute(links.insert(), [link._asdict() for link in added])
        claim(tx, {link.file_id for link in added})


def release_records(tx: Connection, table_id: int, record_ids: Collection[str], organization_id: str | None) -> None:
    """For deleted records. `organization_id` is None outside the wall."""
    for some in chunks(sorted(record_ids)):
        for table, release in ((links, _unlink), (attachments, detach)):
            own = sa.true() if organization_id is None else table.c.organization_id == organization_id
            release(tx, (table.c.table_id == table_id) & table.c.record_id.in_(some) & own)


def release_table(tx: Connection, table_id: int) -> None:
    _unlink(tx, links.c.table_id == table_id)
    detach(tx, attachments.c.table_id == table_id)


def release_fields(tx: Connection, table_id: int, field_ids: Collection[int]) -> None:
    if field_ids:
        _unlink(tx, (links.c.table_id == table_id) & links.c.field_id.in_(list(field_ids)))


def detach(tx: Connection, which: sa.ColumnElement[bool]) -> None:
    _make_due(tx, sa.select(attachments.c.file_id).where(which))
    owners = Counter(tx.scalars(attachments.delete().where(which).returning(attachments.c.organization_id)))
    for organization_id, count in owners.items():
        counts.add(tx, organization_id, FILES, Usage(records=-count * DESCRIPTION_BYTES))


def _unlink(tx: Connection, which: sa.ColumnElement[bool]) -> None:
    if _make_due(tx, sa.select(links.c.file_id).where(which)):
        tx.execute(links.delete().where(which))


def _make_due(tx: Connection, file_ids: sa.Select[str]) -> bool:
    """Collection then looks whether anything else holds them."""
    return bool(tx.execute(files.update().where(files.c.id.in_(file_ids)).values(due_at=clock.now())).rowcount)
