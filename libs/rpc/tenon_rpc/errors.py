"""Errors on the wire: a `google.rpc.Status` whose `ErrorInfo` has the reason, and whose `Json` has the details."""

import grpc
from google.rpc.code_pb2 import Code
from google.rpc.error_details_pb2 import ErrorInfo, RetryInfo
from google.rpc.status_pb2 import Status
from grpc_status import rpc_status

from tenon.api.v1.json_pb2 import Json
from tenon_model import jsontext
from tenon_model.errors import OUTCOME_UNKNOWN, Reason, TenonError

DOMAIN = "tenon"
_MESSAGE_LENGTH = 2000


def to_status(error: TenonError) -> grpc.Status:
    simple = {key: str(value) for key, value in error.details.items() if isinstance(value, str | int)}
    status = Status(code=Code.Value(error.reason.grpc_code), message=error.message[:_MESSAGE_LENGTH])
    status.details.add().Pack(ErrorInfo(reason=error.reason.name, domain=DOMAIN, metadata=simple))
    if error.details:
        status.details.add().Pack(Json(text=jsontext.dump(error.details)))
    if error.reason is Reason.TOO_MANY_REQUESTS:
        status.details.add().Pack(RetryInfo(retry_delay={"seconds": error.details.get("retryAfterSeconds", 1)}))
    return rpc_status.to_status(status)


def from_rpc_error(error: grpc.RpcError, service: str, *, may_write: bool = False) -> TenonError:
    """The error that the service raised or, where the call never got an answer, what that means to the caller."""
    status = rpc_status.from_call(error)  # type: ignore[arg-type]  # a failed call is both
    info, details = ErrorInfo(), Json(text="{}")
    for detail in status.details if status else ():
        detail.Unpack(info)
        detail.Unpack(details)
    if status and info.domain == DOMAIN and info.reason in Reason.__members__:
        return TenonError(Reason[info.reason], status.message, **jsontext.load(details.text))
    if error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED:
        return TenonError(Reason.PAYLOAD_TOO_LARGE, f"The message is too large for the {service} service.")
    message = f"The {service} service did not answer ({error.code().name})."
    return TenonError(Reason.SERVICE_UNAVAILABLE, f"{message} {OUTCOME_UNKNOWN}" if may_write else message)
