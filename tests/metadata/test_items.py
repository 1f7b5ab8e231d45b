import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tenon_model.items.types import ITEM_TYPES
from tests.support.items import (
    P,
    Q,
    a_flow,
    a_view,
    add_row,
    an_artifact,
    an_object,
    create_package,
    install,
    item,
    names,
    put,
    revision,
    rows,
    save,
    stored,
)
from tests.support.stack import ok, refused

ONE_OF_EACH = {
    "datasource": {"driver": "postgres", "config": {"host": "db"}},
    "external_catalog": {"datasource": "sample"},
    "picklist": {"options": [{"label": "Red", "value": "red"}]},
    "object": an_object("sample"),
    "capability": {},
    "permission": {"objects": {"sample": {"allowRead": True}}},
    "position": {"permissionSets": ["sample"]},
    "sharing_rule": {
        "object": "sample",
        "condition": "record.name == 'open'",
        "sharedWith": {"type": "position", "value": "everyone"},
    },
    "hook": {"object": "sample", "events": ["beforeInsert"], "body": {"source": ""}},
    "view": a_view("sample"),
    "page": {},
    "action": {"objectName": "sample", "type": "script"},
    "dataset": {"object": "sample"},
    "dashboard": {"widgets": []},
    "report": {"dataset": "sample"},
    "app": {"navigation": []},
    "flow": a_flow("sample"),
    "job": {},
    "email_template": {"subject": "Hello"},
    "tool": {},
    "skill": {"tools": ["sample"]},
    "agent": {"skills": ["sample"]},
    "translation": {"en": {}},
    "api": {"path": "/api/v1/apps/sample/run", "method": "POST", "type": "flow", "target": "sample"},
    "seed": {"object": "sample", "records": [{"name": "First"}]},
    "mapping": {"targetObject": "sample"},
    "doc": {"content": "# Hello"},
    "book": {},
}
SAMPLES = {kind: {"name": "sample", "label": "Sample"} | body for kind, body in ONE_OF_EACH.items()}


def test_all_29_types_are_listed_installed_and_served(operator):
    assert set(ok(operator.get("/meta/types"))["types"]) == {*SAMPLES, "field"}
    assert len(SAMPLES) + 1 == 29
    artifact = an_artifact(P, **{ITEM_TYPES[kind].artifact_key: [body] for kind, body in SAMPLES.items()})
    install(operator, artifact | {"manifest": artifact["manifest"] | {"namespace": "sample"}})
    for kind, body in SAMPLES.items():
        assert item(operator, kind, "sample")["label"] == body["label"]
        assert names(operator, ITEM_TYPES[kind].plural, package=P) == ["sample"]
        assert [event["op"] for event in ok(operator.get(f"/meta/{kind}/sample/history"))["events"]] == ["create"]
    assert item(operator, "field", "sample.name")["type"] == "text"
    assert names(operator, "field")[:2] == ["sample.name", "sample.organization_id"]


def test_each_creatable_type_is_saved_live_and_as_a_draft_and_the_others_are_refused(operator):
    create_package(operator, P)
    for kind, body in SAMPLES.items():
        if kind in ("picklist", "capability", "job", "agent", "api"):
            refused(put(operator, kind, body, P), 403, "NOT_CREATABLE")
            continue
        assert save(operator, kind, body, P)["state"] == "active"
        assert save(operator, kind, body | {"label": "Next"}, mode="draft")["state"] == "draft"
        assert item(operator, kind, "sample")["label"] == body["label"]
        assert item(operator, kind, "sample", state="draft")["label"] == "Next"
    assert (
        "object" in refused(operator.put("/meta/field/sample.extra", {"type": "text"}), 403, "NOT_CREATABLE")["message"]
    )
    assert [row["name"] for row in rows(operator, "sample")] == ["First"]


def test_unknown_keys_are_kept_in_order_and_a_near_miss_is_advised(operator):
    body = {"zebra": 2**70, **an_object("gadget", size={"type": "number", "defaultValeu": 1}), "apple": [1.5, None]}
    [advisory] = save(operator, "object", body)["advisories"]
    assert (advisory["path"], advisory["code"]) == ("fields.size.defaultValeu", "near_miss")
    served = item(operator, "object", "gadget")
    assert list(served)[: len(body)] == list(body)
    assert (served["zebra"], served["apple"]) == (2**70, [1.5, None])


