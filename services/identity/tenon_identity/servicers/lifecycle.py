"""Suspending, erasing, exporting and importing organizations."""

import msgspec

from tenon.identity.v1 import lifecycle_pb2 as pb
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.grants.grantables import Grantables
from tenon_identity.lifecycle import importing, people, transitions
from tenon_identity.lifecycle.eraser import Eraser
from tenon_identity.servicers.messages import to_state
from tenon_identity.store import IdentityContext, changing
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_rpc.messages import json_text
from tenon_store.database import Database


class LifecycleServicer(msgspec.Struct, frozen=True):
    """The handlers of LifecycleService."""

    database: Database
    eraser: Eraser

    def suspend_organization(
        self, request: pb.SuspendOrganizationRequest, call: Call
    ) -> pb.SuspendOrganizationResponse:
        transitions.require_power(call.caller, "suspend an organization")
        if not request.HasField("suspended"):
            raise TenonError(Reason.VALIDATION_ERROR, "Send `suspended`: true to suspend it, or false to lift that.")
        transitions.suspend(self.database, call.caller.user_id, request.organization_id, suspended=request.suspended)
        return pb.SuspendOrganizationResponse(organization_id=request.organization_id, suspended=request.suspended)

    def delete_organization(self, request: pb.DeleteOrganizationRequest, call: Call) -> pb.DeleteOrganizationResponse:
        transitions.require_power(call.caller, "erase an organization")
        organization_id = request.organization_id
        if request.dry_run:
            with self.database.read() as tx:
                state = to_state(transitions.get(tx, organization_id).state)
            counts = self.eraser.count(organization_id)
            return pb.DeleteOrganizationResponse(id=organization_id, state=state, dry_run=True, counts=counts)
        transitions.begin_erasure(self.database, call.caller.user_id, organization_id)
        return pb.DeleteOrganizationResponse(id=organization_id, state=to_state(self.eraser.wait_for(organization_id)))


class PeopleTransferServicer(msgspec.Struct, frozen=True):
    """The handlers of PeopleTransferService."""

    context: IdentityContext
    registry: RegistryServiceStub
    eraser: Eraser

    def export_people(self, request: pb.ExportPeopleRequest, _call: Call) -> pb.ExportPeopleResponse:
        document = people.exported(self.context, Grantables(self.registry), request.organization_id, request.actor_id)
        return pb.ExportPeopleResponse(people=json_text(msgspec.json.encode(document).decode()))

    def begin_people_import(self, request: pb.BeginPeopleImportRequest, _call: Call) -> pb.BeginPeopleImportResponse:
        document = importing.parsed(request.people.text)
        ids = importing.begin(self.context.database, Grantables(self.registry), document, request.slug)
        return pb.BeginPeopleImportResponse(organization_id=ids[document.organization.id], ids=ids)

    def renew_people_import(self, request: pb.RenewPeopleImportRequest, _call: Call) -> pb.RenewPeopleImportResponse:
        importing.renew(self.context.database, request.organization_id)
        return pb.RenewPeopleImportResponse()

    def finish_people_import(self, request: pb.FinishPeopleImportRequest, _call: Call) -> pb.ImportedPeople:
        document, grantables = importing.parsed(request.people.text), Grantables(self.registry)
        return importing.finish(self.context.database, grantables, document, dict(request.ids), request.actor_id)

    def abandon_people_import(
        self, request: pb.AbandonPeopleImportRequest, _call: Call
    ) -> pb.AbandonPeopleImportResponse:
        with changing(self.context.database) as tx:
            transitions.abandon(tx, request.organization_id)
        self.eraser.wait_for(request.organization_id)
        return pb.AbandonPeopleImportResponse()
