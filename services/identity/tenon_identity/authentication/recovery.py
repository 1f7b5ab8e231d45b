"""What reading an address's mail allows: a new password, and having the address as one's own."""

from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import RUNG_PLATFORM_ADMIN, Caller
from tenon_identity import texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import credentials, sessions, throttle, tokens, users
from tenon_identity.authentication.tokens import Purpose
from tenon_identity.authentication.users import Origin
from tenon_identity.mail import outbox
from tenon_identity.mail.outbox import Kind
from tenon_identity.store import Row, changing
from tenon_identity.tables import invitations
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database


def request_reset(database: Database, email: str, source: str) -> None:
    """It looks at no account, so neither the answer nor its time can tell of one. The sender does that."""
    email = texts.email(email)
    with changing(database) as tx:
        outbox.admit(tx, Kind.PASSWORD_RESET, email, source)
        outbox.queue(tx, Kind.PASSWORD_RESET, email, source)


def reset_password(database: Database, token: str, password: str, *, new_account: bool) -> tuple[Row, bool]:
    """The account that has the address, and whether it is a new one."""
    with database.read() as tx:  # a stranger costs no hash
        _link(tx, Purpose.PASSWORD_RESET, token)
    password_hash = credentials.hash_new_password(password)
    with changing(database) as tx:
        found, user = _link(tx, Purpose.PASSWORD_RESET, token)
        tokens.use(tx, found)
        throttle.forget(tx, user.email)
        # A factor must neither be got round, nor keep the address from the person who reads its mail.
        if (new_account or user.two_factor_enabled) and users.reclaim_address(tx, None, user.email):
            more = {"sponsor_id": user.sponsor_id, "proved_at": clock.now()}
            return users.create(tx, None, user.email, user.email, password_hash, Origin.INVITATION, **more), True
        if users.is_unproved(user):  # whoever held it knows their ids
            made = invitations.update().filter_by(inviter_id=user.id, status="pending")
            tx.execute(made.values(status="canceled"))
        users.end_credentials(tx, user.id)
        users.prove(tx, user)
        audit.record(tx, AuditAction.PASSWORD_RESET, user.id, user.id)
        return users.update(tx, user.id, password_hash=password_hash, must_change_password=False), False


def request_proof(database: Database, caller: Caller, email: str) -> None:
    if email and texts.email(email) != caller.email:
        raise TenonError(Reason.VALIDATION_ERROR, "`email` is not your account's address. Leave it out.")
    with changing(database) as tx:
        sessions.current(tx, caller)
        if not users.is_proved(user := users.get(tx, caller.user_id)):
            _queue_proof(tx, user, user.email)


def request_change(database: Database, caller: Caller, email: str) -> None:
    email = texts.email(email)
    with changing(database) as tx:
        sessions.require_recent(tx, caller)
        _refuse_operator(caller)
        if email == caller.email:
            raise TenonError(Reason.VALIDATION_ERROR, f"{quoted(email)} is your address already.")
        _queue_proof(tx, users.get(tx, caller.user_id), email)


def verify(database: Database, caller: Caller, token: str) -> Row:
    with changing(database) as tx:
        sessions.current(tx, caller)
        found, user = _link(tx, Purpose.ADDRESS_PROOF, token)
        if user.id != caller.user_id:
            message = "Another account asked for this link. If it is yours, sign in to it. If not, ignore the mail."
            raise TenonError(Reason.INVALID_TOKEN, message)
        tokens.use(tx, found)
        return users.prove(tx, user) if found.subject == user.email else _move(tx, caller, user, found.subject)


def _move(tx: Connection, caller: Caller, user: Row, email: str) -> Row:
    _refuse_operator(caller)
    users.reclaim_address(tx, user.id, email)
    if users.find(tx, email):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{quoted(email)} already has an account. Sign in with it.")
    throttle.forget(tx, email)
    if users.is_proved(user):
        outbox.queue(tx, Kind.ADDRESS_CHANGED, user.email, user.id, user_id=user.id)
    sessions.end_all(tx, user.id, but=caller.session_id)
    audit.record(tx, AuditAction.ADDRESS_CHANGED, user.id, user.id, email=email, previousEmail=user.email)
    # The deployment vouched for the earlier address. For this one, that could make an operator.
    return users.update(tx, user.id, email=email, proved_at=clock.now(), made_by_deployment=False)


def _refuse_operator(caller: Caller) -> None:
    if caller.rung == RUNG_PLATFORM_ADMIN:
        raise TenonError(Reason.FORBIDDEN, "An operator's address is a setting. Change OS_PLATFORM_OWNER_EMAIL.")


def _queue_proof(tx: Connection, user: Row, email: str) -> None:
    outbox.admit(tx, Kind.ADDRESS_PROOF, email, user.id)
    outbox.queue(tx, Kind.ADDRESS_PROOF, email, user.id, user_id=user.id, subject=tokens.account_state(user))


def _link(tx: Connection, purpose: Purpose, token: str) -> tuple[Row, Row]:
    found = tokens.find(tx, purpose, token)
    if found is None or (user := tokens.holder(tx, found)) is None or users.is_barred(user):
        raise TenonError(Reason.INVALID_TOKEN, "This link is used up, expired or incomplete. Ask for a new one.")
    return found, user
