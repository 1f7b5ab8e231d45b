"""The rows of accounts."""

from sqlalchemy.engine import Connection

from tenon_identity import audit
from tenon_identity.audit import Action
from tenon_identity.store import Row, insert, new_id
from tenon_identity.tables import users
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted


def find(tx: Connection, email: str) -> Row | None:
    return tx.execute(users.select().where(users.c.email == email)).first()


def get(tx: Connection, user_id: str) -> Row:
    user = tx.execute(users.select().where(users.c.id == user_id)).first()
    if user is None:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"No user has the id {quoted(user_id)}.")
    return user


def create(tx: Connection, actor_id: str | None, email: str, name: str, password_hash: str, **more: object) -> Row:
    if find(tx, email):
        advice = "Use that one, or another address." if actor_id else "Sign in with it."
        raise TenonError(Reason.RESOURCE_CONFLICT, f"{quoted(email)} already has an account. {advice}")
    now = clock.now()
    values = {"must_change_password": False, "made_by_deployment": False, "created_at": now, "updated_at": now} | more
    user = insert(tx, users, id=new_id("usr"), email=email, name=name, password_hash=password_hash, **values)
    audit.record(tx, Action.USER_CREATED, actor_id, user.id, email=email)
    return user


def update(tx: Connection, user_id: str, **values: object) -> Row:
    change = users.update().where(users.c.id == user_id).values(updated_at=clock.now(), **values)
    return tx.execute(change.returning(users)).one()
