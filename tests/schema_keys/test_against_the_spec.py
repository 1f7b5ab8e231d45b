"""Holds the tables of keys against the JSON schemas that ObjectStack publishes."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from tenon_model.items.schema_keys.review import TABLES, review
from tenon_model.items.schema_keys.spec import ANY_NAME, Effect
from tests.support.npm import install_packages

SCHEMAS = {"object": "data/Object", "object_extension": "data/ObjectExtension", "permission": "security/PermissionSet"}
TENONS_OWN = {"fields.*.picklist", "fields.*.renamedFrom", "fields.*.options.renamedFrom"}
OWN = {"object": TENONS_OWN | {"renamedFrom"}, "object_extension": TENONS_OWN | {"protection"}, "permission": set()}
OWN_VALUES = {"validations.events": {"delete"}}
WHOLE = {"listViews", "actions", "filter", "relatedListFilter", "onlyWhen", "then", "otherwise"}
"""Each holds a view, an action, a filter or another rule, and is sorted as a whole. So is an expression."""


@pytest.fixture(scope="module")
def schema():
    folder = install_packages(Path(__file__).parent) / "@objectstack" / "spec" / "json-schema"
    return lambda name: json.loads((folder / f"{name}.json").read_text())


def resolved(root, node):
    return resolved(root, root["$defs"][node["$ref"].removeprefix("#/$defs/")]) if "$ref" in node else node


def published(root):
    """Each key's path, with the schemas that its value may have."""
    found = defaultdict(list)

    def visit(node, path):
        node = resolved(root, node)
        found[".".join(path)].append(node)
        if path and path[-1] in WHOLE:
            return
        for arm in (*node.get("anyOf", ()), *node.get("oneOf", ()), *node.get("allOf", ())):
            visit(arm, path)
        if "items" in node:
            visit(node["items"], path)
        keys = node.get("properties", {})
        for key, inner in () if "dialect" in keys else keys.items():
            if not key.startswith("_"):  # the server's own, which a save drops
                visit(inner, (*path, key))
        if isinstance(entry := node.get("additionalProperties"), dict) and ("properties" in entry or "$ref" in entry):
            visit(entry, (*path, ANY_NAME))

    visit(root, ())
    del found[""]
    return found


def listed(keys, prefix=""):
    for name, spec in keys.items():
        yield prefix + name, spec
        if name not in WHOLE:
            yield from listed(spec.keys, f"{prefix}{name}.")


@pytest.mark.parametrize("kind", SCHEMAS)
def test_every_published_key_is_sorted_and_every_sorted_key_is_published_or_tenons_own(schema, kind):
    theirs, ours = published(schema(SCHEMAS[kind])).keys(), dict(listed(TABLES[kind])).keys()
    assert theirs - ours == set()
    assert {path for path in ours - theirs if path.rpartition(".")[0] not in OWN[kind]} == OWN[kind]


@pytest.mark.parametrize("kind", SCHEMAS)
def test_every_value_of_an_enforced_enum_is_sorted(schema, kind):
    ours = dict(listed(TABLES[kind]))
    for path, nodes in published(schema(SCHEMAS[kind])).items():
        if ours[path].effect is Effect.ENFORCED:
            values = {value for node in nodes for value in node.get("enum", [node.get("const")])}
            theirs = {value for value in values if isinstance(value, str)}
            assert ours[path].values.keys() == theirs | OWN_VALUES.get(path, set()), path


def test_each_type_of_rule_takes_the_restrictions_that_it_does_in_objectstack(schema):
    root = schema("data/ValidationRule")
    ours = TABLES["object"]["validations"].keys
    for arm in resolved(root, root)["oneOf"]:
        kind = arm["properties"]["type"]["const"]
        particular = {name for name, spec in ours.items() if spec.types is not None}
        assert {name for name in particular if kind in ours[name].types} == particular & arm["properties"].keys()


def test_the_defaults_that_the_compiler_writes_out_draw_no_remark(schema):
    def defaults(node):
        return {key: inner["default"] for key, inner in node["properties"].items() if "default" in inner}

    root, field = schema("data/Object"), defaults(schema("data/Field"))
    types = TABLES["object"]["fields"].keys[ANY_NAME].keys["type"].values
    body = defaults(root) | {"enable": defaults(root["properties"]["enable"])}
    assert len(field) > 5
    assert review("object", body | {"fields": {kind: field | {"type": kind} for kind in types}}) == []
