"""One exception class for each reason, named after it: DESTRUCTIVE_CHANGE is `DestructiveChangeError`."""

from typing import Any

from tenon_model.errors import Reason as Reason
from tenon_model.errors import TenonError as TenonError


class _ClientError(TenonError):
    """The base of the classes below. It can be pickled, as process pools and task queues do with exceptions."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.reason, self.message), vars(self)


def error_for(reason: Reason, message: str, /, **details: Any) -> TenonError:
    name = reason.name.removesuffix("_ERROR").title().replace("_", "") + "Error"
    kind: type[TenonError] = globals()[name]
    return kind(reason, message, **details)


class InvalidRequestError(_ClientError):
    """Malformed JSON, or a bad name, type or parameter."""


class ValidationError(_ClientError):
    """A manifest, or another part of the request, is not valid."""


class ValidationFailedError(_ClientError):
    """A record or a flow is not valid."""


class InvalidFieldError(_ClientError):
    """The object has no such field, or it cannot be used that way."""


class InvalidFilterError(_ClientError):
    """The filter is malformed or past a limit."""


class FilterTokenUnknownError(_ClientError):
    """An operand in braces is no filter token."""


class FilterTokenUnresolvedError(_ClientError):
    """A filter token has no value in this call."""


class InvalidSortError(_ClientError):
    """The sort is malformed."""


class PluginManifestInvalidError(_ClientError):
    """An artifact's manifest is missing or not valid."""


class ReseedSkippedError(_ClientError):
    """The package has no sample data, or the caller no organization."""


class InvalidPasswordError(_ClientError):
    """The current password is wrong."""


class InvalidTokenError(_ClientError):
    """A mailed link, or a sign-in's earlier step, is used up or expired."""


class InvalidCodeError(_ClientError):
    """The second factor's code is missing, wrong or used."""


class YouCannotLeaveTheOrganizationAsTheOnlyOwnerError(_ClientError):
    """The organization would have no owner."""


class UnauthenticatedError(_ClientError):
    """No credential, or one that is unknown, expired or revoked."""


class InvalidEmailOrPasswordError(_ClientError):
    """The sign-in failed."""


class InvalidSignatureError(_ClientError):
    """An inbound hook's signature is missing or wrong."""


class ForbiddenError(_ClientError):
    """A missing capability or role, or the wall."""


class PermissionDeniedError(_ClientError):
    """A missing capability or permission, on packages, flows and records."""


class ExportNotPermittedError(_ClientError):
    """The caller has neither `allowExport` nor modify-all on the object."""


class NotOverridableError(_ClientError):
    """The item belongs to a managed package."""


class NotCreatableError(_ClientError):
    """Items of this type come only from artifacts."""


class BannedUserError(_ClientError):
    """The operator has banned the account."""


class OrganizationSuspendedError(_ClientError):
    """The operator has suspended the organization."""


class ItemLockedError(_ClientError):
    """The item's package has locked it."""


class PasswordExpiredError(_ClientError):
    """The account's first password must be changed first."""


class SelfRegistrationClosedError(_ClientError):
    """Signing up needs an invitation."""


class UserIsNotAMemberOfTheOrganizationError(_ClientError):
    """The caller does not belong to that organization."""


class HookUnscopedDataAccessError(_ClientError):
    """A hook that runs as the user was started by a call that has none."""


class QuotaExceededError(_ClientError):
    """An organization or a user has used up a quota. `details` has `resource`, `used` and `limit`."""


class ResourceNotFoundError(_ClientError):
    """No such item, package, release or other thing."""


class EndpointNotFoundError(_ClientError):
    """No such route."""


class NoDraftError(_ClientError):
    """The item has no draft."""


class VersionNotFoundError(_ClientError):
    """The item or package has no such version."""


class CommitNotFoundError(_ClientError):
    """No such commit touched this package."""


class ObjectNotFoundError(_ClientError):
    """No such object, or none with records here."""


class ObjectPackageDisabledError(_ClientError):
    """The object's package is disabled."""


class RecordNotFoundError(_ClientError):
    """No such record, or none that the caller may see."""


class MethodNotAllowedError(_ClientError):
    """The route does not take this verb."""


