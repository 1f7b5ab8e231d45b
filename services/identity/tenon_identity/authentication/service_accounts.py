"""Service accounts: members of one organization that only API keys act as."""

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity import tables, texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import credentials, keys, removal, sessions, users
from tenon_identity.grants.delegation import Granter, Item
from tenon_identity.organizations import authority, handovers, memberships, quotas
from tenon_identity.organizations.roles import Role
from tenon_identity.paging import ListPage, Window
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import grants, members
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.tenancy import Posture
from tenon_store.database import Database

_ACTION = "manage service accounts"


def create(database: Database, caller: Caller, organization_id: str, name: str) -> Row:
    name, user_id, now = texts.name(name), new_id("usr"), clock.now()
    with changing(database) as tx:
        sessions.current(tx, caller)
        organization_id = authority.administered(tx, caller, organization_id, _ACTION)
        existing = tx.execute(_of(organization_id)).all()
        if any(each.name == name for each in existing):
            raise TenonError(Reason.RESOURCE_CONFLICT, f"A service account is named {quoted(name)}. Choose another.")
        if len(existing) >= limits.SERVICE_ACCOUNTS:
            message = f"The organization has {limits.SERVICE_ACCOUNTS} service accounts, which is the limit."
            raise TenonError(Reason.VALIDATION_ERROR, f"{message} Delete one first.")
        quotas.admit_member(tx, organization_id)
        user = insert(
            tx,
            tables.users,
            id=user_id,
            email=f"{user_id}@service.invalid",
            name=name,
            password_hash=credentials.NO_PASSWORD,
            origin=users.Origin.SERVICE.value,
            must_change_password=False,
            made_by_deployment=False,
            created_at=now,
            updated_at=now,
        )
        audit.record(tx, AuditAction.SERVICE_ACCOUNT_CREATED, caller.user_id, user_id, organization_id, name=name)
        return memberships.add(tx, caller.user_id, organization_id, user, Role.MEMBER)


def list_of(database: Database, caller: Caller, organization_id: str, window: Window) -> ListPage[Row]:
    with database.read() as tx:
        wanted = _of(authority.administered(tx, caller, organization_id, _ACTION))
        return window.of_rows(tx, wanted.order_by(members.c.created_at, members.c.id))


def create_key(
    database: Database, registry: RegistryServiceStub, caller: Caller, account_id: str, name: str, until: int | None
) -> tuple[str, Row]:
    """Whoever has the key has the account's access, so the caller must be able to grant all of that."""
    with database.read() as tx:
        sessions.current(tx, caller)
        account = _get(tx, caller, account_id)
        held = sa.select(grants.c.type, grants.c.name, grants.c.incarnation).where(
            grants.c.user_id == account_id, grants.c.valid_until.is_(None) | (grants.c.valid_until > clock.now())
        )
        items = [Item(*row) for row in tx.execute(held)]
    Granter.of(database, registry, caller, account.organization_id).require(items)
    with changing(database) as tx:
        sessions.current(tx, caller)
        return keys.issue(tx, caller.user_id, _get(tx, caller, account_id), name, until)


def delete(database: Database, caller: Caller, account_id: str, new_owner_id: str) -> tuple[Row, str]:
    """The account, and the id of the job that hands its records over, if there is a new owner."""
    with changing(database) as tx:
        account = _get(tx, caller, account_id)
        memberships.remove(tx, caller.user_id, account, Posture(caller.posture))
        job_id = new_owner_id and handovers.queue(tx, caller, account.organization_id, account_id, new_owner_id)
        audit.record(tx, AuditAction.USER_REMOVED, caller.user_id, account_id, account.organization_id)
        removal.anonymize(tx, account_id)
        return account, job_id


def _of(organization_id: str) -> sa.Select[*tuple[object, ...]]:
    return memberships.WITH_USERS.where(users.IS_SERVICE, members.c.organization_id == organization_id)


def _get(tx: Connection, caller: Caller, account_id: str) -> Row:
    account = tx.execute(memberships.WITH_USERS.where(users.IS_SERVICE, members.c.user_id == account_id)).first()
    role = authority.role_in(tx, caller, account.organization_id) if account else None
    if not (account and role and role.administers):
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"You manage no service account with the id {quoted(account_id)}.")
    return account
