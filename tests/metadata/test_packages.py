import pytest

from tests.support.items import (
    P,
    Q,
    a_flow,
    a_view,
    add_row,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    lookup,
    names,
    put,
    revision,
    rows,
    save,
    stored,
)
from tests.support.stack import example, ok, refused

SHOP, COPY = "com.example.shop", "com.example.copy"


def fill_shop(operator):
    create_package(operator, SHOP)
    save(operator, "object", an_object("shop_item", price="number"), SHOP)
    save(operator, "object", an_object("shop_order", item=lookup("shop_item")), SHOP)
    save(operator, "view", a_view("shop_item.all", "price"), SHOP)
    permissions = {"objects": {"shop_item": {"allowRead": True}}, "fields": {"shop_item.price": {"readable": False}}}
    save(operator, "permission", {"name": "shop_guest", **permissions}, SHOP)
    save(operator, "flow", a_flow("shop_restock"), SHOP)
    add_row(operator, "shop_item", name="Sprocket")


def test_a_package_is_created_with_defaults_and_listed(operator):
    created = ok(operator.post("/packages", {"manifest": {"id": "com.example.field-sales"}, "settings": {"a": 1}}), 201)
    assert created["manifest"] == {
        "id": "com.example.field-sales",
        "name": "com.example.field-sales",
        "version": "0.1.0",
        "type": "app",
        "namespace": "field_sales",
    }
    ok(operator.post("/packages", {"manifest": {"id": P, "type": "module"}, "enableOnInstall": False}), 201)

    def listed(**filters):
        return [each["manifest"]["id"] for each in ok(operator.get("/packages", **filters))["packages"]]

    assert listed() == ["com.example.field-sales", P]
    assert listed(status="disabled") == listed(type="module") == listed(enabled=False) == [P]
    found = ok(operator.get("/packages/com.example.field-sales"))
    assert (found["settings"], found["writable"], found["installedAt"]) == ({"a": 1}, True, created["installedAt"])


@pytest.mark.parametrize(
    ("manifest", "status", "code", "causes"),
    [
        ({"name": "x"}, 400, "VALIDATION_ERROR", ["id"]),
        ({"id": "Bad Id!", "version": "banana"}, 400, "VALIDATION_ERROR", ["'Bad Id!'", "'banana'"]),
        ({"id": Q, "engines": {"protocol": "^99"}}, 422, "OS_PROTOCOL_INCOMPATIBLE", ["^99"]),
        ({"id": SHOP}, 409, "RESOURCE_CONFLICT", [SHOP]),
        ({"id": "org.example.shop"}, 422, "NAMESPACE_CONFLICT", [SHOP]),
        ({"id": Q, "dependencies": {P: "*"}}, 422, "DEPENDENCY_UNSATISFIED", [P, "not installed"]),
        ({"id": Q, "dependencies": {SHOP: "^2"}}, 422, "DEPENDENCY_UNSATISFIED", ["^2", "1.0.0"]),
    ],
)
def test_a_bad_package_is_refused_with_its_cause(start_stack, manifest, status, code, causes):
    stack = start_stack()
    create_package(stack.operator, SHOP)
    before = stored(stack)
    answer = stack.operator.post("/packages", manifest)
    refused(answer, status, code)
    assert all(cause in answer.text for cause in causes)
    assert stored(stack) == before


def test_a_manifest_is_patched_or_overwritten_and_the_items_stay(operator):
    fill_shop(operator)
    assert ok(operator.patch(f"/packages/{SHOP}", {"name": "Shop", "description": ""}))["manifest"]["name"] == "Shop"
    for patch in ({}, {"name": " "}, {"version": "2"}, {"dependencies": {"x": "y"}}):
        refused(operator.patch(f"/packages/{SHOP}", patch), 400, "VALIDATION_ERROR")
    refused(operator.patch(f"/packages/{SHOP}", {"namespace": "other"}), 400, "INVALID_REQUEST")
    refused(
        operator.post("/packages", {"manifest": {"id": SHOP, "namespace": "other"}, "overwrite": True}),
        400,
        "VALIDATION_ERROR",
    )
    ok(operator.post("/packages", {"manifest": {"id": SHOP, "version": "3.0.0"}, "overwrite": True}), 201)
    assert names(operator, "object", package=SHOP) == ["shop_item", "shop_order"]


