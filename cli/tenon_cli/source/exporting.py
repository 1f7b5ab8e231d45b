"""Makes a folder hold an exported package, and touches no more of it than that needs."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from tenon_cli.source import scripts
from tenon_cli.source.files import SUFFIXES, SourceFile, text_for, write_file
from tenon_cli.source.layout import EXTRAS, MANIFEST, PackageFiles, find_files
from tenon_cli.source.reading import named
from tenon_model import jsontext
from tenon_model.errors import Reason, TenonError
from tenon_model.items.checksums import checksum
from tenon_model.items.documents import name_key
from tenon_model.items.secrets import without_secrets
from tenon_model.items.seed_secrets import column_path, split_cells
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE
from tenon_model.packages.artifacts import OMITTED
from tenon_model.packages.manifests import COLLECTIONS

_LONGEST_STEM = 200


@dataclass(slots=True)
class Edits:
    """The files that an export creates, overwrites and deletes."""

    create: dict[Path, Document | str] = field(default_factory=dict)
    overwrite: dict[Path, Document | str] = field(default_factory=dict)
    delete: list[Path] = field(default_factory=list)

    def carry_out(self) -> None:
        for path, content in (self.create | self.overwrite).items():
            write_file(path, content if isinstance(content, str) else text_for(path, content))
        for path in self.delete:
            path.unlink()


def edits_for(target: Path, artifact: Document) -> Edits:
    """A file that already means the same stays as it is, with its comments and its secrets."""
    if target.suffix.lower() in SUFFIXES and not target.is_dir():
        if not target.exists():
            return Edits(create={target: artifact})
        unchanged = jsontext.dump(SourceFile(target).document) == jsontext.dump(artifact)
        return Edits(overwrite={} if unchanged else {target: artifact})
    layout = find_files(target) if target.exists() else PackageFiles()
    _require_same_package(target, layout, artifact[MANIFEST]["id"])

    wanted, edits = _documents(artifact), Edits()
    files = [(stem, "", SourceFile(path)) for stem, path in layout.own.items()]
    for kind, path in layout.items:
        file = SourceFile(path)
        file.read_scripts(kind.name, layout.scripts)
        file.document = named(kind, file)
        files.append((kind.name, str(file.document.get(name_key(kind), "")), file))
    for type_name, name, file in files:
        document = wanted.pop((type_name, name), None)
        masked = (
            split_cells(file.document, _omitted_fields(artifact, name))[0] if type_name == "seed" else file.document
        )
        shareable, _ = without_secrets(PACKAGE if type_name == EXTRAS else type_name, masked)
        if document is None:
            edits.delete += [file.path, *file.scripts.values()]
        elif checksum(type_name, document) != checksum(type_name, shareable):
            _update(edits, type_name, file, shareable, document)
    taken = {path for _, path in layout.items}
    for (type_name, name), document in wanted.items():
        path = target / _file_name(type_name, name)
        if path in taken and path not in edits.delete:  # a file may hold an item of another name than its own
            path = path.with_stem(_with_digest(name))
        _add(edits, type_name, path, document, layout.scripts)
    return edits


def _update(edits: Edits, type_name: str, file: SourceFile, held: Document, document: Document) -> None:
    """Each source stays where it is: in its own file, or in the item's."""

    def has_file(path: Path, _: str) -> bool:
        return path in file.scripts.values()

    old_item, old_sources = scripts.without_sources(type_name, held, file.path, has_file)
    item, sources = scripts.without_sources(type_name, document, file.path, has_file)
    if checksum(type_name, item) != checksum(type_name, old_item):
        edits.overwrite[file.path] = item
    edits.overwrite |= {path: source for path, source in sources.items() if source != old_sources.get(path)}
    edits.delete += (path for path in file.scripts.values() if path not in sources)


def _add(edits: Edits, type_name: str, path: Path, document: Document, present: set[Path]) -> None:
    """A source of several lines gets a file, unless another file has its name."""

    def gets_file(script: Path, source: str) -> bool:
        return "\n" in source and (script not in present or script in edits.delete)

    item, sources = scripts.without_sources(type_name, document, path, gets_file)
    contents: dict[Path, Document | str] = {path: item, **sources}
    for file, content in contents.items():
        if file in edits.delete:
            edits.delete.remove(file)
            edits.overwrite[file] = content
        else:
            edits.create[file] = content


def _require_same_package(target: Path, layout: PackageFiles, package_id: str) -> None:
    if MANIFEST in layout.own:
        ours = SourceFile(layout.own[MANIFEST]).document.get("id") == package_id
    else:
        ours = not layout.own and not layout.items
    if not ours:
        first = layout.own.get(MANIFEST) or layout.own.get(EXTRAS) or layout.items[0][1]
        message = f"{target} holds files that are not those of {package_id}, such as {first}. Choose another folder."
        raise TenonError(Reason.RESOURCE_CONFLICT, message)


def _documents(artifact: Document) -> dict[tuple[str, str], Document]:
    documents = {(MANIFEST, ""): artifact[MANIFEST]}
    for key, value in artifact.items():
        if kind := COLLECTIONS.get(key):
            documents |= {(kind.name, body[name_key(kind)]): body for body in value}
        elif key not in (MANIFEST, OMITTED):
            documents.setdefault((EXTRAS, ""), {})[key] = value
    return documents


def _omitted_fields(artifact: Document, seed: str) -> set[str]:
    omitted = (secret for secret in artifact.get(OMITTED, ()) if (secret["type"], secret["name"]) == ("seed", seed))
    return {secret["path"].removeprefix(column_path("")) for secret in omitted}


def _file_name(type_name: str, name: str) -> str:
    if type_name not in ALL_TYPES:
        return f"{type_name}.yaml"
    # The server's names hold no slash, but a path is not built on trust.
    stem = name if len(name) <= _LONGEST_STEM and Path(name).name == name else _with_digest(name)
    return f"{ALL_TYPES[type_name].plural}/{stem}.yaml"


def _with_digest(name: str) -> str:
    return f"{Path(name).name[:_LONGEST_STEM]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
