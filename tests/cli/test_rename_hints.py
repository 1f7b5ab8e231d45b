from pathlib import Path

ORDER = "objects/shop_order.yaml"
STATE = "state: {type: select, defaultValue: %s, required: true, options: [{value: done}, {value: %s}]}\n  notes: {"


def test_a_plan_asks_whether_an_option_is_renamed_and_the_hint_works(tenon, live, edit):
    edit(ORDER, "notes: {", STATE % ("open", "open"))
    tenon("apply")
    edit(ORDER, STATE % ("open", "open"), STATE % ("new", "new"))
    expected = {"object": "shop_order", "field": "state", "option": "new", "renamedFrom": "open"}
    assert tenon.json("plan")["renames"] == [expected]
    assert "`renamedFrom: open`" in tenon("plan")
    edit(ORDER, "{value: new}", "{value: new, renamedFrom: open}")
    applied = tenon.json("apply")
    assert applied["storage"] == [{"object": "shop_order", "field": "state", "action": "rename_options", "rows": 2}]


def test_a_plan_asks_whether_an_object_is_renamed(tenon, live):
    old, body = Path("objects/shop_memo.yaml"), "sharingModel: private\nfields:\n  text: {type: text}\n"
    old.write_text(f"name: shop_memo\n{body}")
    tenon("apply")
    old.unlink()
    Path("objects/shop_slip.yaml").write_text(f"name: shop_slip\n{body}")
    assert tenon.json("plan")["renames"] == [{"object": "shop_slip", "renamedFrom": "shop_memo"}]
    Path("objects/shop_slip.yaml").write_text(f"name: shop_slip\nrenamedFrom: shop_memo\n{body}")
    assert [step["action"] for step in tenon.json("apply")["storage"]] == ["rename"]  # with no need of --yes
