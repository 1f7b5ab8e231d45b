from pathlib import Path

import pytest

from tests.support.stack import EXAMPLES


def contents():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("route", ["apply", "install"])
@pytest.mark.parametrize("target", ["", ".json"])
def test_export_then_plan_shows_no_change(tenon, serve, database_url, route, target):
    serve(database_url=database_url)
    for name in ("library", "library-fines"):
        tenon(f"{route} {EXAMPLES / name}.json")
        tenon(f"export com.example.{name} {name}{target}")
        assert "is valid" in tenon(f"validate {name}{target}")
        assert "No changes" in tenon(f"plan {name}{target} --exit-code")


def test_export_leaves_alone_what_means_the_same_and_what_is_not_the_packages(tenon, live, write):
    Path("objects/shop_order.yaml").rename("objects/mine.yml")
    write("objects/mine.yml", "# My comment\n" + Path("objects/mine.yml").read_text())
    for name in ("README.md", "objects/notes.txt", "scripts/settings.json"):
        write(name, "{}")
    before = contents()
    tenon("export com.example.shop")
    assert contents() == before


def test_export_asks_before_it_overwrites_or_deletes(tenon, live, write, edit):
    edit("objects/shop_order.yaml", "label: Notes", "label: Unapplied")
    write("views/new.yaml", "object: shop_order\n")
    before = contents()
    details = tenon.error("export com.example.shop", "DESTRUCTIVE_CHANGE")["details"]
    assert details == {"created": [], "overwritten": ["objects/shop_order.yaml"], "deleted": ["views/new.yaml"]}
    assert contents() == before
    tenon("export com.example.shop --yes")
    assert "No changes" in tenon("plan")


@pytest.mark.parametrize(("name", "text"), [("data/mine.json", "{}"), ("manifest.json", '{"id": "com.example.other"}')])
def test_export_refuses_a_folder_of_other_things_even_with_yes(tenon, live, write, name, text):
    write(f"other/{name}", text)
    before = contents()
    tenon.error("export com.example.shop other --yes", "RESOURCE_CONFLICT")
    assert contents() == before


def test_an_item_whose_name_no_file_could_have_is_exported_too(tenon, live):
    view = {"object": "shop_order", "viewKind": "list", "config": {"columns": ["name"]}}
    live.items.save("view", "v" * 255, view, package="com.example.shop")
    tenon("export com.example.shop")
    assert "No changes" in tenon("plan")


def test_an_export_leaves_a_seeds_password_in_its_file(tenon, server, shop, write, edit):
    edit("objects/shop_order.yaml", "type: text, label: Notes", "type: password")
    write("seeds/orders.yaml", text := "object: shop_order\nrecords:\n  - {name: a, notes: hunter2}\n")
    tenon("apply")
    assert "No changes" in tenon("plan --exit-code")
    tenon("export com.example.shop . --yes")
    assert Path("seeds/orders.yaml").read_text() == text
    tenon("export com.example.shop ../copy")
    assert "hunter2" not in Path("../copy/seeds/orders.yaml").read_text()
    assert "No changes" in tenon("plan ../copy --exit-code")
