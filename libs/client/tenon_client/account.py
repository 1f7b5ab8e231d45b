"""The caller's own account: its address, its second factor, its providers, its sessions and its invitations."""

from datetime import datetime

import grpc
import msgspec

from tenon.identity.v1 import emails_pb2, invitations_pb2, providers_pb2, sessions_pb2, two_factor_pb2
from tenon.identity.v1.accounts_pb2 import SignUpRequest
from tenon.identity.v1.accounts_pb2_grpc import AccountServiceStub
from tenon.identity.v1.emails_pb2_grpc import EmailServiceStub
from tenon.identity.v1.invitations_pb2_grpc import InvitationServiceStub
from tenon.identity.v1.providers_pb2_grpc import ProviderServiceStub
from tenon.identity.v1.sessions_pb2_grpc import SessionServiceStub
from tenon.identity.v1.two_factor_pb2_grpc import TwoFactorServiceStub
from tenon_client.answers import Answer, plain, read, read_all
from tenon_client.people import Member, User


class Enrolment(Answer, frozen=True):
    """A second factor that waits for its first code."""

    totp_uri: str
    backup_codes: list[str]


class SignInMethod(Answer, frozen=True):
    """A linked provider, or `credential` for the password."""

    provider_id: str
    account_id: str
    created_at: datetime


class ReceivedInvitation(Answer, frozen=True):
    """An invitation, as its addressee sees it."""

    id: str
    organization_id: str
    organization_name: str
    inviter_email: str
    email: str
    role: str
    expires_at: datetime


class Session(Answer, frozen=True):
    """A sign-in that has not ended. Its id signs nobody in."""

    id: str
    active_organization_id: str | None
    created_at: datetime
    expires_at: datetime


class Account:
    """The calls on one's own account. Where a mail has a link, the whole link will do for its token or id."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._emails, self._providers = EmailServiceStub(channel), ProviderServiceStub(channel)
        self._invitations, self._accounts = InvitationServiceStub(channel), AccountServiceStub(channel)
        self._sessions = SessionServiceStub(channel)

    def request_password_reset(self, email: str) -> None:
        self._emails.RequestPasswordReset(emails_pb2.RequestPasswordResetRequest(email=email))

    def reset_password(self, token: str, password: str, *, new_account: bool = False) -> str:
        """Returns the address to sign in with. `new_account` leaves an unproved account to whoever made it."""
        request = emails_pb2.ResetPasswordRequest(token=_token(token), new_password=password, new_account=new_account)
        return str(self._emails.ResetPassword(request).email)

    def send_verification_email(self) -> None:
        self._emails.SendVerificationEmail(emails_pb2.SendVerificationEmailRequest())

    def change_email(self, email: str) -> None:
        """Mails a link to the new address, for `verify_email`."""
        self._emails.ChangeEmail(emails_pb2.ChangeEmailRequest(new_email=email))

    def verify_email(self, token: str) -> User:
        return read(User, self._emails.VerifyEmail(emails_pb2.VerifyEmailRequest(token=_token(token))).user)

    def sign_in_methods(self) -> list[SignInMethod]:
        listed = self._providers.ListSignInMethods(providers_pb2.ListSignInMethodsRequest())
        return read_all(SignInMethod, listed.methods)

    def unlink(self, provider: str) -> None:
        self._providers.UnlinkProvider(providers_pb2.UnlinkProviderRequest(provider_id=provider))

    def set_initial_password(self, password: str) -> None:
        self._providers.SetInitialPassword(providers_pb2.SetInitialPasswordRequest(new_password=password))

    def sessions(self) -> list[Session]:
        return read_all(Session, self._sessions.ListSessions(sessions_pb2.ListSessionsRequest()).sessions)

    def end_session(self, session_id: str) -> None:
        self._sessions.RevokeSession(sessions_pb2.RevokeSessionRequest(token=session_id))

    def end_other_sessions(self) -> None:
        self._sessions.RevokeOtherSessions(sessions_pb2.RevokeOtherSessionsRequest())

    def invitation(self, invitation_id: str) -> ReceivedInvitation:
        request = invitations_pb2.GetInvitationRequest(id=_token(invitation_id))
        return _received(self._invitations.GetInvitation(request))

    def invitations(self) -> list[ReceivedInvitation]:
        """Those for the caller's address, which must be proved."""
        listed = self._invitations.ListOwnInvitations(invitations_pb2.ListOwnInvitationsRequest())
        return list(map(_received, listed.invitations))

    def sign_up(self, invitation_id: str, password: str, name: str) -> User:
        """Makes the invited address's account, which then signs in and accepts."""
        email = self.invitation(invitation_id).email
        request = SignUpRequest(email=email, password=password, name=name, invitation_id=_token(invitation_id))
        return read(User, self._accounts.SignUp(request).user)

    def join(self, invitation_id: str) -> Member:
        request = invitations_pb2.AcceptInvitationRequest(invitation_id=_token(invitation_id))
        return read(Member, self._invitations.AcceptInvitation(request).member)

    def decline(self, invitation_id: str) -> None:
        self._invitations.RejectInvitation(invitations_pb2.RejectInvitationRequest(invitation_id=_token(invitation_id)))


class TwoFactor:
    """The calls on second factors. An account without a password gives none."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = TwoFactorServiceStub(channel)

    def enable(self, password: str = "") -> Enrolment:
        """The factor counts once `confirm` has had a code."""
        made = self._stub.EnableTwoFactor(two_factor_pb2.EnableTwoFactorRequest(password=password))
        return Enrolment(made.totp_uri, [*made.backup_codes])

    def confirm(self, code: str) -> None:
        self._stub.VerifyTotp(two_factor_pb2.VerifyTotpRequest(code=code))

    def new_backup_codes(self, password: str = "") -> list[str]:
        request = two_factor_pb2.GenerateBackupCodesRequest(password=password)
        return [*self._stub.GenerateBackupCodes(request).backup_codes]

    def disable(self, password: str = "") -> None:
        self._stub.DisableTwoFactor(two_factor_pb2.DisableTwoFactorRequest(password=password))

    def remove(self, user_id: str) -> None:
        """Someone else's lost factor. For the operator alone."""
        self._stub.RemoveTwoFactor(two_factor_pb2.RemoveTwoFactorRequest(user_id=user_id))


def _received(details: invitations_pb2.InvitationDetails) -> ReceivedInvitation:
    return msgspec.convert(plain(details) | plain(details.invitation), ReceivedInvitation)


def _token(link: str) -> str:
    return link.strip().rpartition("#")[2]
