"""Reads and writes artifacts: the JSON files that ObjectStack's compiler makes of an app."""

import graphlib
from collections.abc import Sequence
from typing import Any

import msgspec

from tenon_model import limits
from tenon_model.errors import Findings, Issue, Reason, quoted, refusal
from tenon_model.items import sharing_rules
from tenon_model.items.endpoints import namespace_issue
from tenon_model.items.secrets import without_secrets
from tenon_model.items.types import ALL_TYPES
from tenon_model.jsontext import Document
from tenon_model.keys import PACKAGE
from tenon_model.packages.bundles import Bundle, in_load_order
from tenon_model.packages.contents import has_actions_that_are_no_items, read_items
from tenon_model.packages.manifests import COLLECTIONS, holds_items, inspect_manifest, namespace_of, protocol_issue

OMITTED = "omittedSecrets"
_INNER_ACTIONS = "innerActionsAreItems"
_OMITTED_KEYS = ("type", "name", "path")
_MANIFEST_KEYS = frozenset(
    {
        *("id", "name", "version", "type", "namespace", "description", "scope", "dependencies", "engines", "engine"),
        *("defaultDatasource", "navigationContributions", "contributes", "runtime", "packaging", "main", "integrity"),
    }
)
_PRECEDENCE = (
    Reason.INVALID_ARTIFACT_PACKAGES,
    Reason.INVALID_ARTIFACT_PACKAGE_ENTRY,
    Reason.PLUGIN_MANIFEST_INVALID,
    Reason.OS_PROTOCOL_INCOMPATIBLE,
    Reason.DUPLICATE_ARTIFACT_PACKAGE,
    Reason.DUPLICATE_ARTIFACT_OBJECT_NAME,
    Reason.INVALID_METADATA,
)


class _Package(msgspec.Struct):
    """One package's share of an artifact, sorted but not yet checked."""

    path: str
    """Of its manifest's keys."""
    manifest: Document = msgspec.field(default_factory=dict)
    lists: list[tuple[str, str, Any]] = msgspec.field(default_factory=list)
    extras: Document = msgspec.field(default_factory=dict)
    advisories: list[Issue] = msgspec.field(default_factory=list)
    omitted: list[Document] = msgspec.field(default_factory=list)
    inner_actions: bool = True


class _Problems:
    """Everything that is wrong with an artifact. The most basic problem gives the refusal its reason."""

    def __init__(self) -> None:
        self._issues: dict[Reason, list[Issue]] = {reason: [] for reason in _PRECEDENCE}

    def add(self, reason: Reason, *issues: Issue) -> None:
        self._issues[reason] += issues

    def __len__(self) -> int:
        return sum(map(len, self._issues.values()))

    def all(self) -> list[Issue]:
        return [issue for issues in self._issues.values() for issue in issues]

    def refuse_if_any(self) -> None:
        for reason, issues in self._issues.items():
            if issues:
                raise refusal(reason, "The artifact was refused", self.all())


def read_artifact(artifact: Document) -> list[Bundle]:
    """Its packages, each after those that it depends on. A refusal lists every problem, by its path in the artifact."""
    problems = _Problems()
    bundles = _bundles(artifact, problems)
    problems.refuse_if_any()
    return bundles


def inspect_artifact(artifact: Document) -> tuple[list[Bundle], list[Issue]]:
    """Its packages with their sound items, and the problems found. A manifest may be one that is at fault."""
    problems = _Problems()
    return _bundles(artifact, problems), problems.all()


def _bundles(artifact: Document, problems: _Problems) -> list[Bundle]:
    bundles = []
    objects: dict[str, str] = {}
    room = limits.ITEMS_PER_ARTIFACT
    for package in _packages(artifact, problems):
        if len(problems) >= limits.DESCRIBED_ISSUES:
            break
        findings = Findings(advisories=package.advisories)
        items = read_items(
            package.lists, _namespace(package.manifest), findings, room, inner_actions=package.inner_actions
        )
        room -= len(items)
        for path, item in items.items():
            if item.type == "api" and (cause := namespace_issue(item.body, package.manifest.get("namespace"))):
                findings.errors.append(Issue(f"{path}.path", cause, "namespace"))
        problems.add(Reason.INVALID_METADATA, *findings.errors)
        own = {item.name: path for path, item in items.items() if item.type == "object"}
        for name in sorted(own.keys() & objects.keys()):
            message = f"the object {quoted(name)} is already defined at {objects[name]}, and can have only one owner"
            problems.add(Reason.DUPLICATE_ARTIFACT_OBJECT_NAME, Issue(own[name], message, "duplicate"))
        objects |= own
        extras = dict(sorted(package.extras.items()))
        ordered = in_load_order(items.values())
        bundles.append(Bundle(package.manifest, ordered, extras, tuple(findings.advisories), tuple(package.omitted)))
    return bundles


