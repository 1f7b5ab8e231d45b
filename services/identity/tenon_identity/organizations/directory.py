"""All accounts and all organizations, for the operator."""

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import texts
from tenon_identity.authentication.users import IS_SERVICE
from tenon_identity.organizations import authority, states
from tenon_identity.paging import ListPage, Window, matching
from tenon_identity.store import Row
from tenon_identity.tables import members, organizations, users
from tenon_store.database import Database


def all_users(database: Database, caller: Caller, email: str, window: Window) -> ListPage[Row]:
    authority.require_unconfined(caller, "list all users")
    wanted = users.select().where(
        users.c.removed_at.is_(None), ~IS_SERVICE, *matching(users, email=email and texts.email(email))
    )
    with database.read() as tx:
        return window.of_rows(tx, wanted.order_by(users.c.created_at, users.c.id))


def all_organizations(database: Database, caller: Caller, user_id: str, window: Window) -> ListPage[Row]:
    authority.require_unconfined(caller, "list all organizations")
    wanted = organizations.select().where(states.PRESENT)
    if user_id:
        joined = (
            members.select().with_only_columns(members.c.organization_id).where(*matching(members, user_id=user_id))
        )
        wanted = wanted.where(organizations.c.id.in_(joined))
    with database.read() as tx:
        return window.of_rows(tx, wanted.order_by(organizations.c.created_at, organizations.c.id))
