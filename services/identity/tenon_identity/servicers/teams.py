"""TeamService."""

import msgspec

from tenon.identity.v1 import teams_pb2 as pb
from tenon_identity.hierarchy import teams
from tenon_identity.servicers.messages import window
from tenon_identity.store import Row
from tenon_model.admission import memory
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database


class TeamServicer(msgspec.Struct, frozen=True):
    """The handlers of TeamService."""

    database: Database

    def list_teams(self, request: pb.ListTeamsRequest, call: Call) -> pb.ListTeamsResponse:
        found = teams.list_of(self.database, call.caller, request.organization_id)
        return pb.ListTeamsResponse(teams=map(to_team, found))

    def create_team(self, request: pb.CreateTeamRequest, call: Call) -> pb.Team:
        return to_team(teams.create(self.database, call.caller, request.organization_id, request.name))

    def update_team(self, request: pb.UpdateTeamRequest, call: Call) -> pb.Team:
        return to_team(teams.rename(self.database, call.caller, request.team_id, request.data.name))

    def remove_team(self, request: pb.RemoveTeamRequest, call: Call) -> pb.Team:
        return to_team(teams.remove(self.database, call.caller, request.team_id, request.organization_id))

    @memory.metered
    def list_team_members(self, request: pb.ListTeamMembersRequest, call: Call) -> pb.ListTeamMembersResponse:
        page = teams.members_of(self.database, call.caller, request.team_id, window(request, "limit", request.offset))
        return pb.ListTeamMembersResponse(members=map(_member, page.entries), total=page.total)

    def add_team_member(self, request: pb.AddTeamMemberRequest, call: Call) -> pb.TeamMember:
        return _member(
            teams.add_member(self.database, call.caller, request.team_id, request.user_id, request.organization_id)
        )

    def remove_team_member(self, request: pb.RemoveTeamMemberRequest, call: Call) -> pb.TeamMember:
        return _member(
            teams.remove_member(self.database, call.caller, request.team_id, request.user_id, request.organization_id)
        )


def to_team(team: Row) -> pb.Team:
    return pb.Team(
        id=team.id,
        organization_id=team.organization_id,
        name=team.name,
        created_at=to_timestamp(team.created_at),
        updated_at=to_timestamp(team.updated_at),
    )


def _member(row: Row) -> pb.TeamMember:
    return pb.TeamMember(
        id=row.id, team_id=row.team_id, user_id=row.user_id, email=row.email, created_at=to_timestamp(row.created_at)
    )
