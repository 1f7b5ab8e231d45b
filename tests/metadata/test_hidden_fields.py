import pytest

from tests.support.items import a_flow, a_view, an_object, item, lookup, names, put, save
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


def configured(view, **config):
    return view | {"config": view["config"] | config}


@pytest.fixture
def member(stack, operator):
    save(operator, "object", WORKER)
    hide(operator, "worker.salary")
    return new_user(stack, "member")


def test_no_read_door_names_a_hidden_field(operator, member):
    start = {"objectName": "worker", "condition": "salary > 99"}
    flow = a_flow("raise")
    flow["nodes"][0]["config"] = start
    policy = {"name": "modest", "object": "worker", "operation": "select", "using": "salary < 99"}
    component = {"type": "record:highlights", "properties": {"fields": ["name", "salary"]}}
    slip = {"type": "text", "readonlyWhen": "parent.salary > 1"}
    items = [
        ("object_extension", EXTENSION),
        ("object", an_object("slip", worker=lookup("worker", type="master_detail", displayField="salary"), note=slip)),
        ("object_extension", {"extend": "slip", "fields": {"remark": slip}}),
        ("view", a_view("worker.all", "name", "salary")),
        ("view", a_view("slip.all", "name", "worker.salary")),
        ("page", {"name": "card", "object": "worker", "regions": [{"components": [component]}]}),
        ("dataset", {"name": "pay", "object": "worker", "measures": [{"name": "sum", "field": "salary"}]}),
        ("translation", {"name": "de", "objects": {"worker": {"fields": {"salary": {"label": "Gehalt"}}}}}),
        ("seed", {"name": "people", "object": "worker", "records": [{"name": "Ada", "salary": 5}]}),
        ("action", {"name": "cut", "objectName": "worker", "patch": {"salary": 0}}),
        ("hook", {"name": "watch", "object": "worker", "condition": "record.salary > 1"}),
        ("flow", flow),
        ("permission", {"name": "modest", "rowLevelSecurity": [policy]}),
    ]
    paths = ["/automation/raise", "/meta/field", "/meta/field/worker.yearly", "/meta/object/worker"]
    for kind, body in items:
        save(operator, kind, body)
        one = f"/meta/{kind}/{body.get('name') or body['extend']}"
        paths += [f"/meta/{kind}", one, f"{one}/published", f"{one}?preview=draft"]
    for path in paths:
        assert "salary" in operator.get(path).text, path
        answer = member.get(path)
        assert answer.status_code in (200, 404), answer.text
        assert "salary" not in answer.text, path


def test_an_object_keeps_all_that_does_not_need_the_hidden_field(member):
    served = item(member, "object", "worker")
    assert served["_masked"] is True
    assert (served["indexes"], served["validations"]) == ([{"fields": ["name"]}], [RULE])
    assert (served["highlightFields"], served["listViews"]) == (["name"], {"all": {"columns": []}})
    assert (served["fields"]["yearly"], served["fields"]["filter"]) == ({"type": "formula"}, {"type": "text"})


def test_a_view_with_a_hidden_column_works_for_its_reader(operator, member):
    save(operator, "seed", {"name": "people", "object": "worker", "records": [{"name": "Ada", "salary": 5}]})
    sort = [{"field": "salary", "order": "desc"}, {"field": "name", "order": "asc"}]
    tabs = [{"name": "rich", "filter": [["salary", ">", 99]]}, {"name": "all"}]
    save(operator, "view", configured(a_view("worker.all", "salary", "name"), sort=sort, tabs=tabs))
    config = item(member, "view", "worker.all")["config"]
    assert config == {"type": "grid", "columns": [{"field": "name"}], "sort": sort[1:], "tabs": tabs[1:]}
    found = ok(member.get("/data/worker", select=config["columns"][0]["field"], sort=config["sort"][0]["field"]))
    assert [row["name"] for row in found["records"]] == ["Ada"]


