"""What each service's erasure is made of. It keeps no state: a stage finds what is left by looking."""

import time
from collections.abc import Callable, Collection, Mapping
from typing import Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_model.errors import Reason, TenonError
from tenon_store.database import Database

OWNER: Final = "organization_id"
"""A table that has this column is erased by it, without being listed anywhere."""
BATCH = 200
"""Rows in one transaction."""

Stage = Callable[[], bool]
"""Does one short piece of its work, and returns whether more may be left."""

_TURN_SECONDS = 1.0


def take_turn(stages: Mapping[str, Stage], start: str) -> str:
    """Works for about a second, from the stage of that name. Returns the one to go on with, or nothing at the end."""
    names, until = list(stages), time.monotonic() + _TURN_SECONDS
    place = names.index(start) if start in stages else 0
    while place < len(names):
        place += not stages[names[place]]()
        if time.monotonic() >= until:
            break
    return names[place] if place < len(names) else ""


def owned_tables(*schemas: sa.MetaData, but: Collection[sa.Table] = ()) -> list[sa.Table]:
    """Those whose rows belong to organizations, each before the ones that its foreign keys name."""
    tables = (table for schema in schemas for table in reversed(schema.sorted_tables))
    return [table for table in tables if OWNER in table.c and table not in but]


def some(table: sa.Table, which: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """A batch of the rows that pass."""
    batch = sa.select(*table.primary_key).where(which).limit(BATCH).correlate(None)
    return sa.tuple_(*table.primary_key).in_(batch)


def delete_some(tx: Connection, table: sa.Table, organization_id: str) -> bool:
    return bool(tx.execute(table.delete().where(some(table, table.c[OWNER] == organization_id))).rowcount)


def count(tx: Connection, table: sa.Table, organization_id: str) -> int:
    return tx.execute(sa.select(sa.func.count()).where(table.c[OWNER] == organization_id)).scalar_one()


def wiping(database: Database) -> dict[str, Stage]:
    """The last stages, after which the database's files hold no trace of the deleted rows, where it can see to that."""

    def compact() -> bool:
        database.compact()
        return False

    def empty_log() -> bool:
        if not database.try_checkpoint():
            raise TenonError(Reason.SERVICE_UNAVAILABLE, "A long read, such as a backup, still has the erased rows.")
        return False

    return {"compact": compact, "empty the log": empty_log}


def checked(organization_id: str) -> str:
    """In many tables, the empty id stands for what belongs to all."""
    if not organization_id:
        raise TenonError(Reason.INVALID_REQUEST, "An erasure needs the id of an organization.")
    return organization_id
