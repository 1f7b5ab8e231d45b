"""Keeps a restore from giving back access that was taken away after its backup was made."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import bans, removal
from tenon_identity.hierarchy import restoring
from tenon_identity.hierarchy.changes import before_leaving
from tenon_identity.lifecycle import transitions
from tenon_identity.organizations import handovers, memberships
from tenon_identity.organizations.roles import Role
from tenon_identity.store import Row
from tenon_identity.tables import (
    api_keys,
    audit,
    bindings,
    factors,
    grants,
    invitations,
    members,
    organizations,
    provider_links,
    users,
)
from tenon_model import jsontext

_OF_ACCOUNTS = (
    AuditAction.PASSWORD_CHANGED,
    AuditAction.PASSWORD_RESET,
    AuditAction.ADDRESS_RECLAIMED,
    AuditAction.ADDRESS_CHANGED,
)
_OF_FACTORS = (
    AuditAction.TWO_FACTOR_ENABLED,
    AuditAction.TWO_FACTOR_REMOVED,
    AuditAction.BACKUP_CODES_RENEWED,
    AuditAction.BACKUP_CODE_USED,
)
_OF_MEMBERS = (AuditAction.MEMBER_REMOVED, AuditAction.MEMBER_ROLE_CHANGED)
_OF_ROWS = (
    AuditAction.KEY_REVOKED,
    AuditAction.GRANT_REVOKED,
    AuditAction.BINDING_REVOKED,
    AuditAction.PROVIDER_UNLINKED,
)
_OF_DEPARTURES = (AuditAction.USER_BANNED, AuditAction.USER_REMOVED, AuditAction.RECORDS_HANDED_OVER)
_ENTRIES = (
    sa.select(*(column for column in audit.columns if column is not audit.c.id))
    .where(
        audit.c.action.in_(
            [
                action.value
                for action in (
                    *_OF_ACCOUNTS,
                    *_OF_FACTORS,
                    *_OF_MEMBERS,
                    *_OF_ROWS,
                    *_OF_DEPARTURES,
                    *restoring.ACTIONS,
                    *transitions.ACTIONS,
                )
            ]
        )
    )
    .order_by(audit.c.id)
)
_ENDED = {
    "keyId": api_keys,
    "endedKeys": api_keys,
    "grantId": grants,
    "endedGrants": grants,
    "bindingId": bindings,
    "linkId": provider_links,
}
"""The details of an entry that have ids of deleted rows."""
_HIGHEST_FIRST = list(Role)


class Revocations:
    """What a database says has been revoked, read before a restore replaces it.

    The audit log tells what to revoke. A row's mere absence would not: the backup may be the later of the two.
    """

    def __init__(self, tx: Connection) -> None:
        self._entries = tx.execute(_ENTRIES).all()
        self._users = {user.id: user for user in tx.execute(users.select())}
        self._factors = {each.user_id: each for each in tx.execute(factors.select())}
        self._keys = set(tx.scalars(sa.select(api_keys.c.id)))
        self._roles = {(each.user_id, each.organization_id): Role(each.role) for each in tx.execute(members.select())}
        self._states = dict(tx.execute(sa.select(organizations.c.id, organizations.c.state)).all())
        self._hierarchy = restoring.HierarchyLinks(tx)
        self._closed_invitations = tx.execute(invitations.select().where(invitations.c.status != "pending")).all()

    def repeat(self, tx: Connection) -> int:
        """Repeats on the restored tables those that their audit log lacks, and adds them to it. Returns how many."""
        if self._users.keys().isdisjoint(tx.scalars(sa.select(users.c.id)).all()):  # another environment's
            return 0
        known = set(tx.execute(_ENTRIES))
        since = [entry for entry in self._entries if entry not in known]
        for entry in since:
            _delete_ended(tx, jsontext.load(entry.details))
            if entry.action in _OF_ACCOUNTS:
                self._secure_account(tx, entry)
            elif entry.action in _OF_FACTORS:
                self._keep_factor(tx, entry)
            elif entry.action in _OF_MEMBERS:
                self._lower_membership(tx, entry)
            elif entry.action in _OF_DEPARTURES:
                self._repeat_departure(tx, entry)
            elif entry.action in transitions.ACTIONS:
                transitions.repeat(tx, entry.organization_id, self._states.get(entry.organization_id))
            tx.execute(audit.insert(), entry._asdict())  # so that the next restore repeats it too
        for organization_id in {entry.organization_id for entry in since if entry.action in restoring.ACTIONS}:
            self._hierarchy.drop_others(tx, organization_id)
        self._keep_owners(tx, since)
        self._close_invitations(tx)
        return len(since)

    def _repeat_departure(self, tx: Connection, entry: Row) -> None:
        if entry.action == AuditAction.USER_REMOVED:
            removal.anonymize(tx, entry.user_id)
        elif entry.action == AuditAction.RECORDS_HANDED_OVER:
            handovers.queue_again(tx, entry)
        elif user := self._users.get(entry.user_id):
            bans.end_access(tx, user.id)
            tx.execute(users.update().where(users.c.id == user.id).values(banned_until=user.banned_until))

    def _secure_account(self, tx: Connection, entry: Row) -> None:
        if user := self._users.get(entry.user_id):
            kept = {"password_hash": user.password_hash, "must_change_password": user.must_change_password}
            if entry.action in (AuditAction.ADDRESS_RECLAIMED, AuditAction.ADDRESS_CHANGED):
                # An account that had the address in the backup gave it up, and its own entry gives it another.
                former = users.update().where(users.c.email == user.email, users.c.id != user.id)
                tx.execute(former.values(email=users.c.id + "@unproved.invalid"))
                kept |= {key: getattr(user, key) for key in ("email", "proved_at", "made_by_deployment")}
            tx.execute(users.update().where(users.c.id == user.id).values(kept))
        if entry.action != AuditAction.PASSWORD_CHANGED:
            restored = tx.scalars(sa.select(api_keys.c.id).where(api_keys.c.user_id == entry.user_id))
            _delete_ended(tx, {"endedKeys": list(set(restored) - self._keys)})

    def _keep_factor(self, tx: Connection, entry: Row) -> None:
        """A secret that is the same stays as the backup has it, since the key may have been rotated meanwhile."""
        user_id = entry.user_id
        if entry.action in (AuditAction.BACKUP_CODES_RENEWED, AuditAction.BACKUP_CODE_USED):
            if factor := self._factors.get(user_id):
                used = {"backup_codes": factor.backup_codes, "last_step": factor.last_step}
                tx.execute(factors.update().filter_by(user_id=user_id).values(used))
        elif user := self._users.get(user_id):
            restored = tx.execute(
                users.update().filter_by(id=user_id).values(two_factor_enabled=user.two_factor_enabled)
            )
            tx.execute(factors.delete().filter_by(user_id=user_id))
            if restored.rowcount and user_id in self._factors:
                tx.execute(factors.insert(), self._factors[user_id]._asdict())

    def _lower_membership(self, tx: Connection, entry: Row) -> None:
        if (member := memberships.of(tx, entry.organization_id, entry.user_id)) is None:
            return
        role, own = self._roles.get((entry.user_id, entry.organization_id)), members.c.id == member.id
        if role is None and entry.action == AuditAction.MEMBER_REMOVED:
            before_leaving(tx, entry.organization_id, entry.user_id)
            tx.execute(members.delete().where(own))
        elif role and _HIGHEST_FIRST.index(role) > _HIGHEST_FIRST.index(Role(member.role)):
            tx.execute(members.update().where(own).values(role=role.value))

    def _keep_owners(self, tx: Connection, since: Sequence[Row]) -> None:
        """An organization whose owners have all handed over gets their successors, if the backup has them."""
        touched = {entry.organization_id for entry in since if entry.action in _OF_MEMBERS}
        ownerless = {each for each in touched if not memberships.find(tx, each, members.c.role == Role.OWNER.value)}
        for (user_id, organization_id), role in self._roles.items():
            if role is Role.OWNER and organization_id in ownerless:
                successor = members.update().filter_by(user_id=user_id, organization_id=organization_id)
                tx.execute(successor.values(role=role.value))

    def _close_invitations(self, tx: Connection) -> None:
        """One stays open for a member who joined after the backup, and must join again."""
        pending = set(tx.scalars(sa.select(invitations.c.id).where(invitations.c.status == "pending")))
        joined = {(self._users[user_id].email, organization_id) for user_id, organization_id in self._roles}
        for closed in self._closed_invitations:
            rejoins = closed.status == "accepted" and (closed.email, closed.organization_id) in joined
            if closed.id in pending and not rejoins:
                tx.execute(invitations.update().where(invitations.c.id == closed.id).values(status=closed.status))


def _delete_ended(tx: Connection, details: dict[str, Any]) -> None:
    for key, table in _ENDED.items():
        if ids := details.get(key):
            tx.execute(table.delete().where(table.c.id.in_([ids] if isinstance(ids, str) else ids)))
