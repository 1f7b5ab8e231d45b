import json

from tests.support.flows import flow


def test_a_schedule_and_a_sweep_are_run_now_and_a_hooks_address_is_shown(tenon, server, shop, write):
    starts = {
        "nightly": {"schedule": "0 0 29 2 *"},
        "sweep": {"timeRelative": {"object": "shop_order", "dateField": "created_at", "offsetDays": [9]}},
        "intake": {"triggerType": "api", "secret": "hunter2"},
    }
    for name, start in starts.items():
        document = flow(name)
        document["nodes"][0]["config"] = start
        write(f"flows/{name}.json", json.dumps(document))
    tenon("apply")
    assert tenon.json("runs tick nightly")["status"] == "completed"
    assert tenon.json("runs tick sweep")["started"] == 0
    tenon.error("runs tick intake", "INVALID_REQUEST")
    hook = tenon.json("runs hook intake")
    assert hook["path"].endswith("/intake/default")
    assert hook["secret"] not in ("", "hunter2")
