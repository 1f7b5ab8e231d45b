"""The definitions and rows that the benchmark makes. Both servers accept them as they are."""

from typing import Any

Document = dict[str, Any]

_TYPES = ("text", "number", "boolean", "date", "textarea", "email")


def an_object(name: str, extra_fields: int = 0) -> Document:
    """It has 20 fields, and an index on `shelf`."""
    fields = {"name": "text", "shelf": "text"} | {
        f"field_{n}": _TYPES[n % len(_TYPES)] for n in range(18 + extra_fields)
    }
    return {
        "name": name,
        "label": name,
        "sharingModel": "public_read_write",
        "fields": {key: {"type": kind, "label": key} for key, kind in fields.items()},
        "indexes": [{"fields": ["shelf"]}],
    }


def a_view(object_name: str, key: str, label: str = "All") -> Document:
    columns = [{"field": name} for name in ("name", "shelf", "field_0", "field_1", "field_2")]
    config = {"type": "grid", "data": {"provider": "object", "object": object_name}, "columns": columns}
    return {"name": f"{object_name}.{key}", "object": object_name, "viewKind": "list", "label": label, "config": config}


def a_manifest(namespace: str) -> Document:
    return {
        "id": f"com.example.{namespace}",
        "name": namespace,
        "namespace": namespace,
        "version": "1.0.0",
        "type": "app",
    }


def items(namespace: str, objects: int, views_each: int) -> tuple[list[Document], list[Document]]:
    names = [f"{namespace}_thing{n}" for n in range(objects)]
    return [an_object(name) for name in names], [a_view(name, f"view{n}") for name in names for n in range(views_each)]


def an_artifact(namespace: str, objects: int, views_each: int) -> Document:
    """With its views in containers, as the compiler writes them."""
    definitions, views = items(namespace, objects, views_each)
    containers: dict[str, Document] = {}
    for view in views:
        listed = containers.setdefault(view["object"], {"listViews": {}})["listViews"]
        listed[view["name"].partition(".")[2]] = {"label": view["name"], **view["config"]}
    return {"manifest": a_manifest(namespace), "objects": definitions, "views": list(containers.values())}


def a_record(number: int) -> Document:
    """Each hundred share a shelf."""
    values = {"field_0": "Some text", "field_1": number, "field_2": True, "field_3": "2030-01-31"}
    return {"name": f"Record {number}", "shelf": f"s{number // 100}", **values}
