"""Sharing rules in packages."""

from tenon_metadata.commands import bundles
from tenon_model.packages.records import PackageRecord
from tests.support.artifacts import artifact, package_id, send
from tests.support.items import add_row
from tests.support.records import column, holder
from tests.support.stack import ok

DEAL = {"name": "shop_deal", "sharingModel": "private", "fields": {"name": {"type": "text"}}}
RULE = {
    "name": "open_deals",
    "object": "shop_deal",
    "condition": {"dialect": "cel", "source": "record.name == 'open'"},
    "sharedWith": {"type": "position", "value": "everyone"},
}


def test_rules_in_a_packages_record_grant_until_an_upgrade_makes_them_items(stack, operator, monkeypatch):
    extras = {"sharingRules": [RULE, RULE | {"name": "odd", "condition": "true", "enabled": False}]}
    with monkeypatch.context() as format_1:
        format_1.setattr(
            bundles, "PackageRecord", lambda manifest, **keys: PackageRecord(manifest, **keys | {"extras": extras})
        )
        ok(send(operator, artifact("shop", objects=[DEAL])))
    reader = holder(stack, {"shop_deal": {"allowRead": True}})
    for name in ("open", "other"):
        add_row(operator, "shop_deal", name=name)
    assert column(reader, "shop_deal") == ["open"]

    narrowed = RULE | {"condition": "record.name == 'other'"}
    upgrade = ok(send(operator, artifact("shop", "1.1.0", objects=[DEAL], sharingRules=[narrowed])))
    assert "sharingRules" not in str(upgrade)
    assert column(reader, "shop_deal") == ["other"]
    assert ok(operator.get("/meta/sharing_rule/open_deals"))["item"]["_packageId"] == package_id("shop")
    ok(send(operator, artifact("shop", "1.2.0", objects=[DEAL])))
    assert column(reader, "shop_deal") == []
