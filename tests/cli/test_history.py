ORDER = "objects/shop_order.yaml"


def test_a_revert_hints_at_no_rename(tenon, live, edit):
    edit(ORDER, "notes: {", "remarks: {renamedFrom: notes, ")
    tenon("apply")
    assert tenon.json("revert 2 --dry-run")["renames"] == []
    edit(ORDER, "remarks: {renamedFrom: notes, ", "comments: {")
    assert tenon.json("apply --yes")["renames"] != []
    assert "hint" not in tenon("revert 3 --yes")


def test_the_log_tells_an_upgrade_with_both_versions(tenon, server, shop, edit, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    tenon("install .")
    edit("manifest.yaml", "1.0.0", "1.10.0")
    edit(ORDER, "Notes", "Remarks")
    tenon("install .")
    edit("manifest.yaml", "1.10.0", "1.9.0")
    tenon("install . --force")
    downgrade, upgrade, install = tenon("log").splitlines()[-3:]
    assert " downgrade " in downgrade
    assert "1.10.0 -> 1.9.0" in downgrade
    assert " upgrade " in upgrade
    assert "com.example.shop 1.0.0 -> 1.10.0" in upgrade
    assert " install " in install
    [package] = [item for item in tenon.json("log")[1]["items"] if item["type"] == "package"]
    assert (package["fromPackageVersion"], package["toPackageVersion"]) == ("1.0.0", "1.10.0")


def test_a_plan_names_records_that_do_not_convert_with_their_organizations(tenon, serve, database_url, shop, edit):
    server = serve(posture="isolated", database_url=database_url)
    tenon("apply")
    bad = {}
    for name in ("north", "south"):
        organization = tenon.json(f"orgs create {name}")["id"]
        tenon(f"orgs use {name}")
        server.records.create("shop_order", {"name": "good", "notes": "1"})
        bad[server.records.create("shop_order", {"name": "bad", "notes": "many"})["id"]] = organization
    edit(ORDER, "notes: {type: text", "notes: {type: number")
    [loss] = tenon.json("plan")["losses"]
    assert dict(zip(loss["recordIds"], loss["organizationIds"], strict=True)) == bad
    printed = tenon("plan")
    assert all(f"{record} in organization {organization}" in printed for record, organization in bad.items())


def test_an_install_lands_no_other_release_than_it_showed(tenon, server, shop, monkeypatch):
    tenon("publish")
    newer = {"manifest": {"id": "com.example.shop", "name": "Shop", "version": "2.0.0", "type": "app"}}
    monkeypatch.setattr("tenon_cli.plans.runner.show_plan", lambda *_: server.catalog.publish(newer))
    tenon.error("install com.example.shop", "METADATA_CONFLICT")
    assert not server.packages.installed()
