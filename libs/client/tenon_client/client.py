"""The client: one connection, with an attribute for each area of the API."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import grpc

from tenon.identity.v1.accounts_pb2 import GetPermissionsRequest
from tenon.identity.v1.accounts_pb2_grpc import AccountServiceStub
from tenon.identity.v1.members_pb2 import GetActiveMemberRequest
from tenon.identity.v1.members_pb2_grpc import MemberServiceStub
from tenon.identity.v1.sessions_pb2 import GetSessionRequest, SignInRequest, SignOutRequest
from tenon.identity.v1.sessions_pb2_grpc import SessionServiceStub
from tenon_client import signing_in
from tenon_client.access import Grants, Keys
from tenon_client.account import Account, TwoFactor
from tenon_client.actions import Actions
from tenon_client.administration import AuditLog, Invitations, ServiceAccounts
from tenon_client.analytics import Analytics
from tenon_client.answers import Answer, read
from tenon_client.approvals import Approvals, Inbox
from tenon_client.batches import Batches
from tenon_client.catalog import Catalog
from tenon_client.connection import Connection
from tenon_client.errors import Reason, error_for
from tenon_client.events import Events
from tenon_client.exports import Exports
from tenon_client.files import Files
from tenon_client.hierarchy import Hierarchy, Teams
from tenon_client.history import History
from tenon_client.imports import Imports
from tenon_client.items import Items
from tenon_client.jobs import Jobs
from tenon_client.packages import Packages
from tenon_client.people import Organizations, User, Users
from tenon_client.records import Records
from tenon_client.runs import Runs
from tenon_client.sharing import Sharing
from tenon_client.webhooks import Deliveries, Webhooks


class Caller(Answer, frozen=True):
    """Who the client is signed in as, and what they hold."""

    user: User
    organization_id: str | None
    by_api_key: bool
    must_change_password: bool
    positions: list[str]
    permission_sets: list[str]
    capabilities: list[str]


class Client:
    """Threads may share one."""

    def __init__(
        self,
        server: str,
        credential: str = "",
        *,
        tls: bool | None = None,
        ca_file: str | Path | None = None,
        timeout: float | None = None,
    ) -> None:
        """`server` is `HOST:PORT` or, where the services run apart, `identity=HOST:PORT,metadata=HOST:PORT,...`.

        `credential` is an API key or a session's token. Unless `tls` says otherwise, only loopback is called without
        TLS. `ca_file` replaces the system's roots. `timeout` is each call's deadline in seconds: by default 30, and
        300 for a write to the environment.
        """
        self._connection = Connection(server, credential, tls, ca_file, timeout)
        self.channel: grpc.Channel = self._connection.for_stubs()
        """For a generated stub, to make a call that has no method here."""
        self.items, self.packages = Items(self.channel), Packages(self.channel)
        self.history, self.catalog = History(self.channel), Catalog(self.channel)
        self.records = Records(self.channel)
        self.batches, self.exports = Batches(self.channel), Exports(self.channel)
        self.analytics = Analytics(self.channel)
        self.actions = Actions(self.channel)
        self.files = Files(self.channel, self.records)
        self.imports = Imports(self.channel)
        self.jobs = Jobs(self.channel)
        self.runs = Runs(self.channel)
        self.events = Events(self.channel)
        self.approvals, self.inbox = Approvals(self.channel), Inbox(self.channel)
        self.webhooks, self.deliveries = Webhooks(self.channel), Deliveries(self.channel)
        self.users, self.organizations = Users(self.channel), Organizations(self.channel)
        self.grants, self.keys = Grants(self.channel), Keys(self.channel)
        self.service_accounts, self.audit = ServiceAccounts(self.channel), AuditLog(self.channel)
        self.invitations = Invitations(self.channel)
        self.teams, self.hierarchy = Teams(self.channel), Hierarchy(self.channel)
        self.sharing = Sharing(self.channel)
        self.account, self.two_factor = Account(self.channel), TwoFactor(self.channel)
        self._sessions = SessionServiceStub(self.channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def sign_in(self, email: str, password: str, *, code: signing_in.Code = None) -> str:
        """Begins a session, which the client uses from now on. Returns its token.

        An account with a second factor needs `code`: a code, a backup code, or a function that asks for one.
        """
        answer = self._sessions.SignIn(SignInRequest(email=email, password=password))
        self._connection.credential = signing_in.session_token(self.channel, answer, code)
        return self._connection.credential

    def sign_in_with(self, provider: str, open_url: Callable[[str], object], *, code: signing_in.Code = None) -> str:
        """As `sign_in`, through a provider. `open_url`, such as `webbrowser.open`, opens a browser on this machine."""
        answer = signing_in.through_browser(self.channel, provider, open_url)
        self._connection.credential = signing_in.session_token(self.channel, answer, code)
        return self._connection.credential

    def sign_out(self) -> None:
        self._sessions.SignOut(SignOutRequest())

    def whoami(self) -> Caller:
        answer = AccountServiceStub(self.channel).GetPermissions(GetPermissionsRequest())
        if not answer.authenticated:
            raise error_for(Reason.UNAUTHENTICATED, "The credential is missing, wrong or no longer valid.")
        session, effective = self._sessions.GetSession(GetSessionRequest()), answer.permissions
        if by_session := session.HasField("current"):
            user = read(User, session.current.user.account)
        else:
            user = read(User, MemberServiceStub(self.channel).GetActiveMember(GetActiveMemberRequest()).user)
        return Caller(
            user,
            effective.tenant_id or None,
            not by_session,
            session.current.user.account.must_change_password,
            [*effective.positions],
            [*effective.permission_sets],
            [*effective.system_permissions],
        )
