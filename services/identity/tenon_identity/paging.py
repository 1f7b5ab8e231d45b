"""Lists that are answered a page at a time."""

from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import msgspec
import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.store import Row
from tenon_model import limits
from tenon_model.pages import check_page
from tenon_store.list_sizes import admit_list

T = TypeVar("T")


class ListPage(msgspec.Struct, Generic[T], frozen=True):
    """One page of a list, with the list's total."""

    entries: Sequence[T]
    total: int
    has_more: bool


class Window(msgspec.Struct, frozen=True):
    """The size and the offset of a page."""

    size: int = limits.PAGE_SIZE
    skip: int = 0

    def __post_init__(self) -> None:
        check_page(self.size, self.skip)

    def of_rows(self, tx: Connection, ordered: sa.Select[*tuple[Any, ...]]) -> ListPage[Row]:
        total = tx.execute(sa.select(sa.func.count()).select_from(ordered.order_by(None).subquery())).scalar_one()
        admit_list(tx, page := ordered.limit(self.size).offset(self.skip), "Ask for a smaller page.")
        return ListPage(tx.execute(page).all(), total, self.skip + self.size < total)

    def of(self, entries: Sequence[T]) -> ListPage[T]:
        return ListPage(entries[self.skip : self.skip + self.size], len(entries), self.skip + self.size < len(entries))


def matching(table: sa.Table, **filters: str) -> list[sa.ColumnElement[bool]]:
    """An empty filter is one that was not given."""
    return [table.c[column] == value for column, value in filters.items() if value]
