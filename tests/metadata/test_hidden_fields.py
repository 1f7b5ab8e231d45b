import pytest

from tests.support.items import a_flow, a_view, an_object, item, lookup, put, rows, save
from tests.support.people import grant, new_user
from tests.support.stack import ok, refused

RULE = {"type": "script", "name": "named", "condition": "record.name == 'x'"}
WORKER = an_object(
    "worker",
    salary="number",
    yearly={"type": "formula", "expression": "record.salary * 12"},
    reason={"type": "text", "requiredWhen": "record.salary > 99", "dependsOn": ["salary"]},
    badge={"type": "autonumber", "autonumberFormat": "{salary}-{000}"},
    guess={"type": "number", "defaultValue": {"dialect": "cel", "source": "record.salary"}},
    filter="text",
) | {
    "titleFormat": "{name} ({salary})",
    "highlightFields": ["name", "salary"],
    "indexes": [{"name": "by_salary", "fields": ["name", "salary"]}, {"fields": ["name"]}],
    "validations": [
        {"type": "conditional", "when": "true", "then": RULE | {"condition": "record['salary'] < 0"}, "name": "salary"},
        RULE,
    ],
    "listViews": {"rich": {"columns": ["name"], "filter": [["salary", ">", 99]]}, "all": {"columns": ["salary"]}},
}
EXTENSION = {
    "extend": "worker",
    "fields": {"half": {"type": "formula", "expression": "record.salary / 2"}},
    "validations": [RULE | {"condition": "record.salary > 999", "message": "The salary is too high"}],
}


def hide(operator, *fields):
    hidden = {field: {"readable": False} for field in fields}
    save(
        operator,
        "permission",
        {"name": "all", "isDefault": True, "objects": {"*": {"allowRead": True}}, "fields": hidden},
    )


@pytest.fixture
def member(stack, operator):
    save(operator, "object", WORKER)
    hide(operator, "worker.salary")
    return new_user(stack, "member")


def test_no_read_of_a_schema_or_a_seed_names_a_hidden_field(operator, member):
    slip = {"type": "text", "readonlyWhen": "parent.salary > 1"}
    items = [
        ("object_extension", EXTENSION),
        ("object", an_object("slip", worker=lookup("worker", type="master_detail", displayField="salary"), note=slip)),
        ("object_extension", {"extend": "slip", "fields": {"remark": slip}}),
        ("seed", {"name": "people", "object": "worker", "records": [{"name": "Ada", "salary": 5}]}),
    ]
    paths = ["/meta/field", "/meta/field/worker.yearly", "/meta/object/worker"]
    for kind, body in items:
        save(operator, kind, body)
        one = f"/meta/{kind}/{body.get('name') or body['extend']}"
        paths += [f"/meta/{kind}", one, f"{one}/published", f"{one}/layers", f"{one}?preview=draft"]
    for path in paths:
        assert "salary" in operator.get(path).text, path
        answer = member.get(path)
        assert answer.status_code == 200, answer.text
        assert "salary" not in answer.text, path


def test_an_object_keeps_all_that_does_not_need_the_hidden_field(member):
    served = item(member, "object", "worker")
    assert served["_masked"] is True
    assert (served["indexes"], served["validations"]) == ([{"fields": ["name"]}], [RULE])
    assert (served["highlightFields"], served["listViews"]) == (["name"], {"all": {"columns": []}})
    assert (served["fields"]["yearly"], served["fields"]["filter"]) == ({"type": "formula"}, {"type": "text"})


def test_an_item_that_only_names_a_hidden_field_is_served_whole(operator, member):
    purge = {"id": "purge", "type": "delete_record", "config": {"objectName": "worker", "filter": {"salary": 0}}}
    save(operator, "flow", a_flow("purge", purge))
    save(operator, "view", a_view("worker.all", "name", "salary"))
    save(operator, "dataset", {"name": "pay", "object": "worker", "measures": [{"name": "sum", "field": "salary"}]})
    items = ["/meta/flow/purge", "/meta/view/worker.all", "/meta/dataset/pay", "/meta/permission/all"]
    lists = ["/automation", "/meta/view", "/meta/permission"]
    for path in (*items, *lists, "/automation/purge", "/meta/view/worker.all/layers", "/meta/view/worker.all/audit"):
        assert ok(member.get(path)) == ok(operator.get(path)), path


def test_the_columns_of_a_view_can_be_selected_though_one_is_hidden(operator, member):
    save(operator, "seed", {"name": "people", "object": "worker", "records": [{"name": "Ada", "salary": 5}]})
    assert rows(member, "worker", select="name,salary") == [{"name": "Ada"}]


def test_a_field_that_needs_a_capability_is_hidden_from_those_who_lack_it(stack, operator):
    guarded = {"type": "text", "requiredPermissions": ["see_files"]}
    save(operator, "object", an_object("case", informant=guarded, phone={"type": "text", "maskingRule": "phone"}))
    save(operator, "permission", {"name": "clerk", "systemPermissions": ["see_files"]})
    member = new_user(stack, "member")
    assert item(member, "object", "case")["fields"].keys().isdisjoint({"informant", "phone"})
    ok(grant(operator, member, "clerk"), 201)
    assert item(member, "object", "case")["fields"].keys() & {"informant", "phone"} == {"informant"}


def test_the_etag_follows_what_is_hidden(operator, member):
    path = "/meta/object/worker"
    version = ok(operator.get(path))["version"]
    etag = member.get(path).headers["ETag"]
    assert member.get(path, headers={"If-None-Match": etag}).status_code == 304
    hide(operator, "worker.reason")
    assert member.get(path, headers={"If-None-Match": etag}).status_code == 200
    hide(operator)
    assert member.get(path).headers["ETag"] == f'"{version}"'


def test_what_was_read_masked_cannot_be_saved_over_the_whole(operator, member):
    save(operator, "seed", {"name": "people", "object": "worker", "records": [{"name": "Ada", "salary": 5}]})
    for kind, name in (("seed", "people"), ("object", "worker")):
        masked = item(member, kind, name)
        refused(put(member, kind, masked), 403, "FORBIDDEN")
        for mode in ("publish", "draft"):
            refused(put(operator, kind, masked, mode=mode, force=True), 409, "METADATA_CONFLICT")
