"""PostgreSQL, through psycopg."""

from tenon_store.backends.base import Backend
from tenon_store.backends.postgres.backups import PostgresBackups
from tenon_store.backends.postgres.bulk import PostgresBulk
from tenon_store.backends.postgres.connector import PostgresConnector
from tenon_store.backends.postgres.dialect import PostgresDialect
from tenon_store.backends.postgres.errors import PostgresErrors
from tenon_store.backends.postgres.events import PostgresEventAppender
from tenon_store.backends.postgres.executor import PostgresExecutor
from tenon_store.backends.postgres.locks import PostgresLocks
from tenon_store.backends.postgres.row_security import PostgresRowSecurity
from tenon_store.backends.postgres.row_writes import PostgresRowWrites
from tenon_store.backends.postgres.schema import PostgresSchemaEditor

BACKEND = Backend(
    name="postgresql",
    connector=PostgresConnector,
    dialect=PostgresDialect(),
    executor=PostgresExecutor(),
    errors=PostgresErrors(),
    locks=PostgresLocks(),
    schema=PostgresSchemaEditor(),
    row_security=PostgresRowSecurity(),
    row_writes=PostgresRowWrites(),
    bulk=PostgresBulk(),
    backups=PostgresBackups(),
    events=PostgresEventAppender(),
)
