"""Grants of permission sets and positions to users."""

from dataclasses import asdict, dataclass

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.grants.grantables import POSITION, GrantableKind, Grantables, invalid
from tenon_identity.organizations import authority, memberships
from tenon_identity.paging import ListPage, Window, matching
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import grants, users
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database


@dataclass(frozen=True, slots=True)
class Terms:
    """To whom, where and for how long a grant holds."""

    user_id: str
    organization_id: str | None
    valid_from: int | None
    valid_until: int | None


def create(database: Database, caller: Caller, items: Grantables, kind: GrantableKind, name: str, terms: Terms) -> Row:
    if not terms.organization_id or terms.organization_id != caller.tenant_id:
        authority.require_unconfined(caller, "grant unless `organization_id` is that of the active organization")
    if terms.organization_id == "":  # taking it for "everywhere" would turn a slip into the widest grant
        raise invalid("organization_id", "reference_not_found", "It is empty. Leave it out to grant everywhere.")
    if kind is POSITION and name in kind.stock:
        raise invalid("position", "invalid_option", f"`{name}` follows from a role, and cannot be granted.")
    if terms.valid_from is not None and terms.valid_until is not None and terms.valid_until <= terms.valid_from:
        raise invalid("valid_until", "min_value", "It must be later than `valid_from`.")
    incarnation = items.require(kind, name, "position" if kind is POSITION else "permission_set_id")

    item = {"type": kind.item_type, "name": name, "incarnation": incarnation}
    with changing(database) as tx:
        _require_grantee(tx, terms)
        if existing_id := tx.scalar(sa.select(grants.c.id).filter_by(**item).where(*_overlapping(terms)).limit(1)):
            message = (
                f"The user already holds {quoted(name)} for some of that time. Delete the grant {existing_id} first."
            )
            raise TenonError(Reason.UNIQUE_VIOLATION, message)
        made = {"id": new_id("grant"), "created_by": caller.user_id, "created_at": clock.now()}
        grant = insert(tx, grants, **made, **item, **asdict(terms))
        _record(tx, AuditAction.GRANT_CREATED, caller, grant)
        return grant


def find(database: Database, caller: Caller, kind: GrantableKind, window: Window, **filters: str) -> ListPage[Row]:
    wanted = grants.select().where(_visible(caller, kind), *matching(grants, **filters))
    with database.read() as tx:
        return window.of_rows(tx, wanted.order_by(grants.c.created_at, grants.c.id))


def get(database: Database, caller: Caller, kind: GrantableKind, grant_id: str) -> Row:
    with database.read() as tx:
        return _get(tx, caller, kind, grant_id)


def delete(database: Database, caller: Caller, kind: GrantableKind, grant_id: str) -> None:
    with changing(database) as tx:
        _record(tx, AuditAction.GRANT_REVOKED, caller, _get(tx, caller, kind, grant_id))
        tx.execute(grants.delete().where(grants.c.id == grant_id))


def _get(tx: Connection, caller: Caller, kind: GrantableKind, grant_id: str) -> Row:
    grant = tx.execute(grants.select().where(_visible(caller, kind), grants.c.id == grant_id)).first()
    if grant is None:
        raise TenonError(Reason.RECORD_NOT_FOUND, f"No grant of a {kind.noun} has the id {quoted(grant_id)}.")
    return grant


def _visible(caller: Caller, kind: GrantableKind) -> sa.ColumnElement[bool]:
    of_kind = grants.c.type == kind.item_type
    return of_kind & (grants.c.organization_id == caller.tenant_id) if authority.is_confined(caller) else of_kind


def _require_grantee(tx: Connection, terms: Terms) -> None:
    if terms.organization_id is None:
        if not tx.scalar(sa.select(users.c.id).where(users.c.id == terms.user_id)):
            raise invalid("user_id", "reference_not_found", f"No user has the id {quoted(terms.user_id)}.")
    elif not memberships.of(tx, terms.organization_id, terms.user_id):
        message = f"No member of {quoted(terms.organization_id)} has the user id {quoted(terms.user_id)}."
        raise invalid("user_id", "reference_not_found", message)


def _overlapping(terms: Terms) -> list[sa.ColumnElement[bool]]:
    """An earlier grant that has run out is in nobody's way."""
    start = max(terms.valid_from or 0, clock.now())
    conditions = [
        grants.c.user_id == terms.user_id,
        grants.c.organization_id == terms.organization_id,
        grants.c.valid_until.is_(None) | (grants.c.valid_until > start),
    ]
    if terms.valid_until is not None:
        conditions.append(grants.c.valid_from.is_(None) | (grants.c.valid_from < terms.valid_until))
    return conditions


def _record(tx: Connection, action: AuditAction, caller: Caller, grant: Row) -> None:
    dates = {"validFrom": grant.valid_from, "validUntil": grant.valid_until}
    details = {"grantId": grant.id, "type": grant.type, "name": grant.name}
    details |= {key: clock.iso(instant) for key, instant in dates.items() if instant is not None}
    audit.record(tx, action, caller.user_id, grant.user_id, grant.organization_id, **details)
