"""The row writer's statements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy.engine import Connection

from tenon_store.sql.fragments import Sql


class RowWrites(ABC):
    """The insert and the update of one or more rows, each in one round trip. Values are as they stand in columns."""

    @abstractmethod
    def insert(self, tx: Connection, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Each row has the same columns, in the same order."""

    @abstractmethod
    def patch(self, tx: Connection, table: str, changes: Mapping[str, Mapping[str, Any]], where: Sql) -> None:
        """`changes` go by id, and each has columns of its own. Only the rows that pass `where` change."""
