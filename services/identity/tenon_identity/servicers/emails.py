"""Mailed links."""

import msgspec

from tenon.identity.v1 import emails_pb2 as pb
from tenon.identity.v1.user_pb2 import Receipt
from tenon_identity.authentication import recovery, throttle
from tenon_identity.mail.sender import MailSender
from tenon_identity.servicers.messages import to_user
from tenon_model.errors import Reason, TenonError
from tenon_rpc.call import Call
from tenon_store.database import Database


class EmailServicer(msgspec.Struct, frozen=True):
    """The handlers of EmailService."""

    database: Database
    sender: MailSender | None

    def request_password_reset(self, request: pb.RequestPasswordResetRequest, call: Call) -> Receipt:
        sender = self._required_sender()
        recovery.request_reset(self.database, request.email, throttle.source_of(call.hops))
        sender.wake()
        return Receipt(status=True)

    def reset_password(self, request: pb.ResetPasswordRequest, _call: Call) -> pb.ResetPasswordResponse:
        user, is_new = recovery.reset_password(
            self.database, request.token, request.new_password, new_account=request.new_account
        )
        return pb.ResetPasswordResponse(status=True, email=user.email, new_account=is_new)

    def send_verification_email(self, request: pb.SendVerificationEmailRequest, call: Call) -> Receipt:
        sender = self._required_sender()
        recovery.request_proof(self.database, call.caller, request.email)
        sender.wake()
        return Receipt(status=True)

    def change_email(self, request: pb.ChangeEmailRequest, call: Call) -> Receipt:
        sender = self._required_sender()
        recovery.request_change(self.database, call.caller, request.new_email)
        sender.wake()
        return Receipt(status=True)

    def verify_email(self, request: pb.VerifyEmailRequest, call: Call) -> pb.VerifyEmailResponse:
        user = recovery.verify(self.database, call.caller, request.token)
        return pb.VerifyEmailResponse(status=True, user=to_user(user))

    def _required_sender(self) -> MailSender:
        if self.sender is None:
            message = "Tenon sends no mail here. Ask the operator, who can set OS_SMTP_URL or reset a password."
            raise TenonError(Reason.NOT_IMPLEMENTED, message)
        return self.sender
