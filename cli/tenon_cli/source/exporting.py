"""Makes a folder hold an exported package, and touches no more of it than that needs."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from tenon_cli.source.files import SUFFIXES, SourceFile, text_for, write_file
from tenon_cli.source.layout import EXTRAS, MANIFEST, PackageFiles, survey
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

    create: dict[Path, Document] = field(default_factory=dict)
    overwrite: dict[Path, Document] = field(default_factory=dict)
    delete: list[Path] = field(default_factory=list)

    def carry_out(self) -> None:
        for path, document in (self.create | self.overwrite).items():
            write_file(path, text_for(path, document))
        for path in self.delete:
            path.unlink()


def edits_for(target: Path, artifact: Document) -> Edits:
    """A file that already means the same stays as it is, with its comments and its secrets."""
    if target.suffix.lower() in SUFFIXES and not target.is_dir():
        if not target.exists():
            return Edits(create={target: artifact})
        unchanged = jsontext.dump(SourceFile(target).document) == jsontext.dump(artifact)
        return Edits(overwrite={} if unchanged else {target: artifact})
    layout = survey(target) if target.exists() else PackageFiles()
    _require_same_package(target, layout, artifact[MANIFEST]["id"])

    wanted, edits = _documents(artifact), Edits()
    files = [(stem, "", SourceFile(path)) for stem, path in layout.own.items()]
    for kind, path in layout.items:
        file = SourceFile(path)
        file.document = named(kind, file)
        files.append((kind.name, str(file.document.get(name_key(kind), "")), file))
    for type_name, name, file in files:
        document = wanted.pop((type_name, name), None)
        masked = (
            split_cells(file.document, _omitted_fields(artifact, name))[0] if type_name == "seed" else file.document
        )
        shareable, _ = without_secrets(PACKAGE if type_name == EXTRAS else type_name, masked)
        if document is None:
            edits.delete.append(file.path)
        elif checksum(type_name, document) != checksum(type_name, shareable):
            edits.overwrite[file.path] = document
    taken = {path for _, path in layout.items}
    for (type_name, name), document in wanted.items():
        path = target / _file_name(type_name, name)
        if path in edits.delete:
            edits.delete.remove(path)
            edits.overwrite[path] = document
        else:  # a file may hold an item of another name than its own
            edits.create[path.with_stem(_with_digest(name)) if path in taken else path] = document
    return edits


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
