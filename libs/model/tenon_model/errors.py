"""Every way a call can fail. An error is a reason; this table gives each its HTTP status and gRPC code."""

import json
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import Any, Final

import msgspec
from msgspec.structs import asdict

from tenon_model import limits

_INVALID, _PRECONDITION, _DENIED = "INVALID_ARGUMENT", "FAILED_PRECONDITION", "PERMISSION_DENIED"

OUTCOME_UNKNOWN: Final = "A write may have been stored all the same: read before you repeat it."


class Reason(Enum):
    """The member's name is the stable code that callers see."""

    INVALID_REQUEST = auto(), 400, _INVALID
    VALIDATION_ERROR = auto(), 400, _INVALID
    VALIDATION_FAILED = auto(), 400, _INVALID
    INVALID_FIELD = auto(), 400, _INVALID
    INVALID_FILTER = auto(), 400, _INVALID
    FILTER_TOKEN_UNKNOWN = auto(), 400, _INVALID
    FILTER_TOKEN_UNRESOLVED = auto(), 400, _INVALID
    INVALID_SORT = auto(), 400, _INVALID
    PLUGIN_MANIFEST_INVALID = auto(), 400, _INVALID
    RESEED_SKIPPED = auto(), 400, _PRECONDITION
    FLOW_FAILED = auto(), 400, _PRECONDITION
    INVALID_PASSWORD = auto(), 400, _INVALID
    INVALID_TOKEN = auto(), 400, _INVALID
    INVALID_CODE = auto(), 400, _INVALID
    YOU_CANNOT_LEAVE_THE_ORGANIZATION_AS_THE_ONLY_OWNER = auto(), 400, _PRECONDITION

    UNAUTHENTICATED = auto(), 401, "UNAUTHENTICATED"
    INVALID_EMAIL_OR_PASSWORD = auto(), 401, "UNAUTHENTICATED"
    INVALID_SIGNATURE = auto(), 401, "UNAUTHENTICATED"

    FORBIDDEN = auto(), 403, _DENIED
    PERMISSION_DENIED = auto(), 403, _DENIED
    EXPORT_NOT_PERMITTED = auto(), 403, _DENIED
    NOT_OVERRIDABLE = auto(), 403, _DENIED
    NOT_CREATABLE = auto(), 403, _DENIED
    BANNED_USER = auto(), 403, _DENIED
    ORGANIZATION_SUSPENDED = auto(), 403, _DENIED
    ITEM_LOCKED = auto(), 403, _DENIED
    PASSWORD_EXPIRED = auto(), 403, _DENIED
    SELF_REGISTRATION_CLOSED = auto(), 403, _DENIED
    USER_IS_NOT_A_MEMBER_OF_THE_ORGANIZATION = auto(), 403, _DENIED
    HOOK_UNSCOPED_DATA_ACCESS = auto(), 403, _DENIED
    FILES_DISABLED = auto(), 403, _DENIED
    QUOTA_EXCEEDED = auto(), 403, "RESOURCE_EXHAUSTED"

    RESOURCE_NOT_FOUND = auto(), 404, "NOT_FOUND"
    ENDPOINT_NOT_FOUND = auto(), 404, "NOT_FOUND"
    NO_DRAFT = auto(), 404, "NOT_FOUND"
    VERSION_NOT_FOUND = auto(), 404, "NOT_FOUND"
    COMMIT_NOT_FOUND = auto(), 404, "NOT_FOUND"
    OBJECT_NOT_FOUND = auto(), 404, "NOT_FOUND"
    OBJECT_PACKAGE_DISABLED = auto(), 404, "NOT_FOUND"
    RECORD_NOT_FOUND = auto(), 404, "NOT_FOUND"
    REQUEST_NOT_FOUND = auto(), 404, "NOT_FOUND"

    METHOD_NOT_ALLOWED = auto(), 405, "UNIMPLEMENTED"

    RESOURCE_CONFLICT = auto(), 409, "ALREADY_EXISTS"
    MANIFEST_CONFLICT = auto(), 409, "ALREADY_EXISTS"
    UNIQUE_VIOLATION = auto(), 409, "ALREADY_EXISTS"
    METADATA_CONFLICT = auto(), 409, "ABORTED"
    CONCURRENT_UPDATE = auto(), 409, "ABORTED"
    DESTRUCTIVE_CHANGE = auto(), 409, _PRECONDITION
    DELETE_RESTRICTED = auto(), 409, _PRECONDITION
    VERSION_NOT_RESTORABLE = auto(), 409, _PRECONDITION
    UNIQUE_SCOPE_CONFIRMATION_REQUIRED = auto(), 409, _PRECONDITION
    FLOW_DISABLED = auto(), 409, _PRECONDITION
    CURSOR_CONFLICT = auto(), 409, _PRECONDITION
    ACTION_DISABLED = auto(), 409, _PRECONDITION
    INVALID_STATE = auto(), 409, _PRECONDITION
    DUPLICATE_REQUEST = auto(), 409, "ALREADY_EXISTS"
    RECORD_LOCKED = auto(), 409, _PRECONDITION
    DELIVERY_NOT_ELIGIBLE = auto(), 409, _PRECONDITION

    CURSOR_EXPIRED = auto(), 410, "OUT_OF_RANGE"

    PAYLOAD_TOO_LARGE = auto(), 413, "RESOURCE_EXHAUSTED"

    RANGE_NOT_SATISFIABLE = auto(), 416, "OUT_OF_RANGE"

    INVALID_METADATA = auto(), 422, _INVALID
    INVALID_ARTIFACT_PACKAGES = auto(), 422, _INVALID
    INVALID_ARTIFACT_PACKAGE_ENTRY = auto(), 422, _INVALID
    DUPLICATE_ARTIFACT_PACKAGE = auto(), 422, _INVALID
    DUPLICATE_ARTIFACT_OBJECT_NAME = auto(), 422, _INVALID
    NAMESPACE_PREFIX = auto(), 422, _INVALID
    OBJECT_OVERLAY_PACKAGE_MISMATCH = auto(), 422, _PRECONDITION
    OBJECT_OWNERSHIP_CONFLICT = auto(), 422, _PRECONDITION
    NAMESPACE_CONFLICT = auto(), 422, _PRECONDITION
    DEPENDENCY_UNSATISFIED = auto(), 422, _PRECONDITION
    WRITABLE_PACKAGE_REQUIRED = auto(), 422, _PRECONDITION
    DUPLICATE_SOURCE_NOT_A_BASE = auto(), 422, _PRECONDITION
    OS_PROTOCOL_INCOMPATIBLE = auto(), 422, _PRECONDITION
    SHARING_NOT_ENABLED = auto(), 422, _PRECONDITION
    REQUEST_ID_REUSED = auto(), 422, _INVALID
    SCRIPT_FAILED = auto(), 422, _PRECONDITION
    SCRIPT_REFUSED = auto(), 422, _PRECONDITION

    THROTTLED = auto(), 429, _PRECONDITION
    TOO_MANY_REQUESTS = auto(), 429, "RESOURCE_EXHAUSTED"

    INTERNAL_ERROR = auto(), 500, "INTERNAL"
    NOT_IMPLEMENTED = auto(), 501, "UNIMPLEMENTED"
    SERVICE_UNAVAILABLE = auto(), 503, "UNAVAILABLE"
    STORAGE_FULL = auto(), 507, "RESOURCE_EXHAUSTED"

    def __init__(self, _ordinal: int, http_status: int, grpc_code: str) -> None:
        self.http_status = http_status
        self.grpc_code = grpc_code


