"""On whose authority a caller grants, and how much they may give."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, RUNG_TENANT_ADMIN, Caller, Grant, Grants
from tenon.registry.v1.registry_pb2 import CheckGrantsRequest, GetRightsRequest, GrantVerdict
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.authentication import resolver
from tenon_identity.organizations.roles import Role
from tenon_identity.store import IdentityContext
from tenon_identity.tables import bindings
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.tenancy import Posture
from tenon_store.database import Database

_NAMED_EXCESS = 5


class Delegation(StrEnum):
    """Who made a grant, if not the operator. It then counts for its organization's rows alone."""

    ADMIN = auto()
    """An owner or admin. It gives no more than they hold."""
    USER_MANAGER = auto()
    """Under a wall, a holder of `manage_users`."""


class Item(NamedTuple):
    """One incarnation of a permission set or a position."""

    type: str
    name: str
    incarnation: str


class Granter(msgspec.Struct, frozen=True):
    """A caller who may grant in one organization."""

    database: Database
    registry: RegistryServiceStub
    posture: Posture
    delegation: Delegation | None
    held: Grants | None = None
    """What limits an admin. What other admins gave them is not theirs to pass on."""

    @classmethod
    def of(cls, database: Database, registry: RegistryServiceStub, caller: Caller, organization_id: str) -> "Granter":
        """Raises PERMISSION_DENIED for a caller who may not grant there. It calls the registry."""
        posture, there = Posture(caller.posture), caller
        if caller.rung == RUNG_PLATFORM_ADMIN:
            return cls(database, registry, posture, None)
        if organization_id != caller.tenant_id:
            context = IdentityContext(database, posture, frozenset())
            there = resolver.resolve_job_starter(context, caller.user_id, organization_id, "")
        held = Grants()
        held.CopyFrom(there.grants)
        del held.delegations[:]
        held.delegations.extend(each for each in there.grants.delegations if not each.HasField("granter"))
        if there.user_id and "manage_users" in registry.GetRights(GetRightsRequest(grants=held)).capabilities:
            return cls(database, registry, posture, Delegation.USER_MANAGER if posture.walled else None)
        if there.rung != RUNG_TENANT_ADMIN:
            message = "Only an organization's owners and admins, and holders of `manage_users`, may grant. Ask one."
            raise TenonError(Reason.PERMISSION_DENIED, message)
        return cls(database, registry, posture, Delegation.ADMIN, held)

    def judge(self, items: Sequence[Item], role: Role = Role.MEMBER) -> Sequence[GrantVerdict]:
        """What each would give someone in that role beyond the granter's own access."""
        if self.held is None or not items:
            return [GrantVerdict() for _ in items]
        request = CheckGrantsRequest(granter=self.held, grantee=resolver.stock(self.posture, role, is_operator=False))
        for item in items:
            candidate = request.candidates.add()
            kind = candidate.positions if item.type == "position" else candidate.permission_sets
            kind.add(name=item.name, incarnation=item.incarnation)
        positions = {item.name for item in items} | {each.name for each in request.grantee.positions}
        with self.database.read() as tx:
            for row in tx.execute(sa.select(bindings).where(bindings.c.position.in_(positions))):
                request.grantee.bindings.add(
                    position=Grant(name=row.position, incarnation=row.position_incarnation),
                    permission_set=Grant(name=row.permission_set, incarnation=row.permission_set_incarnation),
                )
        verdicts: Sequence[GrantVerdict] = self.registry.CheckGrants(request).verdicts
        return verdicts

    def require(self, items: Sequence[Item]) -> None:
        for item, verdict in zip(items, self.judge(items), strict=True):
            _refuse_excess(quoted(item.name), verdict)

    def require_revocable(self, item: Item) -> None:
        """For a grant that no admin made."""
        [verdict] = self.judge([item])
        if verdict.excess or verdict.restricts:
            why = "gives more than you hold" if verdict.excess else "restricts its holder"
            message = f"No admin made this grant of {quoted(item.name)}, and it {why}. Ask the operator to revoke it."
            raise TenonError(Reason.PERMISSION_DENIED, message)


def require_role_within_reach(
    database: Database, registry: RegistryServiceStub, caller: Caller, organization_id: str, role_name: str
) -> None:
    """An admin whom the operator has restricted makes no admin who is not. Other refusals are the caller's."""
    if role_name != Role.ADMIN or caller.rung == RUNG_PLATFORM_ADMIN:
        return
    posture, organization_id = Posture(caller.posture), organization_id or caller.tenant_id
    context = IdentityContext(database, posture, frozenset())
    held = resolver.resolve_job_starter(context, caller.user_id, organization_id, "").grants
    if any(position.name == Role.ADMIN.position for position in held.positions):
        item = Item("permission", resolver.admin_set(posture), "")
        [verdict] = Granter.of(database, registry, caller, organization_id).judge([item], Role.ADMIN)
        _refuse_excess("The role `admin`", verdict)


def require_handover_within_reach(database: Database, registry: RegistryServiceStub, caller: Caller) -> None:
    """Without a wall an admin reaches no one's private records, and could name themselves. Others are refused later."""
    if Posture(caller.posture).walled or caller.rung != RUNG_TENANT_ADMIN:
        return
    if Granter.of(database, registry, caller, caller.tenant_id).held is not None:
        message = "Under the `single` tenancy posture a handover needs `manage_users`: it moves private records too."
        raise TenonError(Reason.PERMISSION_DENIED, f"{message} Name no new owner, and ask the operator to hand over.")


def _refuse_excess(subject: str, verdict: GrantVerdict) -> None:
    if excess := list(verdict.excess):
        listed = ", ".join(excess[:_NAMED_EXCESS]) + (", and more" if len(excess) > _NAMED_EXCESS else "")
        message = f"{subject} gives more than you hold in this organization: {listed}. Ask the operator to give it."
        raise TenonError(Reason.PERMISSION_DENIED, message)
