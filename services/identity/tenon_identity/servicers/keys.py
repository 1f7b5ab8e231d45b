"""API keys."""

import msgspec

from tenon.identity.v1 import keys_pb2 as pb
from tenon_identity.authentication import keys
from tenon_identity.servicers.messages import instant, maybe_timestamp, window
from tenon_identity.store import Row
from tenon_model.admission import memory
from tenon_rpc.call import Call
from tenon_rpc.messages import to_timestamp
from tenon_store.database import Database


class KeyServicer(msgspec.Struct, frozen=True):
    """The handlers of KeyService."""

    database: Database

    def create_key(self, request: pb.CreateKeyRequest, call: Call) -> pb.ApiKey:
        key, stored = keys.create(self.database, call.caller, request.name, instant(request, "expires_at"))
        return to_key(stored, key)

    @memory.metered
    def list_keys(self, _request: pb.ListKeysRequest, call: Call) -> pb.ListKeysResponse:
        return pb.ListKeysResponse(keys=map(to_key, keys.list_own(self.database, call.caller)))

    @memory.metered
    def list_organization_keys(
        self, request: pb.ListOrganizationKeysRequest, call: Call
    ) -> pb.ListOrganizationKeysResponse:
        page = keys.list_in(
            self.database, call.caller, request.organization_id, window(request, "limit", request.offset)
        )
        return pb.ListOrganizationKeysResponse(keys=map(to_key, page.entries), total=page.total)

    def revoke_key(self, request: pb.RevokeKeyRequest, call: Call) -> pb.RevokeKeyResponse:
        keys.revoke(self.database, call.caller, request.id)
        return pb.RevokeKeyResponse(id=request.id, revoked=True)


def to_key(stored: Row, key: str = "") -> pb.ApiKey:
    return pb.ApiKey(
        id=stored.id,
        name=stored.name,
        user_id=stored.user_id,
        prefix=stored.prefix,
        key=key,
        active_organization_id=stored.organization_id,
        created_at=to_timestamp(stored.created_at),
        expires_at=maybe_timestamp(stored.expires_at),
    )