def test_dependencies_hold_through_every_route(stack, operator):
    fill_shop(operator)
    create_package(operator, Q, dependencies={SHOP: "^1"})
    save(operator, "object", an_object("review", item=lookup("shop_item")), Q)
    before = stored(stack)
    for answer in (operator.delete(f"/packages/{SHOP}", dropStorage=True), operator.patch(f"/packages/{SHOP}/disable")):
        assert refused(answer, 409, "DELETE_RESTRICTED")["dependants"] == [Q]
    refused(operator.patch(f"/packages/{SHOP}", {"version": "2.0.0"}), 422, "DEPENDENCY_UNSATISFIED")
    assert stored(stack) == before
    assert len(rows(operator, "shop_item")) == 1

    ok(operator.patch(f"/packages/{Q}/disable"))
    ok(operator.patch(f"/packages/{SHOP}/disable"))
    refused(operator.patch(f"/packages/{Q}/enable"), 422, "DEPENDENCY_UNSATISFIED")
    refused(operator.delete(f"/packages/{SHOP}"), 409, "DELETE_RESTRICTED")


def test_managed_packages_cannot_come_to_need_each_other(operator):
    install(operator, an_artifact(P))
    install(operator, an_artifact(Q, needs=[P]))
    install(operator, an_artifact(SHOP, needs=[Q]))
    circular = {"manifest": an_artifact(P, "2.0.0", needs=[SHOP])}
    assert (
        "each other"
        in refused(operator.post("/marketplace/install-local", circular), 422, "DEPENDENCY_UNSATISFIED")["message"]
    )


def test_a_disabled_package_leaves_lists_and_records_and_loses_nothing(stack, operator):
    fill_shop(operator)
    assert ok(operator.patch(f"/packages/{SHOP}/disable"))["status"] == "disabled"
    stack.restart()
    assert (names(operator, "object"), item(operator, "object", "shop_item")["name"]) == ([], "shop_item")
    refused(operator.get("/data/shop_item"), 404, "OBJECT_PACKAGE_DISABLED")
    ok(operator.patch(f"/packages/{SHOP}/enable"))
    assert len(rows(operator, "shop_item")) == 1
    assert "commitId" not in ok(operator.patch(f"/packages/{SHOP}/enable"))


def test_a_deleted_package_finds_its_rows_again_and_another_starts_empty(operator):
    fill_shop(operator)
    save(operator, "page", {"name": "home"}, SHOP, mode="draft")
    refused(operator.delete(f"/packages/{SHOP}", keepData=True, dropStorage=True), 400, "INVALID_REQUEST")
    assert ok(operator.delete(f"/packages/{SHOP}"))["persisted"]["deletedCount"] == 6
    refused(operator.get(f"/packages/{SHOP}"), 404, "RESOURCE_NOT_FOUND")
    assert (names(operator, "view"), ok(operator.get("/meta/_drafts"))["drafts"]) == ([], [])

    for package, count in ((P, 0), (SHOP, 1)):
        create_package(operator, package)
        save(operator, "object", an_object("shop_item", price="number"), package)
        assert len(rows(operator, "shop_item")) == count
        ok(operator.delete(f"/packages/{package}"))


def test_a_managed_package_can_be_disabled_and_not_otherwise_edited(operator):
    install(operator, an_artifact(SHOP))
    for answer in (
        operator.patch(f"/packages/{SHOP}", {"name": "Mine"}),
        operator.delete(f"/packages/{SHOP}"),
        operator.post(f"/packages/{SHOP}/adopt-orphans"),
        operator.put(f"/packages/{SHOP}", an_artifact(SHOP)),
    ):
        refused(answer, 422, "WRITABLE_PACKAGE_REQUIRED")
    refused(operator.post(f"/packages/{SHOP}/duplicate", {"targetPackageId": COPY}), 422, "DUPLICATE_SOURCE_NOT_A_BASE")
    assert ok(operator.patch(f"/packages/{SHOP}/disable"))["enabled"] is False


def test_a_duplicate_swaps_the_prefix_in_every_name_and_reference(operator):
    fill_shop(operator)
    answer = ok(operator.post(f"/packages/{SHOP}/duplicate", {"targetPackageId": COPY}))
    assert (answer["success"], answer["copiedCount"]) == (True, 5)
    assert item(operator, "object", "copy_order")["fields"]["item"]["reference"] == "copy_item"
    assert item(operator, "view", "copy_item.all")["object"] == "copy_item"
    guest = item(operator, "permission", "copy_guest")
    assert (list(guest["objects"]), list(guest["fields"])) == (["copy_item"], ["copy_item.price"])
    assert (rows(operator, "copy_item"), len(rows(operator, "shop_item"))) == ([], 1)
    refused(operator.post(f"/packages/{SHOP}/duplicate", {"targetPackageId": COPY}), 409, "RESOURCE_CONFLICT")


