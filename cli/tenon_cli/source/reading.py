"""A package's folder, or an artifact file, as one artifact that knows where each of its parts came from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from tenon_cli.source.files import TOO_LARGE, SourceFile
from tenon_cli.source.layout import EXTRAS, MANIFEST, find_files
from tenon_cli.source.problems import Problem, Report
from tenon_model import limits
from tenon_model.errors import Issue, Reason, TenonError
from tenon_model.items.documents import is_view_container, name_key
from tenon_model.items.types import ItemType
from tenon_model.jsontext import Document
from tenon_model.packages.artifacts import inspect_artifact
from tenon_model.packages.bundles import Bundle
from tenon_model.packages.manifests import COLLECTIONS

_PART = re.compile(r"manifest\b|\w+\[\d+\]")
_UNUSED_SCRIPT = (
    "this is not read: a script is ITEM.js, or FLOW.NODE_ID.js, beside the file of an item whose body has no `source`"
)
_MENTION = re.compile(rf"(?<=defined at )(?:{_PART.pattern})")


@dataclass(slots=True)
class Source:
    """An artifact, with the files that it was read from."""

    path: Path
    artifact: Document = field(default_factory=dict)
    bundles: list[Bundle] = field(default_factory=list)
    """With the items that are sound."""
    report: Report = field(default_factory=Report)
    files: dict[str, SourceFile] = field(default_factory=dict)
    """By the path of their document in the artifact, which is empty for an artifact file and for the extras."""
    unread: set[str] = field(default_factory=set)
    """The likely names of the items whose files could not be read."""

    def locate(self, issue: Issue) -> Problem:
        """`issue` has its path in the artifact."""
        part = match[0] if (match := _PART.match(issue.path)) and match[0] in self.files else ""
        message = _MENTION.sub(lambda at: str(self.files[at[0]].path) if at[0] in self.files else at[0], issue.message)
        file = self.files.get(part) or self.files[MANIFEST]
        return file.problem(Issue(issue.path.removeprefix(part).removeprefix("."), message))

    def locate_in_item(self, type_name: str, name: str, issue: Issue) -> Problem | None:
        items = (
            item for bundle in self.bundles for item in bundle.items if (item.type, item.name) == (type_name, name)
        )
        return next((self.locate(item.locate(issue)) for item in items), None)

    def add(self, errors: Iterable[Issue], warnings: Iterable[Issue]) -> None:
        self.report.errors += map(self.locate, errors)
        self.report.warnings += map(self.locate, warnings)


def read_source(path: Path) -> Source:
    """Judges each document by itself. What it finds is in the report."""
    source = Source(path)
    if path.is_dir():
        _read_folder(source)
    elif path.stem.lower() == MANIFEST:
        raise TenonError(
            Reason.INVALID_REQUEST, f"{path} is only a package's manifest. Give its folder, {path.parent}."
        )
    elif path.is_file():
        source.files[""] = file = SourceFile(path)
        source.artifact, source.report.errors = file.document, file.problems
        if file.problems:
            return source
    else:
        raise TenonError(Reason.RESOURCE_NOT_FOUND, f"There is no folder or file {path}.")
    source.bundles, issues = inspect_artifact(source.artifact)
    if MANIFEST in source.files and source.files[MANIFEST].problems:
        issues = [issue for issue in issues if not issue.path.startswith(MANIFEST)]
    source.add(issues, (issue for bundle in source.bundles for issue in bundle.advisories))
    return source


def named(kind: ItemType, file: SourceFile) -> Document:
    """An item that states no name is named after its file."""
    body, key = file.document, name_key(kind)
    return body if key in body or (kind.name == "view" and is_view_container(body)) else {key: file.path.stem} | body


def _read_folder(source: Source) -> None:
    layout = find_files(source.path) if _has_manifest(source.path) else None
    if layout is None or MANIFEST not in layout.own:
        message = f"{source.path} holds no package: it has no {MANIFEST}.yaml. To begin one, run `tenon init`."
        raise TenonError(Reason.RESOURCE_NOT_FOUND, message)
    source.report = layout.report
    source.files[MANIFEST] = manifest = SourceFile(layout.own[MANIFEST])
    source.report.errors += manifest.problems
    source.artifact[MANIFEST] = dict(manifest.document)
    if type(version := manifest.document.get("version")) in (int, float):  # `version: 1.0` needs more than quotes
        source.artifact[MANIFEST]["version"] = str(version)
    if EXTRAS in layout.own:
        _read_extras(source, SourceFile(layout.own[EXTRAS]))
    size, unused = 0, set(layout.scripts)
    for kind, path in layout.items:
        file = SourceFile(path)
        file.read_scripts(kind.name, layout.scripts)
        unused -= set(file.scripts.values())
        if (size := size + file.size) > limits.BODY_BYTES and not file.problems:
            raise TenonError(Reason.PAYLOAD_TOO_LARGE, f"With {path}, the package is {TOO_LARGE}.")
        if file.problems:
            source.report.errors += file.problems
            source.unread.add(path.stem)
            size -= file.size
            continue
        listed = source.artifact.setdefault(str(kind.artifact_key), [])
        source.files[f"{kind.artifact_key}[{len(listed)}]"] = file
        listed.append(named(kind, file))
    source.report.warnings += (Problem(str(path), 1, _UNUSED_SCRIPT) for path in unused if not source.unread)


def _has_manifest(folder: Path) -> bool:
    return any(entry.stem.lower() == MANIFEST for entry in folder.iterdir())


def _read_extras(source: Source, file: SourceFile) -> None:
    source.files[""] = file
    source.report.errors += file.problems
    for key, value in file.document.items():
        if key in COLLECTIONS or key in (MANIFEST, "packages"):
            problem = file.problem(Issue(key, "belongs in files of its own, not among the extras"))
            source.report.errors.append(problem)
        else:
            source.artifact[key] = value
