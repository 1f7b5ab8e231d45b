"""The rows of accounts."""

from enum import StrEnum, auto

from sqlalchemy.engine import Connection

from tenon_identity import texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import throttle
from tenon_identity.store import Row, insert, new_id
from tenon_identity.tables import api_keys, sessions, users
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted


class Origin(StrEnum):
    """How an account came to be, and so on whose word its address rests."""

    DEPLOYMENT = auto()
    ADMINISTRATOR = auto()
    INVITATION = auto()
    """Anyone may found an organization, invite any address and sign up with it."""
    PROVIDER = auto()
    SERVICE = auto()
    """A service account, which has no address of its own and never signs in."""


UNPROVED = (users.c.origin == Origin.INVITATION.value) & ~users.c.made_by_deployment & users.c.proved_at.is_(None)


def is_unproved(user: Row) -> bool:
    """Whether nobody but an inviter has said that the address is the holder's. `UNPROVED` says the same in SQL."""
    return user.origin == Origin.INVITATION and not is_proved(user)


def is_proved(user: Row) -> bool:
    """An administrator's word makes an address neither proved nor unproved."""
    return bool(user.made_by_deployment) or user.proved_at is not None


IS_SERVICE = users.c.origin == Origin.SERVICE.value


def is_banned(user: Row) -> bool:
    return user.banned_until is not None and user.banned_until > clock.now()


def is_barred(user: Row) -> bool:
    """Whether nobody may sign in to the account, or recover it."""
    return is_banned(user) or user.removed_at is not None or user.origin == Origin.SERVICE


def require_unbarred(user: Row) -> None:
    if is_barred(user):
        raise TenonError(Reason.BANNED_USER, "This account may not sign in. Ask the platform operator.")


def find(tx: Connection, email: str) -> Row | None:
    return tx.execute(users.select().where(users.c.email == email)).first()


def named(tx: Connection, address: str) -> Row | None:
    """By an address as someone typed it."""
    return next(filter(None, (find(tx, spelling) for spelling in texts.spellings(address))), None)


def lookup(tx: Connection, user_id: str) -> Row | None:
    return tx.execute(users.select().where(users.c.id == user_id, users.c.removed_at.is_(None))).first()


def get(tx: Connection, user_id: str) -> Row:
    if (user := lookup(tx, user_id)) is None:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"No user has the id {quoted(user_id)}.")
    return user


def create(
    tx: Connection, actor_id: str | None, email: str, name: str, password_hash: str, origin: Origin, **more: object
) -> Row:
    if find(tx, email):
        advice = "Use that one, or another address." if actor_id else "Sign in with it."
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{quoted(email)} already has an account. {advice}")
    now = clock.now()
    values = {"origin": origin.value, "made_by_deployment": origin is Origin.DEPLOYMENT, "must_change_password": False}
    values |= {"created_at": now, "updated_at": now} | more
    user = insert(tx, users, id=new_id("usr"), email=email, name=name, password_hash=password_hash, **values)
    audit.record(tx, AuditAction.USER_CREATED, actor_id, user.id, email=email)
    return user


def prove(tx: Connection, user: Row) -> Row:
    if is_proved(user):
        return user
    audit.record(tx, AuditAction.ADDRESS_PROVED, user.id, user.id, email=user.email)
    return update(tx, user.id, proved_at=clock.now())


def reclaim_address(tx: Connection, actor_id: str | None, email: str) -> Row | None:
    """Frees the address if an unproved account has it, and returns that account.

    It keeps its password, memberships and records under a placeholder address. Handing the account itself over would
    put the address's real holder into organizations that someone else chose.
    """
    user = find(tx, email)
    if user is None or not is_unproved(user):
        return None
    end_credentials(tx, user.id)
    throttle.forget(tx, email)
    audit.record(tx, AuditAction.ADDRESS_RECLAIMED, actor_id, user.id, email=email)
    return update(tx, user.id, email=f"{user.id}@unproved.invalid")


def end_credentials(tx: Connection, user_id: str) -> None:
    for table in (sessions, api_keys):
        tx.execute(table.delete().where(table.c.user_id == user_id))


def update(tx: Connection, user_id: str, **values: object) -> Row:
    change = users.update().where(users.c.id == user_id).values(updated_at=clock.now(), **values)
    return tx.execute(change.returning(users)).one()
