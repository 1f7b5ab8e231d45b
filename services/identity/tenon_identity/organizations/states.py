"""The states of an organization. Only an active one can be acted for."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Final

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.tables import organizations
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.queries import chunks


class State(StrEnum):
    """Where an organization is in its life."""

    ACTIVE = auto()
    SUSPENDED = auto()
    IMPORTING = auto()
    ABANDONED = auto()
    """Its import did not finish, and is being undone. Not even its row stays."""
    ERASING = auto()
    ERASED = auto()
    """The row stays for its id alone, so that no other organization gets that."""


ACTIVE: Final = organizations.c.state == sa.literal_column("'active'")
WHOLE: Final = organizations.c.state.in_([State.ACTIVE.value, State.SUSPENDED.value])
PRESENT: Final = organizations.c.state != State.ERASED.value


def is_active(organization_id: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    return sa.exists().where(organizations.c.id == organization_id, ACTIVE).correlate_except(organizations)


def suspended_among(tx: Connection, organization_ids: Sequence[str]) -> list[str]:
    """With those that are being imported or erased."""
    stopped = sa.select(organizations.c.id).where(~ACTIVE, PRESENT)
    ids = chunks(list(organization_ids))
    return [each for some in ids for each in tx.scalars(stopped.where(organizations.c.id.in_(some)))]


def suspension(organization_id: str) -> TenonError:
    message = f"The organization {quoted(organization_id)} is suspended. Ask the platform operator."
    return TenonError(Reason.ORGANIZATION_SUSPENDED, message)
