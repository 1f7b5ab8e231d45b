"""What only someone with the server's own settings and database can do. No RPC leads here."""

import logging
from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import credentials, expiry, provider_links, second_factors, sessions, throttle, users
from tenon_identity.authentication.users import Origin
from tenon_identity.organizations import memberships, states
from tenon_identity.organizations.roles import Role
from tenon_identity.store import Row, changing
from tenon_identity.tables import environment, organizations
from tenon_model.emails import normalize_email
from tenon_model.errors import BootError, Reason, TenonError, quoted
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID, Posture
from tenon_store.database import Database
from tenon_store.migrations import migrate, require_latest

log = logging.getLogger(__name__)

VERSIONS = Path(__file__).with_name("versions")
_LOWEST_FIRST = (Posture.SINGLE, Posture.GROUP, Posture.ISOLATED)


def prepare(
    database: Database, posture: Posture, operators: Sequence[str], first_password: str | None
) -> dict[str, str]:
    """Readies the database for a boot. Returns the passwords that it generated, by email."""
    migrate(database, "identity", VERSIONS)
    emails = [normalize_email(email) for email in operators]
    with database.read() as tx:
        wanted = [email for email in emails if not (user := users.find(tx, email)) or users.is_unproved(user)]
    chosen = {email: first_password or credentials.new_password() for email in wanted}
    hashes = {email: _hash_first_password(password) for email, password in chosen.items()}

    made = []
    with changing(database) as tx:
        _remember(tx, posture)
        expiry.cap(tx)
        for email in emails:
            if email in hashes and (displaced := users.reclaim_address(tx, None, email)):
                log.warning(
                    "%s is listed as an operator, so the account that signed up with it has the address %s instead.",
                    email,
                    displaced.email,
                )
            user = users.find(tx, email)  # another replica may have made it meanwhile
            if user is None:
                user = users.create(tx, None, email, "Operator", hashes[email], Origin.DEPLOYMENT)
                made.append(email)
            if not user.made_by_deployment:
                log.warning(
                    "%s is listed as an operator, but is none: this deployment did not make that account. "
                    "To claim it, and end its sessions and keys, run `tenon admin reset-password %s`.",
                    email,
                    email,
                )
            elif not posture.walled:
                _make_owner(tx, user)
    return {} if first_password else {email: chosen[email] for email in made}


def expire_first_password(database: Database, operators: Sequence[str], first_password: str) -> None:
    """Each operator who still has this password can do nothing with it but change it."""
    with database.read() as tx:
        accounts = [user for email in operators if (user := users.named(tx, email)) and not user.must_change_password]
    for user in accounts:
        if credentials.matches(user.password_hash, first_password):
            with changing(database) as tx:
                if users.get(tx, user.id).password_hash == user.password_hash:
                    users.update(tx, user.id, must_change_password=True)


def open_operator_session(database: Database, email: str) -> str | None:
    """A session's token, or None unless the deployment made that account."""
    with changing(database) as tx:
        user = users.named(tx, email)
        return sessions.begin(tx, user.id) if user and user.made_by_deployment and not users.is_barred(user) else None


def reset_password(database: Database, email: str) -> str:
    """Claims an account for the deployment, ends every other way into it, and returns its new password."""
    with database.write() as tx:
        require_latest(tx, "identity", VERSIONS, "identity")
    password = credentials.new_password()
    password_hash = credentials.hash_new_password(password)
    with changing(database) as tx:
        user = users.named(tx, email)
        if user is None:
            message = f"{quoted(email)} has no account. A listed operator gets one when `tenon serve` starts."
            raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
        if users.is_barred(user):
            message = f"{quoted(email)} is banned, removed or a service account. Lift a ban with `tenon users unban`."
            raise TenonError(Reason.BANNED_USER, message)
        users.update(tx, user.id, password_hash=password_hash, made_by_deployment=True)
        users.end_credentials(tx, user.id)
        second_factors.remove(tx, None, user)
        provider_links.unlink_all(tx, None, user.id)
        memberships.reinstate(tx, user.id)
        throttle.forget(tx, user.email)
        audit.record(tx, AuditAction.PASSWORD_RESET, None, user.id)
    return password


def _hash_first_password(password: str) -> str:
    try:
        return credentials.hash_new_password(password)
    except TenonError as error:
        raise BootError(f"OS_PLATFORM_OWNER_PASSWORD: {error.message}") from None


def _remember(tx: Connection, posture: Posture) -> None:
    previous = tx.scalar(sa.select(environment.c.posture))
    if previous == posture:
        return
    lowers = previous is not None and _LOWEST_FIRST.index(posture) < _LOWEST_FIRST.index(previous)
    count = tx.execute(sa.select(sa.func.count()).where(states.PRESENT)).scalar_one()
    if lowers and count > 1:
        raise BootError(
            f"This environment keeps {count} organizations apart under the `{previous}` posture, and `{posture}` "
            f"would lower the wall between them. Set OS_TENANCY_POSTURE={previous}."
        )
    first = tx.scalar(sa.select(organizations.c.state).filter_by(id=DEFAULT_ORGANIZATION_ID))
    if not posture.walled and (count or first) and first != states.State.ACTIVE:
        raise BootError(
            "The `single` posture serves the environment's first organization, which is suspended or gone. "
            f"Set OS_TENANCY_POSTURE={previous}."
        )
    tx.execute(environment.delete())
    tx.execute(environment.insert(), {"posture": posture.value})
    if not posture.walled and not memberships.count_organizations(tx):
        memberships.create_organization(tx, None, name="Default Organization", slug="default")


def _make_owner(tx: Connection, operator: Row) -> None:
    if member := memberships.of(tx, DEFAULT_ORGANIZATION_ID, operator.id):
        memberships.change_role(tx, None, member, Role.OWNER)
    else:
        memberships.add(tx, None, DEFAULT_ORGANIZATION_ID, operator, Role.OWNER)
