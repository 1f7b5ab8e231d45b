"""Measures a list in the database, before it is read for an answer."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.admission.memory import AnswerBudget

_COLUMN_BYTES = 16
"""For a value's name and punctuation."""


def admit_list(tx: Connection, select: sa.Select[*tuple[Any, ...]], remedy: str) -> None:
    """Refuses rows that no answer could hold, and otherwise asks for the memory to read them."""
    columns = select.subquery().c
    lengths = (sa.func.coalesce(sa.func.sum(sa.func.length(sa.cast(column, sa.Text))), 0) for column in columns)
    count, *sizes = tx.execute(sa.select(sa.func.count(), *lengths)).one()
    AnswerBudget(remedy).spend(int(sum(sizes)) + count * len(columns) * _COLUMN_BYTES)
