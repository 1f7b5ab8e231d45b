"""Grants of permission sets and positions to users."""

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.grants.delegation import Delegation, Granter, Item
from tenon_identity.grants.grantables import POSITION, GrantableKind, Grantables, invalid
from tenon_identity.organizations import authority, memberships
from tenon_identity.paging import ListPage, Window, matching
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import grants, users
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database


class Terms(msgspec.Struct, frozen=True):
    """To whom, where and for how long a grant holds."""

    user_id: str
    organization_id: str | None
    valid_from: int | None
    valid_until: int | None


def create(granter: Granter, caller: Caller, items: Grantables, kind: GrantableKind, name: str, terms: Terms) -> Row:
    if not terms.organization_id or terms.organization_id != caller.tenant_id:
        authority.require_unconfined(caller, "grant unless `organization_id` is that of the active organization")
        if granter.delegation:
            message = f"An admin grants inside their organization. Set `organization_id` to {caller.tenant_id}."
            raise TenonError(Reason.PERMISSION_DENIED, message)
    if terms.organization_id == "":  # taking it for "everywhere" would turn a slip into the widest grant
        raise invalid("organization_id", "reference_not_found", "It is empty. Leave it out to grant everywhere.")
    if terms.valid_from is not None and terms.valid_until is not None and terms.valid_until <= terms.valid_from:
        raise invalid("valid_until", "min_value", "It must be later than `valid_from`.")
    granter.require([item := item_named(items, kind, name)])
    with changing(granter.database) as tx:
        _require_grantee(tx, terms)
        if existing_id := overlapping(tx, item, terms):
            message = (
                f"The user already holds {quoted(name)} for some of that time. Delete the grant {existing_id} first."
            )
            raise TenonError(Reason.UNIQUE_VIOLATION, message)
        return store(tx, caller.user_id, item, terms, granter.delegation)


def item_named(items: Grantables, kind: GrantableKind, name: str) -> Item:
    if kind is POSITION and name in kind.stock:
        raise invalid("position", "invalid_option", f"`{name}` follows from a role, and cannot be granted.")
    return Item(
        kind.item_type, name, items.require(kind, name, "position" if kind is POSITION else "permission_set_id")
    )


def overlapping(tx: Connection, item: Item, terms: Terms) -> str | None:
    """The id of a grant of the same item for some of that time."""
    same = sa.select(grants.c.id).filter_by(**item._asdict()).where(*_overlapping(terms))
    found: str | None = tx.scalar(same.limit(1))
    return found


def store(tx: Connection, granter_id: str, item: Item, terms: Terms, delegation: str | None) -> Row:
    made = {"id": new_id("grant"), "created_by": granter_id, "created_at": clock.now()}
    grant = insert(tx, grants, **made, **item._asdict(), **asdict(terms), delegation=delegation and str(delegation))
    _record(tx, AuditAction.GRANT_CREATED, granter_id, grant)
    return grant


def find(database: Database, caller: Caller, kind: GrantableKind, window: Window, **filters: str) -> ListPage[Row]:
    wanted = grants.select().where(_visible(caller, kind), *matching(grants, **filters))
    with database.read() as tx:
        return window.of_rows(tx, wanted.order_by(grants.c.created_at, grants.c.id))


def get(database: Database, caller: Caller, kind: GrantableKind, grant_id: str) -> Row:
    with database.read() as tx:
        return _get(tx, caller, kind, grant_id)


def delete(granter: Granter, caller: Caller, kind: GrantableKind, grant_id: str) -> None:
    if granter.delegation is Delegation.ADMIN:
        grant = get(granter.database, caller, kind, grant_id)
        if grant.organization_id is None:
            raise TenonError(Reason.PERMISSION_DENIED, "This grant names no organization. Ask the operator to end it.")
        if grant.delegation != Delegation.ADMIN:
            granter.require_revocable(Item(grant.type, grant.name, grant.incarnation))
    with changing(granter.database) as tx:
        _record(tx, AuditAction.GRANT_REVOKED, caller.user_id, _get(tx, caller, kind, grant_id))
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
        if not tx.scalar(sa.select(users.c.id).where(users.c.id == terms.user_id, users.c.removed_at.is_(None))):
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


def _record(tx: Connection, action: AuditAction, actor_id: str, grant: Row) -> None:
    dates = {"validFrom": grant.valid_from, "validUntil": grant.valid_until}
    details = {"grantId": grant.id, "type": grant.type, "name": grant.name}
    details |= {key: clock.iso(instant) for key, instant in dates.items() if instant is not None}
    audit.record(tx, action, actor_id, grant.user_id, grant.organization_id, **details)
