"""Service accounts."""

import msgspec

from tenon.identity.v1 import service_accounts_pb2 as pb
from tenon.identity.v1.keys_pb2 import ApiKey
from tenon.registry.v1.registry_pb2_grpc import RegistryServiceStub
from tenon_identity.authentication import service_accounts
from tenon_identity.grants.delegation import require_handover_within_reach
from tenon_identity.organizations.handover_dispatcher import HandoverDispatcher
from tenon_identity.paging import Window
from tenon_identity.servicers.keys import to_key
from tenon_identity.servicers.messages import instant
from tenon_identity.store import Row
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database


class ServiceAccountServicer(msgspec.Struct, frozen=True):
    """The handlers of ServiceAccountService."""

    database: Database
    registry: RegistryServiceStub
    handovers: HandoverDispatcher

    def create_service_account(self, request: pb.CreateServiceAccountRequest, call: Call) -> pb.ServiceAccount:
        return _to_account(service_accounts.create(self.database, call.caller, request.organization_id, request.name))

    def list_service_accounts(
        self, request: pb.ListServiceAccountsRequest, call: Call
    ) -> pb.ListServiceAccountsResponse:
        page = service_accounts.list_of(self.database, call.caller, request.organization_id, Window())
        return pb.ListServiceAccountsResponse(service_accounts=map(_to_account, page.entries))

    def create_service_key(self, request: pb.CreateServiceKeyRequest, call: Call) -> ApiKey:
        key, stored = service_accounts.create_key(
            self.database, self.registry, call.caller, request.id, request.name, instant(request, "expires_at")
        )
        return to_key(stored, key)

    def delete_service_account(
        self, request: pb.DeleteServiceAccountRequest, call: Call
    ) -> pb.DeleteServiceAccountResponse:
        if request.new_owner_id:
            require_handover_within_reach(self.database, self.registry, call.caller)
        account, job_id = service_accounts.delete(self.database, call.caller, request.id, request.new_owner_id)
        if job_id:
            self.handovers.dispatch(job_id)
        return pb.DeleteServiceAccountResponse(service_account=_to_account(account), job_id=job_id)


def _to_account(member: Row) -> pb.ServiceAccount:
    return pb.ServiceAccount(
        id=member.user_id,
        name=member.name,
        organization_id=member.organization_id,
        created_at=to_timestamp(member.created_at),
    )
