import pytest

from tests.support.items import an_object, lookup, put, save
from tests.support.stack import ok, refused

MASTER = lookup("invoice", type="master_detail", required=True)


def locked(source):
    return {"type": "text", "readonlyWhen": source}


def in_the_object(source):
    return [("object", an_object("line", invoice=MASTER, note=locked(source)))]


def with_two_masters(source):
    batch = lookup("batch", type="master_detail")
    return [("object", an_object("line", batch=batch, invoice=MASTER, note=locked(source)))]


def through_a_lookup(source):
    line = an_object("line", invoice=lookup("invoice", required=True), note={"type": "text", "requiredWhen": source})
    return [("object", line | {"sharingModel": "controlled_by_parent"})]


def in_an_option(source):
    kind = {"type": "select", "options": [{"value": "a", "visibleWhen": source}]}
    return [("object", an_object("line", invoice=MASTER, kind=kind))]


def in_an_extension(source):
    fields = {"batch": lookup("batch", type="master_detail"), "note": locked(source)}
    return [("object", an_object("line", invoice=MASTER)), ("object_extension", {"extend": "line", "fields": fields})]


@pytest.fixture(autouse=True)
def masters(operator):
    save(operator, "object", an_object("invoice", paid="boolean"))
    save(operator, "object", an_object("batch"))


@pytest.mark.parametrize("items", [in_the_object, with_two_masters, through_a_lookup, in_an_option, in_an_extension])
def test_a_field_read_on_parent_must_exist_on_the_master_and_stay_there(operator, items):
    *earlier, (kind, mistyped) = items("parent.piad")
    for each in earlier:
        save(operator, *each)
    assert "no field 'invoice.piad'" in refused(put(operator, kind, mistyped), 422, "INVALID_METADATA")["error"]

    save(operator, *items("parent.paid")[-1])
    users = ok(operator.get("/meta/field/invoice.paid/references"))["references"]
    assert [(user["type"], user["name"]) for user in users] == [(kind, "line")]
    for fields in ({}, {"settled": {"type": "boolean", "renamedFrom": "paid"}}):
        error = refused(put(operator, "object", an_object("invoice", **fields), force=True), 409, "DELETE_RESTRICTED")
        assert [(user["type"], user["name"]) for user in error["references"]] == [(kind, "line")]


def test_another_master_must_have_the_fields_that_an_extension_reads(operator):
    for each in in_an_extension("parent.paid"):
        save(operator, *each)
    moved = an_object("line", invoice=MASTER | {"reference": "batch"})
    assert "no field 'batch.paid'" in refused(put(operator, "object", moved), 422, "INVALID_METADATA")["error"]
