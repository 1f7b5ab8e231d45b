"""Sharing rules: each opens the records that meet a condition to more people than their owners."""

from collections.abc import Iterator
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from tenon_model import policies
from tenon_model.errors import Findings, Issue
from tenon_model.expressions.syntax import source_of
from tenon_model.jsontext import Document
from tenon_model.shapes import Shape, read

TYPE: Final = "sharing_rule"
KEY: Final = "sharingRules"

_DESCRIBING = frozenset({"label", "description", "protection"})


class SharedWith(Shape):
    """Whom a rule opens records to."""

    type: Literal["user", "team", "position", "business_unit", "unit_and_subordinates", "field"]
    value: Annotated[str, Field(min_length=1)]


class SharingRule(Shape):
    """The schema of a sharing rule."""

    name: str
    object: Annotated[str, Field(pattern="^[a-z][a-z0-9_]*$")]
    type: Literal["criteria"] = "criteria"
    condition: Any
    """In the language of row policies, bare or in a CEL envelope."""
    shared_with: SharedWith
    access_level: Literal["read", "edit"] = "read"
    active: bool = True

    @property
    def source(self) -> str:
        return source_of(self.condition) or ""


def inspect_sharing_rule(body: Document) -> Findings:
    """An unknown key is refused, since it may have been meant to narrow what the rule grants."""
    rule, findings = read(SharingRule, body)
    if rule is None:
        return findings
    unknown = [key for key in rule.model_extra or () if key not in _DESCRIBING and not key.startswith("_")]
    unknown += (f"sharedWith.{key}" for key in rule.shared_with.model_extra or ())
    findings.errors += (Issue(key, "is no key of a sharing rule. Remove it", "schema") for key in unknown[:10])
    try:
        if rule.source.strip():
            policies.parse(rule.source)
        else:
            findings.errors.append(Issue("condition", "must be CEL text. Use `true` to share every record", "schema"))
    except policies.PolicyError as error:
        findings.errors.append(Issue("condition", f"cannot be applied: {error}. Correct the rule", "expression"))
    return findings


def in_extras(extras: Document) -> Iterator[tuple[Document, list[Issue]]]:
    """The rules that format 1 keeps in a package's record rather than as items, each with its errors."""
    for body in extras[KEY] if isinstance(extras.get(KEY), list) else ():
        if isinstance(body, dict):
            yield body, inspect_sharing_rule(body).errors
