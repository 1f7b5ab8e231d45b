import jsonschema_rs
import pytest
from openapi_spec_validator import validate

from tenon_model import limits
from tests.support.hooks import hook
from tests.support.records import CRUD, create_many, define, holder
from tests.support.stack import ok, refused


def found(client, **parameters):
    answer = ok(client.get("/search", **parameters))
    return [(hit["object"], hit["title"]) for hit in answer["hits"]], answer["truncated"]


def test_a_search_finds_what_the_caller_may_read_within_its_limits(stack, operator, monkeypatch):
    define(stack, "person", {"name": "text", "notes": "textarea"})
    define(stack, "ticket", {"name": "text"})
    create_many(operator, "person", [{"name": "Ann", "notes": "ß" * 50 + " with Élan"}, {"name": "Elan"}])
    create_many(operator, "ticket", [{"name": "ELAN is down"}, {"name": "Other"}])
    everything = [("person", "Ann"), ("person", "Elan"), ("ticket", "ELAN is down")]
    assert found(operator, q="élan") == (everything, False)
    assert found(operator, q="elan", perObject=1, objects="ticket,none,person") == (
        [everything[2], everything[0]],
        True,
    )
    assert found(operator, q="elan", limit=2) == (everything[:2], True)
    assert found(operator, q=" ") == ([], False)
    assert ok(operator.get("/search", q="elan"))["hits"][0]["snippet"] == "…" + "ß" * 24 + " with Élan"
    member = holder(stack, {"person": {"allowRead": True}}, fields={"person.notes": {"readable": False}})
    assert found(member, q="elan") == ([("person", "Elan")], False)
    assert "notes" not in member.get("/search", q="ann").text
    monkeypatch.setattr(limits, "OBJECT_SEARCH_SECONDS", 0)
    assert found(operator, q="elan") == ([], True)


def test_a_search_stays_inside_the_wall(walled):
    define(walled, "ticket", {"name": "text"})
    for name in ("north", "south"):
        create_many(getattr(walled, name), "ticket", [{"name": f"up {name}"}])
    assert found(walled.north, q="up") == ([("ticket", "up north")], False)


def test_openapi_describes_the_objects_and_fields_that_the_caller_may_use(start_stack):
    stack = start_stack()
    stage = {"type": "select", "options": [{"value": "won", "label": "Won"}]}
    define(
        stack, "deal", {"name": {"type": "text", "required": True}, "stage": stage, "margin": "number", "tags": "tags"}
    )
    define(stack, "memo", {"name": "text"})
    define(stack, "payroll", {"name": "text"})
    member = holder(stack, {"deal": CRUD, "memo": {"allowRead": True}}, fields={"deal.margin": {"readable": False}})
    answer = member.get("/openapi.json", objects="*")
    validate(document := ok(answer))
    assert "payroll" not in answer.text
    assert "margin" not in answer.text
    assert list(document["paths"]["/api/v1/data/memo/{id}"]) == ["get"]
    schemas = document["components"]["schemas"]
    assert schemas["deal.create"]["required"] == ["name"]
    assert "created_at" not in schemas["deal.update"]["properties"]
    [record] = create_many(member, "deal", [{"name": "a", "tags": ["x"]}])
    assert jsonschema_rs.is_valid(schemas["deal.record"], record)
    assert not jsonschema_rs.is_valid(schemas["deal.record"], record | {"stage": "lost"})
    assert "/api/v1/data/deal" not in ok(stack.client().get("/openapi.json"))["paths"]
    refused(stack.client().get("/openapi.json", objects="*"), 401, "UNAUTHENTICATED")
    refused(member.get("/openapi.json", objects="payroll"), 404, "OBJECT_NOT_FOUND")


@pytest.mark.parametrize(
    ("event", "source"),
    [("beforeFind", "throw 'No'"), ("afterFind", "if (ctx.result.some((each) => each.name)) throw 'No'")],
)
def test_a_find_hook_holds_for_searches_datasets_and_exports(stack, operator, event, source):
    define(stack, "vault", {"name": "text"})
    define(stack, "link", {"name": "text", "vault": {"type": "lookup", "reference": "vault"}})
    create_many(operator, "vault", [{"id": "v", "name": "top classified"}])
    create_many(operator, "link", [{"name": "top", "vault": "v"}])

    def reads():
        for name, field in (("vault", "name"), ("link", "vault")):
            yield operator.get(f"/data/{name}/export")
            yield operator.get(f"/data/{name}/export", sort="name")
            members = {"dimensions": [{"name": "d", "field": field}], "measures": [{"name": "m", "aggregate": "count"}]}
            body = {"dataset": {"object": name, **members}, "selection": {"dimensions": ["d"], "measures": ["m"]}}
            yield operator.post("/analytics/dataset/query", body)
        yield operator.get("/search", q="top")

    assert ["classified" in answer.text for answer in reads()] == [True] * 7
    hook(stack, "guard", "vault", event, source)
    answers = list(reads())
    assert ["classified" in answer.text for answer in answers] == [False] * 7
    assert [answer.status_code == 200 for answer in answers] == [False] * 3 + [True] * 4
    assert found(operator, q="top") == ([("link", "top")], False)
