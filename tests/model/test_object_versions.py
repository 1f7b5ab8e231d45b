"""What is kept from an object's last version never stands in for a part that has changed."""

from tenon_model import jsontext
from tenon_model.items.schema_keys.review import refusing_keys
from tenon_model.objects.definition import ObjectDefinition
from tenon_model.objects.effective import effective_object
from tenon_model.objects.schema import inspect_object


def thing(fields, **more):
    return {"name": "changing_thing", "fields": fields, **more}


def loaded(fields, **more):
    return ObjectDefinition.load(jsontext.dump(effective_object(thing(fields, **more), "", [], lambda *_: None))).fields


def errors(fields):
    return [issue.path for issue in inspect_object(thing(fields)).errors]


def test_a_field_that_passed_is_judged_again_once_it_differs():
    assert errors({"a": {"type": "text", "required": True}}) == []
    assert errors({"Bad Name": {"type": "text", "required": True}}) == ["fields.Bad Name"]
    for _ in range(2):
        assert errors({"a": {"type": "text", "required": 1}}) == ["fields.a.required"]


def test_an_unchanged_field_still_contests_a_former_name():
    renamed = {"type": "text", "renamedFrom": "old"}
    assert errors({"a": renamed}) == []
    assert errors({"a": renamed, "b": renamed}) == ["fields.b.renamedFrom"]


def test_an_unchanged_field_keeps_its_advisory():
    for _ in range(2):
        advisories = inspect_object(thing({"a": {"type": "text", "lable": "A"}})).advisories
        assert [issue.path for issue in advisories] == ["fields.a.lable"]


def test_only_unchanged_fields_are_used_again():
    plain = {"type": "text"}
    first = loaded({"a": plain, "b": plain, "c": {"type": "json", "defaultValue": 1}})
    second = loaded({"a": plain, "b": plain, "c": {"type": "json", "defaultValue": True}}, indexes=[{"fields": ["b"]}])
    assert second["a"] is first["a"]
    assert (first["b"].indexed_bytes, bool(second["b"].indexed_bytes)) == (None, True)
    assert second["c"].default is True


def test_a_field_that_stops_being_a_system_field_is_made_again():
    owner = loaded({})["owner_id"]
    assert owner.system
    assert not loaded({"owner_id": owner.body}, ownership="none")["owner_id"].system


def test_a_refusing_key_is_found_each_time():
    assert refusing_keys("object", thing({"a": {"type": "text"}})) == []
    for _ in range(2):
        issues = refusing_keys("object", thing({"a": {"type": "text", "encrypted": True}}))
        assert [issue.path for issue in issues] == ["fields.a.encrypted"]
