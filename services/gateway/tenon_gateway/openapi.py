"""An OpenAPI 3.1 document of the REST routes, made from the protos and their comments."""

import inspect
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from tenon.api.v1.options_pb2 import ENVELOPE_WRAPPED, WHO_ANYONE, WHO_OPERATOR
from tenon_gateway.decoding import Path, fields_by_key
from tenon_gateway.encoding import is_nullable, may_be_absent
from tenon_gateway.fields import JSON, TIMESTAMP, enum_words, map_value, message_name, rest_options
from tenon_gateway.routes import Route, numbered
from tenon_model.errors import Reason

Schema = dict[str, Any]

_SCALARS = {
    FieldDescriptor.CPPTYPE_BOOL: "boolean",
    FieldDescriptor.CPPTYPE_STRING: "string",
    FieldDescriptor.CPPTYPE_DOUBLE: "number",
}
_REQUEST_ID = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A request id. A repeat of this request with it gives the first answer, and writes nothing.",
    "schema": {"type": "string"},
}
_PROBLEM: Schema = {
    "type": "object",
    "required": ["code", "message"],
    "properties": {"code": {"enum": [reason.name for reason in Reason]}, "message": {"type": "string"}},
}


def describe(routes: Sequence[Route], version: str) -> Schema:
    writer, used = _Writer(_comments()), Counter[str]()
    paths: dict[str, Schema] = {}
    templates: dict[str, Route] = {}  # OpenAPI wants one spelling of the variables in a path
    for route in routes:
        rpc = route.method.descriptor
        name = f"{rpc.containing_service.name}.{rpc.name}"
        used[name] += 1
        first = templates.setdefault(numbered(route.template), route)
        operation = writer.operation(route, [field.name for field in first.reader.segments])
        paths.setdefault(first.template, {})[route.verb.lower()] = operation | {
            "operationId": name + (str(used[name]) if used[name] > 1 else "")
        }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Tenon", "version": version},
        "security": [{"bearer": []}, {"apiKey": []}],
        "paths": dict(sorted(paths.items())),
        "components": {
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer", "description": "A session token or an API key."},
                "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-Key"},
            },
            "schemas": dict(sorted(writer.schemas.items())) | {"Problem": _PROBLEM},
        },
    }