def test_an_item_that_would_mean_something_else_without_the_field_is_not_served(operator, member):
    save(operator, "view", a_view("worker.all"))
    save(
        operator, "view", configured(a_view("worker.rich"), filter=[{"field": "salary", "operator": "gt", "value": 9}])
    )
    purge = {"id": "purge", "type": "delete_record", "config": {"objectName": "worker", "filter": {"salary": 0}}}
    save(operator, "flow", a_flow("purge", purge))
    assert names(member, "view") == ["worker.all"]
    assert ok(member.get("/automation"))["flows"] == []
    refused(member.get("/meta/view/worker.rich"), 404, "RESOURCE_NOT_FOUND")
    assert [each["name"] for each in ok(member.get("/meta/object/worker/references"))["references"]] == ["worker.all"]


def test_widgets_and_reports_that_reach_a_hidden_field_through_a_dataset_are_left_out(operator, member):
    measures = [{"name": "payroll", "field": "salary"}, {"name": "heads"}]
    save(operator, "dataset", {"name": "staff", "object": "worker", "measures": measures})
    save(operator, "dataset", {"name": "rich", "object": "worker", "filter": {"salary": 9}, "measures": measures[1:]})
    heads = {"dataset": "staff", "values": ["heads"]}
    others = [heads | {"values": ["payroll"]}, heads | {"filter": {"salary": {"$gt": 9}}}, heads | {"dataset": "rich"}]
    controls = [{"field": "name"}, {"field": "salary"}]
    save(operator, "dashboard", {"name": "people", "widgets": [*others, heads], "globalFilters": controls})
    save(operator, "report", {"name": "heads", **heads})
    save(operator, "report", {"name": "payroll", **others[0]})
    dashboard = item(member, "dashboard", "people")
    assert (dashboard["widgets"], dashboard["globalFilters"]) == ([heads], controls[:1])
    assert names(member, "report") == ["heads"]


def test_a_field_that_needs_a_capability_is_hidden_from_those_who_lack_it(stack, operator):
    guarded = {"type": "text", "requiredPermissions": ["see_files"]}
    save(operator, "object", an_object("case", informant=guarded, phone={"type": "text", "maskingRule": "phone"}))
    save(operator, "view", a_view("case.all", "name", "informant", "phone"))
    save(operator, "permission", {"name": "clerk", "systemPermissions": ["see_files"]})
    member = new_user(stack, "member")
    assert item(member, "object", "case")["fields"].keys().isdisjoint({"informant", "phone"})
    assert item(member, "view", "case.all")["config"]["columns"] == [{"field": "name"}]
    ok(grant(operator, member, "clerk"), 201)
    assert item(member, "view", "case.all")["config"]["columns"] == [{"field": "name"}, {"field": "informant"}]


def test_a_seed_shows_its_passwords_and_secrets_only_to_authors(stack, operator):
    save(operator, "object", an_object("door", pin="password", token="secret"))
    record = {"name": "Front", "pin": "1234", "token": "abcd"}
    save(operator, "seed", {"name": "doors", "object": "door", "records": [record]})
    assert item(operator, "seed", "doors")["records"] == [record]
    assert item(new_user(stack, "member"), "seed", "doors")["records"] == [{"name": "Front"}]


def test_the_etag_follows_what_is_hidden(operator, member):
    path = "/meta/view/worker.all"
    version = save(operator, "view", a_view("worker.all", "name", "salary", "reason"))["version"]
    etag = member.get(path).headers["ETag"]
    assert member.get(path, headers={"If-None-Match": etag}).status_code == 304
    hide(operator, "worker.reason")
    assert member.get(path, headers={"If-None-Match": etag}).status_code == 200
    hide(operator, "worker.badge")
    assert member.get(path).headers["ETag"] == f'"{version}"'


def test_what_was_read_masked_cannot_be_saved_over_the_whole(operator, member):
    save(operator, "view", a_view("worker.all", "name", "salary"))
    for kind, name in (("view", "worker.all"), ("object", "worker")):
        masked = item(member, kind, name)
        refused(put(member, kind, masked), 403, "FORBIDDEN")
        for mode in ("publish", "draft"):
            refused(put(operator, kind, masked, mode=mode, force=True), 409, "METADATA_CONFLICT")
