import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon_model import jsontext
from tenon_model.objects import shapes
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.effective import effective_object, taken_fields
from tenon_model.objects.field_types import FIELD_TYPES
from tenon_model.objects.going_live import inspect_effective
from tenon_model.objects.schema import inspect_extension, inspect_object, inspect_picklist, inspect_picklist_extension
from tenon_model.objects.seeds import inspect_seed
from tenon_model.objects.stored_form import stored_form

TEXT = {"type": "text"}
BASE = {
    "name": "order",
    "label": "Order",
    "fields": {
        "owner_id": {"type": "user", "label": "Seller"},
        "title": {"type": "text", "label": "Title"},
        "size": {"type": "select", "picklist": "sizes"},
    },
}
EXTENSIONS = [
    ("z", {"extend": "order", "priority": 1, "label": "Sale", "fields": {"fee": {"type": "number"}}}),
    ("a", {"extend": "order", "fields": {"note": TEXT}, "indexes": [{"fields": ["note"]}]}),
]


def served(base=BASE, extensions=EXTENSIONS):
    return effective_object(base, "p", extensions, lambda name, _: {"sizes": [{"value": "s"}]}.get(name))


def paths(issues):
    return [issue.path for issue in issues]


def rule(kind, **keys):
    return {"validations": [{"type": kind, **keys}]}


def test_there_are_49_field_types():
    assert len(FIELD_TYPES) == 49


@pytest.mark.parametrize(
    ("field", "key"),
    [
        ({"type": "nope"}, "type"),
        ({"type": "lookup"}, "reference"),
        ({"type": "number", "min": 2, "max": 1}, "min"),
        ({"type": "number", "defaultValue": "many"}, "defaultValue"),
        ({"type": "number", "defaultValue": "NOW()"}, "defaultValue"),
        ({"type": "text", "maxLength": "5"}, "maxLength"),
        ({"type": "text", "renamedFrom": ["Old"]}, "renamedFrom"),
        ({"type": "text", "requiredWhen": "record.a >"}, "requiredWhen"),
        ({"type": "text", "picklist": "sizes"}, "picklist"),
        ({"type": "secret", "unique": True}, "unique"),
        ({"type": "select", "options": [{"value": "a"}, {"value": "a"}]}, "options[1].value"),
        ({"type": "select", "options": [], "picklist": "sizes"}, "options"),
        ({"type": "formula", "expression": "amount * 2"}, "expression"),
        ({"type": "summary", "summaryOperations": {"object": "a", "function": "sum"}}, "summaryOperations.field"),
        ({"type": "autonumber", "autonumberFormat": "{00}-{000}"}, "autonumberFormat"),
    ],
)
def test_a_bad_field_is_refused_at_its_place(field, key):
    assert paths(inspect_object({"name": "a", "fields": {"x": field}}).errors) == [f"fields.x.{key}"]
    assert paths(inspect_extension({"extend": "a", "fields": {"x": field}}).errors) == [f"fields.x.{key}"]


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ({"name": "a" * 64}, "name"),
        ({"fields": {"a b": TEXT}}, "fields.a b"),
        ({"fields": {"a\n": TEXT}}, "fields.a\n"),
        ({"fields": {f"f{number}": TEXT for number in range(301)}}, "fields"),
        ({"fields": {name: TEXT | {"renamedFrom": "c"} for name in "ab"}}, "fields.b.renamedFrom"),
        ({"indexes": [{"fields": []}]}, "indexes[0].fields"),
        (rule("script"), "validations[0].condition"),
        (rule("conditional", when="true", then={"type": "format", "field": "a"}), "validations[0].then.regex"),
        (rule("format", field="a", regex="(?=a"), "validations[0].regex"),
        (rule("json_schema", field="a", schema={"type": "nope"}), "validations[0].schema"),
        (rule("json_schema", field="a", schema={"allOf": [{"$ref": "#"}]}), "validations[0].schema"),
    ],
)
def test_a_bad_object_is_refused_at_its_place(keys, path):
    assert paths(inspect_object({"name": "a"} | keys).errors) == [path]


@pytest.mark.parametrize("key", ["$ref", "$schema"])
def test_a_json_schema_reads_no_file(tmp_path, key):
    (tmp_path / "schema.json").write_text("{}")
    body = {"name": "a"} | rule("json_schema", field="a", schema={key: (tmp_path / "schema.json").as_uri()})
    assert paths(inspect_object(body).errors) == ["validations[0].schema"]


def test_a_near_miss_is_an_advisory():
    findings = inspect_object({"name": "a", "fields": {"x": TEXT | {"requierd": True, "referenceVia": "y"}}})
    assert (findings.errors, paths(findings.advisories)) == ([], ["fields.x.requierd"])


def test_picklists_and_seeds_are_inspected():
    twice = [{"value": "a"}, {"value": "a"}]
    assert paths(inspect_picklist({"name": "p", "options": twice}).errors) == ["options[1].value"]
    assert paths(inspect_picklist_extension({"options": []}).errors) == ["extend"]
    seed = {"object": "a", "records": [{"x": [{"dialect": "cel", "source": "record.y"}]}]}
    assert paths(inspect_seed(seed).errors) == ["records[0].x[0]"]


