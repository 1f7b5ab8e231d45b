"""API keys. Each is bound to one membership, and its row ends with that."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import credentials, sessions
from tenon_identity.organizations import authority
from tenon_identity.paging import ListPage, Window
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import api_keys
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database
from tenon_store.list_sizes import admit_list

_SHOWN_CHARACTERS = 12


def create(database: Database, caller: Caller, name: str, expires_at: int | None) -> tuple[str, Row]:
    """The key, and what is stored of it."""
    with changing(database) as tx:
        sessions.current(tx, caller)  # a key that could make keys could outlive its own expiry and revocation
        member = authority.membership(tx, caller, authority.organization_named(caller, ""))
        return issue(tx, caller.user_id, member, name, expires_at)


def issue(tx: Connection, actor_id: str, member: Row, name: str, expires_at: int | None) -> tuple[str, Row]:
    key, now, held = credentials.new_key(), clock.now(), api_keys.c.user_id == member.user_id
    if expires_at is not None and expires_at <= now:
        raise TenonError(Reason.VALIDATION_ERROR, "`expires_at` is in the past. Leave it out for a lasting key.")
    tx.execute(api_keys.delete().where(held, api_keys.c.expires_at <= now))
    if tx.execute(sa.select(sa.func.count()).where(held)).scalar_one() >= limits.PAGE_SIZE:
        message = f"The account has {limits.PAGE_SIZE} API keys, which is the limit. Revoke one first."
        raise TenonError(Reason.VALIDATION_ERROR, message)
    stored = insert(
        tx,
        api_keys,
        id=new_id("key"),
        digest=credentials.digest(key),
        prefix=key[:_SHOWN_CHARACTERS],
        name=texts.name(name or "API key"),
        user_id=member.user_id,
        organization_id=member.organization_id,
        created_at=now,
        expires_at=expires_at,
    )
    audit.record(tx, AuditAction.KEY_CREATED, actor_id, member.user_id, stored.organization_id, keyId=stored.id)
    return key, stored


def list_in(database: Database, caller: Caller, organization_id: str, window: Window) -> ListPage[Row]:
    """All of an organization's, for its admins."""
    with database.read() as tx:
        organization_id = authority.administered(tx, caller, organization_id, "list the organization's keys")
        wanted = api_keys.select().where(api_keys.c.organization_id == organization_id, _unexpired())
        return window.of_rows(tx, wanted.order_by(api_keys.c.created_at, api_keys.c.id))


def list_own(database: Database, caller: Caller) -> Sequence[Row]:
    with database.read() as tx:
        admit_list(tx, own := api_keys.select().where(_own(caller)), "Revoke the keys that you do not use.")
        return tx.execute(own.order_by(api_keys.c.created_at, api_keys.c.id)).all()


def revoke(database: Database, caller: Caller, key_id: str) -> None:
    with changing(database) as tx:
        key = tx.execute(api_keys.select().where(_unexpired(), api_keys.c.id == key_id)).first()
        if key is None or not _may_revoke(tx, caller, key):
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"You have no API key with the id {quoted(key_id)}.")
        tx.execute(api_keys.delete().where(api_keys.c.id == key_id))
        audit.record(tx, AuditAction.KEY_REVOKED, caller.user_id, key.user_id, key.organization_id, keyId=key_id)


def _may_revoke(tx: Connection, caller: Caller, key: Row) -> bool:
    role = authority.role_in(tx, caller, key.organization_id)
    own = sa.select(api_keys.c.id).where(_own(caller), api_keys.c.id == key.id)
    return bool((role and role.administers) or tx.scalar(own))


def _unexpired() -> sa.ColumnElement[bool]:
    return api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > clock.now())


def _own(caller: Caller) -> sa.ColumnElement[bool]:
    own = (api_keys.c.user_id == caller.user_id) & _unexpired()
    return own & (api_keys.c.organization_id == caller.tenant_id) if caller.api_key_id else own
