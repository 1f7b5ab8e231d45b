"""The RPCs of PackageService that work on many items, and account for each."""

from collections.abc import Iterable, Mapping, Sized
from itertools import islice

from tenon.metadata.v1 import packages_pb2 as pb
from tenon.metadata.v1.writes_pb2 import WriteOptions
from tenon_metadata.commands import drafts, duplicates, packages, reverts
from tenon_metadata.environment import Environment
from tenon_metadata.ledger.entries import Draft
from tenon_metadata.servicers.history import commit_messages
from tenon_metadata.servicers.parameters import page_size
from tenon_metadata.writing.edit import RefusedError
from tenon_metadata.writing.outcome import Command
from tenon_metadata.writing.path import WriteResult
from tenon_model import limits
from tenon_model.errors import TenonError
from tenon_model.keys import Key, named_package
from tenon_rpc.call import Call
from tenon_rpc.messages import to_json


class PackageBatches:
    """The handlers of PackageService that work on many items."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def publish_drafts(self, request: pb.PublishDraftsRequest, call: Call) -> pb.PublishDraftsResponse:
        def answer(written: WriteResult[list[Key]]) -> pb.PublishDraftsResponse:
            batch = written.result
            return pb.PublishDraftsResponse(
                success=_succeeded(call, batch),
                outcome="published" if batch else "nothing_to_publish",
                published_count=len(batch),
                published=[
                    pb.ItemOutcome(type=key.type, name=key.name, version=written.entry(key).live.checksum)
                    for key in batch
                ],
                receipt=written.receipt,
            )

        try:
            return self._environment.write(
                call,
                "apply",
                request.options,
                lambda edit: drafts.publish_drafts(edit, request.package_id, follow=request.follow_renames),
                answer,
            )
        except RefusedError as error:
            if not call.from_rest:
                raise _with_culprits(error) from None
            failed = _failures(error)
            return pb.PublishDraftsResponse(outcome="refused", failed_count=len(failed), failed=failed)

    def discard_drafts(self, request: pb.DiscardDraftsRequest, call: Call) -> pb.DiscardDraftsResponse:
        return self._discard(call, request.options, lambda edit: drafts.discard_drafts(edit, request.package_id))

    def revert_package(self, request: pb.RevertPackageRequest, call: Call) -> pb.DiscardDraftsResponse:
        return self._discard(call, request.options, lambda edit: drafts.revert_to_live(edit, request.package_id))

    def list_commits(self, request: pb.ListCommitsRequest, call: Call) -> pb.ListCommitsResponse:
        package_id, limit = _in_history(request.package_id), page_size(request, 100)
        with self._environment.ledger() as ledger:
            before = request.before if request.HasField("before") else None
            commits = ledger.history.commits_of(package_id, before=before, limit=limit + 1)
            if not (commits or ledger.history.commits_of(package_id, limit=1)):
                ledger.record(package_id)
            return pb.ListCommitsResponse(
                commits=commit_messages(ledger.history, commits[:limit]), has_more=len(commits) > limit
            )

    def revert_commit(self, request: pb.RevertCommitRequest, call: Call) -> pb.RevertCommitResponse:
        package_id = _in_history(request.package_id)
        return self._environment.write(
            call,
            "revert",
            request.options,
            lambda edit: reverts.revert_commit(edit, package_id, request.commit_id),
            _reverted,
        )

    def rollback_package(self, request: pb.RollbackPackageRequest, call: Call) -> pb.RollbackPackageResponse:
        package_id = _in_history(request.package_id)
        return self._environment.write(
            call,
            "rollback",
            request.options,
            lambda edit: reverts.rollback_package(edit, package_id, request.commit_id),
            lambda written: pb.RollbackPackageResponse(
                success=True, reverted_commits=[commit.id for commit in written.result], receipt=written.receipt
            ),
        )

    def duplicate_package(self, request: pb.DuplicatePackageRequest, call: Call) -> pb.DuplicatePackageResponse:
        target = duplicates.DuplicateTarget(
            request.target_package_id, request.target_name, request.target_namespace, request.renames
        )
        try:
            return self._environment.write(
                call,
                "duplicate",
                request.options,
                lambda edit: duplicates.duplicate_package(edit, request.package_id, target),
                lambda written: pb.DuplicatePackageResponse(
                    success=True,
                    target_package_id=target.package_id,
                    copied_count=len(written.result),
                    copied=_outcomes(written.result),
                    receipt=written.receipt,
                ),
            )
        except RefusedError as error:
            culprits = {
                key: duplicates.with_remedy(key, each, request.package_id) for key, each in error.culprits.items()
            }
            refused = RefusedError(error, culprits, error.batch)
            if not call.from_rest:
                raise _with_culprits(refused) from None
            failed = _failures(refused)
            return pb.DuplicatePackageResponse(
                target_package_id=target.package_id, failed_count=len(failed), failed=failed
            )

    def adopt_orphans(self, request: pb.AdoptOrphansRequest, call: Call) -> pb.AdoptOrphansResponse:
        return self._environment.write(
            call,
            "adopt",
            request.options,
            lambda edit: packages.adopt_orphans(edit, request.package_id),
            lambda written: pb.AdoptOrphansResponse(
                success=_succeeded(call, written.result),
                reassigned_count=len(written.result),
                reassigned=_outcomes(written.result),
                target_package_id=request.package_id,
                receipt=written.receipt,
            ),
        )

    def _discard(self, call: Call, options: WriteOptions, command: Command[list[Draft]]) -> pb.DiscardDraftsResponse:
        def answer(written: WriteResult[list[Draft]]) -> pb.DiscardDraftsResponse:
            discarded = _outcomes(draft.key for draft in written.result)
            return pb.DiscardDraftsResponse(
                success=_succeeded(call, discarded),
                discarded_count=len(discarded),
                discarded=discarded,
                receipt=written.receipt,
            )

        return self._environment.write(call, "discard", options, command, answer)


def _succeeded(call: Call, items: Sized) -> bool:
    """Finding nothing to do is no refusal. Only ObjectStack's answer calls it a failure."""
    return len(items) > 0 or not call.from_rest


