import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenon_model import rights
from tenon_model.items.permissions import ObjectPermission, PermissionSet

BITS = [field.alias for field in ObjectPermission.model_fields.values() if field.annotation is bool]


def held(*documents):
    return [PermissionSet.model_validate({"name": "set", **document}) for document in documents]


def on_lead(*objects, private=False):
    return rights.on_object(held(*({"objects": each} for each in objects)), "lead", private=private)


def bits(permission):
    return {key for key, value in permission.model_dump(by_alias=True).items() if value is True}


def test_a_named_entry_replaces_the_wildcard_only_inside_its_own_set():
    narrowed = {"*": {"allowEdit": True}, "lead": {"allowRead": True}}
    assert bits(on_lead(narrowed)) == {"allowRead"}
    assert bits(on_lead(narrowed, {"*": {"allowDelete": True}})) == {"allowRead", "allowDelete"}
    assert bits(on_lead({"other": {"allowRead": True}})) == set()


def test_view_all_implies_reading_and_modify_all_everything_but_creating_and_exporting():
    assert bits(on_lead({"lead": {"viewAllRecords": True}})) == {"viewAllRecords", "allowRead"}
    assert bits(on_lead({"lead": {"modifyAllRecords": True}})) == set(BITS) - {"allowCreate", "allowExport"}


@pytest.mark.parametrize(
    ("objects", "reads"),
    [
        ({"*": {"allowRead": True}}, False),
        ({"*": {"viewAllRecords": True}}, True),
        ({"lead": {"allowRead": True}}, True),
    ],
)
def test_the_wildcard_reaches_a_private_object_only_with_view_all_or_modify_all(objects, reads):
    assert on_lead(objects, private=True).allow_read is reads


def test_the_widest_scope_wins_among_the_sets_that_give_the_access():
    merged = on_lead(
        {"lead": {"allowRead": True, "readScope": "org", "writeScope": "org"}}, {"lead": {"allowEdit": True}}
    )
    assert (merged.read_scope, merged.write_scope) == ("org", "own")


@given(st.lists(st.dictionaries(st.sampled_from(["*", "lead"]), st.dictionaries(st.sampled_from(BITS), st.booleans()))))
def test_several_sets_give_exactly_what_each_gives_alone(sets):
    assert bits(on_lead(*sets)) == set().union(*(bits(on_lead(each)) for each in sets))


def test_a_field_is_decided_by_the_sets_that_mention_it():
    hides, edits = {"fields": {"lead.score": {"readable": False}}}, {"fields": {"lead.score": {"editable": True}}}
    admin = {"objects": {"*": {"modifyAllRecords": True}}}
    assert rights.on_fields(held(admin)) == {}
    assert bits(rights.on_fields(held(hides, admin))["lead.score"]) == set()
    for order in ((hides, edits), (edits, hides)):
        assert bits(rights.on_fields(held(*order))["lead.score"]) == {"readable", "editable"}


def test_an_app_is_as_visible_as_any_set_makes_it():
    sets = held(*({"tabPermissions": {"crm": setting}} for setting in ("hidden", "default_on", "default_off")))
    assert rights.on_tabs(sets) == {"crm": "default_on"}
