"""A package's manifest."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from tenon_model import limits
from tenon_model.errors import Findings, Issue, Reason, quoted, refusal
from tenon_model.items.reference_sites.walk import dig
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document
from tenon_model.packages.versions import admits_major, is_range, is_version
from tenon_model.shapes import Shape, read

PROTOCOL = 17
"""The major version of ObjectStack's protocol that Tenon implements."""

COLLECTIONS = {"views": ALL_TYPES["view"]} | {
    kind.artifact_key: kind for kind in ALL_TYPES.values() if kind.artifact_key
}
"""The keys of an artifact that list items."""

_ID = re.compile(r"[a-z0-9][a-z0-9-]*(\.[a-z0-9][a-z0-9-]*)+")
_NAMESPACE = re.compile(r"[a-z][a-z0-9_]{1,19}")
_ENGINE_KEYS = (("engines", "protocol"), ("engines", "platform"), ("engine", "objectstack"))


def _id(text: str) -> str:
    if len(text) > limits.KEY_LENGTH:
        raise ValueError(f"has {len(text)} characters, and the limit is {limits.KEY_LENGTH}")
    if not _ID.fullmatch(text):
        rule = "two or more parts of lower-case letters, digits and hyphens, joined by dots, as in 'com.example.crm'"
        raise ValueError(f"{quoted(text)} is not a package id. Use {rule}.")
    return text


def _name(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _version(text: str) -> str:
    if not is_version(text):
        raise ValueError(f"{quoted(text)} is not a version. Use three whole numbers, as in '1.0.0'.")
    return text


def _namespace(text: str) -> str:
    if not _NAMESPACE.fullmatch(text):
        rule = "2 to 20 lower-case letters, digits and underscores, starting with a letter"
        raise ValueError(f"{quoted(text)} is not a namespace. Use {rule}.")
    return text


def _range(text: str) -> str:
    if not is_range(text):
        rule = f"npm's form, as in '^1.2.0' or '>=1.0.0 <2', in at most {limits.KEY_LENGTH} characters"
        raise ValueError(f"{quoted(text)} is not a version range. Use {rule}.")
    return text


_Id = Annotated[str, AfterValidator(_id)]


class Engines(Shape):
    """The versions of the platform that a package asks for."""

    protocol: str | None = None
    platform: str | None = None


class Manifest(Shape):
    """The schema of a package's manifest."""

    id: _Id
    name: Annotated[str, AfterValidator(_name)]
    version: Annotated[str, AfterValidator(_version)]
    type: Literal[
        "app", "module", "plugin", "ui", "driver", "server", "theme", "agent", "objectql", "gateway", "adapter"
    ]
    namespace: Annotated[str, AfterValidator(_namespace)] | None = None
    description: str | None = None
    scope: Literal["project", "system", "cloud"] = "project"
    dependencies: dict[_Id, Annotated[str, AfterValidator(_range)]] = Field(default_factory=dict)
    """A range of versions, by package id."""
    engines: Engines | None = None
    engine: dict[str, Any] | None = None


def read_manifest(document: Document, *, authored: bool) -> Document:
    """The manifest to store. An authored package's needs only an id."""
    manifest = _with_defaults(document) if authored else dict(document)
    if issues := inspect_manifest(manifest).errors:
        raise refusal(Reason.VALIDATION_ERROR, "The manifest is not valid", issues)
    if issue := protocol_issue(manifest):
        raise refusal(Reason.OS_PROTOCOL_INCOMPATIBLE, f"Package {quoted(manifest['id'])} cannot run here", [issue])
    return manifest


def inspect_manifest(document: Document) -> Findings:
    if isinstance(needed := document.get("dependencies"), dict) and len(needed) > limits.PACKAGES:
        message = f"there are {len(needed):,}, and the limit is {limits.PACKAGES:,}"
        return Findings([Issue("dependencies", message, "limit")])
    manifest, findings = read(Manifest, document)
    if manifest and manifest.id in manifest.dependencies:
        findings.errors.append(Issue(f"dependencies.{manifest.id}", "a package cannot depend on itself"))
    findings.errors += [
        Issue(key, "a manifest holds no items. Save them into the package, or install them as an artifact.")
        for key, value in document.items()
        if holds_items(key, value)
    ]
    return findings


def holds_items(key: str, value: Any) -> bool:
    """A manifest has keys of its own named `objects` and `permissions`, but those list text."""
    return key in COLLECTIONS and isinstance(value, list) and any(isinstance(entry, dict) for entry in value)


def protocol_issue(manifest: Document) -> Issue | None:
    """Only the first range that is stated counts, and only by major version."""
    for path in _ENGINE_KEYS:
        if isinstance(wanted := dig(manifest, *path), str) and wanted.strip():
            if not is_range(wanted):
                message = f"{quoted(wanted)} is not a version range. Use npm's form, as in '^{PROTOCOL}'."
                return Issue(".".join(path), message, "protocol")
            if admits_major(wanted, PROTOCOL):
                return None
            message = (
                f"it needs protocol {quoted(wanted)}, and Tenon implements {PROTOCOL}. Use a build for {PROTOCOL}."
            )
            return Issue(".".join(path), message, "protocol")
    return None


def namespace_of(package_id: str) -> str | None:
    """The namespace that an id suggests: `com.example.field-sales` gives `field_sales`."""
    last = re.sub("[^a-z0-9_]", "_", package_id.rpartition(".")[2].lower()).lstrip("0123456789_")[:20]
    return last if _NAMESPACE.fullmatch(last) else None


def _with_defaults(document: Document) -> Document:
    package_id = document.get("id")
    # Without a usable id the manifest is refused, and the name should not be blamed as well.
    name = package_id if isinstance(package_id, str) and package_id.strip() else "unnamed"
    defaults = {"name": name, "version": "0.1.0", "type": "app", "namespace": namespace_of(name)}
    return document | {key: value for key, value in defaults.items() if value and document.get(key) is None}
