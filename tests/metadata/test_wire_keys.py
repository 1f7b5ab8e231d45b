from tests.support.artifacts import artifact, send
from tests.support.items import a_flow, a_view, an_object, save
from tests.support.stack import ok, refused


def test_an_object_says_exactly_which_fields_its_records_sort_by(operator):
    twice = {"type": "formula", "expression": "record.size * 2"}
    save(operator, "object", an_object("gadget", size="number", twice=twice, pin="password", labels="tags"))
    fields = ok(operator.get("/meta/object/gadget"))["sortability"]["fields"]
    assert {name for name in fields if not fields[name]["sortable"]} == {"pin", "labels"}
    assert fields.keys() >= {"id", "size", "created_at"}
    for name, field in fields.items():
        assert operator.get("/data/gadget", sort=name).status_code == (200 if field["sortable"] else 400)


def test_layers_say_where_an_item_came_from_and_whether_it_is_valid(operator):
    ok(send(operator, artifact("shop", objects=[an_object("shop_order")])))
    save(operator, "view", a_view("shop_order.all"))
    shipped, own = (ok(operator.get(f"/meta/{path}/layers")) for path in ("object/shop_order", "view/shop_order.all"))
    assert (shipped["provenance"], shipped["_diagnostics"]) == ("package", {"valid": True})
    assert "provenance" not in own


def test_a_save_says_when_a_permission_set_can_be_granted(operator):
    body = {"name": "clerk"}
    for options in ({"dryRun": True}, {"mode": "draft"}):
        assert "projectionApplied" not in save(operator, "permission", body, **options)
    assert save(operator, "permission", body)["projectionApplied"] == {"success": True}


def test_an_install_counts_the_translations_that_it_loads(operator):
    shop = artifact("shop", translations=[{"en": {}}, {"fr": {}}])
    assert [ok(send(operator, shop))["translationsLoaded"] for _ in range(2)] == [2, 0]


def test_a_new_flow_cannot_claim_to_come_from_a_package(operator):
    ok(send(operator, artifact("shop", flows=[a_flow("shipped")])))
    copy = ok(operator.get("/automation/shipped")) | {"name": "copy"}
    refused(operator.post("/automation", copy), 422, "INVALID_METADATA")
