"""Row-level security on PostgreSQL: a transaction sees no walled row until it states its scope.

This is the second wall. SQLite has none, so every statement must also name its organizations itself.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_store.queries import Query

POLICY = "wall"

_ALL = "*"
_SET = Query(sa.select(sa.func.set_config("tenon.scope", sa.bindparam("scope", ""), sa.true())))
_SCOPE = "nullif(current_setting('tenon.scope', true), '')"


def admit(tx: Connection, organizations: Collection[str]) -> None:
    _set(tx, jsontext.dump(list(organizations)))


def admit_all(tx: Connection) -> None:
    """For the write path, `tenon check`, backups, and an environment that has no wall."""
    _set(tx, _ALL)


def raise_wall(tx: Connection, table: str, column: str) -> None:
    if tx.dialect.name == "postgresql":
        # The subqueries run once per statement. Written with OR, the planner would expect almost no row to pass.
        listed = f"ARRAY(SELECT json_array_elements_text(nullif({_SCOPE}, '{_ALL}')::json))"
        admitted = f"CASE WHEN (SELECT {_SCOPE} = '{_ALL}') THEN true ELSE {column} = ANY({listed}) END"
        tx.exec_driver_sql(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
        tx.exec_driver_sql(f"CREATE POLICY {POLICY} ON {table} USING ({admitted})")


def lower_wall(tx: Connection, table: str) -> None:
    if tx.dialect.name == "postgresql":
        tx.exec_driver_sql(f"DROP POLICY {POLICY} ON {table}")
        tx.exec_driver_sql(f"ALTER TABLE {table} DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY")


@contextmanager
def suspended(tx: Connection, table: str) -> Iterator[None]:
    """For loading a table, since COPY refuses one whose policy binds its owner."""
    forced = sa.text("SELECT relforcerowsecurity FROM pg_class WHERE oid = to_regclass(:table)")
    walled = tx.dialect.name == "postgresql" and tx.scalar(forced, {"table": table})
    if walled:
        tx.exec_driver_sql(f"ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY")
    yield
    if walled:
        tx.exec_driver_sql(f"ALTER TABLE {table} FORCE ROW LEVEL SECURITY")


def _set(tx: Connection, scope: str) -> None:
    if tx.dialect.name == "postgresql":
        _SET.run(tx, scope=scope)
