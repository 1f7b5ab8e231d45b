import pytest

from tests.support.artifacts import artifact, by_name, installed, package_id, seed, send, together
from tests.support.items import a_flow, a_view, add_row, an_object, item, problems, rows, save, stored, switched_on
from tests.support.stack import ok, refused

VIEW = "shop_order.all"


def shop(version, *columns, label="All", more=None, **fields):
    lists = {"objects": [an_object("shop_order", **fields)], "viewItems": [a_view(VIEW, *columns, label=label)]}
    return artifact("shop", version, **lists | (more or {}))


def renamed(kind, *earlier):
    return {"type": kind, "renamedFrom": list(earlier)}


def columns(client, name=VIEW):
    return [column["field"] for column in item(client, "view", name)["config"]["columns"]]


def values(client, *fields):
    [row] = rows(client, "shop_order")
    return tuple(row.get(field, "absent") for field in fields)


def revert(client, answer):
    return ok(client.post(f"/packages/{answer['manifestId']}/commits/{answer['commitId']}/revert"))


def test_a_customised_view_keeps_its_label_and_its_column_and_gains_the_new_one(operator):
    fields = {"note": "text", "total": "number"}
    ok(send(operator, shop("1.0.0", "name", **fields)))
    save(operator, "view", a_view(VIEW, "name", "note", label="Mine"))
    answer = ok(send(operator, shop("2.0.0", "name", "total", **fields)))
    assert (answer["upgradedFrom"], answer["plan"]["conflicts"]) == ("1.0.0", [])
    assert (item(operator, "view", VIEW)["label"], columns(operator)) == ("Mine", ["name", "note", "total"])
    ok(operator.delete(f"/meta/view/{VIEW}"))
    assert (item(operator, "view", VIEW)["label"], columns(operator)) == ("All", ["name", "total"])


def test_a_dry_run_shows_the_conflicts_and_the_rows_and_in_a_conflict_the_customisation_wins(stack, operator):
    ok(send(operator, shop("1.0.0", "name", note="text", total="text")))
    add_row(operator, "shop_order", name="a", total="007")
    save(operator, "view", a_view(VIEW, "name", "note", label="Mine"))
    before, second = stored(stack), shop("2.0.0", "name", label="Theirs", total="number")
    plan = ok(send(operator, second, dryRun=True))["plan"]
    assert stored(stack) == before
    assert [each["path"] for each in plan["conflicts"]] == ["config.columns[1].field", "label"]
    assert {step["field"]: step["rows"] for step in plan["storage"]} == {"total": 1, "note": 0}
    assert ok(send(operator, second))["plan"] == plan | {"revision": plan["revision"] + 1}
    assert (item(operator, "view", VIEW)["label"], columns(operator)) == ("Mine", ["name"])


def test_an_upgrade_renames_retypes_and_removes_fields_and_reverting_it_brings_everything_back(stack, operator):
    ok(send(operator, shop("1.0.0", "name", "fax", note="text", total="text", fax="text")))
    record = add_row(operator, "shop_order", name="a", note="x", total="007", fax="123")
    save(operator, "view", a_view(VIEW, "note", "name", "fax"))
    second = shop("2.0.0", "name", remark=renamed("text", "note"), total="number")
    assert record["id"] in str(refused(send(operator, second), 409, "DESTRUCTIVE_CHANGE")["issues"])
    answer = ok(send(operator, second, force=True))
    assert values(operator, "remark", "note", "total", "fax") == ("x", "absent", 7, "absent")
    assert (columns(operator), answer["plan"]["conflicts"]) == (["remark", "name"], [])

    revert(operator, answer)
    assert values(operator, "remark", "note", "total", "fax") == ("absent", "x", "007", "123")
    assert (installed(operator), columns(operator), problems(stack)) == ({"shop": "1.0.0"}, ["note", "name", "fax"], [])


def test_an_overlay_follows_the_values_when_a_renamed_fields_old_name_is_used_again(operator):
    ok(send(operator, shop("1.0.0", "name", note="text")))
    add_row(operator, "shop_order", name="a", note="x")
    save(operator, "view", a_view(VIEW, "name", "note"))
    ok(send(operator, shop("2.0.0", "name", note="text", remark=renamed("text", "note"))))
    assert (values(operator, "remark", "note"), columns(operator)) == (("x", None), ["name", "remark"])


def test_an_overlay_in_another_package_follows_an_extensions_renamed_field(operator):
    def tax(version, **fields):
        return artifact("tax", version, {"shop": "*"}, objectExtensions=[{"extend": "shop_order", "fields": fields}])

    ok(send(operator, shop("1.0.0", "name")))
    ok(send(operator, tax("1.0.0", vat={"type": "number"})))
    save(operator, "view", a_view(VIEW, "name", "vat"))
    ok(send(operator, tax("2.0.0", duty=renamed("number", "vat"))))
    assert columns(operator) == ["name", "duty"]


def test_the_plan_says_when_a_customised_item_goes_and_a_revert_brings_the_customisation_back(operator):
    ok(send(operator, shop("1.0.0")))
    save(operator, "view", a_view(VIEW, label="Mine"))
    answer = ok(send(operator, shop("2.0.0", more={"viewItems": []})))
    assert [(each["name"], each["path"]) for each in answer["plan"]["conflicts"]] == [(VIEW, "")]
    revert(operator, answer)
    assert item(operator, "view", VIEW)["label"] == "Mine"


def test_switches_stay_as_they_are_set(operator):
    ok(send(operator, artifact("shop", flows=[a_flow("off"), a_flow("on")])))
    ok(operator.post("/automation/off/toggle", {"enabled": False}))
    ok(operator.patch("/packages/com.example.shop/disable"))
    answer = ok(
        send(operator, artifact("shop", "2.0.0", flows=[a_flow("off", label="New"), a_flow("on", label="New")]))
    )
    assert not answer["packages"][0]["enabled"]
    ok(operator.patch("/packages/com.example.shop/enable"))
    assert switched_on(operator) == {"off": False, "on": True}