def _in_history(parameter: str) -> str:
    """Commits of package-less items are found under the id that stands for no package."""
    package_id = named_package(parameter)
    return (parameter or "?") if package_id is None else package_id


def _outcomes(keys: Iterable[Key]) -> list[pb.ItemOutcome]:
    return [pb.ItemOutcome(type=key.type, name=key.name) for key in keys]


def _reverted(written: WriteResult[Mapping[Key, object]]) -> pb.RevertCommitResponse:
    reverted = [
        pb.ItemOutcome(type=key.type, name=key.name, action="restored" if written.result[key] else "removed")
        for key in sorted(written.result)
    ]
    return pb.RevertCommitResponse(
        success=True,
        reverted_count=len(reverted),
        reverted=reverted,
        revert_commit_id=written.receipt.commit_id,
        receipt=written.receipt,
    )


def _with_culprits(refused: RefusedError) -> TenonError:
    failed = [
        {"type": key.type, "name": key.name, "code": error.reason.name, "error": error.message}
        for key, error in islice(refused.culprits.items(), limits.LISTED_ISSUES)
    ]
    message = next(iter(refused.culprits.values())).message if len(failed) == 1 else refused.message
    return TenonError(refused.reason, message, **refused.details | {"failed": failed})


def _failures(refused: RefusedError) -> list[pb.ItemFailure]:
    culprits = refused.culprits or dict.fromkeys(refused.batch, refused)
    failed = [
        pb.ItemFailure(
            type=key.type, name=key.name, error=error.message, code=error.reason.name, details=to_json(error.details)
        )
        for key, error in culprits.items()
    ]
    aborted = "Nothing was stored, because another item was refused."
    return failed + [
        pb.ItemFailure(type=key.type, name=key.name, error=aborted, code="BATCH_ABORTED")
        for key in refused.batch
        if key not in culprits
    ]
