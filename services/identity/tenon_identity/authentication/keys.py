"""API keys. Each is bound to one membership, and its row ends with that."""

from collections.abc import Sequence

import sqlalchemy as sa

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import credentials, sessions
from tenon_identity.organizations import authority
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import api_keys
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database
from tenon_store.list_sizes import admit_list

_SHOWN_CHARACTERS = 12


def create(database: Database, caller: Caller, name: str, expires_at: int | None) -> tuple[str, Row]:
    """The key, and what is stored of it."""
    key, now = credentials.new_key(), clock.now()
    with changing(database) as tx:
        sessions.current(tx, caller)  # a key that could make keys could outlive its own expiry and revocation
        member = authority.membership(tx, caller, authority.organization_named(caller, ""))
        if expires_at is not None and expires_at <= now:
            raise TenonError(Reason.VALIDATION_ERROR, "`expires_at` is in the past. Leave it out for a lasting key.")
        tx.execute(api_keys.delete().where(api_keys.c.user_id == caller.user_id, api_keys.c.expires_at <= now))
        if tx.execute(sa.select(sa.func.count()).where(_own(caller))).scalar_one() >= limits.PAGE_SIZE:
            message = f"You have {limits.PAGE_SIZE} API keys, which is the limit. Revoke one first."
            raise TenonError(Reason.VALIDATION_ERROR, message)
        stored = insert(
            tx,
            api_keys,
            id=new_id("key"),
            digest=credentials.digest(key),
            prefix=key[:_SHOWN_CHARACTERS],
            name=texts.name(name or "API key"),
            user_id=caller.user_id,
            organization_id=member.organization_id,
            created_at=now,
            expires_at=expires_at,
        )
        audit.record(
            tx, AuditAction.KEY_CREATED, caller.user_id, caller.user_id, stored.organization_id, keyId=stored.id
        )
        return key, stored


def list_own(database: Database, caller: Caller) -> Sequence[Row]:
    with database.read() as tx:
        admit_list(tx, own := api_keys.select().where(_own(caller)), "Revoke the keys that you do not use.")
        return tx.execute(own.order_by(api_keys.c.created_at, api_keys.c.id)).all()


def revoke(database: Database, caller: Caller, key_id: str) -> None:
    with changing(database) as tx:
        gone = tx.execute(api_keys.delete().where(_own(caller), api_keys.c.id == key_id).returning(api_keys)).first()
        if gone is None:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"You have no API key with the id {quoted(key_id)}.")
        audit.record(tx, AuditAction.KEY_REVOKED, caller.user_id, caller.user_id, gone.organization_id, keyId=key_id)


def _own(caller: Caller) -> sa.ColumnElement[bool]:
    unexpired = api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > clock.now())
    own = (api_keys.c.user_id == caller.user_id) & unexpired
    return own & (api_keys.c.organization_id == caller.tenant_id) if caller.api_key_id else own
