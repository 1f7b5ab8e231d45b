"""Single-use tokens: those of mailed links, and of a sign-in that has a step left. Only their digests are stored."""

from enum import StrEnum, auto

from sqlalchemy.engine import Connection

from tenon_identity.authentication import credentials, expiry
from tenon_identity.store import Row
from tenon_identity.tables import tokens, users
from tenon_model import clock


class Purpose(StrEnum):
    """What a token allows."""

    INVITATION = auto()
    PASSWORD_RESET = auto()
    ADDRESS_PROOF = auto()
    SECOND_FACTOR = auto()
    LOOPBACK_SIGN_IN = auto()


LIFETIMES = {
    Purpose.INVITATION: expiry.INVITATION_LIFETIME,
    Purpose.PASSWORD_RESET: 60 * 60_000,
    Purpose.ADDRESS_PROOF: 60 * 60_000,
    Purpose.SECOND_FACTOR: 10 * 60_000,
    Purpose.LOOPBACK_SIGN_IN: 2 * 60_000,
}
_CLOCK_SKEW = 60_000


def issue(tx: Connection, purpose: Purpose, user: Row, subject: str = "") -> str:
    token = credentials.new_token()
    _store(tx, token, purpose, user_id=user.id, account_state=account_state(user), subject=subject)
    return token


def issue_for_invitation(tx: Connection, invitation: Row) -> str:
    """The invitation's id, lengthened by a secret that only its addressee gets."""
    token = f"{invitation.id}{credentials.new_token()}"
    _store(tx, token, Purpose.INVITATION, subject=invitation.id, organization_id=invitation.organization_id)
    return token


def find(tx: Connection, purpose: Purpose, token: str) -> Row | None:
    now = clock.now()
    live = tokens.c.expires_at.between(now + 1, now + LIFETIMES[purpose] + _CLOCK_SKEW)
    return tx.execute(
        tokens.select().filter_by(digest=credentials.digest(token), purpose=purpose.value).where(live)
    ).first()


def holder(tx: Connection, found: Row | None) -> Row | None:
    """The token's account, unless its address or its password has changed since."""
    user = tx.execute(users.select().filter_by(id=found.user_id)).first() if found else None
    return user if found and user and account_state(user) == found.account_state else None


def use(tx: Connection, found: Row) -> None:
    """Its doubles from repeated requests go with it."""
    tx.execute(tokens.delete().filter_by(user_id=found.user_id, purpose=found.purpose, subject=found.subject))


def account_state(user: Row) -> str:
    return credentials.digest(f"{user.email} {user.password_hash}")


def _store(tx: Connection, token: str, purpose: Purpose, **values: str) -> None:
    now = clock.now()
    tx.execute(tokens.delete().where(tokens.c.expires_at <= now))
    row = {"digest": credentials.digest(token), "purpose": purpose.value, "expires_at": now + LIFETIMES[purpose]}
    tx.execute(tokens.insert(), row | values)
