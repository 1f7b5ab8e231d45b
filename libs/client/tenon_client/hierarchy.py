"""An organization's teams, business units and managers. An empty `organization_id` means the active one."""

from collections.abc import Iterator, Mapping
from datetime import datetime

import grpc

from tenon.identity.v1 import hierarchy_pb2, teams_pb2
from tenon.identity.v1.hierarchy_pb2_grpc import HierarchyServiceStub
from tenon.identity.v1.teams_pb2_grpc import TeamServiceStub
from tenon_client.answers import Answer, paged, read, read_all


class Team(Answer, frozen=True):
    """A named group of an organization's members."""

    id: str
    organization_id: str
    name: str


class TeamMember(Answer, frozen=True):
    """A member's place in a team."""

    team_id: str
    user_id: str
    email: str
    created_at: datetime


class Unit(Answer, frozen=True):
    """A business unit."""

    id: str
    organization_id: str
    name: str
    code: str
    parent_id: str | None


class Placement(Answer, frozen=True):
    """A member's manager and unit."""

    user_id: str
    email: str
    manager_id: str | None
    unit_id: str | None


class Teams:
    """The calls on teams. A `user` is a member's user id or address."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = TeamServiceStub(channel)

    def all(self, organization_id: str = "") -> list[Team]:
        return read_all(Team, self._stub.ListTeams(teams_pb2.ListTeamsRequest(organization_id=organization_id)).teams)

    def create(self, name: str, organization_id: str = "") -> Team:
        return read(
            Team, self._stub.CreateTeam(teams_pb2.CreateTeamRequest(organization_id=organization_id, name=name))
        )

    def rename(self, team_id: str, name: str) -> Team:
        request = teams_pb2.UpdateTeamRequest(team_id=team_id, data=teams_pb2.TeamDetails(name=name))
        return read(Team, self._stub.UpdateTeam(request))

    def delete(self, team_id: str) -> Team:
        return read(Team, self._stub.RemoveTeam(teams_pb2.RemoveTeamRequest(team_id=team_id)))

    def members(self, team_id: str) -> Iterator[TeamMember]:
        def fetch(skip: int) -> tuple[list[TeamMember], bool]:
            page = self._stub.ListTeamMembers(teams_pb2.ListTeamMembersRequest(team_id=team_id, offset=skip))
            return read_all(TeamMember, page.members), skip + len(page.members) < page.total

        return paged(fetch)

    def add_member(self, team_id: str, user: str) -> TeamMember:
        return read(TeamMember, self._stub.AddTeamMember(teams_pb2.AddTeamMemberRequest(team_id=team_id, user_id=user)))

    def remove_member(self, team_id: str, user: str) -> TeamMember:
        return read(
            TeamMember, self._stub.RemoveTeamMember(teams_pb2.RemoveTeamMemberRequest(team_id=team_id, user_id=user))
        )


class Hierarchy:
    """The calls on units and managers. A unit is named by its id or code, and a member by their user id or address."""

    def __init__(self, channel: grpc.Channel) -> None:
        self._stub = HierarchyServiceStub(channel)

    def units(self, organization_id: str = "") -> list[Unit]:
        return read_all(
            Unit, self._stub.ListUnits(hierarchy_pb2.ListUnitsRequest(organization_id=organization_id)).units
        )

    def create_unit(self, code: str, *, name: str = "", parent: str = "", organization_id: str = "") -> Unit:
        request = hierarchy_pb2.CreateUnitRequest(
            organization_id=organization_id, code=code, name=name, parent_id=parent
        )
        return read(Unit, self._stub.CreateUnit(request))

    def update_unit(
        self,
        unit: str,
        *,
        name: str | None = None,
        code: str | None = None,
        parent: str | None = None,
        organization_id: str = "",
    ) -> Unit:
        """What is None stays as it is. An empty `parent` moves the unit to the top."""
        request = hierarchy_pb2.UpdateUnitRequest(
            organization_id=organization_id, unit_id=unit, name=name, code=code, parent_id=parent
        )
        return read(Unit, self._stub.UpdateUnit(request))

    def delete_unit(self, unit: str, organization_id: str = "") -> Unit:
        request = hierarchy_pb2.RemoveUnitRequest(organization_id=organization_id, unit_id=unit)
        return read(Unit, self._stub.RemoveUnit(request))

    def placements(self, organization_id: str = "") -> Iterator[Placement]:
        def fetch(skip: int) -> tuple[list[Placement], bool]:
            request = hierarchy_pb2.ListPlacementsRequest(organization_id=organization_id, offset=skip)
            page = self._stub.ListPlacements(request)
            return read_all(Placement, page.placements), skip + len(page.placements) < page.total

        return paged(fetch)

    def place(
        self, *, managers: Mapping[str, str] = {}, units: Mapping[str, str] = {}, organization_id: str = ""
    ) -> list[Placement]:
        """Both are by member, for up to 1,000. An empty value clears the manager or the unit."""
        changes = [
            hierarchy_pb2.PlacementChange(user_id=user, manager_id=managers.get(user), unit_id=units.get(user))
            for user in {**managers, **units}
        ]
        request = hierarchy_pb2.PlaceMembersRequest(organization_id=organization_id, placements=changes)
        return read_all(Placement, self._stub.PlaceMembers(request).placements)
