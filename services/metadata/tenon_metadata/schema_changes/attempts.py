"""Repeats a transaction that changes tables until it has had its locks and its columns."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from sqlalchemy.engine import Connection

from tenon_metadata.schema_changes.editor import ColumnsNeededError, NewColumns, Patience, TableBusyError, TableEditor

T = TypeVar("T")


def in_attempts(begin: Callable[[], AbstractContextManager[Connection]], change: Callable[[TableEditor], T]) -> T:
    """`begin` gives a transaction that excludes every other change. Between two, the change holds nothing.

    `change` commits, if it is to. It may be run again, so it has no effect outside the database before that.
    """
    patience = Patience()
    needed: NewColumns = {}
    while True:
        try:
            with begin() as tx:
                editor = TableEditor(tx, patience)
                if not needed:
                    return change(editor)
                editor.reserve(needed)
                tx.commit()
                needed = {}
        except ColumnsNeededError as error:
            needed = error.columns
        except TableBusyError:
            patience.pause()