def test_an_effective_object_merges_its_parts_and_changes_no_input():
    inputs = copy.deepcopy((BASE, EXTENSIONS))
    effective = served(*inputs)
    assert inputs == (BASE, EXTENSIONS)
    assert list(effective["fields"])[:6] == ["owner_id", "title", "size", "fee", "note", "organization_id"]
    assert (effective["_packageId"], effective["label"], effective["nameField"]) == ("p", "Sale", "title")
    assert effective["indexes"] == [{"fields": ["note"], "_packageId": "a"}]
    definition = ObjectDefinition.of(effective)
    owner, title, size, fee = map(definition.fields.get, ("owner_id", "title", "size", "fee"))
    assert (owner.label, owner.system, list(size.options)) == ("Seller", True, ["s"])
    assert (definition.holder(title), definition.holder(fee)) == ("p", "z")


def test_a_name_that_is_held_twice_is_reported_with_its_holder():
    late = ("m", {"extend": "order", "fields": dict.fromkeys(["title", "id", "fee", "free"], TEXT)})
    assert taken_fields(BASE, [late, *EXTENSIONS]) == [("title", "m", None), ("id", "m", None), ("fee", "m", "z")]


def test_saving_a_served_object_stores_only_what_was_edited():
    body, expected = copy.deepcopy(served()), copy.deepcopy(BASE)
    assert jsontext.dump(stored_form(body, BASE, served())) == jsontext.dump(BASE)
    for name in BASE["fields"]:
        body["fields"][name]["label"] = expected["fields"][name]["label"] = "New"
        assert stored_form(body, BASE, served()) == expected


def test_reordering_served_fields_is_a_change():
    body = served() | {"fields": dict(reversed(served()["fields"].items()))}
    assert list(stored_form(body, BASE, served())["fields"]) == ["size", "title", "owner_id"]


def test_an_edit_of_an_extensions_field_is_kept_so_that_the_save_is_refused():
    body = copy.deepcopy(served())
    body["fields"]["fee"]["label"] = "Mine"
    assert taken_fields(stored_form(body, BASE, served()), EXTENSIONS) == [("fee", "z", None)]


def test_a_served_object_saved_under_a_new_name_takes_no_added_field():
    body = served({"name": "order", "fields": {"title": TEXT}}) | {"name": "copy"}
    assert stored_form(body, None, None)["fields"] == {"title": TEXT}


@pytest.mark.parametrize(
    ("fields", "keys", "path"),
    [
        ({"x": {"type": "formula", "expression": "record.y"}}, {}, "fields.x.expression"),
        ({"x": {"type": "formula", "expression": "record.x"}}, {}, "fields.x.expression"),
        ({"x": {"type": "autonumber", "autonumberFormat": "{y}{0}"}}, {}, "fields.x.autonumberFormat"),
        ({"x": {"type": "autonumber", "format": "{y}{0}"}, "y": {"type": "secret"}}, {}, "fields.x.autonumberFormat"),
        ({"x": TEXT | {"readonlyWhen": "parent.done"}}, {}, "fields.x.readonlyWhen"),
        ({"x": {"type": "select", "picklist": "sizes", "defaultValue": "xl"}}, {}, "fields.x.defaultValue"),
        ({}, {"indexes": [{"fields": ["y"]}]}, "indexes[0].fields"),
        ({}, rule("script", condition="previous.y == 1"), "validations[0].condition"),
        ({}, {"sharingModel": "controlled_by_parent"}, "sharingModel"),
        ({f"f{number}": TEXT for number in range(299)}, {}, "fields"),
    ],
)
def test_going_live_needs_a_merged_form_that_holds_together(fields, keys, path):
    body = {"name": "order", "fields": fields} | keys
    assert inspect_object(body).errors == []
    assert paths(inspect_effective(served(body))) == [path]


def documents(shape, **required):
    keys = [field.alias for field in shape.model_fields.values()]
    values = st.sampled_from([None, True, False, 0, -1, 1.5, "", "x", "true", [], ["x"], [{}], {}, {"value": "x"}])
    extra = st.dictionaries(st.sampled_from([key for key in keys if key not in required]), values, max_size=2)
    return st.builds(dict.__or__, st.fixed_dictionaries(required), extra)


@settings(max_examples=400)
@given(
    documents(
        shapes.ObjectShape,
        name=st.just("a"),
        fields=st.fixed_dictionaries({"x": documents(shapes.FieldShape, type=st.sampled_from(list(FIELD_TYPES)))}),
    )
)
def test_an_object_that_passes_inspection_survives_everything_after_it(body):
    assert stored_form(body, BASE, served())["name"] == "a"
    if not inspect_object(body).errors and not inspect_effective(effective := served(body, [])):
        assert "x" in ObjectDefinition.of(effective).fields
        assert stored_form(effective, body, effective) == body
