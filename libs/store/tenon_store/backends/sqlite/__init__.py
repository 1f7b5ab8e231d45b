"""SQLite, through the standard library: one file, and one writer at a time."""

from tenon_store.backends.base import Backend
from tenon_store.backends.sqlite.backups import SqliteBackups
from tenon_store.backends.sqlite.bulk import SqliteBulk
from tenon_store.backends.sqlite.connector import SqliteConnector
from tenon_store.backends.sqlite.dialect import SqliteDialect
from tenon_store.backends.sqlite.errors import SqliteErrors
from tenon_store.backends.sqlite.events import SqliteEventAppender
from tenon_store.backends.sqlite.executor import SqliteExecutor
from tenon_store.backends.sqlite.locks import SqliteLocks
from tenon_store.backends.sqlite.row_security import SqliteRowSecurity
from tenon_store.backends.sqlite.row_writes import SqliteRowWrites
from tenon_store.backends.sqlite.schema import SqliteSchemaEditor

BACKEND = Backend(
    name="sqlite",
    connector=SqliteConnector,
    dialect=SqliteDialect(),
    executor=SqliteExecutor(),
    errors=SqliteErrors(),
    locks=SqliteLocks(),
    schema=SqliteSchemaEditor(),
    row_security=SqliteRowSecurity(),
    row_writes=SqliteRowWrites(),
    bulk=SqliteBulk(),
    backups=SqliteBackups(),
    events=SqliteEventAppender(),
)
