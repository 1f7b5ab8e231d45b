"""Adds an app's objects to the OpenAPI document: each gets the routes of `/data/{object}`, with its own types."""

from collections.abc import Sequence
from typing import Any

Schema = dict[str, Any]

_BASE = "/api/v1/data/{object}"
_SCHEMAS = "#/components/schemas/"
_OPERATIONS = (
    # The method that it needs, its name, its path and verb, its body, and the answer's key for records.
    ("list", "list", "", "get", None, "records"),
    ("list", "query", "/query", "post", None, "records"),
    ("get", "get", "/{id}", "get", None, "record"),
    ("create", "create", "", "post", "create", "record"),
    ("update", "update", "/{id}", "patch", "update", "record"),
    ("delete", "delete", "/{id}", "delete", None, None),
)


def with_objects(document: Schema, objects: Sequence[Schema]) -> Schema:
    """`document` is shared, and stays as it is."""
    paths, schemas = dict(document["paths"]), dict(document["components"]["schemas"])
    for described in objects:
        name = described["name"]
        for method, title, path, verb, body, key in _OPERATIONS:
            if method not in described["methods"]:
                continue
            operation: Schema = dict(document["paths"][_BASE + path][verb], operationId=f"{name}.{title}", tags=[name])
            operation["parameters"] = [each for each in operation["parameters"] if each["name"] != "object"]
            if body:
                schemas[f"{name}.{body}"] = described[body]
                operation["requestBody"] = _content({"$ref": f"{_SCHEMAS}{name}.{body}"}) | {"required": True}
            if key:
                schemas[f"{name}.record"] = described["record"] | {"title": described["label"]}
                operation["responses"] = _typed(operation["responses"], schemas, key, f"{_SCHEMAS}{name}.record")
            own = f"/api/v1/data/{name}{path}"
            paths[own] = paths.get(own, {}) | {verb: operation}
    return document | {"paths": paths, "components": document["components"] | {"schemas": schemas}}


def _typed(responses: Schema, schemas: Schema, key: str, reference: str) -> Schema:
    status = next(iter(responses))
    answer = schemas[responses[status]["content"]["application/json"]["schema"]["$ref"].removeprefix(_SCHEMAS)]
    value = {"type": "array", "items": {"$ref": reference}} if key == "records" else {"$ref": reference}
    typed = answer | {"properties": answer["properties"] | {key: value}, "required": [*answer["required"], key]}
    return responses | {status: _content(typed) | {"description": "Success."}}


def _content(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
