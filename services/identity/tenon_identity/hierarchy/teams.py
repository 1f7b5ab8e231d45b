"""Teams, and who is in them."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from tenon.identity.v1.resolver_pb2 import Caller
from tenon_identity import texts
from tenon_identity.audit import log as audit
from tenon_identity.audit.log import AuditAction
from tenon_identity.hierarchy import changes
from tenon_identity.organizations import authority
from tenon_identity.paging import ListPage, Window, matching
from tenon_identity.store import Row, changing, insert, new_id
from tenon_identity.tables import team_members, teams, users
from tenon_model import clock, limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_store.database import Database

_WITH_USERS = sa.select(team_members, users.c.email).join(users, users.c.id == team_members.c.user_id)
_ACTION = "change its teams"


def find(tx: Connection, organization_id: str, id_or_name: str) -> Row | None:
    own = teams.select().filter_by(organization_id=organization_id)
    return tx.execute(own.filter_by(id=id_or_name)).first() or tx.execute(own.filter_by(name=id_or_name)).first()


def list_of(database: Database, caller: Caller, organization_id: str) -> Sequence[Row]:
    with database.read() as tx:
        organization_id, _ = authority.organization_and_role(tx, caller, organization_id)
        rows = tx.execute(teams.select().filter_by(organization_id=organization_id))
        return sorted(rows, key=lambda team: team.name)


def create(database: Database, caller: Caller, organization_id: str, name: str) -> Row:
    with changing(database) as tx:
        organization_id = authority.administered(tx, caller, organization_id, _ACTION)
        changes.require_room(tx, teams, limits.TEAMS, "teams in an organization", organization_id=organization_id)
        name, now = _free_name(tx, organization_id, name), clock.now()
        team = insert(
            tx, teams, id=new_id("team"), organization_id=organization_id, name=name, created_at=now, updated_at=now
        )
        _record(tx, AuditAction.TEAM_CREATED, caller, team)
        return team


def rename(database: Database, caller: Caller, team_id: str, name: str) -> Row:
    with changing(database) as tx:
        team = _administered(tx, caller, team_id)
        if texts.name(name) != team.name:
            values = {"name": _free_name(tx, team.organization_id, name), "updated_at": clock.now()}
            team = tx.execute(teams.update().filter_by(id=team.id).values(values).returning(teams)).one()
            _record(tx, AuditAction.TEAM_UPDATED, caller, team)
        return team


def remove(database: Database, caller: Caller, team_id: str, organization_id: str) -> Row:
    with changing(database) as tx:
        team = _administered(tx, caller, team_id, organization_id)
        tx.execute(teams.delete().filter_by(id=team.id))
        _record(tx, AuditAction.TEAM_REMOVED, caller, team)
        return team


def members_of(database: Database, caller: Caller, team_id: str, window: Window) -> ListPage[Row]:
    with database.read() as tx:
        listed = _WITH_USERS.where(team_members.c.team_id == _get(tx, caller, team_id).id)
        return window.of_rows(tx, listed.order_by(team_members.c.created_at, team_members.c.id))


def add_member(database: Database, caller: Caller, team_id: str, user: str, organization_id: str) -> Row:
    with changing(database) as tx:
        team = _administered(tx, caller, team_id, organization_id)
        user_id = changes.member_ids(tx, team.organization_id, [user])[user]
        own = _WITH_USERS.where(team_members.c.team_id == team.id, team_members.c.user_id == user_id)
        if tx.execute(own).first() is None:
            member = {"organization_id": team.organization_id, "user_id": user_id}
            changes.require_room(tx, team_members, limits.TEAMS_OF_A_MEMBER, "teams for one member", **member)
            insert(tx, team_members, id=new_id("tmem"), team_id=team.id, created_at=clock.now(), **member)
            _record(tx, AuditAction.TEAM_MEMBER_ADDED, caller, team, user_id)
        return tx.execute(own).one()


def remove_member(database: Database, caller: Caller, team_id: str, user: str, organization_id: str) -> Row:
    with changing(database) as tx:
        team = _administered(tx, caller, team_id, organization_id)
        user_id = changes.member_ids(tx, team.organization_id, [user])[user]
        own = _WITH_USERS.where(team_members.c.team_id == team.id, team_members.c.user_id == user_id)
        if (member := tx.execute(own).first()) is None:
            raise TenonError(Reason.RESOURCE_NOT_FOUND, f"{quoted(user)} is not in the team {quoted(team.name)}.")
        tx.execute(team_members.delete().filter_by(id=member.id))
        _record(tx, AuditAction.TEAM_MEMBER_REMOVED, caller, team, user_id)
        return member


def _get(tx: Connection, caller: Caller, team_id: str, organization_id: str = "") -> Row:
    team = tx.execute(teams.select().where(teams.c.id == team_id, *matching(teams, organization_id=organization_id)))
    if (found := team.first()) is None or authority.role_in(tx, caller, found.organization_id) is None:
        message = f"Your organization has no team with the id {quoted(team_id)}. `list-teams` has their ids."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    return found


def _administered(tx: Connection, caller: Caller, team_id: str, organization_id: str = "") -> Row:
    team = _get(tx, caller, team_id, organization_id)
    authority.administered(tx, caller, team.organization_id, _ACTION)
    return team


def _free_name(tx: Connection, organization_id: str, name: str) -> str:
    if find(tx, organization_id, name := texts.name(name)):
        raise TenonError(Reason.RESOURCE_CONFLICT, f"There is a team named {quoted(name)}. Choose another name.")
    return name


def _record(tx: Connection, action: AuditAction, caller: Caller, team: Row, user_id: str | None = None) -> None:
    audit.record(tx, action, caller.user_id, user_id, team.organization_id, teamId=team.id, name=team.name)
    changes.renew_version(tx, team.organization_id)
