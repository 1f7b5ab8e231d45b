import json

import pytest

from tenon_model.errors import Reason, TenonError
from tests.support.artifacts import (
    INSTALL,
    artifact,
    by_name,
    installed,
    package_id,
    release,
    request,
    seed,
    send,
    together,
)
from tests.support.items import a_view, add_row, an_object, item, lookup, names, problems, revision, rows, save, stored
from tests.support.people import grant, join, new_organization, new_user, permissions
from tests.support.stack import example, ok, refused

SHOP = artifact("shop", objects=[an_object("shop_order")], data=[seed("shop_order", {"name": "a"}, {"name": "b"})])


def uninstall(client, name, **options):
    return client.delete(f"{INSTALL}/{package_id(name)}", **options)


def reseed(client, name):
    return client.post(f"{INSTALL}/{package_id(name)}/reseed-sample-data")


def test_a_second_owner_of_an_object_is_refused_naming_the_first_and_nothing_of_it_is_stored(stack, operator):
    ok(send(operator, artifact("first", objects=[an_object("lead")])))
    add_row(operator, "lead", name="Ann")
    before = stored(stack)
    second = artifact("second", objects=[an_object("second_note"), an_object("lead", score="number")])
    assert refused(send(operator, second, force=True), 422, "OBJECT_OWNERSHIP_CONFLICT")[
        "ownerPackageId"
    ] == package_id("first")
    assert stored(stack) == before


def test_installing_a_package_again_or_its_own_export_plans_nothing(stack, operator):
    for name in ("library", "library-fines"):
        ok(send(operator, example(name)))
    ok(send(operator, together(SHOP, artifact("till"))))
    before = stored(stack)
    exports = [ok(operator.get(f"/packages/{package_id(name)}/export")) for name in installed(operator)]
    for document in (example("library"), example("library-fines"), *exports):
        answer = ok(send(operator, document))
        assert (answer["plan"]["changes"], answer["plan"]["storage"], answer["plan"]["revision"]) == ([], [], 3)
    assert stored(stack) == before


def test_an_uninstall_ends_the_grants_of_the_package_for_good_and_keeps_its_rows(stack, operator):
    clerk = {"name": "shop_clerk", "label": "Clerk", "objects": {"shop_order": {"allowRead": True}}}
    shop = SHOP | {
        "permissions": [clerk],
        "positions": [{"name": "shop_staff", "label": "S", "permissionSets": ["shop_clerk"]}],
    }
    ok(send(operator, shop))
    ann, bob = new_user(stack, "ann"), new_user(stack, "bob")
    ok(grant(operator, ann, "shop_clerk"), 201)
    ok(operator.post("/data/sys_user_position", {"user_id": bob.id, "position": "shop_staff"}), 201)
    ok(send(operator, shop | artifact("shop", "1.1.0")))
    add_row(operator, "shop_order", name="mine")
    before = by_name(ann, "shop_order")
    assert by_name(bob, "shop_order") == before

    ok(uninstall(operator, "shop"))
    assert "shop_clerk" not in permissions(ann)["permissionSets"]
    refused(operator.get("/data/shop_order"), 404, "OBJECT_NOT_FOUND")
    refused(uninstall(operator, "shop"), 404, "RESOURCE_NOT_FOUND")
    ok(send(operator, shop))
    assert by_name(operator, "shop_order") == before
    for user in (ann, bob):
        refused(user.get("/data/shop_order"), 403, "PERMISSION_DENIED")

    ok(uninstall(operator, "shop", dropStorage=True))
    ok(send(operator, shop))
    assert sorted(by_name(operator, "shop_order")) == ["a", "b"]


def test_objects_and_seeds_that_look_each_other_up_install_and_uninstall(stack, operator):
    staff = artifact(
        "staff",
        objects=[an_object("department", head=lookup("worker")), an_object("worker", department=lookup("department"))],
        data=[
            seed("department", {"name": "Sales", "head": "Ann"}),
            seed("worker", {"name": "Ann", "department": "Sales"}),
        ],
    )
    ok(send(operator, staff))
    [department], [worker] = rows(operator, "department"), rows(operator, "worker")
    assert (department["head"], worker["department"]) == (worker["id"], department["id"])
    ok(uninstall(operator, "staff", dropStorage=True))
    assert (names(operator, "object"), problems(stack)) == ([], [])


