"""Everything that can be judged from one document alone. The rest of this package assumes that these found no error."""

from collections.abc import Iterator

from tenon_model import limits
from tenon_model.errors import Findings, Issue, ToleratedIssue, quoted
from tenon_model.jsontext import Document
from tenon_model.objects import shapes
from tenon_model.objects.autonumber import Autonumber
from tenon_model.objects.field_cache import FieldCache, field_key
from tenon_model.objects.field_types import COMPUTED, FIELD_TYPES, MASKED, Kind
from tenon_model.objects.fields import Field, is_envelope
from tenon_model.objects.prepare import default_value
from tenon_model.objects.renames import earlier_names
from tenon_model.objects.value_domains import VALUE_DOMAINS
from tenon_model.objects.values import BadValueError
from tenon_model.objects.variables import Actor
from tenon_model.shapes import read

_ANYONE = Actor(now=0, user_id="user", organization_id=None)
_RULE_NEEDS = {
    "script": ["condition"],
    "cross_field": ["condition"],
    "conditional": ["when", "then"],
    "format": ["field"],
    "json_schema": ["field", "schema"],
    "state_machine": ["field", "transitions"],
}
_flawless_fields: FieldCache[str] = FieldCache(2, per_byte=8)
"""The names of those that passed."""


def inspect_object(body: Document) -> Findings:
    return _inspect_contribution(shapes.ObjectShape, body)


def inspect_extension(body: Document) -> Findings:
    return _inspect_contribution(shapes.ExtensionShape, body)


def inspect_picklist(body: Document) -> Findings:
    return _inspect_options(shapes.PicklistShape, body)


def inspect_picklist_extension(body: Document) -> Findings:
    return _inspect_options(shapes.PicklistExtensionShape, body)


def size_issues(body: Document) -> list[Issue]:
    return [
        Issue(key, f"there are {len(body[key])}, and the limit is {limit}", "limit")
        for key, limit in (("fields", limits.FIELDS_PER_OBJECT), ("indexes", limits.INDEXES_PER_OBJECT))
        if isinstance(body.get(key), dict | list) and len(body[key]) > limit
    ]


def default_issues(field: Field) -> Iterator[Issue]:
    if is_envelope(field.default):
        if error := shapes.expression_error(field.default, {"record"}):
            yield Issue("defaultValue", error, "expression")
    elif field.stored and field.default is not None:
        try:
            default_value(field, {}, _ANYONE)
        except BadValueError as error:
            newer_rule = (
                error.code in ("value_domain", "invalid_url", "invalid_email", "invalid_phone")
                or field.type == "progress"
            )
            yield (ToleratedIssue if newer_rule else Issue)("defaultValue", error.message, error.code)


def _inspect_options(shape: type[shapes.PicklistShape | shapes.PicklistExtensionShape], body: Document) -> Findings:
    _, findings = read(shape, body)
    if not findings.errors:
        findings.errors += repeated_options(body["options"])
    return findings


def _inspect_contribution(shape: type[shapes.ContributionShape], body: Document) -> Findings:
    if too_large := size_issues(body):
        return Findings(too_large)
    fields: Document = body["fields"] if isinstance(body.get("fields"), dict) else {}
    subject = str(body.get("extend" if shape is shapes.ExtensionShape else "name"))
    written = {field_key(name, field): name for name, field in fields.items()}
    passed = _flawless_fields.last(subject)
    changed = {name: fields[name] for text, name in written.items() if text not in passed}
    _, findings = read(shape, body | {"fields": changed} if fields else body)
    bad_names = [
        Issue(f"fields.{name[:80]}", error, "limit" if len(name) > limits.NAME_LENGTH else "name")
        for name in changed
        if (error := shapes.name_error(name))
    ]
    if not findings.errors:
        for name, field in changed.items():
            findings.errors += (issue.under(f"fields.{name[:80]}") for issue in _field_issues(name, field))
        findings.errors += _contested_names(fields)
        for position, rule in enumerate(body.get("validations") or ()):
            findings.errors += (issue.under(f"validations[{position}]") for issue in _rule_issues(rule))
        for position, index in enumerate(body.get("indexes") or ()):
            if len(set(index["fields"])) < len(index["fields"]):
                findings.errors.append(Issue(f"indexes[{position}].fields", "names a field twice"))
    findings.errors += bad_names
    if not (findings.errors or findings.advisories):
        _flawless_fields.keep(subject, written)
    return findings