def test_items_that_are_handed_to_a_dependency_keep_their_rows_overlays_and_switches(operator):
    first = shop("1.0.0", more={"flows": [a_flow("off")]})
    ok(send(operator, first))
    add_row(operator, "shop_order", name="a")
    save(operator, "view", a_view(VIEW, label="Mine"))
    ok(operator.post("/automation/off/toggle", {"enabled": False}))
    ok(send(operator, together(artifact("shop", "2.0.0", {"base": "*"}), first | artifact("base"))))
    view = item(operator, "view", VIEW)
    assert (view["label"], view["_packageId"]) == ("Mine", package_id("base"))
    assert (values(operator, "name"), switched_on(operator)) == (("a",), {"off": False})


@pytest.mark.parametrize("customised", [False, True])
def test_an_upgrade_that_breaks_another_packages_references_is_refused_naming_them(operator, customised):
    ok(send(operator, shop("1.0.0", note="text")))
    ok(send(operator, artifact("notes", needs={"shop": "*"}, viewItems=[a_view("shop_order.notes", "name", "note")])))
    if customised:
        save(operator, "view", a_view("shop_order.notes", "name", "note", label="Mine"))
    for second in (shop("2.0.0"), shop("2.0.0", remark=renamed("text", "note"))):
        error = refused(send(operator, second, force=True), 409, "DELETE_RESTRICTED")
        assert {(each["packageId"], each["name"]) for each in error["references"]} == {
            (package_id("notes"), "shop_order.notes")
        }
    assert installed(operator)["shop"] == "1.0.0"


def test_an_upgrade_that_ships_a_field_which_an_extension_holds_is_refused_naming_its_package(operator):
    ok(send(operator, shop("1.0.0")))
    ok(operator.post("/packages", artifact("mine", needs={"shop": "*"})), 201)
    save(
        operator, "object_extension", {"extend": "shop_order", "fields": {"note": {"type": "text"}}}, package_id("mine")
    )
    error = refused(send(operator, shop("2.0.0", note="text"), force=True), 409, "RESOURCE_CONFLICT")
    assert (error["field"], package_id("mine") in error["packageIds"]) == ("note", True)


def test_an_upgrade_adds_seed_rows_and_undoes_no_edit_or_deletion(operator):
    def seeded(version, total, *names):
        records = ({"name": name, "total": total} for name in names)
        return shop(version, total="number", more={"data": [seed("shop_order", *records)]})

    ok(send(operator, seeded("1.0.0", 1, "edited", "deleted", "untouched")))
    first = by_name(operator, "shop_order")
    ok(operator.patch(f"/data/shop_order/{first['edited']['id']}", {"total": 50}))
    ok(operator.delete(f"/data/shop_order/{first['deleted']['id']}"))
    add_row(operator, "shop_order", name="mine", total=60)
    ok(send(operator, seeded("2.0.0", 2, "edited", "deleted", "untouched", "mine", "new")))
    totals = {name: row["total"] for name, row in by_name(operator, "shop_order").items()}
    assert totals == {"edited": 50, "untouched": 2, "mine": 60, "new": 2}


def test_an_upgrade_that_skips_a_version_finds_values_under_any_earlier_name(operator):
    ok(send(operator, shop("1.0.0", "name", first="text")))
    add_row(operator, "shop_order", name="a", first="x")
    save(operator, "view", a_view(VIEW, "first"))
    ok(send(operator, shop("3.0.0", "name", third=renamed("text", "second", "first"))))
    assert (values(operator, "third"), columns(operator)) == (("x",), ["third"])


@pytest.mark.parametrize("route", ["upgrade", "revert", "rollback"])
def test_the_draft_of_a_view_that_leaves_its_package_goes_with_it(operator, route):
    package = f"/packages/{package_id('shop')}"
    views = [a_view(VIEW, "name"), a_view("shop_order.late", "name")]
    first = ok(send(operator, shop("1.0.0", "name")))["commitId"]
    second = ok(send(operator, shop("2.0.0", more={"viewItems": views})))["commitId"]
    for view in views:
        save(operator, "view", view | {"label": "Mine"}, mode="draft")
    if route == "upgrade":
        answer = send(operator, shop("3.0.0", "name"))
    elif route == "revert":
        answer = operator.post(f"{package}/commits/{second}/revert")
    else:
        answer = operator.post(f"{package}/rollback", {"commitId": first})
    assert [conflict["name"] for conflict in ok(answer)["plan"]["conflicts"]] == ["shop_order.late"]
    assert [each["name"] for each in ok(operator.post(f"{package}/publish-drafts"))["published"]] == [VIEW]


@pytest.mark.parametrize("customised", [False, True])
def test_a_draft_follows_its_view_to_another_package(operator, customised):
    ok(send(operator, shop("1.0.0", "name")))
    if customised:
        save(operator, "view", a_view(VIEW, "name", label="Ours"))
    save(operator, "view", a_view(VIEW, "name", label="Mine"), mode="draft")
    screens = artifact("screens", "1.0.0", {"shop": "*"}, viewItems=[a_view(VIEW, "name")])
    ok(send(operator, together(shop("2.0.0", more={"viewItems": []}), screens)))
    assert ok(operator.post(f"/packages/{package_id('screens')}/publish-drafts"))["publishedCount"] == 1
    assert item(operator, "view", VIEW)["label"] == "Mine"
    assert ok(operator.get("/meta/_drafts"))["drafts"] == []
