"""What a document must be, judged without looking at any other."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from tenon_model import jsontext, limits, policies
from tenon_model.caching import MEGABYTE, SizedCache
from tenon_model.errors import Findings, Issue, Reason, TenonError, ToleratedIssue, quoted
from tenon_model.expressions import syntax_error
from tenon_model.items.actions import action_issues
from tenon_model.items.bodies import inspect_bodies
from tenon_model.items.endpoints import inspect_endpoint
from tenon_model.items.flows import inspect_flow
from tenon_model.items.hooks import inspect_hook
from tenon_model.items.jobs import job_issues
from tenon_model.items.links import script_link_issues
from tenon_model.items.permissions import ANY_OBJECT, STOCK_POSITIONS, STOCK_SETS, PermissionSet, Position, RowPolicy
from tenon_model.items.reference_sites.rules import SharedWalk
from tenon_model.items.reference_sites.walk import TooManyNamesError, path_of
from tenon_model.items.schema_keys.review import refusing_keys
from tenon_model.items.schemas import SCHEMAS, Protection
from tenon_model.items.sharing_rules import inspect_sharing_rule
from tenon_model.items.stored_filters import inspect_filters
from tenon_model.items.types import EXTENSION_TYPES, ItemType
from tenon_model.jsontext import Document
from tenon_model.keys import OBJECT_PARTS
from tenon_model.objects.schema import (
    inspect_extension,
    inspect_object,
    inspect_picklist,
    inspect_picklist_extension,
    size_issues,
)
from tenon_model.objects.seeds import inspect_seed
from tenon_model.shapes import read

_BULK = frozenset({"translation", "external_catalog"})
"""Like a seed's records, they are as large as their data, and no model is built for each of their parts."""
_WITH_INNER_ACTIONS = frozenset({"object", "object_extension"})
"""Each start inspects these. Their scripts are compiled only as they go live, so that a start loads no engine."""
_flawless: SizedCache[tuple[str, bytes], bool] = SizedCache(8 * MEGABYTE, lambda _key, _value: 0)
"""By type and digest. A document is inspected as it is drafted or read from an artifact, and again as it goes live."""


def name_key(kind: ItemType) -> str:
    """The key under which a document of this type states its item's name."""
    return "extend" if kind.name in EXTENSION_TYPES else "name"


def is_view_container(body: Document) -> bool:
    return "config" not in body and not body.keys().isdisjoint(("list", "form", "listViews", "formViews"))


def as_stored(kind: ItemType, name: str, body: Document) -> Document:
    """The body with its name, and without the keys that the server adds to a read."""
    key = name_key(kind)
    if body.get(key, name) != name:
        message = f"The document's {key} is {quoted(body[key])}, but it is saved as {quoted(name)}. Make them equal."
        raise TenonError(Reason.INVALID_REQUEST, message)
    stored = {key: value for key, value in body.items() if not key.startswith("_")}
    return stored if key in stored else {key: name, **stored}


def inspect_item(kind: ItemType, body: Document, walk: SharedWalk | None = None) -> Findings:
    """The schema, which drafts must pass too."""
    if mistake := _wrong_document(kind, body):
        return Findings([Issue("", mistake, "schema")])
    checked = {key: value for key, value in body.items() if (kind.name, key) != ("seed", "records")}
    text = "" if kind.name in _BULK else jsontext.dump(checked)
    if jsontext.holds_more_than(limits.ITEM_VALUES, text):
        message = f"holds more than {limits.ITEM_VALUES:,} values, which is the limit. Split it into several items."
        closer = size_issues(body) if kind.name in OBJECT_PARTS else []
        return Findings(closer or [Issue("", message, "limit")])
    if kind.name in _BULK or kind.name == "seed":  # its text is not all of it
        return _inspect(kind, body, checked, text, walk)
    key = kind.name, hashlib.sha256(text.encode()).digest()
    if _flawless.peek(key):
        return Findings()
    findings = _inspect(kind, body, checked, text, walk)
    if not (findings.errors or findings.advisories):
        _flawless.put(key, True)
    return findings


def _inspect(kind: ItemType, body: Document, checked: Document, text: str, walk: SharedWalk | None) -> Findings:
    if inspect := _INSPECTORS.get(kind.name):
        findings = inspect(body)
    else:
        _, findings = read(SCHEMAS[kind.name], body)
        findings.errors += _expression_issues(walk or SharedWalk(kind.name, body))
    if text.count(":") > text.count('":'):  # or no text in it has a scheme, since no scheme ends in a quote
        findings.errors += islice(script_link_issues(checked), limits.DESCRIBED_ISSUES)
    if kind.name not in _WITH_INNER_ACTIONS:
        logic = _inspect_logic(kind, body)
        told = {issue.path for issue in findings.errors}
        findings.errors += (issue for issue in logic.errors if issue.path not in told)
        findings.advisories += logic.advisories
    if "filter" in text or "Filter" in text:  # as every key that holds one has in its name
        filters = inspect_filters(kind.name, body)
        findings.errors += filters.errors
        findings.advisories += filters.advisories
    if body.get("protection") is not None:
        _, found = read(Protection, body["protection"])
        findings.errors += [issue.under("protection") for issue in found.errors]
        findings.advisories += [issue.under("protection") for issue in found.advisories]
    return findings


