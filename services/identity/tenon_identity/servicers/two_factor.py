"""Second factors."""

from urllib.parse import urlsplit

import msgspec

from tenon.identity.v1 import two_factor_pb2 as pb
from tenon.identity.v1.sessions_pb2 import SignInResponse
from tenon.identity.v1.user_pb2 import Receipt
from tenon_identity.authentication import second_factors, totp
from tenon_identity.authentication.throttle import source_of
from tenon_identity.servicers.sessions import to_sign_in
from tenon_rpc.call import Call
from tenon_store.cipher import Cipher
from tenon_store.database import Database


class TwoFactorServicer(msgspec.Struct, frozen=True):
    """The handlers of TwoFactorService."""

    database: Database
    cipher: Cipher
    site: str

    def enable_two_factor(self, request: pb.EnableTwoFactorRequest, call: Call) -> pb.EnableTwoFactorResponse:
        source = source_of(call.hops)
        secret, codes = second_factors.enroll(self.database, self.cipher, call.caller, request.password, source)
        uri = totp.uri(secret, call.caller.email, urlsplit(self.site).hostname or "Tenon")
        return pb.EnableTwoFactorResponse(totp_uri=uri, backup_codes=codes)

    def verify_totp(self, request: pb.VerifyTotpRequest, call: Call) -> SignInResponse:
        return self._verify(request, call, backup=False)

    def verify_backup_code(self, request: pb.VerifyBackupCodeRequest, call: Call) -> SignInResponse:
        return self._verify(request, call, backup=True)

    def generate_backup_codes(
        self, request: pb.GenerateBackupCodesRequest, call: Call
    ) -> pb.GenerateBackupCodesResponse:
        codes = second_factors.renew_backup_codes(self.database, call.caller, request.password, source_of(call.hops))
        return pb.GenerateBackupCodesResponse(status=True, backup_codes=codes)

    def disable_two_factor(self, request: pb.DisableTwoFactorRequest, call: Call) -> Receipt:
        second_factors.disable(self.database, call.caller, request.password, source_of(call.hops))
        return Receipt(status=True)

    def remove_two_factor(self, request: pb.RemoveTwoFactorRequest, call: Call) -> Receipt:
        second_factors.remove_lost(self.database, call.caller, request.user_id)
        return Receipt(status=True)

    def _verify(
        self, request: pb.VerifyTotpRequest | pb.VerifyBackupCodeRequest, call: Call, *, backup: bool
    ) -> SignInResponse:
        return to_sign_in(
            second_factors.verify(
                self.database, self.cipher, call.caller, request.challenge, request.code, backup=backup
            )
        )