def _field_issues(name: str, body: Document) -> Iterator[Issue]:
    kind = FIELD_TYPES[body["type"]].kind
    if issues := list(_type_issues(kind, body)):
        yield from issues
        return
    for low, high in (("min", "max"), ("minLength", "maxLength")):
        if body.get(low) is not None and body.get(high) is not None and body[low] > body[high]:
            yield Issue(low, f"is greater than {high}, so that no value could pass")
    if body.get("unique") and kind in MASKED | COMPUTED:
        yield Issue("unique", f"a {body['type']} field cannot be unique, because its stored values cannot be compared")
    if body.get("picklist") is not None and body.get("options") is not None:
        yield Issue("options", "a field takes options or a picklist, not both. Remove one of them")
    if body["type"] == "master_detail" and body.get("deleteBehavior") == "set_null":
        message = "a detail cannot outlive its master, so set_null is impossible. Use cascade or restrict, or a lookup"
        yield ToleratedIssue("deleteBehavior", message, "delete_behavior")
    yield from _domain_issues(kind, body.get("valueDomain"))
    yield from repeated_options(body.get("options") or [])
    if body.get("defaultValue") is not None or body.get("options"):
        yield from default_issues(Field.of(name, body, ""))


def _domain_issues(kind: Kind, domain: object) -> Iterator[Issue]:
    if domain is not None and domain not in list(VALUE_DOMAINS):
        yield ToleratedIssue("valueDomain", f"is unknown. Use one of {', '.join(VALUE_DOMAINS)}", "value_domain")
    elif domain is not None and kind not in (Kind.TEXT, Kind.OPTION):
        yield ToleratedIssue("valueDomain", "binds only text. Remove it, or use a text field", "value_domain")


def _type_issues(kind: Kind, body: Document) -> Iterator[Issue]:
    """What a field lacks that its type needs."""
    if body["type"] in ("lookup", "master_detail") and not body.get("reference"):
        yield Issue("reference", "is required: name the object that this field points to")
    if body.get("picklist") is not None and kind is not Kind.OPTION:
        yield Issue("picklist", f"a {body['type']} field has no options")
    if kind is Kind.FORMULA and (error := shapes.expression_error(body.get("expression"), {"record"})):
        yield Issue("expression", error, "expression")
    if kind is Kind.SUMMARY:
        if not (summary := body.get("summaryOperations")):
            yield Issue("summaryOperations", "is required")
        elif summary["function"] != "count" and not summary.get("field"):
            yield Issue("summaryOperations.field", "is required")
    if kind is Kind.AUTONUMBER:
        try:
            Autonumber.of(body)
        except ValueError as problem:
            yield Issue("autonumberFormat", str(problem))


def repeated_options(options: list[Document]) -> Iterator[Issue]:
    seen = set()
    for position, option in enumerate(options):
        if option["value"] in seen:
            yield Issue(f"options[{position}].value", f"{quoted(option['value'])} is listed twice")
        seen.add(option["value"])
    renamed_to: dict[str, str] = {}
    for position, option in enumerate(options):
        for old in earlier_names(option):
            if old not in seen and renamed_to.setdefault(old, option["value"]) != option["value"]:
                message = f"{quoted(renamed_to[old])} is also renamed from {quoted(old)}. Only one can take its records"
                yield Issue(f"options[{position}].renamedFrom", message)


def _contested_names(fields: Document) -> Iterator[Issue]:
    renamed_to: dict[str, str] = {}
    for name, field in fields.items():
        for old in earlier_names(field):
            if old not in fields and renamed_to.setdefault(old, name) != name:
                message = f"{quoted(renamed_to[old])} is also renamed from {quoted(old)}. Only one can take its values"
                yield Issue(f"fields.{name[:80]}.renamedFrom", message)


def _rule_issues(rule: Document) -> Iterator[Issue]:
    for key in _RULE_NEEDS[rule["type"]]:
        if rule.get(key) is None:
            yield Issue(key, f"is required in a {rule['type']} rule")
    if rule["type"] == "format" and rule.get("regex") is None and rule.get("format") is None:
        yield Issue("regex", "a format rule needs a regex or a format")
    if rule.get("events") == ["delete"] and "field" in _RULE_NEEDS[rule["type"]]:
        message = f"a {rule['type']} rule checks written values, and a delete writes none. Use a script rule"
        yield ToleratedIssue("events", message, "events")
    for key in ("then", "otherwise"):
        if rule.get(key):
            yield from (issue.under(key) for issue in _rule_issues(rule[key]))