def test_the_version_ignores_encoding_and_key_order_but_not_the_order_of_fields(operator):
    body = an_object("gadget", size="number")
    first = save(operator, "object", body)
    text = "\ufeff" + json.dumps(dict(reversed(body.items())), indent=2).replace("\n", "\r\n")
    again = ok(operator.put("/meta/object/gadget", content=text.encode()))
    assert (again["version"], again["seq"], again["plan"]["changes"]) == (first["version"], first["seq"], [])
    assert revision(operator) == first["seq"]
    reordered = save(operator, "object", body | {"fields": dict(reversed(body["fields"].items()))})
    assert reordered["version"] != first["version"]
    assert list(item(operator, "object", "gadget")["fields"])[:2] == ["size", "name"]


def test_saving_back_what_was_read_changes_nothing(operator):
    create_package(operator, P)
    create_package(operator, Q, needs=[P])
    save(operator, "object", an_object("gadget"), P)
    save(operator, "object_extension", {"extend": "gadget", "fields": {"colour": {"type": "text"}}}, Q)
    save(operator, "view", a_view("gadget.all"), P)
    for path in ("object/gadget", "object_extension/gadget", "view/gadget.all"):
        served = ok(operator.get(f"/meta/{path}"))["item"]
        assert ok(operator.put(f"/meta/{path}", served))["plan"]["changes"] == []


def test_the_etag_is_the_version_until_the_served_form_depends_on_more(operator):
    create_package(operator, P)
    version = save(operator, "object", an_object("gadget"))["version"]
    etag = operator.get("/meta/object/gadget").headers["ETag"]
    assert etag == f'"{version}"'
    assert operator.get("/meta/object/gadget", headers={"If-None-Match": etag}).status_code == 304

    seen = [etag]
    for change in (
        lambda: save(operator, "object_extension", {"extend": "gadget", "fields": {"colour": {"type": "text"}}}, P),
        lambda: save(operator, "object_extension", {"extend": "gadget", "fields": {"colour": {"type": "color"}}}, P),
        lambda: ok(operator.post(f"/packages/{P}/adopt-orphans")),
        lambda: ok(operator.delete("/meta/object_extension/gadget")),
    ):
        change()
        answer = operator.get("/meta/object/gadget", headers={"If-None-Match": ", ".join(seen)})
        assert answer.status_code == 200
        seen.append(answer.headers["ETag"])


def test_if_match_takes_a_version_bare_or_quoted_and_refuses_a_stale_one(operator):
    first = save(operator, "page", {"name": "home", "label": "1"})["version"]
    second = save(operator, "page", {"name": "home", "label": "2"}, headers={"If-Match": first})["version"]
    stale = refused(
        put(operator, "page", {"name": "home", "label": "3"}, headers={"If-Match": first}), 409, "METADATA_CONFLICT"
    )
    assert stale["currentVersion"] == second
    refused(operator.delete("/meta/page/home", headers={"If-Match": first}), 409, "METADATA_CONFLICT")
    refused(put(operator, "page", {"name": "home"}, headers={"If-None-Match": "*"}), 409, "METADATA_CONFLICT")
    assert ok(operator.delete("/meta/page/home", headers={"If-Match": f'"{second}"'}))["reset"] is True
    refused(put(operator, "page", {"name": "home"}, headers={"If-Match": second}), 409, "METADATA_CONFLICT")


def test_publishing_and_rolling_back_honour_if_match(operator):
    first, second = (save(operator, "page", {"name": "home", "label": label})["version"] for label in "12")
    drafted = save(operator, "page", {"name": "home", "label": "3"}, mode="draft")["version"]
    for route, body, stale, current in (
        ("publish", {}, second, drafted),
        ("rollback", {"toVersion": 1}, first, drafted),
    ):
        refused(operator.post(f"/meta/page/home/{route}", body, headers={"If-Match": stale}), 409, "METADATA_CONFLICT")
        ok(operator.post(f"/meta/page/home/{route}", body, headers={"If-Match": current}))


def test_a_stock_permission_set_is_neither_deleted_nor_switched_off(operator):
    path = "/meta/permission/viewer_readonly"
    for answer in (operator.delete(path), operator.post(f"{path}/toggle", {"enabled": False})):
        refused(answer, 403, "NOT_OVERRIDABLE")


def test_of_16_writers_with_the_same_if_match_one_wins(operator):
    version = save(operator, "page", {"name": "home", "label": "0"})["version"]
    with ThreadPoolExecutor(16) as pool:
        answers = list(
            pool.map(
                lambda n: put(operator, "page", {"name": "home", "label": f"#{n}"}, headers={"If-Match": version}),
                range(16),
            )
        )
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 15
    assert item(operator, "page", "home")["label"] == f"#{[answer.status_code for answer in answers].index(200)}"


