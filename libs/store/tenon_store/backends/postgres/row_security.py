"""Row-level security on PostgreSQL."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model import jsontext
from tenon_store.backends.base.row_security import RowSecurity
from tenon_store.backends.postgres.connection import driver_of

_POLICY = "wall"
_ALL = "*"
_SET = "SELECT set_config('tenon.scope', %s, true)"
_SCOPE = "nullif(current_setting('tenon.scope', true), '')"
_PROTECTED = sa.text(
    "SELECT relname FROM pg_class JOIN pg_policy ON polrelid = pg_class.oid"
    " WHERE relrowsecurity AND relforcerowsecurity AND polname = :policy AND pg_table_is_visible(pg_class.oid)"
)


class PostgresRowSecurity(RowSecurity):
    """A forced policy on each table, which reads the organizations from a setting of the transaction."""

    def admit(self, tx: Connection, organizations: Collection[str] | None) -> None:
        driver_of(tx).defer(_SET, [_ALL if organizations is None else jsontext.dump(list(organizations))])

    def enable(self, tx: Connection, table: str, column: str) -> None:
        # The subqueries run once per statement. Written with OR, the planner would expect almost no row to pass.
        listed = f"ARRAY(SELECT json_array_elements_text(nullif({_SCOPE}, '{_ALL}')::json))"
        admitted = f"CASE WHEN (SELECT {_SCOPE} = '{_ALL}') THEN true ELSE {column} = ANY({listed}) END"
        forced = f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
        tx.connection.cursor().execute(f"{forced}; CREATE POLICY {_POLICY} ON {table} USING ({admitted})")

    def disable(self, tx: Connection, table: str) -> None:
        tx.exec_driver_sql(f"DROP POLICY {_POLICY} ON {table}")
        tx.exec_driver_sql(f"ALTER TABLE {table} DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY")

    @contextmanager
    def suspended(self, tx: Connection, table: str) -> Iterator[None]:
        """COPY refuses a table whose policy binds its owner."""
        if protected := table in self.protected_tables(tx):
            tx.exec_driver_sql(f"ALTER TABLE {table} NO FORCE ROW LEVEL SECURITY")
        yield
        if protected:
            tx.exec_driver_sql(f"ALTER TABLE {table} FORCE ROW LEVEL SECURITY")

    def protected_tables(self, tx: Connection) -> set[str]:
        return set(tx.scalars(_PROTECTED, {"policy": _POLICY}))
