"""Fixed statistics of record tables, for a planner that gathers none itself."""

from collections.abc import Sequence

from sqlalchemy.engine import Connection

from tenon_model.objects.system_fields import ID, ORGANIZATION, OWNER
from tenon_store.backends import backend_of

_ROWS = 1_000_000
_NARROWS_BY = {ID: _ROWS, ORGANIZATION: 10, OWNER: 10_000}
"""A user owns more records than point to any one, so a summary follows its lookup."""


def assume(tx: Connection, table: str, index: str, fields: Sequence[str], *, unique: bool, lookup: bool) -> None:
    """For a new index. Dropping the index forgets them."""
    alike = [_ROWS]
    for name in fields:
        narrows_by = _NARROWS_BY.get(name, 100_000 if lookup else 1_000)
        alike.append(max(1, alike[-1] // narrows_by))
    alike[-1] = 1 if unique else alike[-1]
    backend_of(tx).schema.assume_statistics(tx, table, index, alike)