def test_two_packages_may_hold_one_name_and_must_then_be_named(operator):
    for package in (P, Q):
        create_package(operator, package)
        save(operator, "page", {"name": "home", "label": package}, package)
    for answer in (
        operator.get("/meta/page/home"),
        put(operator, "page", {"name": "home"}),
        put(operator, "page", {"name": "home"}, mode="draft"),
        operator.delete("/meta/page/home"),
    ):
        assert refused(answer, 409, "RESOURCE_CONFLICT")["packageIds"] == [P, Q]
    ok(operator.delete("/meta/page/home", package=P))
    assert item(operator, "page", "home")["label"] == Q


def test_a_deleted_object_finds_its_rows_again_unless_its_storage_was_dropped(operator):
    save(operator, "object", an_object("gadget"))
    add_row(operator, "gadget", name="Sprocket")
    ok(operator.delete("/meta/object/gadget"))
    refused(operator.get("/data/gadget"), 404, "OBJECT_NOT_FOUND")
    assert ok(operator.delete("/meta/object/gadget"))["reset"] is False

    save(operator, "object", an_object("gadget"))
    assert len(rows(operator, "gadget")) == 1
    ok(operator.delete("/meta/object/gadget", dropStorage=True))
    save(operator, "object", an_object("gadget"))
    assert rows(operator, "gadget") == []


def test_storage_is_dropped_only_with_the_last_stored_row(stack, operator):
    save(operator, "object", an_object("gadget"))
    add_row(operator, "gadget", name="Sprocket")
    save(operator, "object", an_object("gadget", size="number"), mode="draft")
    before = stored(stack)
    refused(operator.delete("/meta/object/gadget", dropStorage=True), 409, "RESOURCE_CONFLICT")
    refused(operator.delete("/meta/object/gadget", dropStorage=True, state="draft"), 409, "RESOURCE_CONFLICT")
    assert stored(stack) == before

    ok(operator.delete("/meta/object/gadget"))
    assert [each["rows"] for each in ok(operator.get("/meta/_retired"))["retired"]] == [1]
    ok(operator.delete("/meta/object/gadget", dropStorage=True, state="draft"))
    assert ok(operator.get("/meta/_retired"))["retired"] == []


@pytest.mark.parametrize(
    ("path", "body", "status", "code", "cause"),
    [
        ("object/gadget", '{"label": "G",\n"fields": }', 400, "INVALID_REQUEST", "line 2, column 11"),
        ("object/gadget", "", 400, "INVALID_REQUEST", "line 1"),
        ("object/gadget", "[]", 400, "INVALID_REQUEST", "must be a JSON object"),
        ("object/gadget", b'{"label": "\xe9"}', 400, "INVALID_REQUEST", "not UTF-8"),
        ("object/gadget", '{"a":' * 65 + "1" + "}" * 65, 400, "INVALID_REQUEST", "64 levels"),
        ("object/gadget", '{"name": "widget"}', 400, "INVALID_REQUEST", "'widget'"),
        ("object/Gadget", "{}", 400, "INVALID_REQUEST", "lower-case"),
        ("object/" + "g" * 64, "{}", 400, "INVALID_REQUEST", "63"),
        ("object/a%00b", "{}", 400, "INVALID_REQUEST", "NUL"),
        ("gizmo/gadget", "{}", 400, "INVALID_REQUEST", "'gizmo' is not an item type"),
        ("object/gadget?mode=later", "{}", 400, "INVALID_REQUEST", "`mode`"),
        ("object/gadget?dryrun=true", "{}", 400, "INVALID_REQUEST", "'dryrun'"),
        ("object/gadget?force=yes", "{}", 400, "INVALID_REQUEST", "`force` must be true or false"),
        ("object/gadget?package=com.example.none", "{}", 404, "RESOURCE_NOT_FOUND", "com.example.none"),
        ("object/gadget", '{"fields": {"a": {"type": "nope"}}}', 422, "INVALID_METADATA", "fields.a.type"),
        ("object/gadget", '{"fields": {"a": {"type": "text"}}}', 422, "INVALID_METADATA", "sharingModel"),
        ("object/sys_gadget", '{"sharingModel": "private", "fields": {}}', 422, "INVALID_METADATA", "sys_"),
        ("permission/admin_full_access", "{}", 422, "INVALID_METADATA", "built in"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_input_is_refused_with_its_place_and_cause_and_stores_nothing(start_stack, path, body, status, code, cause):
    stack = start_stack()
    before = stored(stack)
    assert cause in refused(stack.operator.put(f"/meta/{path}", content=body), status, code)["message"]
    assert stored(stack) == before


def test_an_object_may_have_300_fields_and_no_more(operator):
    error = refused(
        put(operator, "object", an_object("wide", **{f"f{n}": "text" for n in range(300)})), 400, "INVALID_REQUEST"
    )
    assert "300" in error["message"]
    save(operator, "object", an_object("wide", **{f"f{n}": "text" for n in range(299)}))
