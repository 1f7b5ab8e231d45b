"""A seed's document: sample rows for one object."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import FailFast

from tenon_model import limits
from tenon_model.errors import Findings, Issue
from tenon_model.expressions import compiled, source_of
from tenon_model.jsontext import Document
from tenon_model.objects.fields import Field, is_envelope
from tenon_model.objects.shapes import Name, Names, expression_error
from tenon_model.objects.variables import Actor, as_json
from tenon_model.shapes import Shape, read


class SeedShape(Shape):
    """The schema of a seed."""

    object: Name
    records: Annotated[list[dict[str, Any]], FailFast()]
    external_id: Names | None = None
    mode: Literal["insert", "update", "upsert", "ignore", "replace"] | None = None
    env: list[Literal["prod", "dev", "test"]] | None = None


def inspect_seed(body: Document) -> Findings:
    _, findings = read(SeedShape, body)
    if not findings.errors:
        findings.errors += islice(_expression_issues(body["records"], "records"), limits.DESCRIBED_ISSUES)
    return findings


def natural_key(body: Document) -> tuple[str, ...]:
    """The fields by which a seed's records are matched with rows."""
    key = body.get("externalId") or "name"
    return (key,) if isinstance(key, str) else tuple(key)


def evaluated(value: Any, field: Field | None, actor: Actor) -> Any:
    """A seed's value, with the expressions in it replaced by their results. Raises ExpressionError."""
    if is_envelope(value):
        return as_json(compiled(source_of(value)).evaluate(actor.variables(), actor.now, actor.zone), field, actor.zone)
    if isinstance(value, dict):
        return {key: evaluated(inner, None, actor) for key, inner in value.items()}
    return [evaluated(inner, None, actor) for inner in value] if isinstance(value, list) else value


def _expression_issues(value: Any, path: str) -> Iterator[Issue]:
    if is_envelope(value):
        if error := expression_error(value, set()):
            yield Issue(path, error, "expression")
    elif isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, dict | list):
                yield from _expression_issues(inner, f"{path}.{key[:80]}")
    elif isinstance(value, list):
        for position, inner in enumerate(value):
            yield from _expression_issues(inner, f"{path}[{position}]")
