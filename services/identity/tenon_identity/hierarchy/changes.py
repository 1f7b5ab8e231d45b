"""What the changes to managers, units and teams have in common."""

import secrets
from collections.abc import Iterable, Mapping

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.tables import members, organizations, reporting_lines, users
from tenon_model.emails import normalize_email
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.queries import chunks


def renew_version(tx: Connection, organization_id: str) -> None:
    """Outdates what others keep of the organization's hierarchy. It is random, so that no restore brings one again."""
    tx.execute(organizations.update().filter_by(id=organization_id).values(hierarchy_version=secrets.token_hex(12)))


def before_leaving(tx: Connection, organization_id: str, user_id: str) -> None:
    """Their reports go to their own manager, who reached them already. All else ends with the membership."""
    lines, own = reporting_lines.c, reporting_lines.c.organization_id == organization_id
    if above := tx.scalar(sa.select(lines.manager_id).where(own, lines.user_id == user_id)):
        tx.execute(reporting_lines.update().where(own, lines.manager_id == user_id).values(manager_id=above))
    renew_version(tx, organization_id)


def member_ids(tx: Connection, organization_id: str, names: Iterable[str]) -> dict[str, str]:
    """The user id for each id or address. Raises RESOURCE_NOT_FOUND, whether or not a stranger has an account."""
    wanted = {name: normalize_email(name) if "@" in name else name for name in names}
    known: dict[str, str] = {}
    listed = sa.select(users.c.id, users.c.email).join_from(members, users)
    for some in chunks(list(set(wanted.values()))):
        named = users.c.id.in_(some) | users.c.email.in_(some)
        for user_id, email in tx.execute(listed.where(members.c.organization_id == organization_id, named)):
            known[user_id] = known[email] = user_id
    for name, spelling in wanted.items():
        if spelling not in known:
            message = f"{quoted(name)} is neither the user id nor the address of a member of this organization."
            raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    return {name: known[spelling] for name, spelling in wanted.items()}


def on_a_cycle(parents: Mapping[str, str | None], starts: Iterable[str]) -> str | None:
    """A node that is above itself, if one is above any of `starts`."""
    sound: set[str] = set()
    for start in starts:
        path: set[str] = set()
        node: str | None = start
        while node and node not in sound:
            if node in path:
                return node
            path.add(node)
            node = parents.get(node)
        sound |= path
    return None


def require_room(tx: Connection, table: sa.Table, limit: int, what: str, **which: str) -> None:
    """`what` continues "The limit is 100 ..."."""
    used = tx.execute(sa.select(sa.func.count()).select_from(table).filter_by(**which)).scalar_one()
    if used >= limit:
        message = f"The limit is {limit:,} {what}, and it is reached. Remove one first."
        raise TenonError(
            Reason.QUOTA_EXCEEDED, message, resource=table.name.removeprefix("identity_"), used=used, limit=limit
        )
