"""Signed links. One stands for a user's upload or download of one file, and gives no more than they have when used."""

import base64
from contextlib import suppress
from typing import Literal

import msgspec

from tenon.identity.v1.resolver_pb2 import Caller, ResolveJobStarterRequest
from tenon.identity.v1.resolver_pb2_grpc import ResolverServiceStub
from tenon_model import clock
from tenon_model.errors import Reason, TenonError
from tenon_rpc import restore_fence
from tenon_store.cipher import Cipher, WrongKeyError
from tenon_store.files.entries import File

Use = Literal["file upload", "file download"]


class _Claims(msgspec.Struct, array_like=True):
    use: Use
    file_id: str
    user_id: str
    organization_id: str
    api_key_id: str
    expires_at: int


class SignedLinks:
    """The maker and reader of the tokens in links."""

    def __init__(self, cipher: Cipher, identity: ResolverServiceStub) -> None:
        self._cipher, self._identity = cipher, identity

    def token(self, use: Use, caller: Caller, file: File, seconds: int) -> str:
        is_own = file.organization_id in caller.organization_ids and caller.posture == "group"
        organization_id, expires_at = file.organization_id if is_own else caller.tenant_id, clock.now() + 1000 * seconds
        if not organization_id:
            raise TenonError(Reason.PERMISSION_DENIED, "A link acts inside one organization. Make one active first.")
        claims = _Claims(use, file.id, caller.user_id, organization_id, caller.api_key_id, expires_at)
        return base64.b64decode(self._cipher.seal(msgspec.json.encode(claims).decode())).hex()

    def holder(self, use: Use, token: str, *, under_way: bool = False) -> tuple[Caller, str]:
        """The link's user as they stand now, and the file's id. A transfer that is `under_way` may outlast the link."""
        claims = None
        with suppress(ValueError, WrongKeyError, msgspec.DecodeError):
            text = self._cipher.unseal(base64.b64encode(bytes.fromhex(token)).decode())
            claims = msgspec.json.decode(text, type=_Claims)
        if claims and claims.use == use and claims.user_id and (under_way or clock.now() < claims.expires_at):
            caller: Caller = self._identity.ResolveJobStarter(
                ResolveJobStarterRequest(
                    user_id=claims.user_id, organization_id=claims.organization_id, api_key_id=claims.api_key_id
                )
            )
            restore_fence.check(caller.restore_stamp)
            if caller.user_id and caller.tenant_id == claims.organization_id and not caller.must_change_password:
                return caller, claims.file_id
        raise TenonError(Reason.PERMISSION_DENIED, "The link is wrong or has expired. Ask for a new one.")
