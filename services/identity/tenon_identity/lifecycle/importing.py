"""Imports an organization's people. The ids are chosen first, for the records, and the rows are written last."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import asdict
from sqlalchemy.engine import Connection

from tenon.identity.v1.lifecycle_pb2 import ImportedPeople
from tenon_identity import tables, texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.authentication import credentials, users
from tenon_identity.authentication.users import Origin
from tenon_identity.grants.grantables import Grantables
from tenon_identity.hierarchy.changes import on_a_cycle, renew_version
from tenon_identity.lifecycle import transitions
from tenon_identity.lifecycle.people import KINDS, Member, People
from tenon_identity.organizations import memberships, organizations
from tenon_identity.organizations.states import State
from tenon_identity.store import Row, changing, insert, new_id
from tenon_model import clock
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.tenancy import DEFAULT_ORGANIZATION_ID
from tenon_store.database import Database
from tenon_store.queries import chunks

LEASE_MILLISECONDS = 60_000


def parsed(text: str) -> People:
    try:
        people = msgspec.json.decode(text, type=People)
    except msgspec.DecodeError as error:
        raise _damaged(str(error)) from None
    user_ids, unit_ids = {each.user_id for each in people.members}, {each.id for each in people.units}
    named = {*people.managers, *people.managers.values(), *people.seats}
    named |= {each.user_id for each in people.grants} | {each.user_id for each in people.team_members}
    parents = {each.id: each.parent_id for each in people.units}
    if (
        not len(people.members) == len(user_ids) == len({each.email for each in people.members})
        or named - user_ids
        or {*people.seats.values(), *filter(None, parents.values())} - unit_ids
        or {each.team_id for each in people.team_members} - {each.id for each in people.teams}
        or on_a_cycle(parents, parents)
        or on_a_cycle(people.managers, people.managers)
    ):
        raise _damaged("its members and its hierarchy do not fit together")
    for member in people.members:
        texts.image("image", member.image or "")
    return people


def begin(database: Database, grantables: Grantables, people: People, slug: str) -> dict[str, str]:
    """Gives the id that each of the document's has here. A user, a team and a unit keep theirs if it is free."""
    _incarnations(grantables, people)
    source = people.organization
    details = organizations.Details(source.name, slug or source.slug, source.logo, source.metadata, source.timezone)
    with changing(database) as tx:
        values = organizations.checked(tx, details, "")
        organization_id = new_id("org") if memberships.count_organizations(tx) else DEFAULT_ORGANIZATION_ID
        made = {"id": organization_id, "created_at": clock.now(), "storage_quota": source.storage_quota}
        insert(tx, tables.organizations, **made, **values, state=State.IMPORTING.value, due_at=_lease_end())
        accounts = _accounts(tx, people.members)
        ids = {source.id: organization_id} | {each.id: new_id("mem") for each in people.members}
        ids |= _kept_if_free(tx, tables.users, "usr", [each.user_id for each in people.members])
        ids |= _kept_if_free(tx, tables.units, "unit", [each.id for each in people.units])
        ids |= _kept_if_free(tx, tables.teams, "team", [each.id for each in people.teams])
        return ids | {each.user_id: accounts[each.email].id for each in people.members if each.email in accounts}


def renew(database: Database, organization_id: str) -> None:
    with changing(database) as tx:
        _require_under_way(tx, organization_id)
        transitions.move(tx, organization_id, State.IMPORTING, due_at=_lease_end())


def finish(
    database: Database, grantables: Grantables, people: People, ids: Mapping[str, str], actor_id: str
) -> ImportedPeople:
    incarnations, organization_id = _incarnations(grantables, people), ids[people.organization.id]

    def add(table: sa.Table, rows: Sequence[dict[str, Any]]) -> None:
        if rows:
            tx.execute(table.insert(), [_renamed(row, ids) | {"organization_id": organization_id} for row in rows])

    with changing(database) as tx:
        slug = _require_under_way(tx, organization_id).slug
        answer = ImportedPeople(organization_id=organization_id, slug=slug, members=len(people.members))
        _add_members(tx, people.members, ids, answer)
        add(tables.units, [asdict(each) for each in people.units])
        add(tables.teams, [asdict(each) for each in people.teams])
        add(tables.team_members, [asdict(each) | {"id": new_id("tmem")} for each in people.team_members])
        add(tables.reporting_lines, [{"user_id": user, "manager_id": above} for user, above in people.managers.items()])
        add(tables.unit_members, [{"user_id": user, "unit_id": unit} for user, unit in people.seats.items()])
        granted = (asdict(each) | {"incarnation": incarnations[each.type, each.name]} for each in people.grants)
        add(tables.grants, [each | {"id": new_id("grt")} for each in granted])
        audit.record(tx, AuditAction.ORGANIZATION_IMPORTED, actor_id, None, organization_id, members=answer.members)
        # Records may still name them. One whose id a member has here is not former.
        if former := set(people.former_members) - set(ids.values()):
            details: dict[str, dict[str, Any]] = {each: {} for each in sorted(former)}
            audit.record_each(tx, AuditAction.MEMBER_REMOVED, actor_id, organization_id, details)
        renew_version(tx, organization_id)
        transitions.move(tx, organization_id, State.ACTIVE, due_at=None)
        return answer


