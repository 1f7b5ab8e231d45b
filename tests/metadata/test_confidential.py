import pytest

from tenon.metadata.v1.items_pb2 import GetItemRequest
from tenon.metadata.v1.items_pb2_grpc import ItemServiceStub
from tests.support.artifacts import artifact, package_id, seed, stock
from tests.support.items import P, a_flow, a_view, an_object, create_package, install, item, put, save
from tests.support.people import grant, join, new_organization, new_user
from tests.support.stack import ok, refused

URL = "https://hooks.example.com/PRIVATE"
SCRIPT = {"language": "js", "source": "return 'PRIVATE'"}
REQUEST = {"url": URL, "headers": {"X-Team": "PRIVATE"}}
CALL = {"id": "call", "type": "http", "config": REQUEST}
FROM_API = {"data": {"provider": "api", "read": REQUEST}}
RUN = {"name": "run", "label": "Run", "type": "script", "body": SCRIPT}
FEED = a_view("gadget.feed") | {"config": a_view("gadget.feed")["config"] | FROM_API}
ITEMS = [
    ("object", an_object("gadget") | {"actions": [RUN], "listViews": {"feed": {"columns": ["name"]} | FROM_API}}),
    ("seed", {"name": "gadgets", **seed("gadget", {"name": "PRIVATE"})}),
    ("hook", {"name": "stamp", "object": "gadget", "events": ["beforeInsert"], "body": SCRIPT}),
    ("action", RUN | {"name": "compute"}),
    ("action", {"name": "ping", "label": "Ping", "type": "api", "target": URL, "bodyExtra": {"team": "PRIVATE"}}),
    ("view", FEED),
    ("page", {"name": "home", "regions": [{"name": "main", "components": [{"type": "list", "properties": FROM_API}]}]}),
    ("datasource", {"name": "far", "driver": "postgres", "config": {"host": "PRIVATE.example.com"}}),
    (
        "flow",
        a_flow(
            "tell",
            {"id": "set", "type": "assignment", "config": {"assignments": {"to": URL}}},
            {"id": "code", "type": "script", "config": {"inputs": {"team": "PRIVATE"}}},
            {"id": "each", "type": "loop", "config": {"body": {"nodes": [CALL | {"label": "Call"}], "edges": []}}},
        ),
    ),
]


@pytest.fixture
def stack(start_stack, database_url):
    stack = start_stack(database_url=database_url, posture="isolated")
    new_organization(stack.operator, "first")
    return stack


@pytest.fixture
def outsiders(stack):
    """Of another organization: its admin, a member, and one who holds `manage_metadata` but is behind the wall."""
    admin = new_user(stack, "admin")
    organization = new_organization(admin, "second")
    member, holder = (join(stack, new_user(stack, name), organization) for name in ("member", "holder"))
    save(stack.operator, "permission", {"name": "builder", "objects": {}, "systemPermissions": ["manage_metadata"]})
    ok(grant(stack.operator, holder, "builder", organization), 201)
    return admin, member, holder


def test_no_read_shows_rows_urls_headers_or_scripts_to_one_who_may_not_write(operator, outsiders):
    create_package(operator, P)
    ok(operator.post("/packages", {"manifest": {"id": "com.example.set"}, "settings": {"notify": URL}}), 201)
    paths = ["/automation/tell", f"/packages/{P}/export", "/packages", "/packages/com.example.set"]
    for kind, body in ITEMS:
        past = save(operator, kind, body, P)["seq"]
        save(operator, kind, body | {"description": "Next"}, P, mode="draft")
        one = f"/meta/{kind}/{body['name']}"
        paths += [f"/meta/{kind}", f"/meta/{kind}?preview=draft", one, f"{one}/published", f"{one}/layers"]
        paths += [f"{one}?state=draft", f"{one}?revision={past}", f"{one}/diff"]
    for path in paths:
        assert "PRIVATE" in operator.get(path).text, path
        for caller in outsiders:
            answer = caller.get(path)
            assert answer.status_code in (200, 403), answer.text
            assert "PRIVATE" not in answer.text, path
    admin = outsiders[0]
    for path in ("/changes", "/meta/_drafts", "/meta/diagnostics?severity=warning", "/meta/object/gadget/references"):
        assert "PRIVATE" not in str(ok(admin.get(path)))
    assert "PRIVATE" not in admin.stub(ItemServiceStub).GetItem(GetItemRequest(type="seed", name="gadgets")).item.text
    refused(admin.get(f"/packages/{P}/export"), 403, "PERMISSION_DENIED")
    refused(put(operator, "flow", item(admin, "flow", "tell"), P), 409, "METADATA_CONFLICT")


def test_what_lies_beneath_an_overlay_or_in_the_catalog_is_not_shown_either(operator, outsiders):
    view = FEED | {"name": "shop_item.feed", "object": "shop_item"}
    shop = artifact("shop", objects=[an_object("shop_item")], viewItems=[view], webhooks=[{"name": "out"} | REQUEST])
    stock(operator, shop | {"data": [seed("shop_item", {"name": "PRIVATE"})]})
    install(operator, shop)
    save(operator, "view", a_view("shop_item.feed"))
    assert "PRIVATE" in operator.get("/meta/view/shop_item.feed/layers").text
    for path in ("/meta/view/shop_item.feed/layers", f"/marketplace/packages/{package_id('shop')}"):
        assert "PRIVATE" not in str(ok(outsiders[1].get(path)))


def test_a_problem_of_a_confidential_item_is_told_without_its_text(operator, outsiders):
    save(operator, "flow", a_flow("odd", CALL, {"id": "next", "type": "PRIVATE"}))
    assert "PRIVATE" in operator.get("/meta/diagnostics", severity="warning").text
    [entry] = ok(outsiders[0].get("/meta/diagnostics", severity="warning", type="flow"))["entries"]
    assert [issue["code"] for issue in entry["diagnostics"]["warnings"]] == ["withheld"]


def test_what_a_screen_needs_is_served_to_everyone(operator, outsiders):
    create_package(operator, P)
    filtered = a_view("site.known")
    filtered["config"]["filter"] = [{"field": "url", "operator": "equals", "value": URL}]
    for kind, body in (
        ("object", an_object("site", url="url", headers="json", body="text")),
        ("view", filtered),
        ("action", {"name": "help", "label": "Help", "type": "url", "target": "https://example.com/help"}),
        ("action", {"name": "own", "label": "Own", "type": "api", "target": "/api/v1/keys", "bodyExtra": {"a": 1}}),
        ("flow", a_flow("plain")),
    ):
        save(operator, kind, body, P)
        assert item(outsiders[1], kind, body["name"]) == item(operator, kind, body["name"])
    assert ok(outsiders[0].get(f"/packages/{P}/export")) == ok(operator.get(f"/packages/{P}/export"))


def test_without_a_wall_whoever_manages_metadata_is_served_everything(start_stack):
    stack = start_stack()
    for kind, body in ITEMS[:2]:
        save(stack.operator, kind, body)
    for capability, records in (("manage_metadata", [{"name": "PRIVATE"}]), ("studio.access", None)):
        user, name = new_user(stack, capability), capability.replace(".", "_")
        save(stack.operator, "permission", {"name": name, "objects": {}, "systemPermissions": [capability]})
        ok(grant(stack.operator, user, name), 201)
        assert item(user, "seed", "gadgets").get("records") == records