def read_manifests(artifact: Document) -> list[Document]:
    """The manifests that `read_artifact` would give, without a look at the items."""
    problems = _Problems()
    packages = _packages(artifact, problems)
    problems.refuse_if_any()
    return [package.manifest for package in packages]


def main_package(artifact: Document, package_ids: Sequence[str]) -> str:
    """Among an artifact's packages, the one that its top level names, or else the last."""
    top = artifact["manifest"] if isinstance(artifact.get("manifest"), dict) else artifact
    return str(top["id"]) if top.get("id") in package_ids else package_ids[-1]


def write_artifact(bundle: Bundle) -> Document:
    """The nested form. Secrets are left out, and listed under `omittedSecrets`."""
    artifact: Document = {"manifest": bundle.manifest}
    extras, paths = without_secrets(PACKAGE, dict(sorted(bundle.extras.items())))
    places = [(PACKAGE, bundle.manifest["id"], path) for path in paths]
    for item in in_load_order(bundle.items):
        body, paths = without_secrets(item.type, item.body)
        artifact.setdefault(str(ALL_TYPES[item.type].artifact_key), []).append(body)
        places += ((item.type, item.name, path) for path in paths)
    if rules := artifact.get(sharing_rules.KEY):  # they replace those of the same names among the extras
        names = [rule["name"] for rule in rules]
        extras = extras | {
            sharing_rules.KEY: rules
            + [body for body, _ in sharing_rules.in_extras(extras) if body.get("name") not in names]
        }
    if has_actions_that_are_no_items(bundle.items):
        artifact[_INNER_ACTIONS] = False
    earlier = [tuple(secret[key] for key in _OMITTED_KEYS) for secret in bundle.omitted]
    omitted = [dict(zip(_OMITTED_KEYS, secret, strict=True)) for secret in dict.fromkeys([*earlier, *places])]
    return artifact | extras | ({OMITTED: omitted} if omitted else {})


def _packages(artifact: Document, problems: _Problems) -> list[_Package]:
    if artifact.get("packages") is not None:
        packages = _several(artifact, problems)
    elif "manifest" not in artifact:
        packages = [_flat(artifact, "")]
    elif isinstance(artifact["manifest"], dict):
        packages = [_nested(artifact)]
    else:
        problems.add(Reason.PLUGIN_MANIFEST_INVALID, Issue("manifest", "must be an object", "schema"))
        return []
    sound = True
    for package in packages:
        found = inspect_manifest(package.manifest)
        sound = sound and not found.errors
        problems.add(Reason.PLUGIN_MANIFEST_INVALID, *(issue.under(package.path) for issue in found.errors))
        package.advisories += [issue.under(package.path) for issue in found.advisories]
        if issue := protocol_issue(package.manifest):
            problems.add(Reason.OS_PROTOCOL_INCOMPATIBLE, issue.under(package.path))
    return _in_dependency_order(packages, problems) if sound else packages


def _flat(document: Document, path: str) -> _Package:
    package = _Package(path, {key: value for key, value in document.items() if key in _MANIFEST_KEYS})
    # ObjectStack's own export is flat, and may state neither.
    package.manifest.setdefault("name", str(document.get("id") or "unnamed"))
    package.manifest.setdefault("type", "app")
    _sort_keys({key: value for key, value in document.items() if key not in _MANIFEST_KEYS}, path, package)
    return package


def _nested(artifact: Document) -> _Package:
    manifest = artifact["manifest"]
    package = _Package("manifest", {key: value for key, value in manifest.items() if not holds_items(key, value)})
    _sort_keys({key: value for key, value in manifest.items() if key not in package.manifest}, "manifest", package)
    _sort_keys(artifact, "", package)
    return package