class TenonError(Exception):
    """A refusal that says what was refused, why, and what to do next. Details are JSON, keyed as callers see them."""

    def __init__(self, reason: Reason, message: str, /, **details: Any) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.details = details


class BootError(Exception):
    """Tenon cannot start as configured. The message tells the operator what to change."""


class Issue(msgspec.Struct, frozen=True):
    """One problem in a document: where (`fields.total.type`, `objects[2].name`) and what."""

    path: str
    message: str
    code: str = "invalid"

    def under(self, prefix: str) -> "Issue":
        """The same issue, seen from a document that holds this one at `prefix`."""
        joint = "." if prefix and self.path and not self.path.startswith("[") else ""
        return type(self)(f"{prefix}{joint}{self.path}", self.message, self.code)

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class ToleratedIssue(Issue, frozen=True):
    """An error under a rule that is newer than some stored items. Its message ends with the remedy.

    It refuses a write of the item. A stored item stays served, so whatever acts on it must fail closed.
    """


def fatal(issues: Iterable[Issue]) -> list[Issue]:
    """Those with which an item cannot be served."""
    return [issue for issue in issues if not isinstance(issue, ToleratedIssue)]


class Findings(msgspec.Struct):
    """What inspecting a document found. Errors refuse it; advisories travel with the success."""

    errors: list[Issue] = msgspec.field(default_factory=list)
    advisories: list[Issue] = msgspec.field(default_factory=list)


def refusal(reason: Reason, subject: str, issues: Sequence[Issue]) -> TenonError:
    """One error for many issues. Its message gives the first; `issues` lists them.

    An item past a limit is a bad request, as any other input past one is.
    """
    if reason is Reason.INVALID_METADATA and any(issue.code == "limit" for issue in issues):
        reason = Reason.INVALID_REQUEST
    more = f" (and {len(issues) - 1} more)" if len(issues) > 1 else ""
    listed = [asdict(issue) for issue in issues[: limits.LISTED_ISSUES]]
    return TenonError(reason, f"{subject}: {issues[0]}{more}", issues=listed)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    """A caller's value as it stands in a message or a log line: quoted, escaped and of bounded length."""
    shown = repr(text) if isinstance(text, str) else json.dumps(text, default=str)
    return shown if len(shown) <= 120 else f"{shown[:117]}..."