def test_an_extensions_required_field_goes_with_its_package_and_its_values_return_with_it(operator):
    extension = {"extend": "shop_order", "fields": {"tax": {"type": "number", "required": True, "defaultValue": 1}}}
    tax = artifact("tax", needs={"shop": "^1"}, objectExtensions=[extension])
    ok(send(operator, SHOP, sampleData=False))
    ok(
        send(
            operator,
            artifact(
                "vat",
                needs={"shop": "^1"},
                objectExtensions=[{"extend": "shop_order", "fields": {"vat": {"type": "number", "required": True}}}],
            ),
        )
    )
    refused(operator.post("/data/shop_order", {"name": "x"}), 400, "VALIDATION_FAILED")
    assert refused(uninstall(operator, "shop", force=True), 409, "DELETE_RESTRICTED")["dependants"] == [
        package_id("vat")
    ]
    ok(uninstall(operator, "vat"))
    ok(send(operator, tax))
    add_row(operator, "shop_order", name="taxed", tax=7)
    ok(uninstall(operator, "tax"))
    add_row(operator, "shop_order", name="plain")
    ok(send(operator, tax))
    assert {name: row["tax"] for name, row in by_name(operator, "shop_order").items()} == {"taxed": 7, "plain": 1}


@pytest.mark.parametrize(
    ("document", "status", "code", "cause"),
    [
        ({"name": "x"}, 400, "PLUGIN_MANIFEST_INVALID", "id"),
        ({"id": "Bad Id!", "version": "1.0.0"}, 400, "PLUGIN_MANIFEST_INVALID", "Bad Id!"),
        ({"id": "com.example.x", "version": "banana"}, 400, "PLUGIN_MANIFEST_INVALID", "banana"),
        (
            {"id": "com.example.x", "version": "1.0.0", "engines": {"protocol": "^99"}},
            422,
            "OS_PROTOCOL_INCOMPATIBLE",
            "^99",
        ),
        (artifact("shop", objects=[an_object("shop_order", total="nope")]), 422, "INVALID_METADATA", "nope"),
        (["an", "artifact"], 400, "INVALID_REQUEST", "JSON object"),
    ],
)
def test_a_bad_artifact_is_refused_naming_the_cause(start_stack, document, status, code, cause):
    operator = start_stack().operator
    for route in (send, release):
        assert cause in refused(route(operator, document), status, code)["message"]


def test_every_problem_of_an_artifact_is_listed_by_its_path_and_nothing_is_stored(stack, operator):
    before = stored(stack)
    objects = [an_object("shop_order", total="nope"), an_object("Bad Name"), "text"]
    error = refused(
        send(operator, artifact("shop", "banana", objects=objects, flows={})), 400, "PLUGIN_MANIFEST_INVALID"
    )
    paths = {"manifest.version", "objects[0].fields.total.type", "objects[1].name", "objects[2]", "flows"}
    assert {issue["path"] for issue in error["issues"]} == paths

    dangling = artifact(
        "shop", objects=[an_object("shop_order", to=lookup("nothing"))], viewItems=[a_view("shop_order.all", "gone")]
    )
    assert {issue["path"] for issue in refused(send(operator, dangling), 422, "INVALID_METADATA")["issues"]} == {
        "object/shop_order/fields.to.reference",
        "view/shop_order.all/config.columns[0].field",
    }
    refused(send(operator, SHOP | {"data": [seed("shop_order", {"name": "a"}, {"name": {}})]}), 422, "INVALID_METADATA")
    assert stored(stack) == before


def test_a_byte_order_mark_and_crlf_change_nothing(operator):
    def as_windows_saves_it(document):
        return json.dumps(document, indent=2).replace("\n", "\r\n").encode("utf-8-sig")

    ok(send(operator, example("library")))
    assert (
        ok(operator.post(INSTALL, content=as_windows_saves_it({"manifest": example("library")})))["plan"]["changes"]
        == []
    )
    ok(release(operator, example("library")))
    assert not ok(
        operator.post("/marketplace/releases", content=as_windows_saves_it({"artifact": example("library")}))
    )["created"]


