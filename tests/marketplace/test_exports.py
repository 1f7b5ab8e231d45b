import pytest

from tests.support.artifacts import artifact, package_id, send
from tests.support.items import an_object, create_package, names, save
from tests.support.stack import ok

SHOP = package_id("shop")
EXPORT = f"/packages/{SHOP}/export"
SOURCE = {"name": "warehouse", "driver": "postgres", "config": {"password": "hunter2"}}


@pytest.mark.parametrize("actions", [[{"name": "ship", "type": "url", "target": "/ship"}], ["ship"]])
def test_an_export_installed_elsewhere_is_the_same_package(start_stack, operator, actions):
    create_package(operator, SHOP)
    save(operator, "object", an_object("shop_order") | {"actions": actions}, SHOP)
    save(operator, "action", {"name": "pay", "objectName": "shop_order"}, SHOP)
    save(operator, "datasource", SOURCE, SHOP)
    exported = ok(operator.get(EXPORT))
    assert ok(operator.put(f"/packages/{SHOP}", exported, dryRun=True))["plan"]["changes"] == []

    elsewhere = start_stack().operator
    ok(send(elsewhere, exported))
    assert names(elsewhere, "action") == ["pay"]
    assert elsewhere.get(EXPORT).text == operator.get(EXPORT).text
    assert ok(send(elsewhere, exported))["plan"]["changes"] == []


def test_a_managed_packages_own_export_changes_nothing_though_it_lacks_the_secrets(operator):
    ok(send(operator, artifact("shop", datasources=[SOURCE], webhooks=[{"name": "paid", "secret": "hunter3"}])))
    exported = ok(operator.get(EXPORT))
    assert len(exported["omittedSecrets"]) == 2
    assert ok(send(operator, exported))["plan"]["changes"] == []