def inspect_live(kind: ItemType, body: Document, *, managed: bool) -> list[Issue]:
    """The further rules for going live, for a body that passed `inspect_item`."""
    return refusing_keys(kind.name, body) + inspect_live_values(kind, body, managed=managed)


def inspect_live_values(kind: ItemType, body: Document, *, managed: bool) -> list[Issue]:
    """As `inspect_live`, without the review of its keys, whose issues are all tolerated."""
    issues = _inspect_logic(kind, body).errors if kind.name in _WITH_INNER_ACTIONS else []
    if kind.name == "object":
        if body["name"].startswith("sys_"):
            issues.append(Issue("name", "the prefix 'sys_' is for the platform's objects. Choose another.", "reserved"))
        if not managed and body.get("sharingModel") is None:
            message = "is required: 'private', 'public_read', 'public_read_write' or 'controlled_by_parent'"
            issues.append(Issue("sharingModel", message, "sharing_model"))
    elif kind.name == "permission" and not managed:
        granted = body.get("objects", {}).get(ANY_OBJECT, {})
        issues += [
            Issue(f"objects.*.{key}", "cannot be given on every object. Name the objects that need it.", "too_wide")
            for key in ("viewAllRecords", "modifyAllRecords")
            if granted.get(key)
        ]
    return issues


def _inspect_logic(kind: ItemType, body: Document) -> Findings:
    findings = inspect_bodies(kind.name, body)
    findings.errors += islice(action_issues(kind.name, body), limits.DESCRIBED_ISSUES)
    if kind.name == "job":
        findings.errors += job_issues(body)
    if kind.name in ("hook", "api"):
        settings = inspect_hook(body) if kind.name == "hook" else inspect_endpoint(body)[1]
        findings.errors += settings.errors
        findings.advisories += settings.advisories
    return findings


def _expression_issues(walk: SharedWalk) -> list[Issue]:
    try:
        expressions = walk.get().expressions
    except TooManyNamesError as excess:
        return [Issue("", str(excess), "limit")]
    issues = (
        Issue(path_of(steps), f"is not valid CEL: {error}", "expression")
        for steps, source in expressions
        if (error := syntax_error(source))
    )
    return list(islice(issues, limits.DESCRIBED_ISSUES))


def _wrong_document(kind: ItemType, body: Document) -> str | None:
    if "effective" in body and ("code" in body or "overlay" in body):
        return "this is the answer of a layers read. Save the document under its 'effective' key."
    if body.get("type") == kind.name and isinstance(body.get("item"), dict):
        return "this is the answer of an item read. Save the document under its 'item' key."
    if kind.name == "view" and is_view_container(body):
        return (
            "this is a container of views, which only an artifact may hold. Save each view as an item of its own, "
            """named OBJECT.KEY: {"object": ..., "viewKind": "list" or "form", "config": the view}."""
        )
    return None


def _reserved(name: str) -> Issue:
    return Issue("name", f"{quoted(name)} is built in and cannot be redefined. Choose another name.", "reserved")


def _inspect_permission(body: Document) -> Findings:
    permissions, findings = read(PermissionSet, body)
    if permissions is None:
        return findings
    if permissions.name in STOCK_SETS:
        findings.errors.append(_reserved(permissions.name))
    for index, policy in enumerate(permissions.row_level_security):
        if policy.enabled:
            findings.errors += (issue.under(f"rowLevelSecurity[{index}]") for issue in _policy_issues(policy))
    return findings


def _policy_issues(policy: RowPolicy) -> Iterator[Issue]:
    if policies.tests_nothing(policy):
        message = "is missing, so the policy would test nothing. Add it, or remove the policy"
        yield ToleratedIssue("check" if policy.operation == "insert" else "using", message, "policy")
    for key, source in (("using", policy.using), ("check", policy.check)):
        try:
            if source:
                policies.parse(source)
        except policies.PolicyError as error:
            yield ToleratedIssue(key, f"cannot be enforced: {error}. Correct the policy", "expression")


def _inspect_position(body: Document) -> Findings:
    position, findings = read(Position, body)
    if position and position.name in STOCK_POSITIONS:
        findings.errors.append(_reserved(position.name))
    return findings


_INSPECTORS: Mapping[str, Callable[[Document], Findings]] = {
    "object": inspect_object,
    "object_extension": inspect_extension,
    "picklist": inspect_picklist,
    "picklist_extension": inspect_picklist_extension,
    "seed": inspect_seed,
    "flow": inspect_flow,
    "permission": _inspect_permission,
    "position": _inspect_position,
    "sharing_rule": inspect_sharing_rule,
}