class ResourceConflictError(_ClientError):
    """The name is taken, or several packages hold it and the request names none."""


class ManifestConflictError(_ClientError):
    """An authored package has the id, or the install is a downgrade."""


class UniqueViolationError(_ClientError):
    """Another record has that value."""


class MetadataConflictError(_ClientError):
    """The item or the environment has changed since it was read."""


class ConcurrentUpdateError(_ClientError):
    """The record has changed since it was read."""


class FlowFailedError(_ClientError):
    """A flow's run failed. Its `runId` is among the details."""


class FlowDisabledError(_ClientError):
    """The flow is switched off, obsolete or invalid."""


class CursorConflictError(_ClientError):
    """A restore has taken away events that the cursor had passed."""


class DeliveryNotEligibleError(_ClientError):
    """The delivery is being sent, or was cancelled."""


class RequestNotFoundError(_ClientError):
    """The caller may see no approval request with this id."""


class InvalidStateError(_ClientError):
    """The approval request, or the organization, is not in the state that the call needs."""


class DuplicateRequestError(_ClientError):
    """Another approval request for the record is pending."""


class ThrottledError(_ClientError):
    """The approvers were reminded too recently."""


class RecordLockedError(_ClientError):
    """The record awaits approval."""


class SharingNotEnabledError(_ClientError):
    """A share of one of the object's records could give nothing."""


class FilesDisabledError(_ClientError):
    """The object takes no attachments."""


class RangeNotSatisfiableError(_ClientError):
    """The range lies past the file's end."""


class CursorExpiredError(_ClientError):
    """Events that follow the cursor have expired."""


class ActionDisabledError(_ClientError):
    """The action is switched off, or its `disabled` condition holds."""


class DestructiveChangeError(_ClientError):
    """The change would orphan values, or rows break the new rule."""


class DeleteRestrictedError(_ClientError):
    """Items, packages or records still need it."""


class VersionNotRestorableError(_ClientError):
    """That version is a deletion."""


class UniqueScopeConfirmationRequiredError(_ClientError):
    """The install brings a unique rule across organizations."""


class PayloadTooLargeError(_ClientError):
    """The request is past a limit on size."""


class InvalidMetadataError(_ClientError):
    """An item breaks its schema, has a dangling reference, or holds a bad seed row."""


class InvalidArtifactPackagesError(_ClientError):
    """An artifact's `packages` is malformed."""


class InvalidArtifactPackageEntryError(_ClientError):
    """An entry of an artifact's `packages` is malformed."""


class DuplicateArtifactPackageError(_ClientError):
    """One package is given twice."""


class DuplicateArtifactObjectNameError(_ClientError):
    """Two packages of an artifact define one object."""


class NamespacePrefixError(_ClientError):
    """An object of a release lacks its package's prefix."""


class ObjectOverlayPackageMismatchError(_ClientError):
    """The object belongs to `ownerPackageId`, not to `packageId`."""


class ObjectOwnershipConflictError(_ClientError):
    """An artifact ships an object that has an owner."""


class NamespaceConflictError(_ClientError):
    """The namespace belongs to another package."""


class DependencyUnsatisfiedError(_ClientError):
    """A dependency is missing, disabled or out of range."""


class WritablePackageRequiredError(_ClientError):
    """The package is read-only."""


class DuplicateSourceNotABaseError(_ClientError):
    """Only an authored package can be duplicated."""


class OsProtocolIncompatibleError(_ClientError):
    """The package needs another protocol than 17."""


class RequestIdReusedError(_ClientError):
    """Another request was stored under this request id."""


class ScriptFailedError(_ClientError):
    """A script has a fault, met a limit, or cannot run."""


class ScriptRefusedError(_ClientError):
    """A script refused the call with the status 422."""


class TooManyRequestsError(_ClientError):
    """Too many wrong passwords, or the process is at a limit. Try again."""


class InternalError(_ClientError):
    """A fault in Tenon. The server's log has the cause."""


class NotImplementedError(_ClientError):  # noqa: A001
    """A part of ObjectStack that Tenon leaves out."""


class ServiceUnavailableError(_ClientError):
    """No answer came in time. The message says if a write may have landed."""


class StorageFullError(_ClientError):
    """The database's disk is full, or PostgreSQL's lock table."""
