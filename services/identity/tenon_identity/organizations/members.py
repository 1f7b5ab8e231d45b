"""Who may see and change an organization's memberships."""

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import tables, texts
from tenon_identity.authentication import sessions, users
from tenon_identity.organizations import authority, handovers, memberships
from tenon_identity.organizations.roles import Role
from tenon_identity.paging import ListPage, Window
from tenon_identity.store import Row, changing
from tenon_identity.tables import members
from tenon_model.emails import normalize_email
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture
from tenon_store.database import Database


def list_of(database: Database, caller: Caller, organization_id: str, window: Window) -> ListPage[Row]:
    with database.read() as tx:
        return page(tx, authority.organization_and_role(tx, caller, organization_id)[0], window)


def page(tx: Connection, organization_id: str, window: Window) -> ListPage[Row]:
    everyone = memberships.WITH_USERS.where(members.c.organization_id == organization_id, ~users.IS_SERVICE)
    return window.of_rows(tx, everyone.order_by(members.c.created_at, members.c.id))


def own(database: Database, caller: Caller, organization_id: str) -> Row:
    with database.read() as tx:
        return authority.membership(tx, caller, authority.organization_named(caller, organization_id))


def add(database: Database, caller: Caller, organization_id: str, user_id: str, role_name: str) -> Row:
    authority.require_operator_under_a_wall(caller, "add a member with no invitation")
    role = Role.named(role_name or Role.MEMBER)
    with changing(database) as tx:
        organization_id = authority.organization_named(caller, organization_id)
        # Without a wall, the capability alone adds a plain member to the one organization.
        if Posture(caller.posture).walled or (organization_id, role) != (DEFAULT_ORGANIZATION_ID, Role.MEMBER):
            _require_power(authority.organization_and_role(tx, caller, organization_id)[1], role)
        user = users.get(tx, user_id)
        if not memberships.of(tx, organization_id, user.id):
            _require_trusted_address(user, organization_id)
        return memberships.add(tx, caller.user_id, organization_id, user, role)


def change_role(database: Database, caller: Caller, organization_id: str, id_or_email: str, role_name: str) -> Row:
    with changing(database) as tx:
        organization_id, own_role = authority.organization_and_role(tx, caller, organization_id)
        role = Role.named(role_name)
        _require_power(own_role, role)
        member = _named(tx, organization_id, id_or_email)
        _require_power(own_role, Role(member.role))
        return memberships.change_role(tx, caller.user_id, member, role)


def remove(
    database: Database, caller: Caller, organization_id: str, id_or_email: str, new_owner_id: str
) -> tuple[Row, str]:
    """The membership, and the id of the job that hands the member's records over, if there is a new owner."""
    with changing(database) as tx:
        organization_id, own_role = authority.organization_and_role(tx, caller, organization_id)
        if not own_role.manages:
            raise authority.beyond_role(own_role, "remove members")
        member = _named(tx, organization_id, id_or_email)
        _require_power(own_role, Role(member.role))
        memberships.remove(tx, caller.user_id, member, Posture(caller.posture))
        return member, new_owner_id and handovers.queue(tx, caller, organization_id, member.user_id, new_owner_id)


def leave(database: Database, caller: Caller, organization_id: str) -> Row:
    with changing(database) as tx:
        sessions.current(tx, caller)
        member = authority.membership(tx, caller, authority.organization_named(caller, organization_id))
        memberships.remove(tx, caller.user_id, member, Posture(caller.posture))
        return member


def _require_trusted_address(user: Row, organization_id: str) -> None:
    """Whoever adds a member chose them by their address."""
    if user.origin == users.Origin.SERVICE:
        raise TenonError(Reason.PERMISSION_DENIED, "A service account belongs to one organization. Make another here.")
    if user.email != normalize_email(user.email):
        message = f"Another account has the address {quoted(user.email)} in a different Unicode form. Add that one."
        raise TenonError(Reason.PERMISSION_DENIED, message)
    if users.is_unproved(user) and user.invited_to != organization_id:
        message = (
            f"Nobody has proved that this account's holder has the address {quoted(user.email)}, so it joins only by "
            "invitation. Invite the address, and send the invitation's id to it."
        )
        raise TenonError(Reason.PERMISSION_DENIED, message)


def _require_power(own_role: Role, role: Role) -> None:
    if role not in own_role.manages:
        raise authority.beyond_role(own_role, f"give or take the role `{role}`")


def _named(tx: Connection, organization_id: str, id_or_email: str) -> Row:
    ways = [members.c.id == id_or_email, *(tables.users.c.email == each for each in texts.spellings(id_or_email))]
    member = next(
        filter(None, (memberships.find(tx, organization_id, named & ~users.IS_SERVICE) for named in ways)), None
    )
    if member is None:
        message = f"{quoted(id_or_email)} is neither the id of a membership here nor a member's address."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    return member
