"""Which account a provider's user is. A link is made only through an address that both sides have proved."""

import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import tables, texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import sessions, users
from tenon_identity.authentication.users import Origin
from tenon_identity.organizations import invitations, memberships, quotas
from tenon_identity.organizations.roles import Role
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import provider_links
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture
from tenon_outbound.oidc_settings import OidcProvider
from tenon_store.database import Database

if TYPE_CHECKING:
    from tenon_outbound.oidc import Claims


class SignInRefusedError(Exception):
    """A refusal that the browser carries back to the page, as `error` and `error_description`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code, self.message = code, message


def account_of(tx: Connection, posture: Posture, provider: OidcProvider, claims: "Claims") -> Row:
    """The linked account, the one that has proved the same address, or a new one."""
    if link := _find(tx, provider, subject=claims.subject):
        return _usable(users.get(tx, link.user_id))
    email = _proved_address(claims)
    user = users.find(tx, email)
    if user and (users.is_proved(user) or users.is_barred(user)):
        _usable(user)
    elif (user is None or users.is_unproved(user)) and (made := _sign_up(tx, posture, provider, email, claims.name)):
        user = made
    elif user:
        message = "The account with this address has not proved it. Sign in with its password, and link the provider."
        raise SignInRefusedError("account_not_linked", message)
    else:
        raise SignInRefusedError("signup_disabled", "This address has no account. Ask an organization to invite it.")
    _link(tx, provider, claims, user)
    return user


def link(tx: Connection, provider: OidcProvider, claims: "Claims", session_id: str) -> None:
    """For the holder of a session, to whom the provider thereby proves the account's address."""
    session = tx.execute(tables.sessions.select().filter_by(id=session_id)).first()
    if session is None or session.expires_at <= clock.now():
        raise SignInRefusedError("session_ended", "The session that asked for the link has ended. Sign in again.")
    user = _usable(users.get(tx, session.user_id))
    if _proved_address(claims) != user.email:
        raise SignInRefusedError("email_mismatch", "The provider knows you by another address than your account's.")
    if (existing := _find(tx, provider, subject=claims.subject)) is None:
        _link(tx, provider, claims, user)
    elif existing.user_id != user.id:
        raise SignInRefusedError("already_linked", "Another account is linked to this user of the provider.")
    users.prove(tx, user)


def list_own(database: Database, caller: Caller) -> tuple[Row, Sequence[Row]]:
    with database.read() as tx:
        sessions.current(tx, caller)
        return users.get(tx, caller.user_id), _of(tx, caller.user_id)


def unlink(database: Database, caller: Caller, provider_id: str, account_id: str) -> None:
    with changing(database) as tx:
        sessions.current(tx, caller)
        own = _of(tx, caller.user_id)
        named = [
            each for each in own if provider_id in ("", each.provider) and account_id in ("", each.id, each.subject)
        ]
        if len(named) != 1 or not (provider_id or account_id):
            raise TenonError(Reason.RESOURCE_NOT_FOUND, "You have no such link. Give a listed `providerId`.")
        if len(own) == 1 and not users.get(tx, caller.user_id).password_hash:
            raise TenonError(Reason.RESOURCE_CONFLICT, "This is your only way to sign in. Set a password first.")
        _unlink(tx, caller.user_id, named[0])


def unlink_all(tx: Connection, actor_id: str | None, user_id: str) -> None:
    for each in _of(tx, user_id):
        _unlink(tx, actor_id, each)


def _sign_up(tx: Connection, posture: Posture, provider: OidcProvider, email: str, name: str) -> Row | None:
    more: dict[str, object] = {"proved_at": clock.now()}
    by_domain = email.rpartition("@")[2] in map(str.lower, provider.sign_up_domains)
    if not by_domain:
        if (invitation := invitations.find_pending(tx, tables.invitations.c.email == email)) is None:
            return None
        quotas.admit_account(tx, invitation.organization_id)
        sponsor_id = quotas.sponsor_of_invitee(users.get(tx, invitation.inviter_id))
        more |= {"invited_to": invitation.organization_id, "sponsor_id": sponsor_id}
    users.reclaim_address(tx, None, email)
    user = users.create(tx, None, email, name.strip()[: limits.KEY_LENGTH] or email, "", Origin.PROVIDER, **more)
    # Joining would cancel an invitation, which may be to a higher role.
    if not posture.walled and not invitations.find_pending(tx, tables.invitations.c.email == email):
        memberships.add(tx, None, DEFAULT_ORGANIZATION_ID, user, Role.MEMBER)
    return user


def _proved_address(claims: "Claims") -> str:
    """One that only looks like an account's until it is normalized may be another mailbox."""
    if not claims.verified_email or not unicodedata.is_normalized("NFKC", claims.verified_email):
        raise SignInRefusedError("email_not_verified", "The provider has not proved your address. Verify it there.")
    return texts.email(claims.verified_email)


def _usable(user: Row) -> Row:
    if users.is_barred(user):
        raise SignInRefusedError("banned_user", "This account may not sign in. Ask the operator.")
    return user


def _link(tx: Connection, provider: OidcProvider, claims: "Claims", user: Row) -> None:
    if _find(tx, provider, user_id=user.id):  # the provider has given the address to someone else
        raise SignInRefusedError("already_linked", "The account is linked to another user of this provider.")
    values = {"provider": provider.id, "issuer": provider.issuer, "subject": claims.subject, "user_id": user.id}
    insert(tx, provider_links, id=new_id("lnk"), created_at=clock.now(), **values)
    audit.record(tx, AuditAction.PROVIDER_LINKED, user.id, user.id, provider=provider.id)


def _unlink(tx: Connection, actor_id: str | None, link: Row) -> None:
    tx.execute(provider_links.delete().filter_by(id=link.id))
    audit.record(tx, AuditAction.PROVIDER_UNLINKED, actor_id, link.user_id, provider=link.provider, linkId=link.id)


def _find(tx: Connection, provider: OidcProvider, **which: str) -> Row | None:
    return tx.execute(provider_links.select().filter_by(issuer=provider.issuer, **which)).first()


def _of(tx: Connection, user_id: str) -> Sequence[Row]:
    return tx.execute(provider_links.select().filter_by(user_id=user_id).order_by(provider_links.c.created_at)).all()