def _sort_keys(document: Document, path: str, package: _Package) -> None:
    for key, value in document.items():
        if key in COLLECTIONS:
            package.lists.append((f"{path}.{key}" if path else key, key, value))
        elif key == _INNER_ACTIONS and isinstance(value, bool):
            package.inner_actions = value
        elif key == OMITTED:
            package.omitted += [
                {part: entry[part] for part in _OMITTED_KEYS}
                for entry in (value if isinstance(value, list) else ())
                if isinstance(entry, dict) and all(isinstance(entry.get(part), str) for part in _OMITTED_KEYS)
            ]
        elif key not in ("manifest", "packages"):
            package.extras[key] = value


def _several(artifact: Document, problems: _Problems) -> list[_Package]:
    entries = artifact["packages"]
    if not isinstance(entries, list) or not 0 < len(entries) <= limits.PACKAGES:
        message = f"must be a list of 1 to {limits.PACKAGES:,} packages"
        problems.add(Reason.INVALID_ARTIFACT_PACKAGES, Issue("packages", message))
        return []
    packages = []
    for index, entry in enumerate(entries):
        if isinstance(entry, dict) and isinstance(entry.get("manifest"), dict) and COLLECTIONS.keys().isdisjoint(entry):
            packages.append(_flat(entry["manifest"], f"packages[{index}].manifest"))
        else:
            message = """must be {"manifest": ...}, with the package's lists of items beside its id in there"""
            problems.add(Reason.INVALID_ARTIFACT_PACKAGE_ENTRY, Issue(f"packages[{index}]", message))
    if packages:
        # The top level repeats the packages' content. What it adds belongs to the package that it names.
        top = _nested(artifact) if isinstance(artifact.get("manifest"), dict) else _flat(artifact, "")
        main = next((each for each in packages if each.manifest.get("id") == top.manifest.get("id")), packages[-1])
        repeated = {key for package in packages for key in package.extras}
        main.extras |= {key: value for key, value in top.extras.items() if key not in repeated}
        main.lists += _beyond(top, packages)
    return packages


def _beyond(top: _Package, packages: list[_Package]) -> list[tuple[str, str, Any]]:
    """The top level's lists, with only the entries that no package has in any form."""
    held = {
        subject
        for package in packages
        for _, key, entries in package.lists
        for entry in _entries(entries)
        for subject in (
            *_subjects(key, entry),
            *(("action", each.get("name")) for each in _entries(entry.get("actions"))),
        )
        if isinstance(subject[1], str)
    }
    rest = (
        (path, key, [entry for entry in _entries(entries) if held.isdisjoint(_subjects(key, entry))])
        for path, key, entries in top.lists
    )
    return [each for each in rest if each[2]]


def _subjects(key: str, entry: Document) -> list[tuple[str, str]]:
    """What an entry is known by. A view is also known by its object, since a container stands for several."""
    kind = COLLECTIONS[key].name
    names = [name for part in ("name", "extend", "object") if isinstance(name := entry.get(part), str)] or [""]
    return [(kind, name) for name in (names if kind == "view" else names[:1])]


def _entries(listed: Any) -> list[Document]:
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def _in_dependency_order(packages: list[_Package], problems: _Problems) -> list[_Package]:
    by_id: dict[str, _Package] = {}
    for package in packages:
        if (first := by_id.setdefault(package.manifest["id"], package)) is not package:
            message = f"{quoted(package.manifest['id'])} is also the id at {first.path}"
            problems.add(Reason.DUPLICATE_ARTIFACT_PACKAGE, Issue("id", message, "duplicate").under(package.path))
    if len(by_id) < len(packages):
        return packages
    needs = {
        package_id: [needed for needed in package.manifest.get("dependencies", ()) if needed in by_id]
        for package_id, package in by_id.items()
    }
    try:
        return [by_id[package_id] for package_id in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        message = f"depend on each other in a circle: {quoted(' -> '.join(reversed(error.args[1])))}"
        problems.add(Reason.INVALID_ARTIFACT_PACKAGES, Issue("packages", message, "cycle"))
        return packages


def _namespace(manifest: Document) -> str:
    """What to call a translation that has no name. The manifest may be one that is being refused."""
    return namespace_of(str(manifest.get("namespace") or manifest.get("id"))) or "translation"
