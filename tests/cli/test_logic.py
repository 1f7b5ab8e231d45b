import json

from tests.support.flows import flow, node

HOOK = "object: shop_order\nevents: [beforeInsert]\n"


def test_a_failed_run_is_named_so_that_it_can_be_shown(tenon, server, shop, write):
    write("flows/broken.json", json.dumps(flow("broken", node("stop", "end", outcome="refused", message="No"))))
    tenon("apply")
    printed = tenon("runs start broken", status=1)
    [run] = tenon.json("runs list")
    assert f"tenon runs show {run['id']}" in printed


def test_a_job_ends_at_its_timeout_and_is_named_with_its_prefix(tenon, server, shop, write):
    write("jobs/spin.yaml", "schedule: '0 0 29 2 *'\ntimeoutMs: 100\nbody: {capabilities: [api.write]}\n")
    write(
        "jobs/spin.js",
        "const until = Date.now() + 400;\nwhile (Date.now() < until);\n"
        "await ctx.api.object('shop_order').insert({name: 'late'});\n",
    )
    tenon("apply")
    assert "job:spin" in tenon.error("runs tick spin", "RESOURCE_NOT_FOUND")["message"]
    tenon.error("runs tick job:spin", "FLOW_FAILED")
    assert tenon.json("query shop_order") == []


def test_a_hook_without_a_body_is_a_warning_and_is_installed_only_switched_off(tenon, server, shop, write):
    write("hooks/stamp.yaml", HOOK)
    assert "hooks/stamp.yaml:1: warning: body" in tenon("validate")
    assert tenon.error("install .", "INVALID_METADATA")["details"]["hooks"] == ["stamp"]
    tenon("install . --disable-hook stamp")
    assert server.records.create("shop_order", {"name": "Free"})["name"] == "Free"
