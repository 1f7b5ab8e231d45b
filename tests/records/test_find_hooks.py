import pytest

from tests.support.hooks import API, hook, settle
from tests.support.items import add_row, lookup, rows
from tests.support.records import column, define, delete, patch, query, read, summary
from tests.support.stack import ok, refused


@pytest.fixture
def files(stack):
    define(stack, "box", {"name": "text"})
    define(stack, "file", {"name": "text", "size": "number", "box": lookup("box")})
    define(stack, "box", {"name": "text", "total": summary("file", "sum", "size")})
    define(stack, "link", {"file": lookup("file"), "seen": "json"})
    stack.box = add_row(stack.operator, "box")
    stack.open, stack.secret = (
        add_row(stack.operator, "file", name=name, size=7, box=stack.box["id"]) for name in ("open", "classified")
    )
    stack.link = add_row(stack.operator, "link", file=stack.secret["id"])
    ok(delete(stack.operator, "file", add_row(stack.operator, "file", name="classified")))
    return stack


def ways_to_read(files, client):
    path = f"/data/file/{files.secret['id']}"
    return {
        "get": client.get(path, select="size"),
        "list": client.get("/data/file"),
        "groups": query(client, "file", groupBy=["name"]),
        "history": client.get(f"{path}/history"),
        "feed": client.get("/events"),
        "expand": client.get("/data/link", expand="file"),
        "patch": patch(client, "file", files.secret, size=7),
        "conflict": patch(client, "file", files.secret, expectedVersion="2000-01-01T00:00:00.000Z"),
        "script": client.post("/data/link", {}),
    }


@pytest.mark.parametrize(
    ("event", "source"),
    [
        ("beforeFind", "throw 'No'"),
        ("afterFind", "if (ctx.result.some((file) => file.name == 'classified')) throw 'No'"),
    ],
)
def test_a_refusal_holds_on_every_way_of_reading(files, operator, event, source):
    hook(files, "copy", "link", "beforeInsert", "ctx.input.seen = await ctx.api.object('file').find()", API)
    assert [way for way, answer in ways_to_read(files, operator).items() if "classified" not in answer.text] == ["get"]
    ok(delete(operator, "link", rows(operator, "link")[-1]))
    define(files, "link", {"file": lookup("file"), "seen": {"type": "json", "internal": True}})

    hook(files, "guard", "file", event, source)
    answers = ways_to_read(files, operator)
    assert [way for way, answer in answers.items() if "classified" in answer.text] == []
    for way in ("get", "list", "groups", "script"):
        assert refused(answers[way], 400, "VALIDATION_ERROR")["hook"] == "guard"
    assert ok(answers["patch"])["record"] == {"id": files.secret["id"]}
    assert ("open" in str(ok(answers["feed"]))) == (event == "afterFind")


@pytest.mark.parametrize("event", ["beforeFind", "afterFind"])
def test_a_summary_counts_nothing_of_an_object_that_a_hook_closes(files, operator, event):
    hook(files, "guard", "file", event, "if (await ctx.api.object('file').count() > 2) throw 'No'", ["api.read"])
    assert read(operator, "box", files.box)["total"] == 14
    add_row(operator, "file")
    assert read(operator, "box", files.box)["total"] == 0


@pytest.mark.parametrize("is_async", [False, True])
def test_a_find_hook_may_write_and_cannot_change_the_answer(files, operator, is_async):
    source = """
        await ctx.api.object('link').insert({seen: ctx.result.map((file) => file.name)});
        for (const file of ctx.result) file.name = 'masked'"""
    hook(files, "audit", "file", "afterFind", source, API, **{"async": is_async})
    assert column(operator, "file", orderBy="name") == ["classified", "open"]
    ok(operator.get("/events"))
    settle(files)
    assert column(operator, "link", "seen") == [None, ["classified", "open"]]


@pytest.mark.parametrize("event", ["beforeFind", "afterFind"])
def test_a_query_through_a_lookup_learns_nothing_of_an_object_that_a_hook_closes(files, operator, event):
    def answers():
        filtered = query(operator, "link", where={"file.name": "classified"})
        return filtered.json().get("total"), "classified" in query(operator, "link", groupBy=["file.name"]).text

    assert answers() == (1, True)
    hook(files, "guard", "file", event, "throw 'No'")
    assert answers() == (0 if event == "beforeFind" else None, False)


def test_a_summary_counts_no_record_that_an_after_find_hook_refuses(files, operator):
    define(files, "shelf", {"name": "text"})
    define(files, "box", {"name": "text", "total": summary("file", "sum", "size"), "shelf": lookup("shelf")})
    define(files, "shelf", {"name": "text", "total": summary("box", "sum", "total")})
    shelf, harmless = add_row(operator, "shelf"), add_row(operator, "box")
    ok(patch(operator, "box", files.box, shelf=shelf["id"]))
    add_row(operator, "file", size=3, box=harmless["id"])

    def totals():
        return [read(operator, *each)["total"] for each in (("box", files.box), ("shelf", shelf), ("box", harmless))]

    assert totals() == [14, 14, 3]
    hook(files, "guard", "file", "afterFind", "if (ctx.result.some((file) => file.name == 'classified')) throw 'No'")
    assert totals() == [0, 0, 3]
    assert ok(query(operator, "box", groupBy=["total"]))["records"][0]["total"] == 0
    assert ok(patch(operator, "box", files.box, name="b"))["record"] == {"id": files.box["id"]}
