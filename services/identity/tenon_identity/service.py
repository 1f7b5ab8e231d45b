"""Builds the identity service."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import grpc
import msgspec

from tenon.records.v1.handovers_pb2_grpc import HandoverServiceStub
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.authentication import resolver
from tenon_identity.authentication.single_sign_on import SingleSignOn
from tenon_identity.lifecycle.eraser import Eraser
from tenon_identity.mail.sender import MailSender
from tenon_identity.organizations.handover_dispatcher import HandoverDispatcher
from tenon_identity.servicers.accounts import AccountServicer
from tenon_identity.servicers.administration import UserAdministrationServicer
from tenon_identity.servicers.audit import AuditServicer
from tenon_identity.servicers.bindings import BindingServicer
from tenon_identity.servicers.directory import DirectoryServicer
from tenon_identity.servicers.emails import EmailServicer
from tenon_identity.servicers.grantables import GrantableServicer
from tenon_identity.servicers.grants import GrantServicer
from tenon_identity.servicers.hierarchy import HierarchyServicer
from tenon_identity.servicers.invitations import InvitationServicer
from tenon_identity.servicers.keys import KeyServicer
from tenon_identity.servicers.lifecycle import LifecycleServicer, PeopleTransferServicer
from tenon_identity.servicers.members import MemberServicer
from tenon_identity.servicers.names import NameServicer
from tenon_identity.servicers.organizations import OrganizationServicer
from tenon_identity.servicers.providers import ProviderServicer
from tenon_identity.servicers.resolver import ResolverServicer
from tenon_identity.servicers.service_accounts import ServiceAccountServicer
from tenon_identity.servicers.sessions import SessionServicer
from tenon_identity.servicers.sharing import SharingDirectoryServicer
from tenon_identity.servicers.teams import TeamServicer
from tenon_identity.servicers.tenants import TenantServicer
from tenon_identity.servicers.two_factor import TwoFactorServicer
from tenon_identity.store import IdentityContext
from tenon_model.emails import normalize_email
from tenon_model.tenancy import Posture
from tenon_outbound.oidc_settings import OidcProvider
from tenon_outbound.policy import OutboundPolicy
from tenon_rpc.acting import ActingSigner
from tenon_rpc.host import Service
from tenon_rpc.workers import Topic, Workers
from tenon_store.cipher import Cipher
from tenon_store.database import Database

if TYPE_CHECKING:
    from tenon_outbound.mail import Mailer


class SignInSettings(msgspec.Struct, frozen=True):
    """What mailed links, providers and second factors need."""

    cipher: Cipher
    public_url: str
    mailer: "Mailer | None"
    providers: Sequence[OidcProvider]
    outbound: OutboundPolicy


def build(
    database: Database,
    channel: grpc.Channel,
    posture: Posture,
    operators: Sequence[str],
    org_limit: int,
    signer: ActingSigner,
    sign_in: SignInSettings,
    workers: Workers,
) -> Service:
    """`deployment.prepare` must have run on the database."""
    context = IdentityContext(database, posture, frozenset(map(normalize_email, operators)))
    registry = RegistryServiceStub(channel)
    handovers = HandoverDispatcher(database, HandoverServiceStub(channel))
    sender = (
        MailSender(database, sign_in.mailer, sign_in.public_url, workers.event(Topic.MAIL)) if sign_in.mailer else None
    )
    sso = SingleSignOn(context, sign_in.cipher, sign_in.public_url, sign_in.providers, sign_in.outbound)

    def start() -> None:
        if not workers.is_first:
            return
        handovers.start()
        eraser.start()
        if sender:
            sender.start()

    def close() -> None:
        handovers.stop()
        eraser.stop()
        if sender:
            sender.stop()

    eraser = Eraser(context, channel, workers)
    servicers = {
        "ResolverService": ResolverServicer(context, signer),
        "TenantService": TenantServicer(context, registry),
        "SessionService": SessionServicer(context, registry),
        "AccountService": AccountServicer(context, registry, sso, sends_mail=sender is not None),
        "EmailService": EmailServicer(database, sender),
        "TwoFactorService": TwoFactorServicer(database, sign_in.cipher, sign_in.public_url),
        "ProviderService": ProviderServicer(database, sso),
        "OrganizationService": OrganizationServicer(database, org_limit),
        "MemberService": MemberServicer(database, registry, handovers),
        "InvitationService": InvitationServicer(database, registry, sender),
        "TeamService": TeamServicer(database),
        "HierarchyService": HierarchyServicer(database),
        "SharingDirectoryService": SharingDirectoryServicer(database, registry),
        "UserAdministrationService": UserAdministrationServicer(context, handovers),
        "ServiceAccountService": ServiceAccountServicer(database, registry, handovers),
        "NameService": NameServicer(database),
        "KeyService": KeyServicer(database),
        "GrantService": GrantServicer(database, registry),
        "BindingService": BindingServicer(database, registry),
        "GrantableService": GrantableServicer(database, registry),
        "LifecycleService": LifecycleServicer(database, eraser),
        "PeopleTransferService": PeopleTransferServicer(context, registry, eraser),
        "DirectoryService": DirectoryServicer(database),
        "AuditService": AuditServicer(database),
    }
    return Service("identity", servicers, start=start, check=lambda: resolver.resolve(context, ""), close=close)
