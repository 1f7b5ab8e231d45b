"""What a script's failure is to the caller: a refusal in the script's own words, or a fault that names the script."""

import logging
from typing import Any

import msgspec

from tenon_model import limits
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.jsontext import Document

log = logging.getLogger(__name__)

_TEXT_LENGTH = 1_000
_BY_STATUS = {
    401: Reason.UNAUTHENTICATED,
    403: Reason.PERMISSION_DENIED,
    404: Reason.RESOURCE_NOT_FOUND,
    405: Reason.METHOD_NOT_ALLOWED,
    409: Reason.RESOURCE_CONFLICT,
    413: Reason.PAYLOAD_TOO_LARGE,
    422: Reason.SCRIPT_REFUSED,
    429: Reason.TOO_MANY_REQUESTS,
}


class ScriptOwner(msgspec.Struct, frozen=True):
    """The hook, action, flow or job that a script belongs to, as errors and the log name it."""

    kind: str
    name: str
    for_author: bool = False
    """Whether the caller may read the script, and so is told what a fault quotes of it."""
    details: Document = msgspec.field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.kind} {quoted(self.name)}"

    def failure(self, trouble: str, **details: Any) -> TenonError:
        """`trouble` continues a sentence that begins with the owner."""
        return TenonError(Reason.SCRIPT_FAILED, f"The {self} {trouble}", **self._details(), **details)

    def fault(self, cause: str, line: int | None) -> TenonError:
        """For an error that the script's author did not mean."""
        place, cause = f" at line {line}" if line else "", printable(cause)
        log.warning("The %s failed%s: %s", self, place, quoted(cause))
        if self.for_author:
            return self.failure(f"failed{place}: {cause}", **({"line": line} if line else {}))
        return self.failure("has a fault in its script. Ask an administrator: the server's log has the cause.")

    def refusal(self, message: str, thrown: Document) -> TenonError:
        """`thrown` has the error's own properties."""
        status, code = thrown.get("status", thrown.get("statusCode")), thrown.get("code")
        reason = Reason.__members__.get(code) if isinstance(code, str) else None
        details = self._details()
        if reason is None or reason.http_status >= 500 or status not in (None, reason.http_status):
            reason = _BY_STATUS.get(status if type(status) is int else 0, Reason.VALIDATION_ERROR)
            details |= {"declaredCode": printable(code, 100)} if isinstance(code, str) else {}
        if isinstance(thrown.get("userMessage"), str):
            details["userMessage"] = printable(thrown["userMessage"])
        if isinstance(thrown.get("fields"), list):
            details["fields"] = list(map(_field_error, thrown["fields"][: limits.LISTED_ISSUES // 4]))
        return TenonError(reason, printable(message) or f"The {self} refused this.", **details)

    def _details(self) -> Document:
        return {self.kind: self.name, **self.details}


def printable(text: str, length: int = _TEXT_LENGTH) -> str:
    """A script's text, fit for a gRPC trailer."""
    return text[:length].replace("\0", "").encode(errors="replace").decode()


def is_limit(error: TenonError) -> bool:
    """Whether a script has used up what it may, so that to go on or to try again would only use more."""
    return is_too_deep(error) or (error.reason is Reason.SCRIPT_FAILED and "limit" in error.details)


def is_too_deep(error: TenonError) -> bool:
    return "chain" in error.details


def ends_request(error: TenonError) -> bool:
    """An outage or a used-up quota, which is no failure of the script's."""
    return error.reason.http_status >= 500 or error.reason is Reason.QUOTA_EXCEEDED


def _field_error(given: Any) -> Any:
    if not isinstance(given, dict):
        return printable(str(given), 200)
    keys = ("field", "code", "message", "label")
    return {key: printable(given[key], 200) for key in keys if isinstance(given.get(key), str)}
