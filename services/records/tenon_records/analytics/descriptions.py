"""An object's records as JSON Schemas, for one caller."""

from contextlib import suppress

from tenon.records.v1.objects_pb2 import ObjectDescription
from tenon_model.errors import TenonError
from tenon_model.jsontext import Document
from tenon_model.objects.field_types import STRUCTURED, Kind
from tenon_model.objects.fields import Field
from tenon_model.objects.system_fields import ID
from tenon_records.access.request_scope import RequestScope
from tenon_rpc.messages import to_json

_METHODS = ("get", "list", "create", "update", "delete")
_OBJECT: Document = {"type": "object", "additionalProperties": True}
_BY_KIND: dict[Kind, Document] = {
    **dict.fromkeys(STRUCTURED, _OBJECT),
    **{kind: {} for kind in (Kind.JSON, Kind.FORMULA)},
    Kind.NUMBER: {"type": "number"},
    Kind.BOOLEAN: {"type": "boolean"},
    Kind.DATE: {"type": "string", "format": "date"},
    Kind.DATETIME: {"type": "string", "format": "date-time"},
    Kind.REPEATER: {"type": "array", "items": _OBJECT},
    Kind.VECTOR: {"type": "array", "items": {"type": "number"}},
}


def describe(scope: RequestScope, name: str) -> ObjectDescription | None:
    """None if the caller can do nothing with it."""
    methods = []
    for method in _METHODS:
        with suppress(TenonError):
            scope.enter(name, method)
            methods.append(method)
    if not methods:
        return None
    accessor = scope.enter(name)
    fields = [field for field in accessor.object.fields.values() if field.name not in accessor.access.hidden]
    written = [
        field for field in fields if field.stored and not (field.readonly or field.name in accessor.access.locked)
    ]
    record, update = _shape(fields, served=True), _shape(written, served=False)
    needed = [field.name for field in written if field.required and field.default is None]
    return ObjectDescription(
        name=name,
        label=accessor.object.definition.label,
        methods=methods,
        record=to_json(record | {"required": [field.name for field in fields]}),
        create=to_json(update | {"properties": {ID: {"type": "string"}} | update["properties"], "required": needed}),
        update=to_json(update),
    )


def _shape(fields: list[Field], *, served: bool) -> Document:
    return {"type": "object", "properties": {field.name: _schema(field, served) for field in fields}}


def _schema(field: Field, served: bool) -> Document:
    schema = _BY_KIND.get(field.kind, {"type": "string"})
    if field.summary:
        schema = {} if field.summary.function in ("min", "max") else {"type": "number"}
    elif field.options:
        schema = {"type": "string", "enum": list(field.options)}
    elif field.kind is Kind.FILE and served:
        schema = {"anyOf": [schema, _OBJECT]}
    if field.multiple:
        schema = {"type": "array", "items": schema}
    if schema and not (field.required or field.name == ID):
        schema = {"anyOf": [schema, {"type": "null"}]}
    return schema | {"title": str(field.label)}
