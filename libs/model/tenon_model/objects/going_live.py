"""The rules that need an object's merged form."""

from collections.abc import Iterator
from graphlib import CycleError

from tenon_model import jsontext
from tenon_model.errors import Issue, ToleratedIssue, quoted
from tenon_model.expressions import record_fields, source_of
from tenon_model.jsontext import Document
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.field_types import COMPUTED, MASKED, Kind
from tenon_model.objects.fields import Field, is_envelope
from tenon_model.objects.schema import default_issues, repeated_options, size_issues
from tenon_model.objects.system_fields import system_field_names


def inspect_effective(effective: Document) -> list[Issue]:
    system = system_field_names(effective)
    own = {name: field for name, field in effective["fields"].items() if name not in system}
    if too_large := size_issues(effective | {"fields": own}):
        return too_large
    try:
        definition = ObjectDefinition.load(jsontext.dump(effective))
    except CycleError as error:
        cycle = error.args[1]
        return [Issue(f"fields.{cycle[0]}.expression", f"formulas read each other: {' -> '.join(cycle)}", "cycle")]
    issues = []
    if definition.sharing_model == "controlled_by_parent" and definition.master is None:
        issues.append(Issue("sharingModel", "controlled_by_parent needs a master_detail field or a required lookup"))
    if definition.name_field:
        issues += _unknown("nameField", [definition.name_field], definition)
    issues += (
        issue.under(f"fields.{name}")
        for name, field in definition.fields.items()
        for issue in _field_issues(field, definition)
    )
    for position, index in enumerate(effective.get("indexes") or ()):
        path = f"indexes[{position}].fields"
        issues += _unknown(path, index["fields"], definition)
        unusable = MASKED | (COMPUTED if index.get("unique") else {Kind.FORMULA})
        issues += _of_kind(path, index["fields"], definition, unusable, "cannot be indexed")
    for position, rule in enumerate(effective.get("validations") or ()):
        issues += (issue.under(f"validations[{position}]") for issue in _rule_issues(rule, definition))
    return issues


def _field_issues(field: Field, definition: ObjectDefinition) -> Iterator[Issue]:
    if field.formula:
        yield from _expression_issues("expression", field.formula, definition)
    if field.required_when:
        yield from _expression_issues("requiredWhen", field.required_when, definition)
    if field.readonly_when:
        yield from _expression_issues("readonlyWhen", field.readonly_when, definition)
    for position, source in enumerate(field.options.values()):
        if source:
            yield from _expression_issues(f"options[{position}].visibleWhen", source, definition)
    if is_envelope(field.default) and (source := source_of(field.default)):
        yield from _expression_issues("defaultValue", source, definition)
    if field.autonumber:
        names = field.autonumber.fields
        yield from _unknown("autonumberFormat", names, definition)
        unusable = MASKED | COMPUTED | {Kind.AUTONUMBER}
        yield from _of_kind("autonumberFormat", names, definition, unusable, "cannot be part of a number")
    if field.body.get("picklist") is not None:
        yield from repeated_options(field.body.get("options") or [])
        yield from default_issues(field)


def _rule_issues(rule: Document, definition: ObjectDefinition) -> Iterator[Issue]:
    for key in ("condition", "when"):
        if source := source_of(rule.get(key)):
            yield from _expression_issues(key, source, definition)
    yield from _unknown("field", [rule["field"]] if rule.get("field") else [], definition)
    yield from _unknown("fields", rule.get("fields") or [], definition)
    if rule["type"] == "state_machine" and (field := definition.fields.get(rule["field"])):
        yield from _misspelt_states(rule["transitions"], field)
    for key in ("then", "otherwise"):
        if rule.get(key):
            yield from (issue.under(key) for issue in _rule_issues(rule[key], definition))


def _misspelt_states(transitions: Document, field: Field) -> Iterator[Issue]:
    """Where every option has its entry, a further one is for the records that still hold a former option."""
    free = next((option for option in field.options if option not in transitions), None)
    for state in transitions if free is not None else ():
        if state not in field.options:
            message = (
                f"{quoted(state)} is no option of {quoted(field.name)}, while {quoted(str(free))} has no entry and so "
                "may move anywhere. Correct the state, or give every option an entry"
            )
            yield ToleratedIssue("transitions", message, "invalid_option")


def _expression_issues(path: str, source: str, definition: ObjectDefinition) -> Iterator[Issue]:
    yield from _unknown(path, sorted(record_fields(source) | record_fields(source, "previous")), definition)
    if definition.master is None and record_fields(source, "parent"):
        yield Issue(path, "reads parent, but the object has no master_detail field")


def _unknown(path: str, names: list[str], definition: ObjectDefinition) -> Iterator[Issue]:
    for name in names:
        if name not in definition.fields:
            yield Issue(path, f"{quoted(definition.name)} has no field {quoted(name)}", "unknown_field")


def _of_kind(
    path: str, names: list[str], definition: ObjectDefinition, kinds: frozenset[Kind], verdict: str
) -> Iterator[Issue]:
    for name in names:
        if (field := definition.fields.get(name)) and field.kind in kinds:
            yield Issue(path, f"{quoted(name)} is a {field.type} field, which {verdict}")