def test_a_start_with_a_package_installs_it_then_leaves_it_then_upgrades_it_but_never_downgrades(
    start_stack, database_url
):
    def shop(version, *columns):
        return SHOP | artifact(
            "shop",
            version,
            objects=[an_object("shop_order", note="text")],
            viewItems=[a_view("shop_order.all", *columns)],
        )

    stack = start_stack(database_url=database_url, artifacts=[shop("1.0.0", "name")])
    operator = stack.operator
    save(operator, "view", a_view("shop_order.all", "name", label="Mine"))
    stack.restart([shop("1.0.0", "name")])
    assert (revision(operator), len(rows(operator, "shop_order"))) == (2, 2)
    stack.restart([shop("1.1.0", "name", "note")])
    assert (
        item(operator, "view", "shop_order.all").items()
        >= a_view("shop_order.all", "name", "note", label="Mine").items()
    )
    stack.restart([shop("1.0.0", "name")])
    assert (revision(operator), installed(operator)) == (3, {"shop": "1.1.0"})

    add_row(operator, "shop_order", name="c", note="kept")
    with pytest.raises(TenonError) as raised:
        stack.restart([SHOP | artifact("shop", "2.0.0")])
    assert raised.value.reason is Reason.DESTRUCTIVE_CHANGE


def test_sample_data_that_was_declined_stays_out_until_it_is_asked_for(operator):
    assert ok(send(operator, SHOP, sampleData=False))["seeded"]["reason"] == "not-requested"
    assert ok(send(operator, SHOP | artifact("shop", "1.1.0")))["seeded"]["reason"] == "not-requested"
    assert rows(operator, "shop_order") == []
    assert ok(reseed(operator, "shop"))["inserted"] == 2
    first, second = rows(operator, "shop_order")
    ok(operator.patch(f"/data/shop_order/{first['id']}", {"name": "edited"}))
    ok(operator.delete(f"/data/shop_order/{second['id']}"))
    assert ok(reseed(operator, "shop"))["inserted"] == 1
    assert by_name(operator, "shop_order").keys() == {"edited", second["name"]}
    ok(send(operator, artifact("till")))
    refused(reseed(operator, "till"), 400, "RESEED_SKIPPED")


def test_asking_the_catalog_for_the_installed_version_with_sample_data_loads_it(operator):
    ok(release(operator, SHOP))
    datasource = {"name": "shop_db", "label": "Orders", "driver": "postgres", "config": {"password": "hunter2"}}
    ok(send(operator, SHOP | {"datasources": [datasource]}, sampleData=False))
    answer = ok(request(operator, "shop", sampleData=True))
    assert [change["type"] for change in answer["plan"]["changes"]] == ["package"]
    assert (answer["upgradedFrom"], answer["seeded"]["inserted"], len(rows(operator, "shop_order"))) == (None, 2, 2)
    assert ok(request(operator, "shop", sampleData=True))["seeded"]["reason"] == "unchanged"


def test_under_a_wall_seed_rows_go_only_to_the_installers_active_organization(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="isolated")
    operator, ann = stack.operator, new_user(stack, "ann")
    north = new_organization(ann, "north")
    assert ok(send(operator, SHOP))["seeded"]["reason"] == "no-organization"
    refused(reseed(operator, "shop"), 400, "RESEED_SKIPPED")

    south = new_organization(operator, "south")
    assert ok(send(operator, SHOP | artifact("shop", "1.1.0")))["seeded"]["inserted"] == 2
    assert ({row["organization_id"] for row in rows(operator, "shop_order")}, rows(ann, "shop_order")) == ({south}, [])
    refused(reseed(ann, "shop"), 403, "FORBIDDEN")
    operator.id = ok(operator.get("/auth/get-session"))["user"]["id"]
    join(stack, operator, north)
    assert ok(reseed(operator, "shop"))["inserted"] == 2
    assert [row["organization_id"] for row in rows(ann, "shop_order")] == [north, north]


def test_anyone_signed_in_lists_the_managed_packages_but_not_who_installed_them(stack, operator):
    ok(send(operator, SHOP))
    ok(operator.post("/packages", artifact("mine")), 201)
    [listed] = ok(operator.get(INSTALL))["items"]
    assert listed.pop("installedBy")
    assert ok(new_user(stack, "ann").get(INSTALL)) == {"items": [listed], "total": 1}
    refused(uninstall(operator, "mine"), 404, "RESOURCE_NOT_FOUND")
    refused(send(operator, artifact("mine"), force=True), 409, "MANIFEST_CONFLICT")
