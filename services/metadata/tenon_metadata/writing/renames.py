"""Finds the objects that an edit renames."""

from tenon_metadata.writing.edit import Edit, RefusedError
from tenon_metadata.writing.versions import VersionChanges
from tenon_model.errors import Reason, TenonError, quoted
from tenon_model.keys import Key, layout_key
from tenon_model.objects.layout import Layout
from tenon_model.objects.renames import earlier_names


def renamed_objects(edit: Edit, restored: int | None = None) -> dict[str, str]:
    """Each new name, by the old one. An object takes records only from one that leaves its own package."""
    objects = {key: entry for key, entry in edit.changes.items() if key.type == "object"}
    staying = {key.name for key, entry in objects.items() if entry}
    leaving = {key.name: key for key, entry in objects.items() if entry is None and key.name not in staying}
    tables = {layout.table_id: name for name in leaving if (layout := layout_at(edit, name))}
    versions = VersionChanges(edit, restoring=restored is not None) if leaving else None
    renamed: dict[str, str] = {}
    for key, entry in objects.items():
        is_new = entry and not edit.ledger.holders("object", key.name)
        version = versions.of(key.name).get(key.package_id) if versions and is_new else None
        past = layout_at(edit, key.name, restored) if restored is not None and leaving else version and version.layout
        if entry and past:
            if past.table_id in tables:
                renamed[tables[past.table_id]] = key.name
        elif entry and is_new and restored is None:
            earlier = earlier_names(entry.live.document())
            own = [name for name, old in leaving.items() if old.package_id == key.package_id]
            sources = [name for name in earlier if name in own]
            if version and version.downgrade:
                sources += [name for name in own if {key.name, *earlier} & _earlier_names(edit, leaving[name])]
            elif not sources:
                _refuse_staying(edit, key, earlier)
            if sources and renamed.setdefault(sources[0], key.name) != key.name:
                message = f"{quoted(renamed[sources[0]])} is also renamed from {quoted(sources[0])}."
                raise _refusal(key, f"{message} Only one object can take its records.")
    return renamed


def remove_former_objects(edit: Edit) -> None:
    """For a save or a publish, which cannot delete: the object goes from under its old name, in the same commit.

    So does a package's extension of it, if the package extends the new name.
    """
    for key, entry in list(edit.changes.items()):
        if key.type == "object" and entry and not edit.ledger.holders("object", key.name):
            earlier = (key._replace(name=name) for name in earlier_names(entry.live.document()))
            if (old := next(filter(edit.ledger.entry, earlier), None)) and old not in edit.changes:
                _remove_object(edit, old, key)


def remove_later_name(edit: Edit, key: Key, restored: int) -> None:
    """For the rollback of one object to before it was renamed."""
    if key.type == "object" and not edit.ledger.entry(key) and (past := layout_at(edit, key.name, restored)):
        for other in (entry.key for entry in edit.ledger.items_of(key.package_id) if entry.key.type == "object"):
            if (layout := layout_at(edit, other.name)) and layout.table_id == past.table_id:
                _remove_object(edit, other, key)


def layout_at(edit: Edit, name: str, revision: int | None = None) -> Layout | None:
    """None stands for the revision before the edit."""
    key = layout_key(name)
    entry = edit.ledger.entry(key) if revision is None else edit.ledger.history.at_revision(key, revision)
    return Layout.load(entry.base.text) if entry else None


def _remove_object(edit: Edit, old: Key, new: Key) -> None:
    edit.remove(old)
    for extension in edit.ledger.holders("object_extension", old.name).values():
        if edit.changes.get(extension.key._replace(name=new.name)):
            edit.remove(extension.key)


def _earlier_names(edit: Edit, key: Key) -> set[str]:
    entry = edit.ledger.entry(key)
    return set(earlier_names(entry.live.document())) if entry else set()


def _refuse_staying(edit: Edit, key: Key, earlier: tuple[str, ...]) -> None:
    """Whatever names the old object would go on naming it, and its restrictions would not follow the records."""
    for name in earlier:
        if edit.ledger.entry(old := key._replace(name=name)) and edit.after(old):
            message = f"{quoted(key.name)} is renamed from {quoted(name)}, which stays."
            raise _refusal(key, f"{message} Use the old name again only in a later change, or remove `renamedFrom`.")


def _refusal(key: Key, message: str) -> RefusedError:
    error = TenonError(Reason.RESOURCE_CONFLICT, message, object=key.name)
    return RefusedError(error, {key: error})
