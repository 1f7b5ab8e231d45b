"""What a write tells its caller."""

from collections.abc import Iterator

from tenon.metadata.v1 import writes_pb2 as pb
from tenon.registry.v1.registry_pb2 import CheckResponse
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.ledger.history import Commit
from tenon_metadata.writing.edit import Edit
from tenon_metadata.writing.outcome import Outcome
from tenon_metadata.writing.tables import StorageResult
from tenon_model import jsontext
from tenon_model.keys import PACKAGE
from tenon_model.packages.bundles import Bundle
from tenon_model.packages.not_run import NotRun, item_not_run, not_run


def receipt_of(
    edit: Edit,
    outcome: Outcome[object],
    verdict: CheckResponse,
    storage: StorageResult,
    commit: Commit | None,
    options: pb.WriteOptions,
) -> pb.Receipt:
    kept = None if options.dry_run else commit
    plan = pb.Plan(
        revision=kept.revision if kept else edit.position.revision,
        changes=_changes(edit, options.with_documents),
        storage=[
            pb.StorageStep(object=step.object, field=step.field or None, action=step.action, rows=step.rows)
            for step in storage.steps
        ],
        rewritten_rows=storage.rewritten_rows,
        conflicts=outcome.conflicts,
        not_run=[
            pb.NotRun(type=each.type, name=each.name, reason=each.reason)
            for each in dict.fromkeys([*outcome.not_run, *_not_run(edit)])
        ],
    )
    return pb.Receipt(
        plan=plan,
        advisories=[*outcome.advisories, *verdict.advisories],
        commit_id=kept.id if kept else "",
        dry_run=options.dry_run,
    )


def _changes(edit: Edit, with_documents: bool) -> Iterator[pb.PlannedChange]:
    actions = {key: "draft" if draft else "discard" for key, draft in edit.drafts.items()}
    for key, entry in edit.changes.items():
        actions[key] = "delete" if entry is None else "update" if edit.ledger.entry(key) else "create"
    for key in sorted(actions):
        change = pb.PlannedChange(type=key.type, name=key.name, package_id=key.package_id or None, action=actions[key])
        if with_documents and key in edit.changes:
            for shown, entry in ((change.before, edit.ledger.entry(key)), (change.after, edit.changes[key])):
                if entry:
                    shown.text = _document(entry)
        yield change


def _document(entry: Entry) -> str:
    if entry.key.type != PACKAGE:
        return entry.live.text
    record = entry.record()
    return jsontext.dump({"manifest": record.manifest} | record.extras)


def _not_run(edit: Edit) -> Iterator[NotRun]:
    for key, entry in edit.changes.items():
        if entry and key.type == PACKAGE:
            record = entry.record()
            yield from not_run(Bundle(record.manifest, extras=record.extras))
        elif entry:
            yield from item_not_run(key.type, key.name, entry.live.document())
