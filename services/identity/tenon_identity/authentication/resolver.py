"""From a credential to a caller, in one query. The only place where a session's organization claim is believed."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2 import (
    RUNG_MEMBER,
    RUNG_PLATFORM_ADMIN,
    RUNG_TENANT_ADMIN,
    Caller,
    Delegation,
    Grant,
    Grants,
)
from tenon_identity.authentication import credentials
from tenon_identity.authentication.users import IS_SERVICE, UNPROVED
from tenon_identity.organizations import states
from tenon_identity.organizations.roles import Role
from tenon_identity.store import IdentityContext
from tenon_identity.tables import api_keys, bindings, grants, members, organizations, sessions, users
from tenon_model import clock, time_zones
from tenon_model.caching import MEGABYTE, SizedCache, characters
from tenon_model.emails import normalize_email
from tenon_model.items.permissions import STOCK_POSITIONS
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture
from tenon_store.queries import Query, parameter

log = logging.getLogger(__name__)


_BY_ADMIN = "admin"
_NOW = sa.bindparam("now", None, type_=sa.BigInteger)
_ROW_BYTES = 300
_callers: SizedCache[tuple[Any, ...], bytes] = SizedCache(
    4 * MEGABYTE, lambda key, caller: _ROW_BYTES * len(key) + characters(key) + len(caller)
)


class _Resolved(NamedTuple):
    """A serialized caller, and the span of time in which the same data resolves to it."""

    caller: bytes
    since: int
    until: float


_resolved: SizedCache[tuple[Any, ...], _Resolved] = SizedCache(
    4 * MEGABYTE, lambda _, resolved: _ROW_BYTES + len(resolved.caller)
)


def _unexpired(table: sa.Table, by: str) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(table.c.id, table.c.user_id, table.c.organization_id).where(
        table.c[by] == parameter(by), table.c.expires_at.is_(None) | (table.c.expires_at > _NOW)
    )


def _query(credential: sa.Select[*tuple[Any, ...]]) -> Query:
    """Each row is a tag and four texts: of the user, the credential, a membership, a zone, a grant or a binding.

    A column that is compared with the time also belongs in `_instants`.
    """
    granted = credential.cte("held")
    own_grant = grants.c.user_id == granted.c.user_id
    # Null unless the deployment made the account, since an address alone makes no operator.
    vouched = sa.case((users.c.made_by_deployment, users.c.email))
    g, given = grants.c, grants.alias("given")
    in_effect = sa.and_(
        g.valid_from.is_(None) | (g.valid_from <= _NOW), g.valid_until.is_(None) | (g.valid_until > _NOW)
    )
    granter_role = sa.select(members.c.role).where(  # as a join, SQLite would scan the members
        members.c.user_id == given.c.created_by, members.c.organization_id == given.c.organization_id
    )
    granters = (
        sa.select(
            given.c.created_by.label("user_id"), given.c.organization_id, granter_role.scalar_subquery().label("role")
        )
        .where(given.c.user_id.in_(sa.select(granted.c.user_id)), given.c.delegation == _text(_BY_ADMIN))
        .distinct()
        .cte("granters")
    )
    granters_grant = (g.user_id == granters.c.user_id) & g.delegation.is_distinct_from(_text(_BY_ADMIN))
    granters_grant &= g.organization_id.is_(None) | (g.organization_id == granters.c.organization_id)
    unbanned = users.c.banned_until.is_(None) | (users.c.banned_until <= _NOW)
    positions = sa.union_all(
        sa.select(grants.c.name).where(own_grant),
        sa.select(g.name).where(granters_grant).correlate(None),
        *(sa.select(_text(name)).select_from(granted) for name in sorted(STOCK_POSITIONS)),
    )
    quota = sa.select(sa.cast(organizations.c.storage_quota, sa.Text)).filter_by(id=members.c.organization_id)
    hierarchy = sa.select(organizations.c.hierarchy_version).filter_by(id=members.c.organization_id).scalar_subquery()
    b, o = bindings.c, organizations.c
    own = sa.select(members.c.organization_id).where(members.c.user_id == granted.c.user_id).correlate(None)
    near = sa.union_all(own, sa.select(_text(DEFAULT_ORGANIZATION_ID)).select_from(granted).correlate(None))
    return Query(
        sa.union_all(
            _tagged("user", users.c.id, users.c.email, users.c.name, vouched).where(
                users.c.id == granted.c.user_id, unbanned
            ),
            _tagged("service").where(users.c.id == granted.c.user_id, IS_SERVICE),
            _tagged("first password").where(users.c.id == granted.c.user_id, users.c.must_change_password),
            _tagged("unproved").where(users.c.id == granted.c.user_id, UNPROVED),
            _tagged("credential", granted.c.id, granted.c.organization_id),
            _tagged("member", members.c.organization_id, members.c.role, quota.scalar_subquery(), hierarchy).where(
                members.c.user_id == granted.c.user_id, ~members.c.suspended
            ),
            _tagged("suspended", o.id).where(o.id.in_(own), ~states.ACTIVE),
            _tagged("zone", o.id, o.timezone).where(o.id.in_(near), o.timezone != _text(time_zones.DEFAULT)),
            _tagged("grant", grants.c.type, grants.c.name, grants.c.incarnation, grants.c.organization_id).where(
                own_grant, in_effect, g.delegation.is_(None)
            ),
            _tagged(
                "delegated", g.type, g.name, g.incarnation, _words(g.organization_id, g.delegation, g.created_by)
            ).where(own_grant, in_effect, g.delegation.is_not(None)),
            _tagged("granter", granters.c.user_id, granters.c.organization_id, granters.c.role).where(
                granters.c.role.is_not(None)
            ),
            _tagged(
                "granter grant", g.type, g.name, g.incarnation, _words(granters.c.user_id, granters.c.organization_id)
            ).where(granters_grant, in_effect),
            _tagged(
                "binding", b.position, b.position_incarnation, b.permission_set, b.permission_set_incarnation
            ).where(b.position.in_(positions)),
        )
    )


def _text(constant: str) -> sa.ColumnElement[str]:
    return sa.literal_column(f"'{constant}'")


def _words(first: sa.ColumnElement[str], *others: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """Several ids in one of a row's texts."""
    return first.concat(_text(" ")).concat(_words(*others)) if others else first


