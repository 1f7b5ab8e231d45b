"""The three shapes in which ObjectStack's REST API wraps an answer."""

from typing import Any

from tenon.api.v1.options_pb2 import ENVELOPE_AUTH, ENVELOPE_WRAPPED, Envelope
from tenon_model.errors import Reason, TenonError


def success(envelope: Envelope.ValueType, data: Any) -> Any:
    if envelope != ENVELOPE_WRAPPED:
        return data
    return {"success": True} if data is None else {"success": True, "data": data}


def failure(envelope: Envelope.ValueType, error: TenonError) -> dict[str, Any]:
    code, message, status = error.reason.name, error.message, error.reason.http_status
    if envelope == ENVELOPE_WRAPPED:
        details = {"details": error.details} if error.details else {}
        return {"success": False, "error": {"code": code, "message": message, "httpStatus": status, **details}}
    if envelope == ENVELOPE_AUTH:
        return error.details | {"message": message, "code": code}
    # ObjectStack's clients expect `error` in one of three forms. `code` and `message` are always there too.
    summary: Any = message
    if error.reason is Reason.UNAUTHENTICATED:
        summary = code
    elif status in (403, 501) and error.reason is not Reason.PERMISSION_DENIED:
        summary = {"code": code, "message": message}
    return {"error": summary, "code": code, "message": message} | error.details
