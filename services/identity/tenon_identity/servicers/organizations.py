"""Organizations."""

import msgspec

from tenon.identity.v1 import organizations_pb2 as pb
from tenon.identity.v1.teams_pb2 import ListTeamsResponse
from tenon_identity.hierarchy import teams
from tenon_identity.organizations import organizations
from tenon_identity.servicers.messages import given, to_listed_invitation, to_member, window
from tenon_identity.servicers.teams import to_team
from tenon_identity.store import Row
from tenon_model.admission import memory
from tenon_rpc.call import Call
from tenon_rpc.messages import json_text, to_json, to_timestamp
from tenon_store.database import Database


class OrganizationServicer(msgspec.Struct, frozen=True):
    """The handlers of OrganizationService."""

    database: Database
    org_limit: int

    def create_organization(self, request: pb.CreateOrganizationRequest, call: Call) -> pb.CreateOrganizationResponse:
        organization, owner = organizations.create(
            self.database, call.caller, _details(request.details), self.org_limit
        )
        return pb.CreateOrganizationResponse(organization=_as_written(organization), members=[to_member(owner)])

    @memory.metered
    def list_organizations(self, request: pb.ListOrganizationsRequest, call: Call) -> pb.ListOrganizationsResponse:
        own = organizations.list_own(self.database, call.caller, window(request, "limit", request.offset))
        return pb.ListOrganizationsResponse(organizations=map(_as_read, own.entries), total=own.total)

    @memory.metered
    def get_organization(self, request: pb.GetOrganizationRequest, call: Call) -> pb.GetOrganizationResponse:
        organization, members, invitations = organizations.describe(self.database, call.caller, request.organization_id)
        return pb.GetOrganizationResponse(
            organization=_as_read(organization),
            members=map(to_member, members),
            invitations=[to_listed_invitation(each, call) for each in invitations],
            team_list=ListTeamsResponse(teams=map(to_team, teams.list_of(self.database, call.caller, organization.id))),
        )

    def update_organization(self, request: pb.UpdateOrganizationRequest, call: Call) -> pb.Organization:
        details = _details(request.data)
        return _as_written(organizations.update(self.database, call.caller, request.organization_id, details))

    def set_active_organization(
        self, request: pb.SetActiveOrganizationRequest, call: Call
    ) -> pb.SetActiveOrganizationResponse:
        active = organizations.set_active(self.database, call.caller, request.organization_id)
        return pb.SetActiveOrganizationResponse(organization=_as_read(active) if active else None)


def _details(details: pb.OrganizationDetails) -> organizations.Details:
    metadata = details.metadata.text if details.HasField("metadata") else None
    return organizations.Details(
        given(details, "name"), given(details, "slug"), given(details, "logo"), metadata, given(details, "timezone")
    )


def _as_written(organization: Row) -> pb.Organization:
    return pb.Organization(
        id=organization.id,
        name=organization.name,
        slug=organization.slug,
        logo=organization.logo,
        metadata=json_text(organization.metadata),
        created_at=to_timestamp(organization.created_at),
        timezone=organization.timezone,
    )


def _as_read(organization: Row) -> pb.Organization:
    message = _as_written(organization)
    if organization.metadata is not None:
        message.metadata.CopyFrom(to_json(organization.metadata))
    return message
