"""The interface of a database back end, one class for each concern. `tests/store/test_backends.py` holds both to it."""

import msgspec

from tenon_store.backends.base.backups import Backups
from tenon_store.backends.base.bulk import Bulk
from tenon_store.backends.base.connector import Connector
from tenon_store.backends.base.dialect import Dialect
from tenon_store.backends.base.errors import Errors
from tenon_store.backends.base.events import EventAppender
from tenon_store.backends.base.executor import Executor
from tenon_store.backends.base.locks import Locks
from tenon_store.backends.base.row_security import RowSecurity
from tenon_store.backends.base.row_writes import RowWrites
from tenon_store.backends.base.schema import SchemaEditor


class Backend(msgspec.Struct, frozen=True):
    """One kind of database. Only a `Connector` has state, so each `Database` makes its own."""

    name: str
    """As OpenTelemetry's `db.system.name` has it. It is for people to read, and not for code to test."""
    connector: type[Connector]
    dialect: Dialect
    executor: Executor
    errors: Errors
    locks: Locks
    schema: SchemaEditor
    row_security: RowSecurity
    row_writes: RowWrites
    bulk: Bulk
    backups: Backups
    events: EventAppender