def _tagged(tag: str, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(_text(tag), *columns, *(sa.null() for _ in range(4 - len(columns))))


@cache
def _by_credential(table: sa.Table, column: str) -> Query:
    return _query(_unexpired(table, column))


@cache
def _by_membership() -> Query:
    return _query(
        sa.select(_text("").label("id"), members.c.user_id, members.c.organization_id).where(
            members.c.user_id == parameter("user"), members.c.organization_id == parameter("organization")
        )
    )


@cache
def _instants(table: sa.Table) -> Query:
    """Every instant that `_query` compares with the time, for a credential's digest."""
    is_held = table.c.digest == parameter("digest")
    holder, given = sa.select(table.c.user_id).where(is_held).correlate(None), grants.alias("given")
    granters = sa.select(given.c.created_by).where(given.c.user_id.in_(holder))
    return Query(
        sa.union_all(
            sa.select(table.c.expires_at, users.c.banned_until).where(is_held, users.c.id == table.c.user_id),
            sa.select(grants.c.valid_from, grants.c.valid_until).where(
                grants.c.user_id.in_(sa.union_all(holder, granters))
            ),
        )
    )


def resolve(context: IdentityContext, credential: str) -> Caller:
    """The query is spared only if the database says that nothing was committed since it last ran."""
    database, is_key = context.database, credential.startswith(credentials.KEY_PREFIX)
    table, digest, now = api_keys if is_key else sessions, credentials.digest(credential), clock.now()

    def read() -> bytes:
        return _caller(context, database.fetch(_by_credential(table, "digest"), digest=digest, now=now), is_key)

    def read_with_span() -> _Resolved:
        instants = (each for row in database.fetch(_instants(table), digest=digest) for each in row if each)
        return _Resolved(read(), now, min((each for each in instants if each > now), default=math.inf))

    if version := database.data_version():
        kept = _resolved.get((version, context.posture, context.operators, digest), read_with_span)
        if kept.since <= now < kept.until:
            return Caller.FromString(kept.caller)
    return Caller.FromString(read())


def resolve_job_starter(context: IdentityContext, user_id: str, organization_id: str, api_key_id: str) -> Caller:
    """Like a key, a job reaches one organization, and only while its user is a member."""
    if api_key_id:
        rows = context.database.fetch(_by_credential(api_keys, "id"), id=api_key_id, now=clock.now())
    else:
        rows = context.database.fetch(_by_membership(), user=user_id, organization=organization_id, now=clock.now())
    return Caller.FromString(_caller(context, rows, is_key=True))


def _caller(context: IdentityContext, rows: list[Any], is_key: bool) -> bytes:
    """Serialized. It is built once for the very same rows."""
    key = context.posture, context.operators, is_key, *rows
    return _callers.get(key, lambda: _build_caller(context, rows, is_key).SerializeToString())


def _build_caller(context: IdentityContext, rows: list[Any], is_key: bool) -> Caller:
    caller = Caller(posture=context.posture)
    found = defaultdict(list)
    for row in rows:
        found[row[0]].append(row[1:])
    if "user" not in found:
        return caller

    credential_id, claim, *_ = found["credential"][0]
    claim_suspended = "suspended" in found and _drop_suspended(found, claim, is_key=is_key)
    roles = {organization_id: role for organization_id, role, *_ in found["member"]}
    if is_key and claim not in roles:  # its membership is suspended
        return caller

    caller.user_id, caller.email, caller.name, vouched = found["user"][0]
    caller.must_change_password = "first password" in found
    caller.email_unproved = "unproved" in found
    if is_key:
        caller.api_key_id = credential_id
        caller.organization_ids.append(claim)
    else:
        caller.session_id = credential_id
        caller.organization_ids.extend(sorted(roles))
    _give_settings(caller, [row for row in found["member"] if not is_key or row[0] == claim])

    caller.tenant_id = vetted(context, claim, backed=claim in roles)
    if claim and not caller.tenant_id and not claim_suspended:
        log.warning("Dropped the claim of session %s to organization %s: no membership backs it.", credential_id, claim)
    _give_zones(caller, found["zone"])
    role = Role(roles[caller.tenant_id]) if caller.tenant_id in roles else None
    is_operator = vouched is not None and normalize_email(vouched) in context.operators
    caller.claim_suspended = claim_suspended and not is_operator
    caller.rung = (
        RUNG_PLATFORM_ADMIN if is_operator else RUNG_TENANT_ADMIN if role and role.administers else RUNG_MEMBER
    )

    def give(granted: Grants, role: Role | None) -> None:
        if "service" in found:
            granted.without_default_sets = granted.bound_by_default_sets = True
        else:
            granted.MergeFrom(stock(context.posture, role, is_operator=is_operator))
        if role or context.posture.walled:
            _give_granted(granted, caller.tenant_id, found["grant"], found["binding"])
        else:  # the one organization is the whole environment
            granted.without_default_sets = True

    give(caller.grants, role)
    if role and "delegated" in found:
        _give_delegated(caller.grants, context.posture, caller.tenant_id, found)
    if context.posture is Posture.GROUP and role and len(caller.organization_ids) > 1:
        for lesser, reached in _other_organizations(caller, role, roles):
            give(caller.lesser_roles.add(organization_ids=reached).grants, lesser)
    return caller


def _drop_suspended(found: dict[str, list[Any]], claim: str | None, *, is_key: bool) -> bool:
    """Takes out the memberships of suspended organizations. Returns whether the claim rested on one."""
    suspended = {row[0] for row in found["suspended"]}
    is_claimed = claim in suspended and any(row[0] == claim for row in found["member"])
    if claim and is_claimed and is_key:
        raise states.suspension(claim)
    found["member"] = [row for row in found["member"] if row[0] not in suspended]
    return is_claimed


def _other_organizations(caller: Caller, role: Role, roles: dict[str, str]) -> Iterator[tuple[Role, list[str]]]:
    """Those where less counts than in the active one, by the role that counts there. No delegation counts there."""
    others = [each for each in caller.organization_ids if each != caller.tenant_id]
    counting = {each: roles[each] if roles[each] in role.manages else role for each in others}
    for lesser in (other for other in Role if other is not role or caller.grants.delegations):
        if reached := [each for each in others if counting[each] == lesser]:
            yield lesser, reached


def _give_settings(caller: Caller, memberships: list[Any]) -> None:
    for organization_id, _, quota, hierarchy_version in memberships:
        if quota:
            caller.storage_quotas[organization_id] = int(quota)
        if hierarchy_version:
            caller.hierarchy_versions[organization_id] = hierarchy_version


def _give_zones(caller: Caller, zones: list[Any]) -> None:
    for organization_id, zone, *_ in zones:
        if organization_id == caller.tenant_id:
            caller.timezone = zone
        if caller.posture == Posture.GROUP and organization_id in caller.organization_ids:
            caller.timezones[organization_id] = zone


def vetted(context: IdentityContext, claim: str | None, *, backed: bool) -> str:
    """The organization that a credential acts for, or nothing. Without a wall there is only one."""
    if not context.posture.walled:
        return DEFAULT_ORGANIZATION_ID
    return claim if claim and backed else ""


def admin_set(posture: Posture) -> str:
    return "organization_admin" if posture.walled else "organization_admin_no_bypass"


@cache
def stock(posture: Posture, role: Role | None, *, is_operator: bool) -> Grants:
    granted = Grants()
    sets, positions = granted.permission_sets, granted.positions
    if is_operator:
        sets.add(name="admin_full_access")
        positions.add(name="platform_admin")
    if role:
        positions.add(name=role.position)
        if role.administers:
            sets.add(name=admin_set(posture))
    sets.add(name="member_default")
    positions.add(name="everyone")
    return granted


def _give_granted(held: Grants, tenant_id: str, granted: list[Any], bound: list[Any]) -> None:
    for item_type, name, incarnation, organization_id in granted:
        if organization_id in (None, tenant_id):
            kind = held.positions if item_type == "position" else held.permission_sets
            kind.add(name=name, incarnation=incarnation)
    _give_bound(held, held.positions, bound)


def _give_delegated(held: Grants, posture: Posture, tenant_id: str, found: dict[str, list[Any]]) -> None:
    """An admin's grants outlast their role, but then count only as far as any admin could have made them."""
    roles = {
        user_id: Role(role) for user_id, organization_id, role, _ in found["granter"] if organization_id == tenant_id
    }
    by_granter: dict[str, Delegation] = {}
    for item_type, name, incarnation, terms in sorted(found["delegated"]):
        organization_id, kind, granter_id = terms.split(" ")
        if organization_id != tenant_id:
            continue
        if (delegation := by_granter.get(key := granter_id if kind == _BY_ADMIN else "")) is None:
            delegation = by_granter[key] = held.delegations.add()
            if key:
                administers = granter_id in roles and roles[granter_id].administers
                own = [(*row[:3], None) for row in found["granter grant"] if row[3] == f"{granter_id} {tenant_id}"]
                for part, granted in ((delegation.granter, own if administers else []), (delegation.granter_role, [])):
                    part.MergeFrom(stock(posture, roles[granter_id] if administers else Role.ADMIN, is_operator=False))
                    _give_granted(part, tenant_id, granted, found["binding"])
        given = delegation.positions if item_type == "position" else delegation.permission_sets
        given.add(name=name, incarnation=incarnation)
    _give_bound(held, [each for delegation in held.delegations for each in delegation.positions], found["binding"])


def _give_bound(held: Grants, of_positions: Iterable[Grant], bound: list[Any]) -> None:
    if bound:
        positions = {(position.name, position.incarnation) for position in of_positions}
        for position, position_incarnation, name, incarnation in bound:
            if (position, position_incarnation) in positions:
                held.bindings.add(
                    position=Grant(name=position, incarnation=position_incarnation),
                    permission_set=Grant(name=name, incarnation=incarnation),
                )
