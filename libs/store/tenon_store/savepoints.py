"""Savepoints, with which a transaction outlives a refusal."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.engine import Connection


@contextmanager
def savepoint(tx: Connection, *undo_on: type[Exception]) -> Iterator[None]:
    """One of these exceptions undoes what the block did. After any other, the whole of `tx` must be rolled back."""
    run = tx.connection.cursor().execute
    run("SAVEPOINT undo")
    try:
        yield
    except undo_on:
        run("ROLLBACK TO undo")
        run("RELEASE undo")
        raise
    run("RELEASE undo")
