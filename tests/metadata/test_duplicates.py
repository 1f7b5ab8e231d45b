"""What a duplicate makes of names that stand outside the usual places, or lack the prefix."""

from tests.support.items import a_flow, an_object, create_package, item, save
from tests.support.stack import ok

SHOP, COPY = "com.example.shop", "com.example.copy"


def duplicate(operator, **body):
    return ok(operator.post(f"/packages/{SHOP}/duplicate", {"targetPackageId": COPY, **body}))


def test_an_action_that_also_stands_inside_its_object_is_renamed_there_too(operator):
    action = {"name": "shop_ship", "label": "Ship", "type": "script", "target": "ship", "objectName": "shop_order"}
    create_package(operator, SHOP)
    save(operator, "object", an_object("shop_order") | {"actions": [action]}, SHOP)
    save(operator, "action", action, SHOP)
    assert duplicate(operator)["success"]
    assert item(operator, "object", "copy_order")["actions"] == [
        action | {"name": "copy_ship", "objectName": "copy_order"}
    ]


def test_each_name_that_the_copy_cannot_keep_is_refused_with_the_remedy(operator):
    create_package(operator, SHOP)
    save(operator, "object", an_object("gadget"), SHOP)
    save(operator, "flow", a_flow("restock"), SHOP)
    failed = duplicate(operator)["failed"]
    assert {each["name"]: each["code"] for each in failed if f'renames: {{"{each["name"]}": ' in each["error"]} == {
        "gadget": "OBJECT_OVERLAY_PACKAGE_MISMATCH",
        "restock": "RESOURCE_CONFLICT",
    }
    assert duplicate(operator, renames={"gadget": "copy_gadget", "restock": "copy_restock"})["success"]
