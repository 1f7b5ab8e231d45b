import json
import stat
from pathlib import Path

import pytest

from tenon_model.objects.values import MASK

ORDER = "objects/shop_order.yaml"
SOURCE = "datasources/warehouse.yaml"


def values(server, field):
    return [record[field] for record in server.records.query("shop_order")]


def test_plan_changes_nothing_and_apply_lands_it_as_one_commit(tenon, server, shop):
    assert "+ object shop_order" in tenon("plan --exit-code", 3)
    assert server.history.revision() == 0
    applied = tenon.json("apply -m First")
    [commit] = server.history.log()
    assert (commit.id, commit.message, len(commit.items)) == (applied["commitId"], "First", 2)
    assert "No changes" in tenon("plan --exit-code")
    assert tenon.json("apply")["commitId"] is None


def test_a_plan_goes_down_to_a_fields_keys_in_colour(tenon, live, edit, monkeypatch):
    edit(ORDER, "label: Notes", "label: Remarks")
    [change] = tenon.json("plan")["changes"]
    assert change["diff"] == [{"action": "update", "path": "fields.notes.label", "from": "Notes", "to": "Remarks"}]
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert '\x1b[33m    ~ fields.notes.label\x1b[0m: "Notes" -> "Remarks"' in tenon("plan")


def test_a_plan_says_how_many_rows_are_rewritten_while_writes_wait(tenon, live, edit):
    edit(ORDER, "label: Notes", "label: Remarks")
    assert "Rewrites" not in tenon("plan")
    edit(ORDER, "notes: {", "kind: {type: text, required: true, defaultValue: plain}\n  notes: {")
    assert tenon.json("plan")["rewrittenRows"] == 2
    assert "Rewrites 2 rows while writes wait." in tenon("plan")


def test_a_destructive_plan_has_its_diff_its_rows_and_a_hint_that_works(tenon, live, edit):
    edit(ORDER, "notes: {", "remarks: {")
    plan = tenon.json("plan")
    assert {"object": "shop_order", "field": "notes", "action": "retire", "rows": 2} in plan["storage"]
    assert plan["dangers"] == ["shop_order.notes is removed, and holds 2 values."]
    assert plan["renames"] == [{"object": "shop_order", "field": "remarks", "renamedFrom": "notes"}]
    edit(ORDER, "remarks: {", "remarks: {renamedFrom: notes, ")
    assert tenon.json("apply")["renames"] == []
    assert values(live, "remarks") == ["same", "same"]


def test_a_plan_that_shows_hidden_values_says_so(tenon, live, edit):
    formula = "label: Notes, internal: true}\n  loud: {type: formula, expression: record.notes}"
    edit(ORDER, "label: Notes}", formula)
    tenon("apply")
    edit(ORDER, "{type: formula, expression: record.notes}", "{type: text}")
    assert tenon.json("plan")["dangers"] == ["shop_order.loud shows values that were made from a restricted field."]
    assert "shop_order.loud shows" in tenon("plan")


def test_an_unrelated_new_field_is_not_taken_for_a_rename(tenon, live, edit):
    edit(ORDER, "notes: {type: text, label: Notes}", "due: {type: date, label: Due}")
    assert tenon.json("plan")["renames"] == []


@pytest.mark.parametrize(
    ("old", "new", "danger"),
    [
        ("  notes: {type: text, label: Notes}\n", "", "holds 2 values"),
        ("notes: {type: text", "notes: {type: number", "loses 2 values"),
        ("label: Notes", "maxLength: 2", "leaves 2 records"),
        ("shop_order", "shop_sale", "holds 2 records"),
    ],
)
def test_a_destructive_change_needs_consent_which_a_pipe_cannot_give(tenon, live, edit, old, new, danger):
    edit(ORDER, old, new)
    assert danger in tenon("apply", 1, stdin="y\n")
    tenon.error("apply", "DESTRUCTIVE_CHANGE")
    assert live.history.revision() == 1
    tenon("apply --yes")
    tenon("revert 2 --yes")
    assert values(live, "notes") == ["same", "same"]


def test_what_force_cannot_do_is_refused_with_its_records(tenon, live, edit):
    edit(ORDER, "label: Notes", "unique: true")
    output = tenon("apply --yes", 1)
    assert "2 records share" in output
    assert all(record_id in output for record_id in values(live, "id"))


