"""From an acting credential to a caller who is confined to one organization."""

import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2 import RUNG_MEMBER, RUNG_TENANT_ADMIN, ActingClaims, Caller
from tenon_identity.authentication import resolver
from tenon_identity.organizations import states
from tenon_identity.organizations.roles import Role
from tenon_identity.store import IdentityContext
from tenon_identity.tables import organizations
from tenon_model import time_zones
from tenon_model.errors import Reason, TenonError
from tenon_store.queries import Query, parameter

_ORGANIZATION = Query(
    sa.select(organizations.c.storage_quota, organizations.c.timezone, organizations.c.state).where(
        organizations.c.id == parameter("id"), states.PRESENT
    )
)
_ADMINISTERING = frozenset(role.position for role in Role if role.administers)


def resolve(context: IdentityContext, claims: ActingClaims) -> Caller:
    """Raises PERMISSION_DENIED unless the claims hold as things stand."""
    if claims.user_id:
        caller = _member(context, claims)
    elif claims.acting.system:
        caller = _organization(context, claims.organization_id)
    else:
        message = "This runs with its user's rights, but no user started it. Set the flow's `runAs` to `system`."
        raise TenonError(Reason.PERMISSION_DENIED, message)
    caller.acting.CopyFrom(claims.acting)
    return caller


def _member(context: IdentityContext, claims: ActingClaims) -> Caller:
    """The operator too counts only as what they are in the organization."""
    caller = resolver.resolve_job_starter(context, claims.user_id, claims.organization_id, claims.api_key_id)
    if (caller.user_id, caller.tenant_id) != (claims.user_id, claims.organization_id):
        raise TenonError(
            Reason.PERMISSION_DENIED,
            "The user who started this is not a member of its organization, or their API key has ended. "
            "Have a member start it again.",
        )
    administers = any(position.name in _ADMINISTERING for position in caller.grants.positions)
    caller.rung = RUNG_TENANT_ADMIN if administers else RUNG_MEMBER
    return caller


def _organization(context: IdentityContext, organization_id: str) -> Caller:
    rows = context.database.fetch(_ORGANIZATION, id=organization_id)
    if not rows or resolver.vetted(context, organization_id, backed=True) != organization_id:
        raise TenonError(Reason.PERMISSION_DENIED, "The organization that this runs for does not exist.")
    [(quota, zone, state)] = rows
    if state != states.State.ACTIVE:
        raise states.suspension(organization_id)
    caller = Caller(
        posture=context.posture,
        tenant_id=organization_id,
        organization_ids=[organization_id],
        rung=RUNG_MEMBER,
        timezone="" if zone == time_zones.DEFAULT else zone,
        storage_quotas={} if quota is None else {organization_id: quota},
    )
    caller.grants.without_default_sets = True
    return caller
