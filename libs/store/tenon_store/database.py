"""One database, SQLite or PostgreSQL, and its transactions.

Both drivers run in autocommit and this module says BEGIN itself. That puts SQLite's DDL inside the transaction,
and lets a single read go to the server as a single statement.
"""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final
from weakref import WeakValueDictionary

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.admission import interpreter, requesters
from tenon_model.admission.pools import Pool
from tenon_model.errors import OUTCOME_UNKNOWN, Reason, TenonError
from tenon_store.backends import backend_at
from tenon_store.backends.base.connector import ConnectionOptions, DataVersion
from tenon_store.backends.base.errors import Failure
from tenon_store.backends.base.executor import BLOATED
from tenon_store.failures import incomplete, translated
from tenon_store.pool import ConnectionPool
from tenon_store.queries import Query
from tenon_store.transactions import Transaction, WriteTransaction
from tenon_store.writers import queue
from tenon_store.writers.group import SharedFile

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

CONNECTIONS: Final = 12
WAIT_SECONDS: Final = 30
"""How long a statement waits for a lock or a connection before the call is answered 503."""


class Database:
    """One process's pool of connections to one database, and the transactions on them."""

    def __init__(
        self,
        location: str | Path,
        deadline: Callable[[], float] = lambda: math.inf,
        tracer: "Tracer | None" = None,
        meet_stamp: Callable[[str], None] | None = None,
        *,
        connections: int = CONNECTIONS,
        shared: SharedFile | None = None,
    ) -> None:
        """`location` is a PostgreSQL URL, or the path of a SQLite file.

        `deadline` gives that of the calling thread, on the monotonic clock. `meet_stamp` is told at each use
        which restore the data comes from, and may refuse. `shared` is for a SQLite file that other workers write too.
        """
        self.backend = backend_at(location)
        self._deadline, self._meet_stamp, self._errors = deadline, meet_stamp, self.backend.errors
        observer = None
        if tracer:
            from tenon_store.tracing import span_per_statement

            observer = span_per_statement(tracer, self.backend.name)
        numbers = shared.commit_numbers if shared else None
        self._connector = self.backend.connector(ConnectionOptions(location, WAIT_SECONDS, deadline, observer, numbers))
        self._engine, self._commits = self._connector.engine, self._connector.commits
        self._write_listeners: list[Callable[[], None]] = []
        self._connections = connections
        self._pool = ConnectionPool(self._engine, connections, self._patience)
        self._writer: Pool | None = None
        if self._connector.has_one_writer:
            self._writer = queue.WriteQueue(shared) if shared else Pool(queue.NAME, 1)
        self._lock_queues: WeakValueDictionary[str, Pool] = WeakValueDictionary()
        self._lock_queues_lock = threading.Lock()

    def require_ordinary_role(self) -> None:
        self._connector.require_ordinary_role(self.fetch)

    def fetch(self, query: Query, /, **parameters: Any) -> list[Any]:
        """Runs one SELECT of Tenon's own tables, outside any transaction. It may see a commit before its sync."""
        try:
            return self._fetch(query, parameters, self._connections)
        except self._errors.raised as error:
            if self._errors.classify(error) is Failure.UNDEFINED_TABLE:
                raise incomplete() from None
            raise translated(error, self._errors) from None

    def await_disk(self) -> None:
        """Until every commit so far is on disk. For one that is about to be shown, and was not read in `read`."""
        self._commits.await_disk(self._commits.latest())

    def data_version(self) -> DataVersion | None:
        """A key for caches: what is read after this call is current for as long as later calls give the same one.

        The database is asked each time, so a commit of any process counts. None where it cannot tell, as on PostgreSQL.
        """
        try:
            version = self._connector.data_version()
        except self._errors.raised as error:
            raise translated(error, self._errors) from None
        if version and self._meet_stamp:
            self._meet_stamp(str(version.stamp))
        return version

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction whose statements all see one snapshot."""
        latest = 0.0
        try:
            with self._transaction(Transaction, self._connector.begin_read) as tx:
                latest = self._commits.latest()
                yield tx
                self._connector.end_read(tx)
        finally:
            self._commits.await_disk(latest)  # if the disk fails, reads go on

    @contextmanager
    def write(self, *, grouped: bool = False) -> Iterator[Connection]:
        """A transaction that rolls back unless the block calls `commit()` on it, which must be its last statement.

        A `grouped` one may share its sync with others. It is on disk when the block has ended, and not before.
        That of a long call syncs alone, before it can be seen, or every read would wait while its pages reach the disk.
        """
        grouped = grouped and not interpreter.is_long()
        kind, latest = partial(WriteTransaction, deadline=self._deadline, commits=self._commits), 0.0
        try:
            with (
                self._writer.take(patience=self._patience()) if self._writer else nullcontext(),
                self._transaction(kind, self._connector.begin_write, writes=True, grouped=grouped) as tx,
            ):
                if self._writer:
                    interpreter.begin_writing()
                try:
                    yield tx
                finally:
                    interpreter.end_writing()
                    latest = self._commits.latest()
        finally:
            is_on_disk = self._commits.await_disk(latest)
        if not is_on_disk:
            raise TenonError(Reason.SERVICE_UNAVAILABLE, f"The disk did not confirm the commit. {OUTCOME_UNKNOWN}")
        for listener in self._write_listeners:
            listener()

    @contextmanager
    def queued_for(self, locks: Iterable[str]) -> Iterator[None]:
        """Held around a transaction that will wait for these named locks, and entered outside any.

        Of this process, one such transaction at a time goes for each lock. The others wait here, in fair order and
        without a connection.
        """
        with ExitStack() as held:
            for name in sorted(locks):
                with self._lock_queues_lock:
                    queue = self._lock_queues.setdefault(name, Pool("database locks", 1))
                held.enter_context(queue.take(patience=self._patience()))
            held.enter_context(interpreter.holding_locks())
            yield

    def after_each_write(self, listener: Callable[[], None]) -> None:
        """Calls `listener`, which must be quick, whenever a write transaction of this process may have committed."""
        self._write_listeners.append(listener)

    def try_checkpoint(self) -> bool:
        """Empties SQLite's write-ahead log, so that it keeps nothing overwritten. False if a reader still uses it."""
        with self._writer.take(patience=self._patience()) if self._writer else nullcontext():
            return self._connector.try_checkpoint(partial(self._lent, requesters.SYSTEM))

    def compact(self) -> None:
        """Writes SQLite's file anew, so that no deleted value stays in its unused space. Writers wait meanwhile."""
        with self._writer.take(patience=self._patience()) if self._writer else nullcontext():
            try:
                self._connector.compact(partial(self._lent, requesters.SYSTEM))
            except self._errors.raised as error:
                raise translated(error, self._errors) from None

    def close(self) -> None:
        self._pool.close()
        self._connector.close()

    def _patience(self) -> float:
        return max(min(self._deadline() - time.monotonic(), WAIT_SECONDS), 0)

    @contextmanager
    def _lent(self, requester: requesters.Requester | None = None) -> Iterator[sa.PoolProxiedConnection]:
        connection = self._pool.take(requester)
        try:
            yield connection
        finally:
            self._pool.give_back(connection)

    # A pooled connection that a restart has ended shows it only when it is used. So the first statement on a
    # connection, which never changes anything, is tried again on the next.

    def _fetch(self, query: Query, parameters: dict[str, Any], retries: int) -> list[Any]:
        connection = self._pool.take()
        try:
            rows, stamp = self._connector.single_read(connection, query, parameters)
            if self._meet_stamp:
                self._meet_stamp(str(stamp))
            return rows
        except self._errors.raised:
            if not self._may_retry(connection, retries):
                raise
        finally:
            self._pool.give_back(connection)
        return self._fetch(query, parameters, retries - 1)

    @contextmanager
    def _transaction(
        self,
        kind: Callable[[sa.Engine, sa.PoolProxiedConnection], Connection],
        begin: str,
        *,
        writes: bool = False,
        grouped: bool = False,
    ) -> Iterator[Connection]:
        try:
            for retries in range(self._connections, -1, -1):
                # Everyone waits for the only writer, so it must not wait for its own requester's connections.
                connection = self._pool.take(requesters.SYSTEM if writes and self._writer else None)
                tx = kind(self._engine, connection)
                try:
                    if writes:
                        self._commits.prepare(connection, grouped=grouped)
                    if self._begins(connection, begin, retries):
                        stamp = self._connector.stamp(connection)  # on SQLite this also fixes the snapshot
                        if self._meet_stamp:
                            self._meet_stamp(str(stamp))
                        yield tx
                        return
                finally:
                    self._end(tx, connection, writes=writes)
        except self._errors.raised as error:
            raise translated(error, self._errors) from None

    def _begins(self, connection: sa.PoolProxiedConnection, begin: str, retries: int) -> bool:
        try:
            self._connector.begin(connection, begin)
        except self._errors.raised:
            if not self._may_retry(connection, retries):
                raise
            return False
        return True

    def _may_retry(self, connection: sa.PoolProxiedConnection, retries: int) -> bool:
        """After a first statement has failed. A connection that it found ended is not used again."""
        if not self._connector.is_lost(connection):
            return False
        connection.invalidate()
        return bool(retries and self._patience())

    def _end(self, tx: Connection, connection: sa.PoolProxiedConnection, *, writes: bool) -> None:
        """The driver is asked too, because SQLAlchemy knows of no BEGIN, and rolls back no failed commit."""
        try:
            tx.rollback()
            if connection.is_valid:
                connection.rollback()
                if writes:
                    self._connector.after_write(connection)
                if BLOATED in connection.info:
                    tx.invalidate()
        except self._errors.raised:
            tx.invalidate()  # closing the connection ends its transaction just as well
        finally:
            tx.close()
            self._pool.give_back(connection)
