"""How far a caller reaches among organizations. The gate has already checked any capability."""

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, Caller
from tenon_identity.organizations import memberships, states
from tenon_identity.organizations.roles import Role
from tenon_identity.store import Row
from tenon_identity.tables import organizations
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.tenancy import Posture


def is_confined(caller: Caller) -> bool:
    """Whether a wall keeps the caller to the organization that they act for. It keeps even the operator's key."""
    return Posture(caller.posture).walled and (caller.rung != RUNG_PLATFORM_ADMIN or bool(caller.api_key_id))


def require_operator_under_a_wall(caller: Caller, action: str) -> None:
    if Posture(caller.posture).walled and caller.rung != RUNG_PLATFORM_ADMIN:
        message = f"Under the `{caller.posture}` tenancy posture only the platform operator may {action}. Ask them to."
        raise TenonError(Reason.PERMISSION_DENIED, message)


def require_unconfined(caller: Caller, action: str) -> None:
    require_operator_under_a_wall(caller, action)
    if is_confined(caller):
        message = f"An API key acts in one organization, so it may not {action}. Sign in, and send the session's token."
        raise TenonError(Reason.PERMISSION_DENIED, message)


def organization_named(caller: Caller, organization_id: str) -> str:
    """The id that a request means: its own or else that of the organization which the caller acts for."""
    named = organization_id or caller.tenant_id
    if not named:
        message = "You act for no organization. Name one, or choose one with `set-active` (`tenon orgs use`)."
        raise TenonError(Reason.VALIDATION_ERROR, message)
    return named


def membership(tx: Connection, caller: Caller, organization_id: str) -> Row:
    """The caller's own, read afresh."""
    member = _own(tx, caller, organization_id)
    if member is None:
        raise _outsider(caller, organization_id)
    return member


def role_in(tx: Connection, caller: Caller, organization_id: str) -> Role | None:
    """The operator counts as an owner, being free to add themselves as one."""
    if caller.rung == RUNG_PLATFORM_ADMIN and _reaches(caller, organization_id):
        exists = tx.execute(organizations.select().where(organizations.c.id == organization_id, states.WHOLE)).first()
        return Role.OWNER if exists else None
    member = _own(tx, caller, organization_id)
    return Role(member.role) if member else None


def organization_and_role(tx: Connection, caller: Caller, organization_id: str) -> tuple[str, Role]:
    """The organization that a request means, and the caller's role there. Refuses a caller who has none."""
    organization_id = organization_named(caller, organization_id)
    role = role_in(tx, caller, organization_id)
    if role is None:
        raise _outsider(caller, organization_id)
    return organization_id, role


def administered(tx: Connection, caller: Caller, organization_id: str, action: str) -> str:
    """The organization that a request means. Refuses all but its owners and admins."""
    organization_id, role = organization_and_role(tx, caller, organization_id)
    if not role.administers:
        raise beyond_role(role, action)
    return organization_id


def beyond_role(own: Role, action: str) -> TenonError:
    return TenonError(Reason.FORBIDDEN, f"Your role, `{own}`, may not {action}. Ask an owner of the organization.")


def _reaches(caller: Caller, organization_id: str) -> bool:
    return not caller.api_key_id or organization_id == caller.tenant_id


def _own(tx: Connection, caller: Caller, organization_id: str) -> Row | None:
    member = memberships.of(tx, organization_id, caller.user_id) if _reaches(caller, organization_id) else None
    if member is None or member.suspended:
        return None
    if states.suspended_among(tx, [organization_id]):
        raise states.suspension(organization_id)
    return member


def _outsider(caller: Caller, organization_id: str) -> TenonError:
    """The same whether or not the organization exists."""
    message = f"You are no member of the organization {quoted(organization_id)}. Ask one of its owners to invite you."
    if not _reaches(caller, organization_id):
        message = f"This API key acts in {caller.tenant_id} alone. Use one made in {quoted(organization_id)}."
    return TenonError(Reason.USER_IS_NOT_A_MEMBER_OF_THE_ORGANIZATION, message)
