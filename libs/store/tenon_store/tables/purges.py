"""The log of destroyed values, which a service that keeps copies of them in a database of its own follows."""

from collections.abc import Mapping

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_store.tables.catalog import purges


def record(tx: Connection, table_id: int, fields: Mapping[str, int] | None = None) -> None:
    """`fields` has ids by name, and None stands for the whole table. The ledger's lock keeps serials in order."""
    if fields is None or fields:
        serial = (tx.scalar(sa.select(sa.func.max(purges.c.serial))) or 0) + 1
        tx.execute(purges.insert().values(serial=serial, table_id=table_id, fields=jsontext.dump(fields or {})))


def after(tx: Connection, serial: int, count: int) -> list[tuple[int, int, dict[str, int]]]:
    """Each one's serial, table and fields."""
    rows = tx.execute(purges.select().where(purges.c.serial > serial).order_by(purges.c.serial).limit(count))
    return [(row.serial, row.table_id, jsontext.load(row.fields)) for row in rows]
