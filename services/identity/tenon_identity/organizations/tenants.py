"""The organizations that logic runs for, and the members of one that it addresses."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.authentication.users import IS_SERVICE
from tenon_identity.organizations import states
from tenon_identity.organizations.roles import Role
from tenon_identity.store import Row
from tenon_identity.tables import grants, members, organizations, users
from tenon_model import clock
from tenon_model.emails import normalize_email
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture

Selection = sa.ColumnElement[bool]


def page(tx: Connection, posture: Posture, after: str, count: int, id_or_slug: str) -> Sequence[Row]:
    o = organizations.c
    listed = sa.select(o.id, o.slug, o.name, o.timezone, (~states.ACTIVE).label("suspended")).where(
        o.id > after, states.WHOLE
    )
    if not posture.walled:
        listed = listed.where(o.id == DEFAULT_ORGANIZATION_ID)
    if id_or_slug:
        return (
            tx.execute(listed.where(o.id == id_or_slug)).all() or tx.execute(listed.where(o.slug == id_or_slug)).all()
        )
    return tx.execute(listed.order_by(o.id).limit(count)).all()


def find_members(tx: Connection, organization_id: str, selection: Selection) -> Sequence[Row]:
    found = sa.select(members.c.user_id, users.c.email, users.c.name, members.c.role).join_from(members, users)
    found = found.where(members.c.organization_id == organization_id, ~members.c.suspended, selection)
    found = found.where(~IS_SERVICE, users.c.banned_until.is_(None) | (users.c.banned_until <= clock.now()))
    return tx.execute(found.order_by(members.c.user_id)).all()


def by_user_id(user_id: str) -> Selection:
    return members.c.user_id == user_id


def by_email(email: str) -> Selection:
    return users.c.email == normalize_email(email)


def by_role(role: str) -> Selection:
    return members.c.role == role


def by_position(name: str, incarnation: str | None, operators: frozenset[str]) -> Selection:
    """`incarnation` is None where no position has the name."""
    if name == "everyone":
        return sa.true()
    if name == "platform_admin":
        return users.c.made_by_deployment & users.c.email.in_(operators)
    if roles := [role.value for role in Role if role.position == name]:
        return members.c.role.in_(roles)
    g, now = grants.c, clock.now()
    return sa.exists().where(
        g.user_id == members.c.user_id,
        g.organization_id.is_(None) | (g.organization_id == members.c.organization_id),
        g.type == "position",
        g.name == name,
        g.incarnation == incarnation,
        g.valid_from.is_(None) | (g.valid_from <= now),
        g.valid_until.is_(None) | (g.valid_until > now),
    )