def test_a_refused_upgrade_names_its_one_problem_once_and_its_records(tenon, server, shop, edit):
    tenon("pack . --out .first.json")
    tenon("install .first.json --yes")
    for name in "ab":
        server.records.create("shop_order", {"name": name, "notes": "same"})
    edit(ORDER, "label: Notes", "unique: true")
    edit("manifest.yaml", "1.0.0", "1.1.0")
    tenon("pack . --out .second.json")
    output = tenon("install .second.json --yes", 1)
    assert output.count("2 records share") == 1, output
    assert all(record_id in output for record_id in values(server, "id"))


def test_a_saved_plan_lands_as_it_was_saved_and_only_once(tenon, live, edit):
    edit(ORDER, "label: Notes", "label: Planned")
    tenon("plan --out change.plan")
    assert stat.S_IMODE(Path("change.plan").stat().st_mode) == 0o600
    edit(ORDER, "label: Planned", "label: Later")
    tenon("apply change.plan")
    assert live.items.get("object", "shop_order").item["fields"]["notes"]["label"] == "Planned"
    tenon.error("apply change.plan", "METADATA_CONFLICT")
    tenon.error("plan --out manifest.yaml", "RESOURCE_CONFLICT")


def test_a_saved_plan_does_not_retire_values_that_came_after_it(tenon, server, shop, edit):
    tenon("apply")
    edit(ORDER, "  notes: {type: text, label: Notes}\n", "")
    assert tenon.json("plan --out change.plan")["dangers"] == []
    server.records.create("shop_order", {"notes": "new"})
    assert "records have changed" in tenon.error("apply change.plan --yes", "METADATA_CONFLICT")["message"]
    assert values(server, "notes") == ["new"]


def test_a_saved_plan_is_for_its_own_server(tenon, serve, shop):
    serve()
    tenon("plan --out change.plan")
    other = serve()
    tenon.error("apply change.plan", "METADATA_CONFLICT")
    assert other.history.revision() == 0


def test_the_servers_refusal_points_into_the_files(tenon, server, shop, write):
    view = "object: shop_order\nviewKind: list\nconfig:\n  columns:\n    - total\n"
    for names in (["one"], ["one", "two"]):
        write(f"views/{names[-1]}.yaml", view)
        issues = tenon.error("plan", "INVALID_METADATA")["details"]["issues"]
        assert [(issue["file"], issue["line"]) for issue in issues] == [(f"views/{name}.yaml", 5) for name in names]


def test_no_secret_reaches_the_screen(tenon, server, shop, write, edit):
    edit(ORDER, "fields:", "fields:\n  pin: {type: secret}")
    files = {
        SOURCE: "driver: postgres\nconfig: {url: 'postgres://u:hunter1@h/db', token: hunter1}\n",
        "seeds/orders.yaml": "object: shop_order\nrecords: [{name: a, pin: hunter1}]\n",
        "extras.yaml": "webhooks: [{name: w, secret: hunter1, headers: [{name: Authorization, value: hunter1}]}]\n",
    }
    for name, text in files.items():
        write(name, text)
    output = tenon("plan") + tenon("apply --json")
    for name in files:
        edit(name, "hunter1", "hunter2")
    for line in ("plan", "plan --json", "apply", "diff 2", "diff 2 --json", "diff datasource warehouse --from 0"):
        output += tenon(line)
    assert "a secret changes" in output
    assert "hunter" not in output + tenon("get datasource warehouse")


def test_an_edit_to_an_exported_datasource_does_not_silently_erase_its_secret(tenon, server, shop, write, edit):
    write(SOURCE, "driver: postgres\nconfig: {host: a, password: hunter2}\n")
    tenon("apply")
    assert "is left out" in tenon("export com.example.shop .copy")
    assert "No changes" in tenon("plan .copy")
    edit(f".copy/{SOURCE}", "host: a", "host: b")
    assert "config.password of warehouse is erased" in tenon("apply .copy", 1)
    edit(f".copy/{SOURCE}", "host: b", f"host: b\n  password: {MASK}")
    tenon("apply .copy")
    edit(SOURCE, "host: a", "host: b")
    assert json.loads(tenon("plan --json"))["changes"] == []


def test_a_plan_prints_why_a_key_does_nothing(tenon, server, shop, write):
    write("objects/shop_log.yaml", "name: shop_log\nsharingModel: private\nlifecycle: {class: event}\n")
    [idle] = tenon.json("plan")["notRun"]
    assert "'lifecycle'" in idle["reason"]
    assert f"object shop_log: {idle['reason']}" in tenon("plan")
