"""A write that has been tried, with all that it would cost."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import msgspec

from tenon_client import Options, errors
from tenon_client.writes import Change, Receipt
from tenon_model.errors import Reason, TenonError, counted
from tenon_model.items.secrets import split_secrets
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE
from tenon_model.objects.values import MASK

Write: TypeAlias = Callable[[Options], Receipt]


class PlannedWrite(msgspec.Struct, frozen=True):
    """A write's dry run, with the data that it would lose."""

    receipt: Receipt
    losses: list[Document]
    """Why the server would refuse it without force."""
    force: bool

    @property
    def is_empty(self) -> bool:
        return not (self.receipt.plan.changes or self.receipt.plan.storage)

    def dangers(self) -> list[str]:
        """What someone has to agree to."""
        plan = self.receipt.plan
        found = [_loss(loss) for loss in self.losses]
        told = {(loss["object"], loss["field"] or None) for loss in self.losses}
        for step in plan.storage:
            subject = subject_of(step.object, step.field)
            if step.action == "drop":
                found.append(f"Stored values of {subject} are destroyed for good.")
            elif step.action in ("retire", "keep_invalid") and step.rows and (step.object, step.field) not in told:
                found.append(
                    f"{subject} has values that {'go out of use' if step.action == 'retire' else 'break its rules'}."
                )
        found += (danger for change in plan.changes for danger in _erased_secrets(change))
        deleted = [change for change in plan.changes if change.action == "delete"]
        found += (f"Package {change.name} is removed." for change in deleted if change.type == PACKAGE)
        renamed = sum(step.action == "rename" and not step.field for step in plan.storage)
        objects = sum(change.type == "object" for change in deleted)  # a renamed one is deleted under its old name
        if count := sum(change.type != PACKAGE for change in deleted) - min(renamed, objects):
            found.append(f"{counted(count, 'item')} {'is' if count == 1 else 'are'} deleted.")
        return found


def propose(write: Write, *, force: bool = False, if_revision: int | None = None) -> PlannedWrite:
    """A change that needs force is tried again with it, so that there is a plan to show."""
    options = Options(dry_run=True, with_documents=True, force=force, if_revision=if_revision)
    try:
        return PlannedWrite(write(options), [], force)
    except errors.DestructiveChangeError as error:
        if force:
            raise
        return PlannedWrite(write(replace(options, force=True)), error.details.get("issues", []), force=True)


def require_current(write: Write, proposal: PlannedWrite) -> None:
    """Records change without a new revision, and force must not cover a loss that nobody has seen."""
    fresh = propose(write, force=proposal.force and not proposal.losses, if_revision=proposal.receipt.plan.revision)
    if fresh.receipt.plan.changes != proposal.receipt.plan.changes:
        raise TenonError(
            Reason.METADATA_CONFLICT, "The plan is stale: the write would now change other things. Plan again."
        )
    if new := sorted(set(fresh.dangers()) - set(proposal.dangers())):
        raise TenonError(
            Reason.METADATA_CONFLICT, f"The plan is stale, since records have changed: {new[0]} Plan again."
        )


def subject_of(object_name: str, field: str | None) -> str:
    return f"{object_name}.{field}" if field else object_name


def _loss(loss: Document) -> str:
    subject = subject_of(loss["object"], loss["field"])
    count, code = loss.get("count", 0), loss["code"]
    if code == "exposed_values":
        return f"{subject} shows values that were made from a restricted field."
    if code in ("field_removed", "object_removed"):
        return f"{subject} is removed, and holds {counted(count, 'value' if loss['field'] else 'record')}."
    if code == "field_type_change":
        return f"{subject} loses {counted(count, 'value')} that the new type cannot hold."
    if code == "storage_purged":
        return f"{subject} comes back empty, since its values were purged."
    return f"{subject} leaves {counted(count, 'record')} in breach of its rules ({code})."


def _erased_secrets(change: Change) -> Iterator[str]:
    if change.before and change.after:
        before, after = (split_secrets(change.type, document)[1] for document in (change.before, change.after))
        for path in sorted(before.keys() - after.keys()):
            yield f"The secret {path} of {change.name} is erased. To keep it, write {MASK} in its place."
