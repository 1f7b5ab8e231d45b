"""Builds the identity service."""

from collections.abc import Sequence

import grpc

from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.authentication import resolver
from tenon_identity.servicers.accounts import AccountServicer
from tenon_identity.servicers.audit import AuditServicer
from tenon_identity.servicers.bindings import BindingServicer
from tenon_identity.servicers.directory import DirectoryServicer
from tenon_identity.servicers.grantables import GrantableServicer
from tenon_identity.servicers.grants import GrantServicer
from tenon_identity.servicers.hierarchy import HierarchyServicer
from tenon_identity.servicers.invitations import InvitationServicer
from tenon_identity.servicers.keys import KeyServicer
from tenon_identity.servicers.members import MemberServicer
from tenon_identity.servicers.organizations import OrganizationServicer
from tenon_identity.servicers.resolver import ResolverServicer
from tenon_identity.servicers.sessions import SessionServicer
from tenon_identity.servicers.sharing import SharingDirectoryServicer
from tenon_identity.servicers.teams import TeamServicer
from tenon_identity.servicers.tenants import TenantServicer
from tenon_identity.store import IdentityContext
from tenon_model.emails import normalize_email
from tenon_model.tenancy import Posture
from tenon_rpc.acting import ActingSigner
from tenon_rpc.host import Service
from tenon_store.database import Database


def build(
    database: Database,
    channel: grpc.Channel,
    posture: Posture,
    operators: Sequence[str],
    org_limit: int,
    signer: ActingSigner,
) -> Service:
    """`deployment.prepare` must have run on the database."""
    context = IdentityContext(database, posture, frozenset(map(normalize_email, operators)))
    registry = RegistryServiceStub(channel)
    servicers = {
        "ResolverService": ResolverServicer(context, signer),
        "TenantService": TenantServicer(context, registry),
        "SessionService": SessionServicer(context, registry),
        "AccountService": AccountServicer(context, registry),
        "OrganizationService": OrganizationServicer(database, org_limit),
        "MemberService": MemberServicer(database),
        "InvitationService": InvitationServicer(database),
        "TeamService": TeamServicer(database),
        "HierarchyService": HierarchyServicer(database),
        "SharingDirectoryService": SharingDirectoryServicer(database, registry),
        "KeyService": KeyServicer(database),
        "GrantService": GrantServicer(database, registry),
        "BindingService": BindingServicer(database, registry),
        "GrantableService": GrantableServicer(registry),
        "DirectoryService": DirectoryServicer(database),
        "AuditService": AuditServicer(database),
    }
    return Service("identity", servicers, check=lambda: resolver.resolve(context, ""))
