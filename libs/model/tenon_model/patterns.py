"""Users' regular expressions and JSON schemas, compiled so that checking a value takes bounded work."""

from functools import lru_cache
from typing import Any, NoReturn
from urllib.parse import unquote

from tenon_model import jsontext, limits
from tenon_model.errors import quoted


@lru_cache(maxsize=256)
def regex(pattern: str) -> Any:
    """Raises ValueError. RE2 runs in linear time, and so has no look-around and no back-references."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(f"is not a regular expression in RE2's syntax: {cause[:200]}") from None


@lru_cache(maxsize=256)
def json_schema(text: str) -> Any:
    """A validator for the schema with this JSON text. Raises ValueError."""
    import jsonschema_rs

    schema = jsontext.load(text)
    _require_small(schema)
    try:
        return jsonschema_rs.validator_for(
            schema, retriever=_refuse_to_fetch, validate_formats=True, pattern_options=jsonschema_rs.RegexOptions()
        )
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"is not a usable JSON schema: {str(error).splitlines()[0][:200]}") from None


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise ValueError("Tenon fetches no schema")


def _require_small(schema: Any) -> None:
    """Walks the schema as if each `$ref` were written out. One that refers to itself has no end, and is refused."""
    pending = [schema]
    for _ in range(limits.JSON_SCHEMA_SIZE + 1):
        if not pending:
            return
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            moving = ("$dynamicRef", "$recursiveRef") if node is schema else ("$dynamicRef", "$recursiveRef", "$id")
            if key := next((key for key in moving if isinstance(node.get(key), str)), None):
                raise ValueError(f"uses {key} inside the schema. Use a $ref such as '#/$defs/name'")
            pending += node.values()
            if isinstance(reference := node.get("$ref"), str):
                pending.append(_pointed_at(schema, reference))
    raise ValueError(f"refers to itself, or holds more than {limits.JSON_SCHEMA_SIZE} values, which is the limit")


def _pointed_at(node: Any, reference: str) -> Any:
    start, *steps = unquote(reference).split("/")
    try:
        if start != "#":
            raise LookupError
        for step in steps:
            node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError):
        raise ValueError(f"has the $ref {quoted(reference)}, which must point into the schema itself") from None
    return node