def _add_members(tx: Connection, members: list[Member], ids: Mapping[str, str], answer: ImportedPeople) -> None:
    """An account that exists is never changed. It gets the access only if both sides know whose the address is."""
    accounts, now, new_users, new_members = _accounts(tx, members), clock.now(), [], []
    for member in members:
        user_id, account = ids[member.user_id], accounts.get(member.email)
        if account and account.id != user_id:
            message = (
                f"{quoted(member.email)} got an account during the import, so it is undone. Import the file again."
            )
            raise TenonError(Reason.CONCURRENT_UPDATE, message)
        waits = member.suspended
        if account:
            waits |= member.is_unproved or users.is_unproved(account) or (member.banned_until or 0) > now
        else:
            new_users.append(_new_account(member, user_id, answer.organization_id))
            answer.new_accounts.extend([] if member.is_service else [member.email])
        answer.awaiting_invitation.extend([member.email] if waits else [])
        membership = {"id": ids[member.id], "user_id": user_id, "organization_id": answer.organization_id}
        new_members.append(
            membership | {"role": member.role.value, "created_at": member.created_at, "suspended": waits}
        )
    for table, rows in ((tables.users, new_users), (tables.members, new_members)):
        if rows:
            tx.execute(table.insert(), rows)


def _new_account(member: Member, user_id: str, organization_id: str) -> dict[str, Any]:
    origin = Origin.SERVICE if member.is_service else Origin.INVITATION if member.is_unproved else Origin.ADMINISTRATOR
    return {
        "id": user_id,
        "email": f"{user_id}@service.invalid" if member.is_service else texts.email(member.email),
        "name": member.name,
        "image": member.image,
        "password_hash": credentials.NO_PASSWORD,
        "must_change_password": False,
        "made_by_deployment": False,
        "origin": origin.value,
        "invited_to": organization_id if member.is_unproved else None,
        "proved_at": clock.now() if member.is_proved else None,
        "banned_until": member.banned_until,
        "created_at": clock.now(),
        "updated_at": clock.now(),
    }


def _accounts(tx: Connection, members: list[Member]) -> dict[str, Row]:
    """By address. A service account belongs to one organization, so none is found."""
    emails = chunks([member.email for member in members if not member.is_service])
    known = tables.users.select().where(~users.IS_SERVICE)
    return {row.email: row for some in emails for row in tx.execute(known.where(tables.users.c.email.in_(some)))}


def _kept_if_free(tx: Connection, table: sa.Table, kind: str, wanted: list[str]) -> dict[str, str]:
    taken = {each for some in chunks(wanted) for each in tx.scalars(sa.select(table.c.id).where(table.c.id.in_(some)))}
    return {each: new_id(kind) if each in taken else each for each in wanted}


def _renamed(row: dict[str, Any], ids: Mapping[str, str]) -> dict[str, Any]:
    named = (column for column in row if column in ("id", "created_by") or column.endswith("_id"))
    return row | {column: ids.get(row[column], row[column]) for column in named}


def _incarnations(grantables: Grantables, people: People) -> dict[tuple[str, str], str]:
    found: dict[tuple[str, str], str] = {}
    for grant in people.grants:
        if (incarnation := grantables.incarnation(kind := KINDS[grant.type], grant.name)) is None:
            message = f"The file grants the {kind.noun} {quoted(grant.name)}, which this environment lacks."
            raise TenonError(Reason.DEPENDENCY_UNSATISFIED, f"{message} Install the same apps, and import it again.")
        found[grant.type, grant.name] = incarnation
    return found


def _require_under_way(tx: Connection, organization_id: str) -> Row:
    own = tables.organizations.select().filter_by(id=organization_id, state=State.IMPORTING.value)
    if (row := tx.execute(own).first()) is None:
        message = "The import was cancelled, or stood still for a minute, so it is undone. Import the file again."
        raise TenonError(Reason.INVALID_STATE, message)
    return row


def _lease_end() -> int:
    return clock.now() + LEASE_MILLISECONDS


def _damaged(why: str) -> TenonError:
    return TenonError(Reason.INVALID_REQUEST, f"The file is damaged: {why}. Export the organization again.")