class _Writer:
    def __init__(self, comments: Mapping[str, str]) -> None:
        self._comments = comments
        self.schemas: dict[str, Schema] = {}

    def operation(self, route: Route, segment_names: list[str]) -> Schema:
        method, problem = route.method, {"$ref": "#/components/schemas/Problem"}
        answer = (
            self._field(route.writer.body_field, answer=True)
            if route.writer.body_field
            else self._answer(method.descriptor.output_type)
        )
        optional: Schema = {}
        if route.writer.body_field and route.writer.body_field.has_presence:
            optional = {"required": ["success"]}
            answer = {"anyOf": [answer, {"type": "null"}]}
        if route.envelope == ENVELOPE_WRAPPED:
            answer, problem = (
                _object(success={"const": True}, data=answer) | optional,
                _object(success={"const": False}, error=problem),
            )
        in_body = route.reader.has_body and route.reader.body_field is None
        parameters = [
            *(
                self._parameter(name, "path", (field,)) | {"required": True}
                for name, field in zip(segment_names, route.reader.segments, strict=True)
            ),
            *(self._parameter(name, "header", path) for name, path in route.reader.headers.items()),
            *([_REQUEST_ID] if method.takes_request_id else []),
            *(self._parameter(name, "query", path) for name, path in route.reader.parameters.items() if not in_body),
        ]
        operation: Schema = {
            "tags": [method.descriptor.containing_service.name.removesuffix("Service")],
            "description": "\n\n".join(filter(None, [self._comments.get(method.descriptor.full_name), _access(route)])),
            "parameters": parameters,
            "responses": {str(route.status): _content(answer, "Success."), "default": _content(problem, "A refusal.")},
        }
        if route.is_download:
            operation["responses"][str(route.status)] = {"description": "Success.", "content": {"*/*": {}}}
        if route.is_upload:
            operation["requestBody"] = {"content": {"application/octet-stream": {}}}
        elif route.reader.has_body:
            body = (
                self._field(route.reader.body_field, answer=False)
                if route.reader.body_field
                else self._request(route.reader.keys)
            )
            operation["requestBody"] = _content(body, "")
        return operation | ({"security": []} if method.who == WHO_ANYONE else {})

    def _parameter(self, name: str, location: str, path: Path) -> Schema:
        field = path[-1]
        schema = {"type": "string"} if message_name(field) == JSON else self._field(field, answer=False)
        return {"name": name, "in": location, "explode": False, "schema": schema} | self._described(field.full_name)

    def _request(self, keys: Mapping[str, Path]) -> Schema:
        properties = {
            key: self._field(path[-1], answer=False) | self._described(path[-1].full_name) for key, path in keys.items()
        }
        return {"type": "object", "properties": properties, "additionalProperties": False}

    def _answer(self, message: Descriptor) -> Schema:
        if message.full_name not in self.schemas:
            schema = self.schemas[message.full_name] = {
                "type": "object",
                "properties": {},
                "required": [],
            } | self._described(message.full_name)
            self._add_fields(schema, message, always=True)
        return {"$ref": f"#/components/schemas/{message.full_name}"}

    def _add_fields(self, schema: Schema, message: Descriptor, *, always: bool) -> None:
        for field in message.fields:
            options = rest_options(field)
            if options.inline and field.message_type and message_name(field) != JSON:
                self._add_fields(schema, field.message_type, always=False)
            elif not (options.header or options.inline):
                value = self._field(field, answer=True)
                value = {"anyOf": [value, {"type": "null"}]} if is_nullable(field) else value
                schema["properties"][field.json_name] = value | self._described(field.full_name)
                schema["required"] += [field.json_name] if always and not may_be_absent(field) else []

    def _field(self, field: FieldDescriptor, *, answer: bool) -> Schema:
        if entry := map_value(field):
            return {"type": "object", "additionalProperties": self._field(entry, answer=answer)}
        value: Schema
        if message_name(field) in (JSON, TIMESTAMP):
            value = {} if message_name(field) == JSON else {"type": "string", "format": "date-time"}
        elif field.message_type:
            value = self._answer(field.message_type) if answer else self._request(fields_by_key(field.message_type))
        elif field.enum_type:
            value = {"enum": list(enum_words(field.enum_type).values())}
        else:
            value = {"type": _SCALARS.get(field.cpp_type, "integer")}
        return {"type": "array", "items": value} if field.is_repeated else value

    def _described(self, name: str) -> Schema:
        return {"description": self._comments[name]} if name in self._comments else {}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "required": list(properties), "properties": properties}


def _content(schema: Schema, description: str) -> Schema:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _access(route: Route) -> str:
    method = route.method
    rules = ["For the operator alone."] if method.who == WHO_OPERATOR else []
    rules += (
        [f"Needs the capability {' or '.join(f'`{name}`' for name in method.capabilities)}."]
        if method.capabilities
        else []
    )
    return " ".join(rules + (["Under a wall, for the operator alone."] if method.writes_environment else []))


def _comments() -> dict[str, str]:
    """By the full name of the message, field or RPC. Generated stubs have none, so the build keeps them beside."""
    found = {}
    for file in FileDescriptorSet.FromString((files("tenon") / "descriptors.binpb").read_bytes()).file:
        for location in file.source_code_info.location:
            if location.leading_comments and len(location.path) % 2 == 0:
                node: Any = file
                name = file.package
                for number, index in zip(location.path[::2], location.path[1::2], strict=True):
                    node = getattr(node, node.DESCRIPTOR.fields_by_number[number].name)[index]
                    name += f".{getattr(node, 'name', '')}"
                found[name] = inspect.cleandoc(f"\n{location.leading_comments}")
    return found
