"""Brings the record tables in line with an edit that the registry has approved, and loads its seed rows."""

from collections.abc import Sequence
from functools import cache

import msgspec

from tenon.api.v1.json_pb2 import Json
from tenon.registry.v1 import registry_pb2
from tenon_metadata import schema_changes
from tenon_metadata.ledger.entries import Entry
from tenon_metadata.seeds.loading import load_seeds
from tenon_metadata.seeds.rows import Seed, SeedReport
from tenon_metadata.writing.edit import Edit, RefusedError
from tenon_metadata.writing.hooks import hooks_after
from tenon_metadata.writing.option_uses import refuse_former_options
from tenon_metadata.writing.outcome import LoadMode, Outcome, Removal
from tenon_metadata.writing.renames import layout_at, renamed_objects
from tenon_metadata.writing.seeds import with_secrets
from tenon_metadata.writing.summaries import refuse_uncomputable_summaries
from tenon_metadata.writing.versions import VersionChanges
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.items.option_uses import FieldMoves
from tenon_model.keys import OBJECT_PARTS, Key, layout_key, package_key
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.layout import Layout, StoredObject
from tenon_model.structs import replace


class StorageResult(msgspec.Struct):
    """What an edit did to the record tables."""

    layouts: dict[Key, Entry | None] = msgspec.field(default_factory=dict)
    """The ledger's entries for the layouts that changed."""
    steps: list[schema_changes.Step] = msgspec.field(default_factory=list)
    rewritten_rows: int = 0
    seeded: SeedReport | None = None


def change_storage(
    edit: Edit,
    editor: schema_changes.TableEditor,
    outcome: Outcome[object],
    objects: Sequence[registry_pb2.ObjectChange],
    revision: int,
) -> StorageResult:
    storage = StorageResult()
    versions = VersionChanges(edit, restoring=outcome.restored_revision is not None)
    changes = {change.name: _object_change(edit, change, versions, outcome.restored_revision) for change in objects}
    if changes and outcome.restored_revision is None:
        refuse_uncomputable_summaries(edit, changes)
    displaced = _rename(changes, renamed_objects(edit, outcome.restored_revision))
    layouts: dict[str, Layout | None] = {}
    option_moves: FieldMoves = {}
    try:
        if changes:
            tables = schema_changes.change_tables(
                editor,
                [*displaced, *changes.values()],
                revision=revision,
                force=edit.force,
                restoring=outcome.restored_revision is not None,
                retiring=outcome.removal is not Removal.NEEDS_FORCE,
                drop_storage=outcome.removal is Removal.DESTROY,
                arriving=frozenset(
                    key.package_id
                    for key in edit.changes
                    if key.type == "object_extension" and not edit.ledger.entry(key)
                ),
                cipher=edit.cipher,
                members=edit.members,
                zone_of=edit.zone_of,
                seed_rows=sum(len(seed.live.document()["records"]) for seed in outcome.seeds),
            )
            layouts, storage.steps = tables.layouts, list(tables.steps)
            option_moves = tables.option_moves
        refuse_former_options(edit, option_moves, {name: each.after for name, each in changes.items() if each.after})
        if outcome.seeds:
            storage.seeded = _load_seeds(edit, outcome, changes, layouts)
    except RefusedError:
        raise
    except TenonError as error:
        if error.reason.http_status >= 500:
            raise
        raise RefusedError(error, dict.fromkeys(_culprits(edit, outcome, error), error)) from None
    if outcome.purge:
        storage.steps += schema_changes.purge(editor, revision=revision, ids=list(outcome.purge))
    storage.rewritten_rows = editor.rewritten_rows
    for name, layout in layouts.items():
        key = layout_key(name)
        if layout or edit.ledger.entry(key):
            storage.layouts[key] = Entry(key, edit.content(key, jsontext.load(layout.dump()))) if layout else None
    return storage


def _rename(
    changes: dict[str, schema_changes.ObjectChange], renamed: dict[str, str]
) -> list[schema_changes.ObjectChange]:
    """Makes one change of each pair. Returns the removals of objects that took a name which a rollback wants back."""
    displaced = []
    for old, new in renamed.items():
        source, change = changes.get(old), changes.get(new)
        if source and source.layout and change and change.after and change.after.has_table:
            if change.layout:
                displaced.append(replace(change, after=None, restore=None))
            changes[new] = replace(change, before=source.before, layout=source.layout, former_name=old)
            changes[old] = replace(source, layout=None)
    return displaced


def _object_change(
    edit: Edit, change: registry_pb2.ObjectChange, versions: VersionChanges, restored: int | None
) -> schema_changes.ObjectChange:
    name, before, after = change.name, _definition(change.before), _definition(change.after)
    past = None if restored is None else layout_at(edit, name, restored)
    if past is None or after is None:
        return schema_changes.ObjectChange(name, before, after, _layout(change.layout), versions=versions.of(name))
    # The fields of packages that this edit leaves alone keep today's columns.
    changed = (key for key in edit.changes if key.name == name and key.type in OBJECT_PARTS)
    parts = frozenset(None if key.type == "object" else key.package_id for key in changed)
    return schema_changes.ObjectChange(name, before, after, _layout(change.layout), past, parts)


def _load_seeds(
    edit: Edit,
    outcome: Outcome[object],
    changes: dict[str, schema_changes.ObjectChange],
    layouts: dict[str, Layout | None],
) -> SeedReport:
    @cache
    def stored_object(name: str) -> StoredObject | None:
        if name.startswith("sys_"):
            return None
        if change := changes.get(name):
            definition, layout = change.after, layouts.get(name, change.layout)
        else:
            found = edit.registry.GetObject(registry_pb2.GetObjectRequest(at=edit.position, object=name))
            definition, layout = _definition(found.effective), _layout(found.layout)
        return StoredObject(definition, layout) if definition and layout else None

    return load_seeds(
        edit.ledger.tx,
        [Seed(entry.key.package_id, entry.key.name, with_secrets(edit, entry)) for entry in outcome.seeds],
        stored_object,
        organization_id=edit.author.organization_id,
        user_id=edit.author.user_id,
        cipher=edit.cipher,
        posture=edit.author.posture,
        timezone=edit.author.timezone,
        hooks=hooks_after(edit),
        again=outcome.mode is LoadMode.RESEED,
        members=edit.members,
        upgraded=frozenset(
            package_id
            for package_id in {seed.key.package_id for seed in outcome.seeds}
            if outcome.mode is LoadMode.INSTALL and edit.ledger.entry(package_key(package_id))
        ),
    )


def _culprits(edit: Edit, outcome: Outcome[object], error: TenonError) -> list[Key]:
    if error.reason is not Reason.DESTRUCTIVE_CHANGE:
        return [entry.key for entry in outcome.seeds]
    names = {issue.get("object") for issue in error.details.get("issues", ())}
    return [key for key in edit.changes if key.type in OBJECT_PARTS and key.name in names]


def _definition(effective: Json) -> ObjectDefinition | None:
    return ObjectDefinition.load(effective.text) if effective.text else None


def _layout(layout: Json) -> Layout | None:
    return Layout.load(layout.text) if layout.text else None