def test_an_object_without_the_prefix_stops_a_duplicate_until_it_is_renamed(stack, operator):
    fill_shop(operator)
    assert [each["code"] for each in save(operator, "object", an_object("gadget"), SHOP)["advisories"]] == [
        "namespace_prefix"
    ]
    save(operator, "view", a_view("gadget.all"), SHOP)
    before = stored(stack)
    answer = ok(operator.post(f"/packages/{SHOP}/duplicate", {"targetPackageId": COPY}))
    codes = {failure["name"]: failure["code"] for failure in answer["failed"]}
    assert (answer["success"], codes.pop("gadget"), set(codes.values())) == (
        False,
        "OBJECT_OVERLAY_PACKAGE_MISMATCH",
        {"BATCH_ABORTED"},
    )
    assert stored(stack) == before

    assert (
        ok(
            operator.post(
                f"/packages/{SHOP}/duplicate", {"targetPackageId": COPY, "renames": {"gadget": "copy_gadget"}}
            )
        )["success"]
        is True
    )
    assert item(operator, "view", "copy_gadget.all")["object"] == "copy_gadget"


def test_adopted_objects_keep_their_rows_and_drafts_can_still_be_published(operator):
    create_package(operator, P)
    save(operator, "object", an_object("gadget"))
    add_row(operator, "gadget", name="Sprocket")
    save(operator, "object", an_object("gadget", size="number"), mode="draft")
    assert ok(operator.post(f"/packages/{P}/adopt-orphans"))["reassigned"] == [{"type": "object", "name": "gadget"}]
    assert ok(operator.post(f"/packages/{P}/publish-drafts"))["success"] is True
    assert item(operator, "object", "gadget")["_packageId"] == P
    assert [(row["name"], row["size"]) for row in rows(operator, "gadget")] == [("Sprocket", None)]


def test_adoption_overwrites_nothing(operator):
    create_package(operator, P)
    save(operator, "page", {"name": "home", "label": "Loose"})
    save(operator, "page", {"name": "home", "label": "P's"}, P)
    refused(operator.post(f"/packages/{P}/adopt-orphans"), 409, "RESOURCE_CONFLICT")
    assert item(operator, "page", "home", package="sys_metadata")["label"] == "Loose"


def test_an_export_is_stable_and_gives_the_same_package_elsewhere(start_stack, operator):
    fill_shop(operator)
    exported = operator.get(f"/packages/{SHOP}/export")
    elsewhere = start_stack().operator
    install(elsewhere, ok(exported))
    assert (
        elsewhere.get(f"/packages/{SHOP}/export").content
        == exported.content
        == operator.get(f"/packages/{SHOP}/export").content
    )
    assert (
        ok(elsewhere.get("/meta/object/shop_item"))["version"] == ok(operator.get("/meta/object/shop_item"))["version"]
    )


def test_applying_a_package_twice_or_its_own_export_changes_nothing(operator):
    library = example("library")
    path = f"/packages/{library['manifest']['id']}"
    assert ok(operator.put(path, library))["writable"] is True
    fill_shop(operator)
    at = revision(operator)
    for target, artifact in (
        (path, library),
        (path, ok(operator.get(f"{path}/export"))),
        (f"/packages/{SHOP}", ok(operator.get(f"/packages/{SHOP}/export"))),
    ):
        plan = ok(operator.put(target, artifact))["plan"]
        assert (plan["changes"], plan["storage"], plan["revision"]) == ([], [], at)


def test_applying_removes_what_the_artifact_lacks_but_no_values_without_force(operator):
    fill_shop(operator)
    emptied = {"manifest": ok(operator.get(f"/packages/{SHOP}"))["manifest"]}
    refused(operator.put(f"/packages/{SHOP}", emptied), 409, "DESTRUCTIVE_CHANGE")
    refused(operator.put(f"/packages/{P}", emptied), 400, "INVALID_REQUEST")
    ok(operator.put(f"/packages/{SHOP}", emptied, force=True))
    assert names(operator, "object") == []


def test_a_package_of_system_scope_is_read_only(operator):
    assert create_package(operator, P, scope="system")["writable"] is False
    refused(put(operator, "page", {"name": "home"}, P), 422, "WRITABLE_PACKAGE_REQUIRED")


def test_everything_authored_is_served_as_before_after_a_restart(stack, operator):
    fill_shop(operator)
    paths = (
        "/packages",
        "/meta/object",
        "/meta/view",
        "/meta/permission",
        "/automation/shop_restock",
        "/data/shop_item",
    )
    before = [ok(operator.get(path)) for path in paths]
    stack.restart()
    assert [ok(operator.get(path)) for path in paths] == before
